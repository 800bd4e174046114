//! The releases that were out when a watch began.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::Release;
use xxhash_rust::xxh3::xxh3_64;

/// It goes by ids, since no time shows that a prerelease was promoted, and two releases can share a second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// Short hashes, since there can be a thousand.
    ids: BTreeSet<u32>,
    /// If the list was too long to read: releases created at this time or earlier may be out, and not among the ids.
    cut_at: Option<Timestamp>,
}

impl Baseline {
    pub(super) fn new<'a>(out: impl Iterator<Item = &'a Release>, cut_at: Option<Timestamp>) -> Self {
        let ids = out.map(short_id).collect();
        Self { ids, cut_at }
    }

    /// `started` is when the watch did, by the forge's clock.
    pub(super) fn holds(&self, release: &Release, started: Timestamp) -> bool {
        let was_out_of_sight = self.cut_at.is_some_and(|cut| release.created <= cut);
        self.ids.contains(&short_id(release)) || (was_out_of_sight && release.published < Some(started))
    }
}

fn short_id(release: &Release) -> u32 {
    xxh3_64(release.id.as_bytes()) as u32
}
