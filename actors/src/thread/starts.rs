//! A start's way through its thread: the host is checked, the first look is taken, and then the watch is stored.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use jiff::Timestamp;
use wakeful_protocol::{Access, Error, EventKind, Started, WatchId};
use wakeful_rules::{
    ids,
    thread::{Admission, HostCheck, Load, Reach},
    watch::{Begin, Draft, Progress, Step},
    wording,
};

use super::{Message, Reply, Thread, host_calls::patiently};

/// A start whose caller is waiting.
pub(crate) struct PendingStart {
    pub(super) draft: Draft,
    pub(super) reply: Reply<Started>,
}

/// What only the start of a new watch has to say.
struct New {
    standing: Vec<EventKind>,
    signal_url: Option<String>,
}

impl PendingStart {
    pub(super) fn refuse(self, error: Error) {
        _ = self.reply.send(Err(error));
    }
}

impl Thread {
    /// Starts a watch once the host has said that it could deliver its wake, and has been asked for any access that the
    /// thread lacks.
    pub(super) fn check_host(&mut self, mut start: PendingStart, now: Timestamp) {
        let timing = &self.peers.env.timing;
        let check = self.state.host_check(&start.draft, self.reach(), timing, now);
        let (Some(check), Some(host)) = (check, self.routed.clone()) else {
            return self.start(start, now);
        };
        // So that a Stop which comes meanwhile refuses it.
        start.draft.request.generation.get_or_insert(self.state.generation());
        let thread = self.state.id.clone();
        let limit = timing.delivery_timeout;
        let myself = self.myself.clone();
        self.calls.side_call(&self.myself, async move {
            if let HostCheck::AccessFirst { was } = check {
                let state = patiently(limit, async { host.thread_state(&thread).await })
                    .await
                    .flatten();
                if let Some(is) = state.and_then(|state| state.access) {
                    _ = myself.cast(Message::Access { was, is });
                }
            }
            match patiently(limit, async { host.can_wake(&thread).await }).await {
                Some(Ok(())) => _ = myself.cast(Message::HostChecked(Box::new(start))),
                Some(Err(reason)) => start.refuse(reason),
                None => start.refuse(Error::unavailable(
                    "the thread's host did not answer, so it may not be woken; try again",
                )),
            }
        });
    }

    pub(super) async fn take_access(&mut self, was: Option<Access>, is: Access, now: Timestamp) {
        // A report that came meanwhile outranks it.
        if was == self.state.access() {
            _ = self.update(&is.into(), now).await;
        }
    }

    pub(super) fn start(&mut self, start: PendingStart, now: Timestamp) {
        let env = &self.peers.env;
        let starting: Vec<_> = self.pending_starts().map(|start| &start.draft.watch).collect();
        let load = Load {
            watches: env.counts.watches.load(Relaxed),
            runs: env.counts.runs.load(Relaxed),
        };
        match self.state.admit(&start.draft, &starting, load, &env.limits) {
            Ok(Admission::New) => self.take_first_look(start),
            Ok(Admission::Existing(id)) => _ = start.reply.send(Ok(self.started(&id, &start.draft, None, now))),
            Err(refusal) => start.refuse(refusal),
        }
    }

    fn pending_starts(&self) -> impl Iterator<Item = &PendingStart> {
        self.children.values().filter_map(|child| child.starting.as_deref())
    }

    fn take_first_look(&mut self, start: PendingStart) {
        let id = self.unused_id();
        let draft = &start.draft;
        if let Some(starter) = &draft.request.environment {
            self.peers
                .commands
                .environments
                .remember(&self.state.id, &id, starter.clone());
        }
        let child = self.spawn(
            id,
            draft.terms,
            Arc::new(Progress::new(draft.watch.clone())),
            Begin::Start,
        );
        child.starting = Some(Box::new(start));
    }

    fn unused_id(&self) -> WatchId {
        loop {
            let id = ids::watch_id(&self.state.id, self.peers.env.random());
            if self.state.record(&id).is_none() && !self.children.contains_key(&id) {
                return id;
            }
        }
    }

    /// Answers a start whose first look is back.
    pub(super) async fn answer_start(
        &mut self,
        id: &WatchId,
        start: PendingStart,
        step: Result<Step, Error>,
        now: Timestamp,
    ) {
        match step {
            // A caller that has gone would never learn of its watch.
            _ if start.reply.is_closed() => {}
            Ok(step) => _ = start.reply.send(self.store_start(id, start.draft, step, now).await),
            Err(refusal) => start.refuse(refusal),
        }
    }

    /// Stores a new watch, unless the thread has changed its mind meanwhile.
    async fn store_start(
        &mut self,
        id: &WatchId,
        mut draft: Draft,
        mut step: Step,
        now: Timestamp,
    ) -> Result<Started, Error> {
        self.state.permits(&draft)?;
        // The look may have shown that this is another spelling of a watch that exists.
        draft.watch = step.progress.watch.clone();
        if let Some(existing) = self.state.duplicate_of(&draft) {
            return Ok(self.started(existing, &draft, None, now));
        }
        let signal_url = self.give_url(id, &mut draft);
        step.progress.watch.clone_from(&draft.watch);
        let standing = std::mem::take(&mut step.findings.standing);
        let mut next = self.state.clone();
        next.add(id, &draft, step, now);
        next.hand_over_signal(id, &self.peers.env.timing, now);
        self.commit(next).await?;
        if let Some(child) = self.children.get(id) {
            child.control.release();
        }
        let signal_url = signal_url.filter(|_| self.state.is_pending(id));
        Ok(self.started(id, &draft, Some(New { standing, signal_url }), now))
    }

    /// `new` is `None` for a watch that existed.
    fn started(&self, id: &WatchId, draft: &Draft, new: Option<New>, now: Timestamp) -> Started {
        let mut started = Started::new(self.watch_view(id, now), String::new());
        started.existing = new.is_none();
        if let Some(new) = new {
            started.standing = new.standing;
            started.signal_url = new.signal_url;
        }
        if let Some(record) = self.state.record(id).filter(|_| started.existing) {
            started.ignored_options = draft.ignored_by(record);
        }
        let watch = self.state.progress(id).map_or(&draft.watch, |progress| &progress.watch);
        let description = watch.describe();
        if description.as_login.is_some() {
            started.account = description.as_login;
        } else if let Some(interest) = watch.interest().filter(|_| description.own.is_some()) {
            started.account = self
                .peers
                .forges
                .reader_for(&self.state.id, &interest.target)
                .forge
                .status()
                .account;
        }
        let run_limit = description.may_overrun.then_some(self.peers.env.timing.command_timeout);
        let unheard = self.peers.has_command_line && self.reach() == Reach::Nobody && !self.state.is_routed();
        started.text = wording::started(&started, description.own, run_limit, unheard);
        started
    }

    /// Ends the first looks that nobody is waiting on any more.
    pub(super) fn dismiss_abandoned(&mut self) {
        self.children
            .retain(|_, child| child.starting.as_ref().is_none_or(|start| !start.reply.is_closed()));
    }

    /// Refuses the starts under way that `objection` has an error for.
    pub(super) fn refuse_starts(&mut self, objection: impl Fn(&Draft) -> Option<Error>) {
        for child in self.children.values_mut() {
            let Some(start) = child.starting.take() else { continue };
            match objection(&start.draft) {
                Some(error) => start.refuse(error),
                None => child.starting = Some(start),
            }
        }
        self.dismiss_ended();
    }
}
