//! Bounds the memory that an answer can take. Parsed, a tiny object is a hundred times its own size.

/// Twice what the largest query can give: 25 commits, each with 100 checks and 100 suites.
const MAX_CONTAINERS: usize = 40_000;
const MAX_VALUES: usize = 300_000;

/// Whether this JSON has more objects, lists or values than any true answer.
pub(crate) fn is_excessive(json: &[u8]) -> bool {
    let (mut containers, mut values, mut in_string) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => _ = bytes.next(),
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) => containers += 1,
            (b',', false) => values += 1,
            _ => {}
        }
    }
    containers > MAX_CONTAINERS || values > MAX_VALUES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structure_is_counted_and_text_is_not() {
        assert!(is_excessive(format!("[{}{{}}]", r#"{"a":1},"#.repeat(MAX_CONTAINERS)).as_bytes()));
        assert!(is_excessive(format!("[{}1]", "1,".repeat(MAX_VALUES + 1)).as_bytes()));
        assert!(!is_excessive(format!(r#"["{}"]"#, r#"\"{[,"#.repeat(MAX_VALUES + 1)).as_bytes()));
    }
}
