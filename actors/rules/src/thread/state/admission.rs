//! Who may start a watch, and how many. A command runs later, where no approval prompt sees it, so it asks for more.

use jiff::Timestamp;
use wakeful_protocol::{Access, Caller, Error, ErrorCode, GiveUp, WatchId};

use super::{ThreadState, header::Status};
use crate::{
    kind::Findings,
    kinds::Watch,
    settings::{Limits, Timing},
    thread::Reach,
    watch::{Draft, LookStats, Step},
};

/// Crashes with no look between them that end a watch.
const MAX_CRASHES: u32 = 5;

/// What becomes of a start that is not refused.
#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    New,
    /// The thread has that watch already.
    Existing(WatchId),
}

/// What the whole runtime has pending.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub watches: u64,
    pub runs: u64,
}

/// What a start has to ask of the thread's host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostCheck {
    /// Whether it could wake the thread.
    CanWake,
    /// The thread's access first, since it `was` too little.
    AccessFirst { was: Option<Access> },
}

/// A watch actor's crashes in a row, when it has just crashed again.
pub fn crash_count(before: u32, stats: &LookStats) -> u32 {
    if stats.last_look.is_some() { 1 } else { before + 1 }
}

pub fn lost_to_stop() -> Error {
    Error::new(
        ErrorCode::Stopped,
        "the thread was stopped while this watch was starting; start it again if it is still wanted",
    )
}

impl ThreadState {
    /// Says whether this caller may start this watch now.
    pub fn permits(&self, Draft { request, watch, .. }: &Draft) -> Result<(), Error> {
        let header = &self.header;
        if header.status != Status::Active {
            let undo = if header.status == Status::Settled {
                "unsettle"
            } else {
                "unarchive"
            };
            let message = format!(
                "thread {} is {}; {undo} it before it starts a watch",
                self.id,
                self.lifecycle()
            );
            return Err(Error::new(ErrorCode::ThreadInactive, message));
        }
        if header.stopped && request.generation.is_some_and(|issued| issued < header.generation) {
            return Err(lost_to_stop());
        }
        let refusal = match header.access {
            _ if header.subagent || request.caller == Caller::Subagent => {
                "a subagent cannot be woken; report back, and let the parent thread watch"
            }
            _ if !watch.needs_full_access() => return Ok(()),
            _ if request.caller != Caller::Agent => "only the thread's own agent may start a command; ask it to",
            Some(Access::Full) => return Ok(()),
            None if request.assume_access == Access::Full => return Ok(()),
            None => {
                "a command needs full access, and no host has reported this thread's; the operator can pass --allow-commands"
            }
            Some(_) => {
                "a command needs full access, and this thread's is restricted; use a timer, and run it when woken"
            }
        };
        Err(Error::new(ErrorCode::NotPermitted, refusal))
    }

    /// `None` if there is no host to ask, or if nothing that it could say would let the start through.
    pub fn host_check(&self, draft: &Draft, reach: Reach, timing: &Timing, now: Timestamp) -> Option<HostCheck> {
        if reach != Reach::Host {
            return None;
        }
        if self.permits(draft).is_ok() {
            return Some(HostCheck::CanWake);
        }
        let mut widened = self.clone();
        widened.update(&Access::Full.into(), timing, now);
        widened.permits(draft).is_ok().then_some(HostCheck::AccessFirst {
            was: self.header.access,
        })
    }

    /// Decides on a start. `starting` are the thread's others.
    pub fn admit(&self, draft: &Draft, starting: &[&Watch], load: Load, limits: &Limits) -> Result<Admission, Error> {
        self.permits(draft)?;
        if let Some(id) = self.duplicate_of(draft) {
            return Ok(Admission::Existing(id.clone()));
        }
        match self.limit_reached(&draft.watch, starting, load, limits) {
            Some(message) => Err(Error::new(ErrorCode::Limit, message)),
            None => Ok(Admission::New),
        }
    }

    /// The pending watch that a start would duplicate.
    pub fn duplicate_of(&self, draft: &Draft) -> Option<&WatchId> {
        let is_duplicate = |watch: &Watch| watch.duplicate_of(&draft.watch, &draft.request.spec).is_some();
        self.pending().find(|(_, watch)| is_duplicate(watch)).map(|(id, _)| id)
    }

    /// Says why there is no room for `watch`, if there is none.
    fn limit_reached(&self, watch: &Watch, starting: &[&Watch], load: Load, limits: &Limits) -> Option<String> {
        let Limits {
            thread_unsent_watches,
            thread_watches,
            thread_commands,
            watches,
            thread_runs,
            runs,
            ..
        } = *limits;
        let others = || self.pending().map(|(_, watch)| watch).chain(starting.iter().copied());
        let commands = others().filter(|other| other.job().is_some()).count();
        let own_runs = others().filter(|other| other.is_run()).count();
        if self.outbox.queued_watches().len() >= thread_unsent_watches as usize {
            Some(format!(
                "{thread_unsent_watches} watches have news that this thread has not taken; let it wake, or stop it"
            ))
        } else if others().count() >= thread_watches as usize {
            Some(format!(
                "a thread has at most {thread_watches} pending watches; cancel one first"
            ))
        } else if watch.job().is_some() && commands >= thread_commands as usize {
            Some(format!(
                "a thread has at most {thread_commands} command watches; cancel one first"
            ))
        } else if watch.is_run() && own_runs >= thread_runs as usize {
            Some(format!(
                "a thread has at most {thread_runs} long commands running; let one end, or cancel it"
            ))
        } else if watch.is_run() && load.runs >= runs.into() {
            Some(format!(
                "{runs} long commands are running already; let one end, or raise the limit `runs`"
            ))
        } else if load.watches >= watches.into() {
            Some(format!(
                "there are {watches} pending watches already; cancel some, or raise the limit `watches`"
            ))
        } else {
            None
        }
    }

    /// The state without a watch that keeps crashing, or `None` if it gets another try.
    pub fn after_crashes(&self, id: &WatchId, crashes: u32, error: &str, now: Timestamp) -> Option<Self> {
        if crashes < MAX_CRASHES {
            return None;
        }
        let mut next = self.clone();
        next.give_up(
            id,
            GiveUp::Failures,
            format!("it crashed {crashes} times in a row: {error}"),
            now,
        );
        Some(next)
    }

    /// Ends the thread's command watches if its access is restricted.
    pub(super) fn enforce_access(&mut self, now: Timestamp) {
        let restricted = self.header.access == Some(Access::Restricted);
        let commands = self
            .pending()
            .filter(|(_, watch)| restricted && watch.needs_full_access());
        for id in commands.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.give_up(
                &id,
                GiveUp::AccessLost,
                "the thread no longer has the full access that a command needs".into(),
                now,
            );
        }
    }

    /// Ends the watches that belong to one machine, as when its store has been copied into a cluster.
    pub fn leave_machine(&mut self, now: Timestamp) {
        let is_local = |id: &WatchId| {
            self.record(id)
                .is_some_and(|record| record.about().kind.needs_machine())
        };
        let mut local = self.pending_ids();
        local.retain(is_local);
        for id in local {
            let cause = "it belongs to one machine, and its thread has moved into a cluster";
            self.give_up(&id, GiveUp::AccessLost, cause.into(), now);
        }
    }

    /// Ends a pending watch with a wake, on the thread's own account.
    fn give_up(&mut self, id: &WatchId, reason: GiveUp, cause: String, now: Timestamp) {
        if let Some(progress) = self.progress(id) {
            let step = Step {
                progress: (**progress).clone(),
                findings: Findings::gave_up(reason, cause),
            };
            self.apply(id, step, now);
        }
    }
}
