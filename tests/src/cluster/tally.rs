//! Counts what really happened, so that a run which met no faults cannot pass for a clean one.

use std::{collections::BTreeMap, fmt};

macro_rules! counts {
    ($($name:ident $words:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Count {
            $($name,)+
        }

        const COUNTS: &[(Count, &str)] = &[$((Count::$name, $words),)+];
    };
}

counts! {
    Watch "watches",
    Wake "wakes",
    SubscribedOffer "offers to subscribers",
    Deferral "Busy or Retry answers",
    MovedOffer "wakes offered again by another node",
    Stop "Stops",
    Unavailable "unavailable calls",
    Commit "commits",
    Fenced "fenced commits",
    Expiry "expired members",
    ShortPause "pauses shorter than a lease",
    LongPause "pauses longer than a lease",
    PauseBeforeOffer "pauses between a commit and its offer",
    PauseInRetry "pauses during a retry",
    Partition "partitions",
    Outage "database outages",
    LostCommitReply "lost replies to commits",
    LostReply "lost replies to other calls",
    LateCommit "late commits",
    LateCall "other late calls",
    Kill "kills",
    Shutdown "graceful stops",
    Newcomer "added nodes",
}

/// What some clean seeds went through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(BTreeMap<Count, u64>);

impl Tally {
    pub(super) fn add(&mut self, count: Count) {
        *self.0.entry(count).or_default() += 1;
    }

    /// The faults and outcomes that never occurred.
    pub fn missing(&self) -> Vec<&'static str> {
        let missing = COUNTS.iter().filter(|(count, _)| !self.0.contains_key(count));
        missing.map(|(_, words)| *words).collect()
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        for (count, times) in other.0 {
            *self.0.entry(count).or_default() += times;
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(count, words): &(Count, &str)| format!("{} {words}", self.0.get(count).unwrap_or(&0));
        f.write_str(&Vec::from_iter(COUNTS.iter().map(part)).join(", "))
    }
}
