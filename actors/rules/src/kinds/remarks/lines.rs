//! Hashes of the lines of recent posts, by which an edit's new lines are found without keeping anyone's text.

use serde::{Deserialize, Serialize};
use wakeful_forge::Post;
use xxhash_rust::xxh3::xxh3_64;

const MAX_POSTS: usize = 64;
const MAX_LINES: usize = 2000;

/// By the hash of each post's link. The one that was written or edited longest ago is first, and is forgotten first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct KnownLines(Vec<(u32, Box<[u16]>)>);

impl KnownLines {
    /// Remembers a post as it now stands, and gives the lines that it did not have when it was last remembered.
    pub(super) fn update(&mut self, post: &Post) -> Option<String> {
        let key = xxh3_64(post.url.as_bytes()) as u32;
        let place = self.0.iter().position(|(other, _)| *other == key);
        let before = place.map(|place| self.0.remove(place));
        self.0.push((key, post.words.lines.as_slice().into()));
        while self.0.len() > MAX_POSTS || self.line_count() > MAX_LINES {
            self.0.remove(0);
        }
        post.words.added_since(&before?.1)
    }

    fn line_count(&self) -> usize {
        self.0.iter().map(|(_, lines)| lines.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use wakeful_forge::Words;

    use super::*;

    fn post(number: usize, text: &str) -> Post {
        Post {
            url: number.to_string(),
            words: Words::new(text, true),
            ..Post::default()
        }
    }

    #[test]
    fn a_comment_that_is_kept_up_to_date_outlasts_those_that_are_not() {
        let mut known = KnownLines::default();
        for number in 0..MAX_POSTS {
            assert_eq!(known.update(&post(number, "old")), None);
        }
        assert_eq!(known.update(&post(0, "old\nnew")).as_deref(), Some("new"));
        known.update(&post(MAX_POSTS, "one too many"));
        assert_eq!(known.update(&post(0, "old\nnewer")).as_deref(), Some("newer"));
        assert_eq!(known.update(&post(1, "old\nnew")), None);
    }
}
