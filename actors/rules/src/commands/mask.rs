//! Takes secrets out of what a command printed.

use std::ops::Range;

use wakeful_protocol::text;

use crate::source::hash_secret;

const STARS: &str = "***";
/// Masking anything shorter would garble ordinary output.
const MIN_SECRET_BYTES: usize = 4;
/// Anything shorter could be guessed from its hash.
const MIN_HASHED_BYTES: usize = 16;

/// The secrets to hide in one run's output. Internal.
#[derive(Clone, Default)]
pub struct Mask {
    secrets: Vec<String>,
    /// The length and hash of each token that is known only by those.
    hashed: Vec<(usize, String)>,
}

fn is_in_a_token(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(byte)
}

impl Mask {
    /// How much to keep ahead of a tail, so that a secret which begins there is still recognised.
    pub const MARGIN_BYTES: usize = 16 * 1024;

    pub fn add(&mut self, secret: &str) {
        let secret = text::printable(text::trim(secret));
        if secret.len() >= MIN_SECRET_BYTES {
            self.secrets.push(secret);
        }
    }

    /// A line that may be stored, by which a later node knows a token where it stands as a word of its own.
    pub fn hash(token: &str) -> Option<String> {
        let token = text::trim(token);
        (token.len() >= MIN_HASHED_BYTES).then(|| format!("{} {}\n", token.len(), hash_secret(token)))
    }

    /// Takes lines that [`hash`](Self::hash) gave.
    pub fn add_hashes(&mut self, lines: &str) {
        let pairs = lines.lines().filter_map(|line| line.split_once(' '));
        let hashed = pairs.filter_map(|(length, hash)| Some((length.parse().ok()?, hash.into())));
        self.hashed.extend(hashed);
    }

    /// Whether output that is still being written stops in the middle of a secret.
    pub fn ends_within_a_secret(&self, printed: &[u8]) -> bool {
        let starts = self
            .secrets
            .iter()
            .flat_map(|secret| (MIN_SECRET_BYTES..secret.len()).map(|length| &secret.as_bytes()[..length]));
        starts.into_iter().any(|start| printed.ends_with(start))
    }

    /// The last `bytes` of what was printed, as printable text with no part of a secret in it.
    pub fn tail(&self, printed: &[u8], bytes: usize) -> String {
        // Colours go first, since taking them out later could join the halves of a secret.
        let readable = |bytes| text::printable(&String::from_utf8_lossy(bytes));
        let all = readable(printed);
        let cut = readable(&printed[..printed.len().saturating_sub(bytes)]).len();
        let mut done = all.ceil_char_boundary(cut);
        let mut shown = String::new();
        for secret in self.find(all.as_bytes()) {
            if secret.start >= done {
                shown += &all[done..secret.start];
                shown += STARS;
            }
            done = done.max(secret.end);
        }
        shown + &all[done..]
    }

    /// Writes stars over each secret, so that everything else keeps its place.
    pub fn hide(&self, printed: &mut [u8]) {
        for secret in self.find(printed) {
            printed[secret].fill(b'*');
        }
    }

    /// Where the secrets are, in order. They may overlap.
    fn find(&self, printed: &[u8]) -> Vec<Range<usize>> {
        let mut found = self.find_hashed(printed);
        for secret in &self.secrets {
            found.extend(memchr::memmem::find_iter(printed, secret).map(|start| start..start + secret.len()));
        }
        found.sort_by_key(|secret| secret.start);
        found
    }

    fn find_hashed(&self, printed: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (length, hash) in &self.hashed {
            let mut start = 0;
            for word in printed.split(|byte| !is_in_a_token(byte)) {
                if word.len() == *length && hash_secret(&String::from_utf8_lossy(word)) == *hash {
                    found.push(start..start + length);
                }
                start += word.len() + 1;
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask() -> Mask {
        let mut mask = Mask::default();
        for secret in ["SESAME", " SESAME-LONG\n", "LONGER", "on", ""] {
            mask.add(secret);
        }
        mask
    }

    #[test]
    fn every_secret_is_hidden_and_nothing_else() {
        for (printed, shown) in [
            ("a SESAME, SESAME", "a ***, ***"),
            ("SESAME-LONGER!", "***!"),
            ("SES\u{1b}[31mAME\u{1b}[0m", "***"),
            ("on SESAM", "on SESAM"),
        ] {
            assert_eq!(mask().tail(printed.as_bytes(), 100), shown);
        }
    }

    #[test]
    fn a_token_is_known_by_its_hash_and_a_short_one_is_not_hashed() {
        let mut mask = Mask::default();
        mask.add_hashes(&Mask::hash("0123456789abcdef").unwrap());
        let printed = "é t=0123456789abcdef, not 0123456789abcdee";
        assert_eq!(mask.tail(printed.as_bytes(), 100), "é t=***, not 0123456789abcdee");
        assert_eq!(Mask::hash("short"), None);
    }

    #[test]
    fn no_cut_shows_part_of_a_secret_or_of_a_character() {
        let printed = "é SESAME-LONG é SES\u{1b}[1mAME end".as_bytes();
        for bytes in 0..=printed.len() {
            let shown = mask().tail(printed, bytes);
            assert!(shown.len() <= bytes && !shown.contains(char::is_uppercase), "{shown}");
            assert!("é *** é *** end".ends_with(&shown), "{shown}");
        }
    }
}
