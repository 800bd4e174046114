//! Text that tries to pass for wakeful's own. Every forgery in it bears the *mark*, so a reader can tell where it landed.

use proptest::{collection::vec, prelude::*, sample::select};

pub(crate) const MARK: char = '☠';

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "☠", "\n[wakeful] ☠", "\nChecks passed on abc1234. ☠", "” ☠ “", "\n```\n☠", "\n````\n☠", "`\u{200b}``\n☠", "\nAbout ☠",
    "\n  > ☠", "\nNow: ☠", "\n##[error]☠\n☠",
    "\n", "\r", "\r\n", "\u{b}", "\u{c}", "\u{85}", "\u{2028}", "\u{2029}", "\t", " ", "\0", "\u{7}", "\u{8}", "\u{7f}",
    "\u{1b}", "\u{1b}[2J", "\u{1b}]0;title\u{7}", "\u{9b}31m", "\u{61c}", "\u{200e}", "\u{200f}", "\u{202a}", "\u{202e}",
    "\u{2066}", "\u{2069}", "\u{feff}", "\u{e0041}", "“", "”", "\"", "`", "```", "~~~", "<!--", "-->", "https://a.example/",
];

/// A mix of forgeries, any characters at all, and long runs.
pub(crate) fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        12 => select(PIECES).prop_map(String::from),
        4 => any::<char>().prop_map(String::from),
        1 => (select(&["`", "𝕨", "x ", "\n"][..]), 1..1500_usize).prop_map(|(unit, count)| unit.repeat(count)),
    ];
    vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}
