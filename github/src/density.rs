//! Bounds the memory that an answer can take. Parsed, a tiny object is a hundred times its own size.

/// A little more than the largest query gives: 25 commits, each with 100 checks and 100 suites.
const MAX_CONTAINERS: usize = 20_000;
const MAX_VALUES: usize = 100_000;

/// Counts the objects, lists and values of JSON as it arrives.
#[derive(Default)]
pub(crate) struct Density {
    containers: usize,
    values: usize,
    place: Place,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Structure,
    Text,
    AfterBackslash,
}

impl Density {
    pub(crate) fn count(&mut self, json: &[u8]) {
        for byte in json {
            match (self.place, byte) {
                (Place::Structure, b'"') | (Place::AfterBackslash, _) => self.place = Place::Text,
                (Place::Structure, b'{' | b'[') => self.containers += 1,
                (Place::Structure, b',') => self.values += 1,
                (Place::Text, b'\\') => self.place = Place::AfterBackslash,
                (Place::Text, b'"') => self.place = Place::Structure,
                _ => {}
            }
        }
    }

    /// Whether there are more than any true answer has.
    pub(crate) fn is_excessive(&self) -> bool {
        self.containers > MAX_CONTAINERS || self.values > MAX_VALUES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_excessive(json: &str) -> bool {
        let mut density = Density::default();
        for chunk in json.as_bytes().chunks(7) {
            density.count(chunk);
        }
        density.is_excessive()
    }

    #[test]
    fn structure_is_counted_and_text_is_not() {
        assert!(is_excessive(&format!("[{}{{}}]", r#"{"a":1},"#.repeat(MAX_CONTAINERS))));
        assert!(is_excessive(&format!("[{}1]", "1,".repeat(MAX_VALUES + 1))));
        assert!(!is_excessive(&format!(r#"["{}"]"#, r#"\"{[,"#.repeat(MAX_VALUES + 1))));
    }
}
