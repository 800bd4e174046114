//! How much of a ticket's timeline a watch has accounted for.
//!
//! A timeline lags: an act can show late, or vanish for some reads and return. So the watermark is a time, which never
//! moves back.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Act, Deed};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Watermark {
    /// When the newest act that was seen happened.
    newest: Option<Timestamp>,
    /// The acts of that second, which time cannot order.
    ids: BTreeSet<String>,
    /// When comparing last found a change that the timeline lacked. Acts up to then are late, and not news.
    compared: BTreeMap<Field, Timestamp>,
}

/// What a deed changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Field {
    Title,
    State,
    Draft,
}

impl Field {
    const ALL: [Self; 3] = [Self::Title, Self::State, Self::Draft];

    fn of(deed: &Deed) -> Self {
        match deed {
            Deed::Renamed(_) => Self::Title,
            Deed::Closed(_) | Deed::Reopened | Deed::Merged => Self::State,
            Deed::Readied => Self::Draft,
        }
    }
}

impl Watermark {
    /// Stands just after an act that is known only by its id. If `history` lacks it, any act so far may have been told.
    pub(super) fn after(id: &str, history: &[Act], now: Timestamp) -> Self {
        let mut watermark = Self::default();
        match history.iter().position(|act| act.id == id) {
            Some(place) => watermark.advance(&history[..=place]),
            None => watermark.compared = Field::ALL.map(|field| (field, now)).into(),
        }
        watermark
    }

    pub(super) fn covers(&self, act: &Act) -> bool {
        let is_seen = self.newest.is_some_and(|newest| act.at < newest) || self.ids.contains(&act.id);
        let is_late = self
            .compared
            .get(&Field::of(&act.deed))
            .is_some_and(|compared| act.at <= *compared);
        is_seen || is_late
    }

    pub(super) fn advance(&mut self, history: &[Act]) {
        let newest = history.iter().map(|act| act.at).max();
        if newest > self.newest {
            self.newest = newest;
            self.ids.clear();
        }
        let of_that_second = history.iter().filter(|act| Some(act.at) == self.newest);
        self.ids.extend(of_that_second.map(|act| act.id.clone()));
    }

    /// Notes that a deed was found by comparing, so its act is still to come.
    pub(super) fn expect_late(&mut self, deed: &Deed, now: Timestamp) {
        let compared = self.compared.entry(Field::of(deed)).or_insert(now);
        *compared = now.max(*compared);
    }
}
