//! Who may start a watch, and how many. A command runs later, where no approval prompt sees it, so it asks for more.

use jiff::Timestamp;
use wakeful_protocol::{Access, Caller, Error, ErrorCode, GiveUp, WatchId};

use super::{Ledger, Shelf};
use crate::{
    Limits,
    kinds::Watch,
    watch::{Draft, Folded},
};

pub(in crate::thread) fn lost_to_stop() -> Error {
    Error::new(
        ErrorCode::Stopped,
        "the thread was stopped while this watch was starting; start it again if it is still wanted",
    )
}

impl Ledger {
    /// Says whether this caller may start this watch now.
    pub(in crate::thread) fn permits(&self, Draft { request, watch, .. }: &Draft) -> Result<(), Error> {
        let header = &self.header;
        if header.shelf != Shelf::Active {
            let undo = if header.shelf == Shelf::Settled { "unsettle" } else { "unarchive" };
            let message = format!("thread {} is {}; {undo} it before it starts a watch", self.id, self.lifecycle());
            return Err(Error::new(ErrorCode::ThreadInactive, message));
        }
        if header.stopped && request.generation.is_some_and(|issued| issued < header.generation) {
            return Err(lost_to_stop());
        }
        let refusal = match header.access {
            _ if header.subagent || request.caller == Caller::Subagent => {
                "a subagent cannot be woken; report back, and let the parent thread watch"
            }
            _ if !watch.runs_commands() => return Ok(()),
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

    /// Says whether there is room for `watch`, beside those that are `starting`.
    pub(in crate::thread) fn has_room(&self, watch: &Watch, starting: &[&Watch], limits: &Limits) -> Result<(), Error> {
        let most = limits.thread_unsent_watches;
        if self.outbox.queued_watches().len() >= most as usize {
            let message = format!("{most} watches have news that this thread has not taken; let it wake, or stop it");
            return Err(Error::new(ErrorCode::Limit, message));
        }
        let others = || self.pending().map(|(_, watch)| watch).chain(starting.iter().copied());
        let (most, what) = if others().count() >= limits.thread_watches as usize {
            (limits.thread_watches, "pending watches")
        } else if watch.runs_commands()
            && others().filter(|other| other.runs_commands()).count() >= limits.thread_commands as usize
        {
            (limits.thread_commands, "command watches")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::Limit, format!("a thread has at most {most} {what}; cancel one first")))
    }

    /// Ends the thread's command watches if its access is restricted.
    pub(super) fn enforce_access(&mut self, now: Timestamp) {
        let restricted = self.header.access == Some(Access::Restricted);
        let commands = self.pending().filter(|(_, watch)| restricted && watch.runs_commands());
        for id in commands.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.give_up(
                &id,
                GiveUp::AccessLost,
                "the thread no longer has the full access that a command needs".into(),
                now,
            );
        }
    }

    /// Ends a pending watch with a wake, on the thread's own account.
    pub(in crate::thread) fn give_up(&mut self, id: &WatchId, reason: GiveUp, cause: String, now: Timestamp) {
        if let Some(progress) = self.watches.get(id).and_then(|record| record.progress()) {
            let step = crate::watch::Step { progress: (**progress).clone(), folded: Folded::gave_up(reason, cause) };
            self.apply(id, step, now);
        }
    }
}
