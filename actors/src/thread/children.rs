//! A thread's watch actors: running them, taking their reports, and restarting them.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use jiff::Timestamp;
use ractor::ActorId;
use wakeful_protocol::{Error, WatchId};
use wakeful_rules::{
    source::LookReason,
    thread::crash_count,
    watch::{Begin, PollInput, Poller, Progress, Terms},
};

use super::{Thread, starts::PendingStart};
use crate::{
    env::Env,
    sources::WatchControl,
    task::OwnedActor,
    watch,
    watch::{Report, WatchActor, WatchArgs},
};

/// A running watch actor. Dropping this ends it.
pub(super) struct Child {
    env: Arc<Env>,
    actor: OwnedActor<watch::Message>,
    pub(super) control: Arc<WatchControl>,
    crashes: u32,
    pub(super) is_run: bool,
    /// The caller that is waiting on its first look.
    pub(super) starting: Option<Box<PendingStart>>,
}

impl Child {
    pub(super) fn tell(&self, input: PollInput) {
        _ = self.actor.cast(watch::Message::Input(input));
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.control.revoke();
        self.env.counts.watches.fetch_sub(1, Relaxed);
        self.env.counts.runs.fetch_sub(self.is_run.into(), Relaxed);
    }
}

impl Thread {
    pub(super) fn spawn(&mut self, id: WatchId, terms: Terms, progress: Arc<Progress>, begin: Begin) -> &mut Child {
        let env = self.peers.env.clone();
        let control = Arc::new(WatchControl::default());
        // Until the thread has had its say.
        control.set_paused(progress.watch.policy().pauses);
        let is_run = progress.watch.is_run();
        let args = WatchArgs {
            thread: self.state.id.clone(),
            id: id.clone(),
            poller: Poller::new(terms, progress, begin, env.now()),
            control: control.clone(),
            reports: self.reports.clone(),
            _alive: env.actors.token(),
        };
        let actor = OwnedActor::spawn(WatchActor(self.peers.watches.clone()), Box::new(args), &self.myself);
        env.counts.watches.fetch_add(1, Relaxed);
        env.counts.runs.fetch_add(is_run.into(), Relaxed);
        let crashes = if let Begin::AfterCrash(crashes) = begin {
            crashes
        } else {
            0
        };
        self.children
            .entry(id)
            .insert_entry(Child {
                env,
                actor,
                control,
                crashes,
                is_run,
                starting: None,
            })
            .into_mut()
    }

    /// Runs a pending watch from its record.
    pub(super) fn resume(&mut self, id: &WatchId, begin: Begin) {
        if let Some(record) = self.state.record(id)
            && let Some(progress) = record.progress()
        {
            self.spawn(id.clone(), record.terms, progress.clone(), begin);
        }
    }

    /// Ends the actors of the watches that have ended.
    pub(super) fn dismiss_ended(&mut self) {
        self.children
            .retain(|id, child| child.starting.is_some() || self.state.is_pending(id));
    }

    /// Pauses and unpauses the watches that do so.
    pub(super) fn set_pauses(&self, now: Timestamp) {
        for (id, paused) in self.state.pauses(self.reach().mode(), now) {
            let Some(child) = self.children.get(id) else { continue };
            let was_paused = child.control.is_paused();
            child.control.set_paused(paused);
            if was_paused && !paused {
                child.tell(PollInput::Unpaused);
            }
        }
    }

    pub(super) async fn take_report(&mut self, report: Report, now: Timestamp) {
        let Report {
            watch: id,
            actor,
            reason,
            step,
        } = report;
        // A report from an actor that has been dismissed is from before a Stop or a cancel.
        let Some(child) = self.children.get_mut(&id).filter(|child| child.actor.get_id() == actor) else {
            return;
        };
        let mut is_stored = true;
        match child.starting.take() {
            Some(start) => self.answer_start(&id, *start, step, now).await,
            None => {
                let mut next = self.state.clone();
                if let Ok(step) = step {
                    next.apply(&id, step, now);
                }
                is_stored = self.commit(next).await.is_ok();
            }
        }
        if reason == LookReason::Fresh {
            self.delivery.refreshed(&id, is_stored);
        }
        self.dismiss_ended();
        if let Some(child) = self.children.get(&id) {
            let stored = self.state.progress(&id).filter(|_| is_stored).cloned();
            child.tell(stored.map_or(PollInput::NotStored, PollInput::Stored));
        }
    }

    pub(super) async fn restart_crashed(&mut self, actor: ActorId, error: String, now: Timestamp) {
        let Some((id, child)) = self
            .children
            .iter_mut()
            .find(|(_, child)| child.actor.get_id() == actor)
        else {
            return;
        };
        let id = id.clone();
        tracing::error!(watch = %id, error, "a watch actor crashed");
        self.peers.env.counts.restarts.fetch_add(1, Relaxed);
        if let Some(start) = child.starting.take() {
            start.refuse(Error::unavailable("the watch crashed during its first look; try again"));
            self.dismiss_ended();
            return;
        }
        let crashes = crash_count(child.crashes, &child.control.stats.lock());
        if let Some(next) = self.state.after_crashes(&id, crashes, &error, now) {
            _ = self.commit(next).await;
        }
        self.resume(&id, Begin::AfterCrash(crashes));
    }
}
