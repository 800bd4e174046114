//! What a post says, and which of its lines are new.

use std::collections::BTreeSet;

use wakeful_protocol::{text, text::MAX_BODY_BYTES};
use xxhash_rust::xxh3::xxh3_64;

use crate::visible::without_comments;

/// An edit can add a line anywhere, so more is kept of a post that has been edited.
const MAX_EDITED_BYTES: usize = 64 * 1024;
/// The most lines of one post that are told apart.
const MAX_LINES: usize = 500;

/// The visible text of a post.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words {
    text: String,
    /// A short hash of each line. They are stored, so the way that they are made must not change.
    pub lines: Vec<u16>,
}

impl Words {
    /// Those of a post with this Markdown.
    pub fn new(markdown: &str, is_edited: bool) -> Self {
        let visible = without_comments(&text::printable(markdown));
        let visible = visible.trim();
        let kept = if is_edited { MAX_EDITED_BYTES } else { MAX_BODY_BYTES };
        Self {
            lines: shown_lines(visible).map(hash).collect(),
            text: text::shortened(visible, kept),
        }
    }

    /// Its start, with its line breaks.
    pub fn body(&self) -> String {
        text::shortened(&self.text, MAX_BODY_BYTES)
    }

    /// The lines that it did not have `before`, if there are any.
    pub fn added_since(&self, before: &[u16]) -> Option<String> {
        let before: BTreeSet<_> = before.iter().copied().collect();
        let added: Vec<_> = shown_lines(&self.text)
            .filter(|line| !before.contains(&hash(line)))
            .collect();
        (!added.is_empty()).then(|| text::shortened(&added.join("\n"), MAX_BODY_BYTES))
    }
}

fn shown_lines(text: &str) -> impl Iterator<Item = &str> {
    // Some bots keep their state in the definition of a link to nowhere.
    let is_hidden = |line: &str| line.starts_with('[') && line.contains("]: #");
    text.lines()
        .filter(move |line| !line.trim().is_empty() && !is_hidden(line))
        .take(MAX_LINES)
}

fn hash(line: &str) -> u16 {
    xxh3_64(line.trim().as_bytes()) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_gives_only_the_lines_that_it_added() {
        let long = "an old line\n".repeat(400);
        for (before, after, added) in [
            ("a\nb", "a\r\nnew\r\n\r\nb", Some("new")),
            ("a\nb", "b\n  a", None),
            ("a\nb", "a", None),
            ("[vc]: #one\na", "[vc]: #two\na <!-- 2 -->\nb", Some("b")),
            (&long, &format!("{long}the end"), Some("the end")),
        ] {
            let before = Words::new(before, false).lines;
            assert_eq!(
                Words::new(after, true).added_since(&before).as_deref(),
                added,
                "{after}"
            );
        }
    }

    #[test]
    fn a_comment_inside_code_is_shown_and_so_is_kept() {
        for markdown in [
            "```suggestion\n<!-- prettier-ignore -->\n```",
            "`<!--` opens, and `-->` closes",
        ] {
            assert_eq!(
                Words::new(&format!("{markdown}\n\n<!-- hidden -->"), false).body(),
                markdown
            );
        }
    }

    #[test]
    fn a_body_keeps_its_lines_within_its_limit() {
        assert_eq!(Words::new("a <!-- b -->\r\n\r\nc\n", false).body(), "a \n\nc");
        let body = Words::new(&"é".repeat(2000), true).body();
        assert!(body.len() <= MAX_BODY_BYTES && body.ends_with('…'));
    }
}
