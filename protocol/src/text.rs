//! Makes other people's text safe to show. Internal.

use std::{iter::Peekable, str::Chars};

/// The most characters in a snippet, a name or a title.
pub const MAX_SNIPPET: usize = 200;
/// The most bytes in a remark's body.
pub const MAX_BODY_BYTES: usize = 2048;

/// Whether a character can move a cursor, break a line, reorder text or hide it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
            | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Drops the space and byte-order mark that pasting leaves round a value.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Removes unprintable characters and colour sequences. Tabs stay, and every line break becomes `\n`.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\u{1b}' => skip_control_sequence(&mut chars),
            '\r' if chars.peek() == Some(&'\n') => {}
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => out.push('\n'),
            c if c == '\t' || !is_unprintable(c) => out.push(c),
            _ => {}
        }
    }
    out
}

fn skip_control_sequence(chars: &mut Peekable<Chars<'_>>) {
    if chars.next_if_eq(&'[').is_some() {
        while chars.next_if(|c| ('0'..='?').contains(c)).is_some() {}
        chars.next_if(char::is_ascii_alphabetic);
    }
}

/// One printable line of at most `max` characters, with whitespace collapsed.
pub fn one_line(text: &str, max: usize) -> String {
    let line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().nth(max).is_none() {
        return line;
    }
    line.chars().take(max.saturating_sub(1)).chain(['…']).collect()
}

/// A remark as its readers see it: printable, trimmed, and without HTML comments.
pub fn visible(body: &str) -> String {
    let printable = printable(body);
    let mut visible = String::new();
    let mut rest = printable.as_str();
    while let Some((before, opened)) = rest.split_once("<!--")
        && let Some((_, after)) = opened.split_once("-->")
    {
        visible.push_str(before);
        rest = after;
    }
    (visible + rest).trim().into()
}

/// The start of what is [`visible`] of a remark, on one line.
pub fn snippet(body: &str) -> String {
    one_line(&visible(body), MAX_SNIPPET)
}

/// At most `max` bytes of a text, which end in `…` if there was more.
pub fn shortened(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.into();
    }
    format!("{}…", prefix(text, max.saturating_sub('…'.len_utf8())))
}

/// One line between quotation marks, which it cannot close.
pub fn quoted(text: &str, max: usize) -> String {
    format!("“{}”", one_line(text, max).replace(['“', '”'], "\""))
}

/// The first seven characters of a SHA.
pub fn short_sha(sha: &str) -> String {
    sha.chars().filter(char::is_ascii_alphanumeric).take(7).collect()
}

/// An account's name, which needs no quotation marks once it has only a login's characters.
pub fn login(name: &str) -> String {
    if name.is_empty() {
        return "a deleted account".into();
    }
    let plain = name.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
    plain.take(100).collect()
}

/// A number of things, such as `1 team` or `2 teams`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Bad input, quoted for an error message.
pub fn excerpt(text: &str) -> String {
    format!("`{}`", one_line(text, 80))
}

/// The longest prefix of at most `max` bytes.
pub fn prefix(text: &str, max: usize) -> &str {
    &text[..text.floor_char_boundary(max)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snippet_is_what_a_reader_sees() {
        for (body, expected) in [
            ("one <!-- hidden -->\r\n\r\n two", "one two"),
            ("<!--a--><!--b\n-->c", "c"),
            ("kept <!-- never closed", "kept <!-- never closed"),
            ("\u{1b}[31mred\u{1b}[0m \u{202e}left\u{0}", "red left"),
        ] {
            assert_eq!(snippet(body), expected);
        }
    }

    #[test]
    fn a_long_line_is_cut_to_its_limit() {
        assert_eq!(one_line(&"é".repeat(200), 200), "é".repeat(200));
        assert_eq!(one_line(&"é".repeat(201), 200), "é".repeat(199) + "…");
    }

    #[test]
    fn every_line_break_becomes_a_newline() {
        assert_eq!(printable("a\r\nb\rc\u{2028}d\te"), "a\nb\nc\nd\te");
    }
}
