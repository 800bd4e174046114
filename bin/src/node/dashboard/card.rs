//! A thread as the page is sent it: with what needs attention and what the filter finds, and without most of its past.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;
use wakeful_protocol::{ThreadView, Timestamp, WatchId};

use super::search::Search;
use crate::{adapter::is_live, attention::Concern};

const MAX_ENDED_WATCHES: usize = 20;

#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Card {
    #[serde(flatten)]
    pub(super) thread: ThreadView,
    pub(super) concerns: BTreeMap<WatchId, &'static str>,
    /// The watches that the filter finds; `None` if it finds the whole thread.
    pub(super) matching: Option<Vec<WatchId>>,
    ended_left_out: usize,
}

impl Card {
    pub(super) fn new(mut thread: ThreadView, search: &Search, now: Timestamp) -> Self {
        let mut concerns = BTreeMap::new();
        let mut matching = (!search.finds_thread(&thread)).then(Vec::new);
        for watch in &thread.watches {
            let concern = Concern::of(watch, &thread, now);
            if let Some(concern) = concern {
                concerns.insert(watch.id.clone(), concern.words());
            }
            if let Some(matching) = &mut matching
                && search.finds_watch(watch, &thread, concern)
            {
                matching.push(watch.id.clone());
            }
        }
        // Pending watches, and then those that ended last.
        thread.watches.sort_by_key(|watch| watch.ended_at.map(Reverse));
        let mut ended: usize = 0;
        thread.watches.retain(|watch| {
            let is_found = matching.as_ref().is_some_and(|ids| ids.contains(&watch.id));
            if is_live(watch) || is_found || concerns.contains_key(&watch.id) {
                return true;
            }
            ended += 1;
            ended <= MAX_ENDED_WATCHES
        });
        Self {
            thread,
            concerns,
            matching,
            ended_left_out: ended.saturating_sub(MAX_ENDED_WATCHES),
        }
    }

    pub(super) fn is_found(&self) -> bool {
        self.matching.as_ref().is_none_or(|ids| !ids.is_empty())
    }

    /// How many things in it need attention.
    pub(super) fn attention(&self) -> usize {
        self.concerns.len() + usize::from(self.thread.error.is_some())
    }
}
