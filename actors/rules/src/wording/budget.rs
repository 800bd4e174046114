//! Spends a wake's bytes by importance. Quotes are shortened before anything is left out.

use wakeful_forge::MAX_LOG_BYTES;
use wakeful_protocol::text::MAX_BODY_BYTES;

/// Enough of a quote to tell what it is about.
const GIST: usize = 160;
/// Enough to act on, as a rule.
const PARAGRAPH: usize = 600;
/// More than a wake ever has of one sort of item from one watch.
const ALL: usize = 100;

/// How much of each sort of news one watch may show.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) verdicts: Share,
    pub(super) failures: Share,
    pub(super) people: Share,
    pub(super) bot_reviews: Share,
    pub(super) chatter: Share,
}

#[derive(Clone, Copy)]
pub(super) struct Share {
    /// How many are shown. The others are counted.
    pub(super) items: usize,
    /// The bytes of each quote or log.
    pub(super) bytes: usize,
}

/// A part of an allowance, and how far it is lowered before the next cut is made.
type Cut = (fn(&mut Allowance) -> &mut usize, usize);

impl Allowance {
    const FULL: Self = {
        let remarks = Share {
            items: ALL,
            bytes: MAX_BODY_BYTES,
        };
        Self {
            verdicts: remarks,
            failures: Share {
                items: ALL,
                bytes: MAX_LOG_BYTES,
            },
            people: remarks,
            bot_reviews: remarks,
            chatter: remarks,
        }
    };
}

/// In the order that they are made.
fn cuts(watches: usize) -> [Cut; 14] {
    // Several watches can be told in several wakes, which is better than only counting what people said.
    let fewest_people = if watches > 1 { 10 } else { 3 };
    [
        (|it| &mut it.chatter.bytes, GIST),
        (|it| &mut it.bot_reviews.bytes, GIST),
        (|it| &mut it.chatter.items, 3),
        (|it| &mut it.bot_reviews.items, 10),
        (|it| &mut it.people.bytes, PARAGRAPH),
        (|it| &mut it.failures.bytes, MAX_LOG_BYTES / 2),
        (|it| &mut it.chatter.items, 0),
        (|it| &mut it.bot_reviews.items, 0),
        (|it| &mut it.people.bytes, GIST),
        (|it| &mut it.verdicts.bytes, PARAGRAPH),
        (|it| &mut it.failures.bytes, MAX_LOG_BYTES / 4),
        (|it| &mut it.people.items, fewest_people),
        (|it| &mut it.verdicts.bytes, GIST),
        (|it| &mut it.failures.items, 3),
    ]
}

/// The fullest text that `write` gives within `most` bytes, or else its shortest.
pub(super) fn fit(most: usize, watches: usize, write: impl Fn(&Allowance) -> String) -> String {
    let mut allowance = Allowance::FULL;
    let mut text = write(&allowance);
    for (part, least) in cuts(watches) {
        if text.len() <= most {
            break;
        }
        let amounts = Vec::from_iter(least..*part(&mut allowance));
        let mut write_with = |amount| {
            *part(&mut allowance) = amount;
            write(&allowance)
        };
        text = write_with(least);
        if text.len() <= most {
            let fitting = amounts.partition_point(|amount| write_with(*amount).len() <= most);
            // A text can grow as its allowance shrinks, so the search is only a guide.
            let fuller = write_with(least + fitting.saturating_sub(1));
            return if fuller.len() <= most { fuller } else { text };
        }
    }
    text
}
