//! The actor that drives one watch of any kind: look, fold, report, and wait for the commit before the next look.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::watch;
use wakeful_forge::Target;
use wakeful_protocol::{Kind, ThreadId, WatchId, duration};

use super::{Errand, Folded, Lease, Look, Moment, Occasion, Progress, Step, Terms, When, life, pace, trouble::Trouble};
use crate::{
    coalescer::{self, Answered, Ask},
    context::Context,
    kinds::Source,
    registry,
    runner::{self, Run},
    scheduler::Alarm,
    snapshots::Claim,
    thread::{self, Report},
    time::{self, SECOND, Wait},
};

/// A deadline noticed this late passed while the machine slept or the node was down.
const OVERSLEPT: Duration = Duration::from_secs(5);
const GRACE_RETRY: Duration = Duration::from_secs(5);

pub(crate) enum Message {
    Ring,
    /// The look with this serial is back, or was lost.
    Looked(u64, Option<Look>),
    /// The thread has stored the report as this, or could not.
    Stored(Option<Arc<Progress>>),
    /// Held news is about to go out.
    Refresh,
    /// The thread has lifted a pause.
    Unpaused,
}

/// How a watch actor begins.
#[derive(Clone, Copy)]
pub(crate) enum Begin {
    Start,
    Resume,
    AfterCrash(u32),
}

/// What a watch actor is given by its thread.
pub(crate) struct Brief {
    pub(crate) thread: ThreadId,
    pub(crate) parent: ActorRef<thread::Message>,
    pub(crate) id: WatchId,
    pub(crate) terms: Terms,
    pub(crate) progress: Arc<Progress>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) begin: Begin,
}

#[derive(Clone, Copy)]
enum Phase {
    /// A look has been asked for. One that someone waits on has a time limit.
    Looking(Occasion, Option<Wait>),
    /// The thread has a report; this is when to look once it is stored.
    Reporting(When),
    /// Waiting out a backoff or a command's interval, before a look for this occasion.
    Resting(Occasion, Wait),
    /// A run is due, and the thread is holding it back.
    Paused,
}

pub(crate) struct WatchActor(pub(crate) Arc<Context>);

pub(crate) struct State {
    cx: Arc<Context>,
    myself: ActorRef<Message>,
    brief: Brief,
    phase: Phase,
    refresh_wanted: bool,
    /// Whether the thread has yet to confirm a start that did not wait for its first run.
    started_early: bool,
    /// Lost looks and failed commits in a row.
    setbacks: u32,
    reread_at: Timestamp,
    /// When its last read was issued, or else when the actor began.
    last_read: Timestamp,
    last_thorough_read: Timestamp,
    trouble: Option<Box<Trouble>>,
    lively: Option<Wait>,
    grace: Option<Wait>,
    /// One for each name that its ticket has had.
    snapshots: Vec<Claim>,
    alarm: Alarm,
    _alive: watch::Receiver<()>,
}

impl Actor for WatchActor {
    type Msg = Message;
    // Boxed, since ractor's futures hold several copies of it.
    type State = Box<State>;
    type Arguments = Box<Brief>;

    async fn pre_start(&self, myself: ActorRef<Message>, brief: Box<Brief>) -> Result<Box<State>, ActorProcessingErr> {
        let cx = &self.0;
        Ok(Box::new(State {
            snapshots: brief
                .progress
                .watch
                .ticket_as_given()
                .map(|target| Claim::new(cx, &Arc::new(target)))
                .into_iter()
                .collect(),
            lively: matches!(brief.begin, Begin::Start).then(|| Wait::new(cx.now(), cx.timing.lively_for)),
            cx: cx.clone(),
            myself,
            brief: *brief,
            phase: Phase::Reporting(When::Next),
            refresh_wanted: false,
            started_early: false,
            setbacks: 0,
            reread_at: Timestamp::MAX,
            last_read: cx.now(),
            last_thorough_read: cx.now(),
            trouble: None,
            grace: None,
            alarm: Alarm::new(cx),
            _alive: cx.actors.subscribe(),
        }))
    }

    async fn post_start(&self, _: ActorRef<Message>, state: &mut Box<State>) -> Result<(), ActorProcessingErr> {
        state.drive(|state, now| match state.brief.begin {
            Begin::Start => state.look(Occasion::First, When::Now, now),
            Begin::Resume => state.plan(When::Rearm, now),
            Begin::AfterCrash(crashes) => state.rest(Occasion::Routine, state.cx.backoff(crashes), now),
        });
        Ok(())
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut Box<State>,
    ) -> Result<(), ActorProcessingErr> {
        self.0.handling("watch");
        state.drive(|state, now| state.handle(message, now));
        Ok(())
    }
}

impl State {
    /// Acts, and then sets the alarm for whatever the new phase waits on.
    fn drive(&mut self, act: impl FnOnce(&mut Self, Timestamp)) {
        let _span = tracing::debug_span!("watch", thread = %self.brief.thread, watch = %self.brief.id).entered();
        act(self, self.cx.now());
        let wait = match self.phase {
            Phase::Looking(_, Some(wait)) | Phase::Resting(_, wait) => Some(wait.until),
            _ => None,
        };
        self.alarm.send_at(wait.into_iter().chain(self.cutoff()).min(), &self.myself, Message::Ring);
    }

    /// When routine waiting is cut short: at the deadline, or at a timer's time.
    fn cutoff(&self) -> Option<Timestamp> {
        match self.phase {
            Phase::Looking(Occasion::Routine, _) => self.brief.progress.watch.fires_at().or(self.brief.terms.deadline),
            // Past the deadline, a rest is the backoff of a last look that could not be stored.
            Phase::Resting(Occasion::Routine, wait) => {
                self.brief.terms.deadline.filter(|deadline| wait.spans(*deadline))
            }
            Phase::Paused => self.brief.terms.deadline,
            _ => None,
        }
    }

    fn handle(&mut self, message: Message, now: Timestamp) {
        match (message, self.phase) {
            (Message::Looked(serial, look), Phase::Looking(occasion, _)) if self.brief.lease.wants(serial) => {
                match look {
                    Some(look) => self.fold(occasion, &look, now),
                    None => self.set_back(occasion, now),
                }
            }
            (Message::Stored(_), _) if self.started_early => self.started_early = false,
            (Message::Stored(Some(progress)), Phase::Reporting(when)) => {
                (self.brief.progress, self.setbacks) = (progress, 0);
                self.plan(when, now);
            }
            (Message::Stored(None), Phase::Reporting(_)) => self.set_back(Occasion::Routine, now),
            (Message::Refresh, phase) => {
                self.refresh_wanted = true;
                if !matches!(phase, Phase::Reporting(_) | Phase::Looking(Occasion::First | Occasion::Last, _)) {
                    self.plan(When::Now, now);
                }
            }
            (Message::Ring, Phase::Looking(_, Some(wait))) if wait.is_over(now) && self.is_probe() => {
                self.start_early()
            }
            (Message::Ring, Phase::Looking(occasion, Some(wait))) if wait.is_over(now) => {
                self.fold(occasion, &Look::TimedOut, now);
            }
            (Message::Ring, _) if self.cutoff().is_some_and(|cutoff| cutoff <= now) => self.plan(When::Now, now),
            (Message::Unpaused, Phase::Paused) => self.plan(When::At(now), now),
            (Message::Ring, Phase::Resting(occasion, wait)) if wait.is_over(now) => match occasion {
                Occasion::Routine => self.plan(When::At(now), now),
                _ => self.look(occasion, When::Now, now),
            },
            _ => {}
        }
    }

    /// Asks for the look that is called for now.
    fn plan(&mut self, when: When, now: Timestamp) {
        if let Some(deadline) = self.brief.terms.deadline.filter(|deadline| *deadline <= now) {
            if time::between(deadline, now) > OVERSLEPT {
                self.grace.get_or_insert(Wait::new(now, self.cx.timing.network_grace));
            }
            self.look(Occasion::Last, When::Now, now);
        } else if std::mem::take(&mut self.refresh_wanted) {
            self.look(Occasion::Fresh, When::Now, now);
        } else {
            self.look(Occasion::Routine, when, now);
        }
    }

    fn look(&mut self, occasion: Occasion, when: When, now: Timestamp) {
        let timing = &self.cx.timing;
        self.phase = Phase::Looking(occasion, None);
        match self.brief.progress.watch.source() {
            Source::Clock(due) => {
                self.brief.lease.gauge().next_look = Some(due);
                if occasion == Occasion::First || due <= now {
                    self.fold(occasion, &Look::Clock, now);
                }
            }
            Source::Command(job) => {
                let due = pace::command_due(when, self.every(), self.cx.random(), now);
                let urgent = occasion != Occasion::Routine;
                if due > now {
                    self.rest(occasion, time::between(now, due), now);
                } else if !urgent && self.brief.lease.is_paused() {
                    (self.phase, self.brief.lease.gauge().next_look) = (Phase::Paused, None);
                } else {
                    if occasion == Occasion::First && self.is_probe() {
                        self.phase = Phase::Looking(occasion, Some(Wait::new(now, timing.first_read)));
                    }
                    let errand = Errand::new(&self.myself, &self.brief.lease);
                    errand.expect_at(now);
                    let run =
                        Run { thread: self.brief.thread.clone(), watch: self.brief.id.clone(), job, urgent, errand };
                    self.cx.tell_registry(registry::Message::Command(runner::Message::Run(Box::new(run))));
                }
            }
            Source::GitHub(interest) => {
                if occasion != Occasion::Routine {
                    self.phase = Phase::Looking(occasion, Some(Wait::new(now, timing.first_read)));
                }
                self.reread_at = self.reread_at.min(time::next_tick(self.cx.origin, timing.reread, now));
                // Nothing is read after the last look, so it cannot leave anything to a reread.
                let reread_at = if occasion == Occasion::Last { Timestamp::MIN } else { self.reread_at };
                let errand = Errand::new(&self.myself, &self.brief.lease);
                let awaits_ci = interest.known.in_flight || matches!(*interest.target, Target::Commit { .. });
                let lively = awaits_ci || time::is_waiting(self.lively, now);
                let ask = Ask {
                    interest,
                    when,
                    every: self.every(),
                    lively,
                    last_read: self.last_read,
                    last_thorough_read: self.last_thorough_read,
                    reread_at,
                    errand,
                };
                self.cx.tell_registry(registry::Message::GitHub(coalescer::Message::Ask(Box::new(ask))));
            }
        }
    }

    fn fold(&mut self, occasion: Occasion, look: &Look, now: Timestamp) {
        self.brief.lease.supersede();
        self.note_trouble(look);
        let (cx, trouble) = (self.cx.clone(), self.trouble.as_deref().copied());
        let timing = &cx.timing;
        let moment = Moment { now, started_at: self.brief.terms.started_at, occasion, every: self.every(), timing };
        let troubled_for = trouble.map_or(Duration::ZERO, Trouble::age);
        let step = life::step(&self.brief.progress, look, troubled_for, moment, &cx.limits);
        {
            let mut gauge = self.brief.lease.gauge();
            gauge.last_look = Some(now);
            gauge.delay = look.delay(timing).map(Into::into);
        }
        if occasion == Occasion::Last && look.found_no_network() && time::is_waiting(self.grace, now) {
            return self.rest(occasion, GRACE_RETRY, now);
        }
        if let Look::Read(read) = look {
            self.note_read(read, step.as_ref().is_ok_and(|step| step.changes(&self.brief.progress)), now);
        }
        let failures = step.as_ref().map_or(0, |step| step.progress.failures);
        tracing::debug!(?occasion, failures, "looked");
        let ripe_in = step.as_ref().ok().and_then(|step| step.folded.ripe_in);
        let when = pace::early(ripe_in, self.every(), now)
            .unwrap_or_else(|| pace::after(look, failures, trouble, self.every(), timing, now));
        let brief = &self.brief;
        if occasion == Occasion::Routine && step.as_ref().is_ok_and(|step| !step.changes(&brief.progress)) {
            self.setbacks = 0;
            return self.plan(when, now);
        }
        self.phase = Phase::Reporting(when);
        let report = Report { watch: brief.id.clone(), actor: self.myself.get_id(), occasion, step };
        _ = brief.parent.cast(thread::Message::Report(Box::new(report)));
    }

    fn note_trouble(&mut self, look: &Look) {
        let is_good = match look {
            Look::Read(read) => read.result.is_ok(),
            Look::TimedOut => false,
            Look::Ran(_) | Look::Clock => true,
        };
        self.brief.lease.back_off(!is_good);
        if is_good {
            self.trouble = None;
        } else if let Some(at) = look.failed_at() {
            self.trouble = Some(Box::new(Trouble::after(self.trouble.as_deref().copied(), at)));
        }
    }

    /// Keeps what a good read means for the next one, and for listings.
    fn note_read(&mut self, read: &Answered, has_changed: bool, now: Timestamp) {
        let Ok(reading) = &read.result else { return };
        let watch = &self.brief.progress.watch;
        self.brief.lease.gauge().last_interval = time::between(self.last_read, read.issued);
        self.last_read = read.issued;
        if read.is_thorough {
            self.last_thorough_read = read.issued;
        }
        // A first read that comes late changes the watch, and says nothing of how busy its target is.
        if has_changed && watch.tracker().is_some_and(|tracker| tracker.url().is_some()) {
            self.lively = Some(Wait::new(now, self.cx.timing.lively_for));
        }
        if read.afresh {
            self.reread_at = Timestamp::MAX;
        }
        if let (Some(snapshot), Some(target)) = (&reading.snapshot, watch.on_github()) {
            if !self.snapshots.iter().any(|claim| claim.is_on(target)) {
                self.snapshots.push(Claim::new(&self.cx, target));
            }
            self.snapshots.iter().for_each(|claim| claim.update(snapshot));
        }
    }

    /// Whether it runs a command and needs no baseline, so that its start need not wait for the first run.
    fn is_probe(&self) -> bool {
        self.brief.progress.watch.kind() == Kind::Cmd
    }

    /// Has the thread answer the start now. The first run goes on, as a routine look.
    fn start_early(&mut self) {
        self.phase = Phase::Looking(Occasion::Routine, None);
        self.started_early = true;
        let waited = duration::format(self.cx.timing.first_read);
        self.brief.lease.gauge().delay =
            Some(format!("its first run had not ended after {waited}, and goes on").into());
        let step = Ok(Step { progress: (*self.brief.progress).clone(), folded: Folded::default() });
        let report =
            Report { watch: self.brief.id.clone(), actor: self.myself.get_id(), occasion: Occasion::First, step };
        _ = self.brief.parent.cast(thread::Message::Report(Box::new(report)));
    }

    fn set_back(&mut self, occasion: Occasion, now: Timestamp) {
        self.setbacks += 1;
        self.rest(occasion, self.cx.backoff(self.setbacks), now);
    }

    fn rest(&mut self, occasion: Occasion, length: Duration, now: Timestamp) {
        self.phase = Phase::Resting(occasion, Wait::new(now, length));
        self.brief.lease.gauge().next_look = Some(now + length);
    }

    fn every(&self) -> Duration {
        self.brief.terms.every.unwrap_or(SECOND)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.brief.lease.revoke();
        if let Some(target) = self.brief.progress.watch.on_github() {
            self.cx.tell_registry(registry::Message::GitHub(coalescer::Message::Forget(target.clone())));
        } else if self.brief.progress.watch.runs_commands() {
            drop(self.cx.sweep_commands());
        }
    }
}
