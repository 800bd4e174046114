//! Takes secrets out of what a command printed.

use std::ops::Range;

use wakeful_protocol::text;

const STARS: &str = "***";
/// Masking anything shorter would garble ordinary output.
const MIN_SECRET_BYTES: usize = 4;

/// The secrets to hide in one run's output. Internal.
#[derive(Default)]
pub struct Mask(Vec<String>);

impl Mask {
    /// How much to keep ahead of a tail, so that a secret which begins there is still recognised.
    pub const MARGIN_BYTES: usize = 16 * 1024;

    pub fn add(&mut self, secret: &str) {
        let secret = text::printable(text::trim(secret));
        if secret.len() >= MIN_SECRET_BYTES {
            self.0.push(secret);
        }
    }

    /// The last `bytes` of what was printed, as printable text with no part of a secret in it.
    pub fn tail(&self, printed: &[u8], bytes: usize) -> String {
        // Colours go first, since taking them out later could join the halves of a secret.
        let readable = |bytes| text::printable(&String::from_utf8_lossy(bytes));
        let all = readable(printed);
        let cut = readable(&printed[..printed.len().saturating_sub(bytes)]).len();
        let mut done = all.ceil_char_boundary(cut);
        let mut shown = String::new();
        for secret in self.find(&all) {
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
        let mut found = Vec::new();
        for secret in &self.0 {
            found.extend(memchr::memmem::find_iter(printed, secret).map(|start| start..start + secret.len()));
        }
        for secret in found {
            printed[secret].fill(b'*');
        }
    }

    /// Where the secrets are, in order. They may overlap.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let matches = self.0.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut found: Vec<_> = matches.map(|(start, secret)| start..start + secret.len()).collect();
        found.sort_by_key(|secret| secret.start);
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
    fn no_cut_shows_part_of_a_secret_or_of_a_character() {
        let printed = "é SESAME-LONG é SES\u{1b}[1mAME end".as_bytes();
        for bytes in 0..=printed.len() {
            let shown = mask().tail(printed, bytes);
            assert!(shown.len() <= bytes && !shown.contains(char::is_uppercase), "{shown}");
            assert!("é *** é *** end".ends_with(&shown), "{shown}");
        }
    }
}
