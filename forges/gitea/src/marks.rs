//! Fingerprints, and whether they have moved for a target's watches.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use wakeful_forge::{Marks, Want};
use xxhash_rust::xxh3::xxh3_64;

/// Gitea's times are whole seconds. After this long no change can share one, even with a skew too small to measure.
pub(crate) const SETTLED_AFTER: SignedDuration = SignedDuration::from_secs(3);

/// A hash that is the same in every release, since it is stored.
pub(crate) fn hash(value: &impl Serialize) -> u64 {
    xxh3_64(&serde_json::to_vec(value).expect("plain values can be written"))
}

/// Stands for an `updated_at` in a fingerprint. While another change could still get the same time, it differs at each
/// read. `asked` is from before the request, by the server's clock.
pub(crate) fn revision(updated: Timestamp, asked: Timestamp) -> u64 {
    let is_recent = asked.duration_since(updated) < SETTLED_AFTER;
    hash(&(updated, is_recent.then_some(asked)))
}

pub(crate) fn status_moved(want: &Want, now: Marks) -> bool {
    let moved = |now: Option<u8>, then| now.is_some() && now != then;
    want.afresh
        || want.known.iter().any(|known| {
            now.status != known.marks.status
                || moved(now.mergeable, known.marks.mergeable)
                || moved(now.merge_state, known.marks.merge_state)
        })
}

pub(crate) fn remarks_moved(want: &Want, now: u64) -> bool {
    let mut watches = want.known.iter();
    want.afresh || watches.any(|known| known.seen.is_none() || known.marks.remarks != Some(now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_stands_still_only_once_its_second_is_well_over() {
        let at = |millis| Timestamp::from_millisecond(millis).unwrap();
        assert_ne!(revision(at(0), at(100)), revision(at(0), at(900)));
        assert_ne!(revision(at(0), at(900)), revision(at(0), at(5000)));
        assert_eq!(revision(at(0), at(5000)), revision(at(0), at(9000)));
    }
}
