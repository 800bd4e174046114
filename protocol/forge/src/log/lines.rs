//! Turns chunks of bytes into lines as a terminal would show them, without the runner's timestamps.

use memchr::memchr2;

/// How much of one line is read. It leaves room for a whole budget of text among colour codes.
const MAX_RAW_BYTES: usize = 16 * 1024;

const ESCAPE: char = '\x1b';

/// How some tools spell the escape character when they pass on another tool's output.
const SPELLED_ESCAPE: &str = "^[";

#[derive(Default)]
pub(super) struct LineReader {
    /// The bytes since the last line feed or carriage return. One over the limit shows that there were more.
    raw: Vec<u8>,
    /// The last state of this line that showed anything.
    shown: String,
    scratch: String,
}

impl LineReader {
    pub(super) fn push(&mut self, mut chunk: &[u8], mut on_line: impl FnMut(&str)) {
        while let Some(end) = memchr2(b'\n', b'\r', chunk) {
            self.append(&chunk[..end]);
            self.show();
            if chunk[end] == b'\n' {
                on_line(&self.shown);
                self.shown.clear();
            }
            chunk = &chunk[end + 1..];
        }
        self.append(chunk);
    }

    /// The last line, if no line feed ended it.
    pub(super) fn finish(mut self) -> Option<String> {
        self.show();
        (!self.shown.is_empty()).then_some(self.shown)
    }

    fn append(&mut self, bytes: &[u8]) {
        let room = MAX_RAW_BYTES + 1 - self.raw.len();
        self.raw.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn show(&mut self) {
        self.scratch.clear();
        match str::from_utf8(&self.raw) {
            Ok(text) => clean(text, &mut self.scratch),
            Err(_) => clean(&String::from_utf8_lossy(&self.raw), &mut self.scratch),
        }
        if self.raw.len() > MAX_RAW_BYTES {
            self.scratch = cut_at_word(&self.scratch, MAX_RAW_BYTES);
        }
        if !self.scratch.is_empty() {
            std::mem::swap(&mut self.shown, &mut self.scratch);
        }
        self.raw.clear();
    }
}

/// The whole words in the first `bytes`, then `…`. Half a word could be a token that no longer looks like one.
pub(super) fn cut_at_word(text: &str, bytes: usize) -> String {
    let head = &text[..text.floor_char_boundary(bytes)];
    let end = head
        .bytes()
        .rposition(|byte| matches!(byte, b' ' | b'\t' | b'"' | b'<' | b'>'));
    [&head[..end.map_or(0, |end| end + 1)], "…"].concat()
}

fn clean(raw: &str, out: &mut String) {
    let mut rest = without_timestamp(raw.trim_start_matches('\u{feff}'));
    if is_section_marker(rest) {
        return;
    }
    // Most lines need no more than a copy, and without an early exit this check compiles to vector instructions.
    if rest.bytes().fold(true, |plain, byte| plain & is_plain(byte)) {
        out.push_str(rest);
        return;
    }
    while let Some(end) = rest.bytes().position(|byte| !is_plain(byte)) {
        out.push_str(&rest[..end]);
        rest = &rest[end..];
        if rest.starts_with("^[[") {
            rest = after_spelled_colour(rest, out);
            continue;
        }
        let mut chars = rest.chars();
        match chars.next() {
            Some(ESCAPE) => rest = after_escape(chars.as_str()),
            next => {
                out.extend(next.filter(|&c| is_visible(c)));
                rest = chars.as_str();
            }
        }
    }
    out.push_str(rest);
}

fn is_plain(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) & (byte != b'^')
}

fn is_visible(c: char) -> bool {
    let hidden = matches!(
        c,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}'
    );
    c == '\t' || !(hidden || c.is_control())
}

/// GitLab's `section_end:1700000000:name`, which the runner erases as soon as it has written it.
fn is_section_marker(line: &str) -> bool {
    let rest = line
        .strip_prefix("section_start:")
        .or_else(|| line.strip_prefix("section_end:"));
    rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && !line.contains(' '))
}

/// Skips a stamp like `2026-01-02T03:04:05.1234567Z `.
fn without_timestamp(line: &str) -> &str {
    let [
        b'0'..=b'9',
        _,
        _,
        _,
        b'-',
        _,
        _,
        b'-',
        _,
        _,
        b'T',
        _,
        _,
        b':',
        _,
        _,
        b':',
        seconds @ ..,
    ] = line.as_bytes()
    else {
        return line;
    };
    let digits = seconds
        .iter()
        .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'))
        .count();
    match &seconds[digits..] {
        [b'Z'] => "",
        // GitLab's runner goes on with its stream, such as `01O `.
        [
            b'Z',
            b' ',
            b'0'..=b'9',
            b'0'..=b'9',
            b'O' | b'E',
            b' ' | b'+',
            text @ ..,
        ]
        | [b'Z', b' ', text @ ..] => &line[line.len() - text.len()..],
        _ => line,
    }
}

/// Skips the sequence that follows an escape character.
fn after_escape(text: &str) -> &str {
    let (body, parameters) = match text.as_bytes().first() {
        Some(b'[') => (&text[1..], ' '..='?'),
        // A title or a link runs up to a bell or the next escape.
        Some(b']' | b'P' | b'X' | b'^' | b'_') => return text.trim_start_matches(|c| c != '\x07' && c != ESCAPE),
        _ => (text, ' '..='/'),
    };
    let last = body.trim_start_matches(|c| parameters.contains(&c));
    last.strip_prefix(|c: char| c.is_ascii_graphic()).unwrap_or(last)
}

/// Skips `^[[31m`, but keeps what only starts like it, such as the pattern `^[[:alpha:]]`.
fn after_spelled_colour<'a>(text: &'a str, out: &mut String) -> &'a str {
    let sequence = &text[SPELLED_ESCAPE.len()..];
    let last = sequence[1..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
    last.strip_prefix('m').unwrap_or_else(|| {
        out.push_str(SPELLED_ESCAPE);
        sequence
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_line_holds_a_bounded_amount() {
        let mut reader = LineReader::default();
        for _ in 0..1024 {
            reader.push(&[b'x'; 64 * 1024], |_| panic!("no line has ended"));
        }
        assert!(reader.raw.capacity() <= 2 * (MAX_RAW_BYTES + 1));
    }
}
