//! What a host has said of a thread: its turn, mode, access, route and names, and whether it is settled or archived.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Access, Generation, Hold, Mode, Route, ThreadAction, ThreadUpdate, Turn, WatchId};

use super::{ThreadState, names::Names};
use crate::settings::Timing;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::thread) struct Header {
    /// Drawn from the store's sequence, so it does not repeat after the thread is pruned.
    pub(super) generation: Generation,
    /// When a host last changed something here; `None` if none has.
    pub(super) touched_at: Option<Timestamp>,
    /// Whether a Stop set the generation, which makes it a barrier.
    pub(super) stopped: bool,
    pub(super) turn: Turn,
    pub(super) lapses_at: Option<Timestamp>,
    pub(super) mode: Mode,
    pub(super) access: Option<Access>,
    pub(super) subagent: bool,
    pub(super) private: bool,
    #[serde(rename = "shelf")]
    pub(super) status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) route: Option<Arc<Route>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) names: Option<Arc<Names>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    #[default]
    Active,
    Settled,
    Archived,
    SettledAndArchived,
}

impl Status {
    pub(super) fn after(self, action: ThreadAction) -> Self {
        match (self, action) {
            (Self::Active, ThreadAction::Settle) | (Self::SettledAndArchived, ThreadAction::Unarchive) => Self::Settled,
            (Self::Active, ThreadAction::Archive) | (Self::SettledAndArchived, ThreadAction::Unsettle) => {
                Self::Archived
            }
            (Self::Settled, ThreadAction::Archive) | (Self::Archived, ThreadAction::Settle) => Self::SettledAndArchived,
            (Self::Settled, ThreadAction::Unsettle) | (Self::Archived, ThreadAction::Unarchive) => Self::Active,
            _ => self,
        }
    }
}

impl Header {
    pub(super) fn update(&mut self, update: &ThreadUpdate, timing: &Timing, now: Timestamp) {
        let before = self.clone();
        if let Some(turn) = update.turn {
            self.lapses_at = (turn == Turn::Running).then(|| self.next_lapse(timing, now));
            self.turn = turn;
        }
        self.mode = update.mode.unwrap_or(self.mode);
        self.access = update.access.or(self.access);
        self.subagent = update.subagent.unwrap_or(self.subagent);
        self.private = update.private.unwrap_or(self.private);
        if let Some(route) = &update.route {
            self.route = Some(Arc::new(route.clone()));
        }
        self.edit_names(|names| names.update(update));
        if *self != before {
            self.touched_at = Some(now);
        }
    }

    pub(super) fn edit_names(&mut self, edit: impl FnOnce(&mut Names)) {
        let mut names = self.names.as_deref().cloned().unwrap_or_default();
        edit(&mut names);
        self.names = (names != Names::default()).then(|| Arc::new(names));
    }

    /// When a turn that is reported as running now stops counting as that.
    fn next_lapse(&self, timing: &Timing, now: Timestamp) -> Timestamp {
        let earliest = now + timing.turn_lapse;
        // A little slack, so that a host which keeps saying so does not cost a write each time.
        let latest = earliest + timing.turn_lapse / 60;
        match self.lapses_at {
            None => earliest,
            Some(at) if (earliest..=latest).contains(&at) => at,
            Some(_) => latest,
        }
    }
}

impl ThreadState {
    pub fn generation(&self) -> Generation {
        self.header.generation
    }

    pub fn access(&self) -> Option<Access> {
        self.header.access
    }

    pub fn route(&self) -> Option<&Route> {
        self.header.route.as_deref()
    }

    /// Whether it has a route to some host, and not one that was cleared.
    pub fn is_routed(&self) -> bool {
        self.route().is_some_and(Route::leads_to_host)
    }

    /// Whether it has no history, and nobody has said anything of it but Stop.
    pub fn is_unknown(&self) -> bool {
        let only_stopped = Header {
            generation: self.header.generation,
            touched_at: self.header.touched_at,
            stopped: self.header.stopped,
            ..Header::default()
        };
        self.header == only_stopped && !self.has_history() && !self.has_news()
    }

    pub fn is_private(&self) -> bool {
        self.header.private
    }

    /// Each watch that pauses, and whether it must hold back its runs now. `mode` is the consumer's own, if it has one.
    pub fn pauses(&self, mode: Option<Mode>, now: Timestamp) -> impl Iterator<Item = (&WatchId, bool)> {
        // A consumer that takes wakes in mid-turn is waiting, whatever the turn is reported as.
        let is_working = self.hold(mode.or(Some(Mode::Queue)), now).is_some();
        let pausing = self.pending().filter(|(_, watch)| watch.policy().pauses);
        pausing.map(move |(id, _)| (id, is_working || self.outbox.has_news_of(id)))
    }

    pub fn turn(&self, now: Timestamp) -> Turn {
        if self.header.lapses_at.is_some_and(|at| at <= now) {
            Turn::Idle
        } else {
            self.header.turn
        }
    }

    /// Why the turn holds wakes, if it does. `mode` is the consumer's own, if it has one.
    pub fn hold(&self, mode: Option<Mode>, now: Timestamp) -> Option<Hold> {
        match self.turn(now) {
            Turn::Idle => None,
            Turn::Running => (mode.unwrap_or(self.header.mode) != Mode::Steer).then_some(Hold::TurnRunning),
            _ => Some(Hold::TurnBlocked),
        }
    }

    pub(crate) fn lapses_at(&self) -> Option<Timestamp> {
        self.header.lapses_at
    }
}
