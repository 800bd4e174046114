//! Everything that is stored of one thread, and every rule for changing it. Pure: it is handed the time.
//!
//! The thread actor changes a copy, commits it, and only then acts. Parts are shared between copies, so that is cheap
//! and a commit holds only the parts that differ.

mod admission;
mod delivery;
mod environment;
mod outbox;
mod retention;
mod shared;
mod view;
mod watches;

use std::sync::Arc;

pub(super) use admission::lost_to_stop;
pub(super) use delivery::by_watch;
use jiff::Timestamp;
pub(super) use outbox::Outbox;
pub(super) use retention::Finished;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{
    Access, Generation, Hold, Mode, Route, ThreadAction, ThreadId, ThreadUpdate, Turn, Wake, WakeId, WatchId,
    WatchState,
};
use watches::Watches;

use crate::{
    Timing,
    kinds::Watch,
    watch::{End, Life, Step},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ledger {
    pub(super) id: ThreadId,
    pub(super) header: Header,
    pub(super) watches: Watches,
    pub(super) outbox: Arc<Outbox>,
    /// The last few wakes that were accepted, oldest first.
    pub(super) told: Arc<Vec<Told>>,
    /// Whether the store also holds records of a later release, which will want the header.
    pub(super) has_newer_records: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    /// Drawn from the store's sequence, so it does not repeat after the thread is pruned.
    pub(super) generation: Generation,
    /// When a host last changed something here; `None` if none has.
    touched_at: Option<Timestamp>,
    /// Whether a Stop set the generation, which makes it a barrier.
    stopped: bool,
    turn: Turn,
    lapses_at: Option<Timestamp>,
    mode: Mode,
    pub(super) access: Option<Access>,
    subagent: bool,
    pub(super) private: bool,
    shelf: Shelf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) route: Option<Arc<Route>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shelf {
    #[default]
    Active,
    Settled,
    Archived,
    SettledAndArchived,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    id: WakeId,
    text: String,
    at: Timestamp,
}

impl Shelf {
    fn after(self, action: ThreadAction) -> Self {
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

/// Why an action ends the thread's watches, if it does.
pub(super) fn halts(action: ThreadAction) -> Option<&'static str> {
    match action {
        ThreadAction::Stop => Some("the thread was stopped"),
        ThreadAction::Settle => Some("the thread was settled"),
        ThreadAction::Archive => Some("the thread was archived"),
        _ => None,
    }
}

impl Ledger {
    /// A thread of which nothing is stored. `sequence` is the store's.
    pub(super) fn blank(id: ThreadId, sequence: u64) -> Self {
        let header = Header { generation: Generation(sequence), ..Header::default() };
        Self {
            id,
            header,
            watches: Watches::default(),
            outbox: Arc::default(),
            told: Arc::default(),
            has_newer_records: false,
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.header.touched_at.is_none() && self.outbox.is_empty() && !self.has_history()
    }

    fn has_history(&self) -> bool {
        !self.watches.is_empty() || !self.told.is_empty() || self.has_newer_records
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = (&WatchId, &Watch)> {
        self.watches.pending()
    }

    pub(super) fn is_pending(&self, id: &WatchId) -> bool {
        self.watches.get(id).is_some_and(|record| record.progress().is_some())
    }

    /// Whether a watch is pending, or has news that is not yet accepted.
    pub(super) fn is_live(&self) -> bool {
        self.pending().next().is_some() || !self.outbox.is_empty()
    }

    /// The pending watch that starting `watch` would duplicate.
    pub(super) fn same_as(&self, watch: &Watch) -> Option<&WatchId> {
        self.pending().find(|(_, other)| other.is_same(watch)).map(|(id, _)| id)
    }

    /// Takes a watch's new state and its events together, and drops unsent news that the new state outdates.
    pub(super) fn apply(&mut self, id: &WatchId, Step { mut progress, folded }: Step, now: Timestamp) {
        if !self.is_pending(id) {
            return;
        }
        if !self.outbox.queued_for(id).is_empty() || !folded.events.is_empty() {
            let outbox = Arc::make_mut(&mut self.outbox);
            outbox.revise(id, |events| events.retain_mut(|event| progress.watch.revise(event)));
            folded.events.into_iter().for_each(|event| outbox.push(id, event, now));
        }
        self.watches.edit(id, |record| {
            record.life = Life::Pending(Arc::new(progress));
            if folded.fresh_start {
                record.streak = 0;
            }
            if let Some(end) = folded.end {
                record.end(end, now);
            }
        });
    }

    /// Ends a watch on purpose. Gives the frozen wake, if nobody wants it any more.
    pub(super) fn cancel(&mut self, id: &WatchId, now: Timestamp) -> Option<Arc<Wake>> {
        if !self.is_pending(id) && !self.outbox.has_news_of(id) {
            return None;
        }
        self.watches.edit(id, |record| {
            record.muted = true;
            if record.progress().is_some() {
                record.end((WatchState::Cancelled, "it was cancelled".into()), now);
            }
        });
        let outbox = Arc::make_mut(&mut self.outbox);
        outbox.revise(id, Vec::clear);
        outbox.withdraw_if(|watch| self.watches.get(watch).is_none_or(|record| record.muted))
    }

    /// Applies an action. Gives the frozen wake that it discards.
    pub(super) fn act(&mut self, action: ThreadAction, sequence: u64, now: Timestamp) -> Option<Arc<Wake>> {
        let shelf = self.header.shelf.after(action);
        let reason = halts(action);
        if reason.is_some() || shelf != self.header.shelf {
            (self.header.shelf, self.header.touched_at) = (shelf, Some(now));
        }
        let reason = reason?;
        self.header.generation = Generation(self.header.generation.0.max(sequence) + 1);
        self.header.stopped = true;
        self.end_all((WatchState::Cancelled, reason.into()), now)
    }

    /// Ends every pending watch and empties the outbox. Gives the wake that was frozen.
    fn end_all(&mut self, end: End, now: Timestamp) -> Option<Arc<Wake>> {
        for id in self.pending().map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.watches.edit(&id, |record| record.end(end.clone(), now));
        }
        std::mem::take(&mut self.outbox).frozen.clone()
    }

    pub(super) fn update(&mut self, update: &ThreadUpdate, timing: &Timing, now: Timestamp) {
        let before = self.header.clone();
        let header = &mut self.header;
        if let Some(turn) = update.turn {
            let lapse = now + timing.turn_lapse;
            header.lapses_at = match header.lapses_at {
                _ if turn != Turn::Running => None,
                None => Some(lapse),
                Some(at) if (lapse..=lapse + timing.turn_lapse / 60).contains(&at) => Some(at),
                // A little slack, so that a host which keeps saying so does not cost a write each time.
                Some(_) => Some(lapse + timing.turn_lapse / 60),
            };
            header.turn = turn;
        }
        header.mode = update.mode.unwrap_or(header.mode);
        header.access = update.access.or(header.access);
        header.subagent = update.subagent.unwrap_or(header.subagent);
        header.private = update.private.unwrap_or(header.private);
        header.route = update.route.clone().map(Arc::new).or(header.route.take());
        if *header != before {
            header.touched_at = Some(now);
        }
        self.enforce_access(now);
    }

    /// Whether a watch that pauses must hold back its runs. `mode` is the consumer's own, if it has one.
    pub(super) fn pauses(&self, id: &WatchId, mode: Option<Mode>, now: Timestamp) -> bool {
        // A consumer that takes wakes in mid-turn is waiting, whatever the turn is reported as.
        self.hold(mode.or(Some(Mode::Queue)), now).is_some() || self.outbox.has_news_of(id)
    }

    pub(super) fn turn(&self, now: Timestamp) -> Turn {
        if self.header.lapses_at.is_some_and(|at| at <= now) { Turn::Idle } else { self.header.turn }
    }

    /// Why the turn holds wakes, if it does. `mode` is the consumer's own, if it has one.
    pub(super) fn hold(&self, mode: Option<Mode>, now: Timestamp) -> Option<Hold> {
        match self.turn(now) {
            Turn::Idle => None,
            Turn::Running => (mode.unwrap_or(self.header.mode) != Mode::Steer).then_some(Hold::TurnRunning),
            _ => Some(Hold::TurnBlocked),
        }
    }

    pub(super) fn lapses_at(&self) -> Option<Timestamp> {
        self.header.lapses_at
    }
}
