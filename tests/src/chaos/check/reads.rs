//! What the requests to GitHub show that a watch must have seen, and what it cannot have.
//!
//! Reads fail, and so do the commits after them, so few reads are certain to have reached a watch. A **clear** read is
//! one that is: nothing at all went wrong for a while before it and after it.

use std::{ops::Range, time::Duration};

use super::{Case, Watch};
use crate::chaos::{
    History,
    history::{Fact, Read, Subject},
    timing::MAX_BACKOFF,
};

/// Longer than the requests of one look take, with its commit, while nothing goes wrong.
const ONE_LOOK: Duration = Duration::from_secs(10);
/// Longer than an actor waits after a crash or a failed commit.
const RESTARTED: Duration = Duration::from_secs(75);

pub(super) struct ClearRead<'a> {
    place: usize,
    at: Duration,
    read: &'a Read,
    /// Whether every backoff had run out, so that no watch would do without a fresh read.
    is_past_backoffs: bool,
}

pub(super) fn clear_reads(history: &History) -> Vec<ClearRead<'_>> {
    let goes_wrong = |fact: &Fact| fact.upsets_the_node() || matches!(fact, Fact::Read(read) if !read.is_flawless());
    let mishaps = history.entries.iter().filter(|entry| goes_wrong(&entry.fact));
    let mishaps = Vec::from_iter(mishaps.map(|entry| entry.elapsed));
    let is_clear = |at: Duration, before: Duration| {
        let next = mishaps.partition_point(|mishap| *mishap + before < at);
        mishaps.get(next).is_none_or(|mishap| *mishap > at + ONE_LOOK)
    };
    let mut clear = Vec::new();
    for (place, entry) in history.entries.iter().enumerate() {
        let at = entry.elapsed;
        if let Fact::Read(read) = &entry.fact
            && is_clear(at, RESTARTED)
        {
            clear.push(ClearRead {
                place,
                at,
                read,
                is_past_backoffs: is_clear(at, RESTARTED + MAX_BACKOFF),
            });
        }
    }
    clear
}

impl<'a> Case<'a> {
    /// The clear reads that a watch shared, if it had not ended.
    fn clear_reads_of(&self, watch: &Watch<'a>) -> impl DoubleEndedIterator<Item = &ClearRead<'a>> {
        let under_way = self.elapsed(watch.asked) + RESTARTED;
        // A pull request's look names its head too, and a watch on that commit has no share in it.
        let is_shared =
            |read: &Read| !matches!(watch.subject, Subject::Commit(_)) || read.operation == "CommitFingerprints";
        let reads = self
            .clear_reads
            .iter()
            .filter(move |clear| clear.at >= under_way && is_shared(clear.read));
        reads.filter(|clear| clear.read.subjects.contains(watch.subject))
    }

    /// A place that lies before the last look which a watch had folded when a wake was `frozen`.
    pub(super) fn last_look(&self, watch: &Watch<'a>, frozen: usize) -> usize {
        let is_folded_by = |clear: &ClearRead<'_>, place| clear.at + ONE_LOOK < self.elapsed(place);
        let end = self.earliest_end(watch);
        let last = self.clear_reads_of(watch).rfind(|clear| {
            let was_awaited = clear.place < frozen && clear.is_past_backoffs;
            (was_awaited || is_folded_by(clear, frozen)) && is_folded_by(clear, end)
        });
        last.map_or(watch.asked, |clear| self.place_at(clear.at - ONE_LOOK))
    }

    /// The stretches before a place in which a watch may have had no good read.
    pub(super) fn gaps(&self, watch: &Watch<'a>, before: usize) -> Vec<Range<usize>> {
        let reads = self
            .clear_reads_of(watch)
            .map(|clear| clear.place)
            .filter(|place| *place < before);
        let bounds = Vec::from_iter([watch.asked].into_iter().chain(reads).chain([before]));
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
