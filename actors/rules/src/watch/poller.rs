//! A watch's phases: look, fold, find out why it is red, report, and wait for the commit before the next look.

#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{Error, duration};

use super::{LookStats, Progress, Step, Terms, pace, step::step, trouble::Trouble};
use crate::{
    crashes,
    kind::Findings,
    kinds::Watch,
    settings::{Limits, Timing},
    source::{
        Explanation, Inquiry, Interest, Job, Look, LookReason, ProcessQuery, ReadAnswer, ReadOrder, Request, RunOrder,
        StepContext, When,
    },
    time,
    time::{SECOND, Wait},
};

/// A deadline noticed this late passed while the machine slept or the node was down.
const OVERSLEPT: Duration = Duration::from_secs(5);
const GRACE_RETRY: Duration = Duration::from_secs(5);

/// How a watch begins to run.
#[derive(Clone, Copy)]
pub enum Begin {
    Start,
    Resume,
    AfterCrash(u32),
}

pub enum PollInput {
    Begin,
    /// It may be time for something.
    Ring,
    /// The look that was last asked for is back.
    Looked(Look),
    /// That look was lost, as in a crash of its source.
    LookLost,
    /// The inquiry that was last made is answered.
    Explained(Box<Explanation>),
    /// The thread has stored the report as this.
    Stored(Arc<Progress>),
    NotStored,
    /// Held news is about to go out.
    Refresh,
    /// The thread has lifted a pause.
    Unpaused,
}

pub enum PollAction {
    Read(ReadOrder),
    /// An urgent run is one that someone waits on.
    Run {
        job: Job,
        urgent: bool,
    },
    /// Answer when the command ends, or when lines that match have gathered for this long. With no time, answer now.
    Follow(RunOrder, Option<Duration>),
    /// Answer when the process ends, or else now if it is `urgent`.
    Probe {
        query: ProcessQuery,
        urgent: bool,
    },
    /// Find out what can be within `patience`.
    Inquire {
        inquiry: Box<Inquiry>,
        patience: Duration,
    },
    /// Tell the thread, which answers with `Stored` or `NotStored`. Only a first look can be an error.
    Report {
        reason: LookReason,
        step: Result<Step, Error>,
    },
}

/// What a poller is handed with each input.
pub struct PollContext<'a> {
    pub now: Timestamp,
    /// When the runtime started. Every interval's ticks count from here.
    pub origin: Timestamp,
    /// For how long the runtime has run while the machine was awake.
    pub uptime: Duration,
    pub timing: &'a Timing,
    pub limits: &'a Limits,
    pub random: &'a dyn Fn() -> u64,
    /// Whether the thread is holding routine runs back.
    pub is_paused: bool,
    pub stats: &'a mut LookStats,
}

#[derive(Clone, Copy)]
enum Phase {
    Beginning(Begin),
    /// A look has been asked for. One that someone waits on has a time limit.
    Looking(LookReason, Option<Wait>),
    /// A report is held back while its failures are explained, for this long at most.
    Inquiring(LookReason, Wait),
    /// The thread has a report; this is when to look once it is stored.
    Reporting(When),
    /// Waiting out a backoff or a command's interval, before a look for this reason.
    Resting(LookReason, Wait),
    /// Waiting for the clock to reach this, or else only for the deadline.
    Sleeping(Option<Timestamp>),
    /// A run is due, and the thread is holding it back.
    Paused,
}

/// One pending watch, as it runs.
pub struct Poller {
    terms: Terms,
    /// As it was last stored.
    progress: Arc<Progress>,
    phase: Phase,
    /// The report that is held back, and when to look after it.
    held_back: Option<Box<(Step, When)>>,
    refresh_wanted: bool,
    /// Whether the thread has yet to confirm a start that did not wait for its first run.
    started_early: bool,
    /// Lost looks and failed commits in a row.
    setbacks: u32,
    reread_at: Timestamp,
    /// When its last read was issued, or else when it began to run.
    last_read: Timestamp,
    last_thorough_read: Timestamp,
    trouble: Option<Box<Trouble>>,
    lively: Option<Wait>,
    grace: Option<Box<Wait>>,
}

impl Poller {
    pub fn new(terms: Terms, progress: Arc<Progress>, begin: Begin, now: Timestamp) -> Self {
        Self {
            terms,
            progress,
            phase: Phase::Beginning(begin),
            held_back: None,
            refresh_wanted: false,
            started_early: false,
            setbacks: 0,
            reread_at: Timestamp::MAX,
            last_read: now,
            last_thorough_read: now,
            trouble: None,
            lively: None,
            grace: None,
        }
    }

    pub fn watch(&self) -> &Watch {
        &self.progress.watch
    }

    /// Whether the look that it last asked for is still wanted.
    pub fn is_looking(&self) -> bool {
        matches!(self.phase, Phase::Looking(..))
    }

    pub fn is_inquiring(&self) -> bool {
        matches!(self.phase, Phase::Inquiring(..))
    }

    /// When it next needs a [`PollInput::Ring`].
    pub fn ring_at(&self) -> Option<Timestamp> {
        let wait = match self.phase {
            Phase::Looking(_, Some(wait)) | Phase::Inquiring(_, wait) | Phase::Resting(_, wait) => Some(wait.until),
            _ => None,
        };
        wait.into_iter().chain(self.cutoff()).min()
    }

    /// When routine waiting is cut short: at the deadline, or at a timer's time.
    fn cutoff(&self) -> Option<Timestamp> {
        match self.phase {
            Phase::Sleeping(due) => due.into_iter().chain(self.terms.deadline).min(),
            Phase::Looking(LookReason::Routine, _) | Phase::Paused => self.terms.deadline,
            // Past the deadline, a rest is the backoff of a last look that could not be stored.
            Phase::Resting(LookReason::Routine, wait) => self.terms.deadline.filter(|deadline| wait.spans(*deadline)),
            _ => None,
        }
    }

    pub fn handle(&mut self, input: PollInput, cx: &mut PollContext<'_>) -> Option<PollAction> {
        match (input, self.phase) {
            (PollInput::Begin, Phase::Beginning(begin)) => self.begin(begin, cx),
            (PollInput::Looked(look), Phase::Looking(reason, _)) => self.fold(reason, &look, cx),
            (PollInput::LookLost, Phase::Looking(reason, _)) => self.set_back(reason, cx),
            (PollInput::Explained(explanation), Phase::Inquiring(reason, _)) => self.release(reason, &explanation),
            (PollInput::Stored(_) | PollInput::NotStored, _) if self.started_early => {
                self.started_early = false;
                None
            }
            (PollInput::Stored(progress), Phase::Reporting(when)) => {
                self.progress = progress;
                self.setbacks = 0;
                self.plan(when, cx)
            }
            (PollInput::NotStored, Phase::Reporting(_)) => self.set_back(LookReason::Routine, cx),
            (PollInput::Refresh, _) => self.refresh(cx),
            (PollInput::Unpaused, Phase::Paused) => self.plan(When::At(cx.now), cx),
            (PollInput::Ring, _) => self.ring(cx),
            _ => None,
        }
    }

    fn begin(&mut self, begin: Begin, cx: &mut PollContext<'_>) -> Option<PollAction> {
        match begin {
            Begin::Start => {
                self.lively = Some(Wait::new(cx.now, cx.timing.lively_for));
                self.look(LookReason::First, When::Now, cx)
            }
            Begin::Resume => self.plan(When::Rearm, cx),
            Begin::AfterCrash(count) => self.rest(
                LookReason::Routine,
                crashes::backoff(count, cx.timing, (cx.random)()),
                cx,
            ),
        }
    }

    fn refresh(&mut self, cx: &mut PollContext<'_>) -> Option<PollAction> {
        self.refresh_wanted = true;
        match self.phase {
            Phase::Inquiring(..) | Phase::Reporting(_) | Phase::Looking(LookReason::First | LookReason::Last, _) => {
                None
            }
            _ => self.plan(When::Now, cx),
        }
    }

    fn ring(&mut self, cx: &mut PollContext<'_>) -> Option<PollAction> {
        let now = cx.now;
        match self.phase {
            Phase::Looking(reason, Some(wait)) if wait.is_over(now) => {
                if self.watch().policy().starts_early {
                    Some(self.start_early(cx))
                } else {
                    self.fold(reason, &Look::TimedOut, cx)
                }
            }
            Phase::Inquiring(reason, wait) if wait.is_over(now) => self.release(reason, &Explanation::default()),
            _ if self.cutoff().is_some_and(|cutoff| cutoff <= now) => self.plan(When::Now, cx),
            Phase::Resting(LookReason::Routine, wait) if wait.is_over(now) => self.plan(When::At(now), cx),
            Phase::Resting(reason, wait) if wait.is_over(now) => self.look(reason, When::Now, cx),
            _ => None,
        }
    }

    /// Asks for the look that is called for now.
    fn plan(&mut self, when: When, cx: &mut PollContext<'_>) -> Option<PollAction> {
        if let Some(deadline) = self.terms.deadline.filter(|deadline| *deadline <= cx.now) {
            if self.grace.is_none() && time::between(deadline, cx.now) > OVERSLEPT {
                self.grace = Some(Box::new(Wait::new(cx.now, cx.timing.network_grace)));
            }
            self.look(LookReason::Last, When::Now, cx)
        } else if self.refresh_wanted {
            self.refresh_wanted = false;
            self.look(LookReason::Fresh, When::Now, cx)
        } else {
            self.look(LookReason::Routine, when, cx)
        }
    }

    fn look(&mut self, reason: LookReason, when: When, cx: &mut PollContext<'_>) -> Option<PollAction> {
        let urgent = reason != LookReason::Routine;
        match self.watch().request() {
            Request::Clock(due) => self.await_clock(due, reason, cx),
            Request::Run(job) => self.run(job, reason, when, cx),
            Request::Read(interest) => Some(self.read(interest, reason, when, cx)),
            Request::Follow(order) => {
                self.phase = Phase::Looking(reason, None);
                Some(PollAction::Follow(order, (!urgent).then(|| self.every())))
            }
            Request::Probe(query) => {
                self.phase = Phase::Looking(reason, None);
                Some(PollAction::Probe { query, urgent })
            }
            Request::Await(_) if urgent => self.fold(reason, &Look::Nothing, cx),
            Request::Await(_) => {
                self.phase = Phase::Sleeping(None);
                None
            }
        }
    }

    fn await_clock(&mut self, due: Timestamp, reason: LookReason, cx: &mut PollContext<'_>) -> Option<PollAction> {
        cx.stats.next_look = Some(due);
        if reason != LookReason::Routine || due <= cx.now {
            return self.fold(reason, &Look::Clock, cx);
        }
        self.phase = Phase::Sleeping(Some(due));
        None
    }

    fn run(&mut self, job: Job, reason: LookReason, when: When, cx: &mut PollContext<'_>) -> Option<PollAction> {
        let due = pace::command_due(when, self.every(), (cx.random)(), cx.now);
        if due > cx.now {
            return self.rest(reason, time::between(cx.now, due), cx);
        }
        let urgent = reason != LookReason::Routine;
        if cx.is_paused && !urgent {
            self.phase = Phase::Paused;
            cx.stats.next_look = None;
            return None;
        }
        let has_limit = reason == LookReason::First && self.watch().policy().starts_early;
        self.phase = Phase::Looking(reason, has_limit.then(|| Wait::new(cx.now, cx.timing.first_read)));
        cx.stats.next_look = Some(cx.now);
        Some(PollAction::Run { job, urgent })
    }

    fn read(&mut self, interest: Interest, reason: LookReason, when: When, cx: &PollContext<'_>) -> PollAction {
        let has_limit = reason != LookReason::Routine;
        self.phase = Phase::Looking(reason, has_limit.then(|| Wait::new(cx.now, cx.timing.first_read)));
        self.reread_at = self.reread_at.min(time::next_tick(cx.origin, cx.timing.reread, cx.now));
        let awaits_ci = interest.known.in_flight || interest.target.is_short_lived();
        PollAction::Read(ReadOrder {
            interest,
            when,
            every: self.every(),
            lively: awaits_ci || time::is_waiting(self.lively, cx.now),
            last_read: self.last_read,
            last_thorough_read: self.last_thorough_read,
            // Nothing is read after the last look, so it cannot leave anything to a reread.
            reread_at: if reason == LookReason::Last {
                Timestamp::MIN
            } else {
                self.reread_at
            },
        })
    }

    fn fold(&mut self, reason: LookReason, look: &Look, cx: &mut PollContext<'_>) -> Option<PollAction> {
        self.note_look(look, cx);
        let in_grace = time::is_waiting(self.grace.as_deref().copied(), cx.now);
        if reason == LookReason::Last && look.found_no_network() && in_grace {
            cx.stats.add_look(None, false, cx.now);
            return self.rest(reason, GRACE_RETRY, cx);
        }

        let troubled_for = self.trouble().map_or(Duration::ZERO, |trouble| trouble.age(cx.uptime));
        let context = StepContext {
            now: cx.now,
            started_at: self.terms.started_at,
            reason,
            every: self.every(),
            timing: cx.timing,
        };
        let step = step(&self.progress, look, troubled_for, context, cx.limits);
        let has_changed = step.as_ref().is_ok_and(|step| step.changes(&self.progress));
        let is_change = has_changed && reason != LookReason::First;
        cx.stats.add_look(step.as_ref().ok(), is_change, cx.now);
        if let Look::Read(read) = look
            && read.result.is_ok()
        {
            self.note_good_read(read, has_changed, cx);
        }

        let when = self.next_look(look, step.as_ref().ok(), cx);
        if reason == LookReason::Routine && step.is_ok() && !has_changed {
            self.setbacks = 0;
            return self.plan(when, cx);
        }
        match step {
            Ok(step) => Some(self.inquire(reason, step, when, cx)),
            refusal => Some(self.report(reason, refusal, when)),
        }
    }

    /// Holds a report back, if it has an inquiry. Whoever waits on the look waits no longer for that.
    fn inquire(&mut self, reason: LookReason, mut step: Step, when: When, cx: &PollContext<'_>) -> PollAction {
        let left = match self.phase {
            Phase::Looking(_, Some(wait)) => time::between(cx.now, wait.until),
            _ => cx.timing.first_read,
        };
        // A tenth is for storing the report, and another for an inquiry that runs out of time to say what it has.
        let tenth = cx.timing.first_read / 10;
        let patience = left.saturating_sub(2 * tenth);
        let Some(inquiry) = step.findings.inquiry.take().filter(|_| !patience.is_zero()) else {
            return self.report(reason, Ok(step), when);
        };
        self.phase = Phase::Inquiring(reason, Wait::new(cx.now, patience + tenth));
        self.held_back = Some(Box::new((step, when)));
        PollAction::Inquire { inquiry, patience }
    }

    fn release(&mut self, reason: LookReason, explanation: &Explanation) -> Option<PollAction> {
        let (mut step, when) = *self.held_back.take()?;
        step.explain(explanation);
        Some(self.report(reason, Ok(step), when))
    }

    fn report(&mut self, reason: LookReason, step: Result<Step, Error>, when: When) -> PollAction {
        self.phase = Phase::Reporting(when);
        PollAction::Report { reason, step }
    }

    fn next_look(&self, look: &Look, step: Option<&Step>, cx: &PollContext<'_>) -> When {
        let failures = step.map_or(0, |step| step.progress.failures);
        let ripe_in = step.and_then(|step| step.findings.ripe_in);
        pace::early(ripe_in, self.every(), cx.now)
            .unwrap_or_else(|| pace::after(look, failures, self.trouble(), self.every(), cx.timing, cx.now))
    }

    fn note_look(&mut self, look: &Look, cx: &mut PollContext<'_>) {
        cx.stats.set_trouble(look.delay(cx.timing), look.is_failed_read());
        if !look.is_failed_read() {
            self.trouble = None;
        } else if let Some(at) = look.failed_at() {
            self.trouble = Some(Box::new(Trouble::after(self.trouble(), at, cx.uptime)));
        }
    }

    /// Keeps what a good read means for the next one, and for listings.
    fn note_good_read(&mut self, read: &ReadAnswer, has_changed: bool, cx: &mut PollContext<'_>) {
        cx.stats.set_last_interval(time::between(self.last_read, read.issued));
        self.last_read = read.issued;
        if read.is_thorough {
            self.last_thorough_read = read.issued;
        }
        // A first read that comes late changes the watch, and says nothing of how busy its target is.
        if has_changed && self.watch().interest().is_some_and(|interest| interest.node.is_some()) {
            self.lively = Some(Wait::new(cx.now, cx.timing.lively_for));
        }
        if read.afresh {
            self.reread_at = Timestamp::MAX;
        }
    }

    /// Has the thread answer the start now. The first run goes on, as a routine look.
    fn start_early(&mut self, cx: &mut PollContext<'_>) -> PollAction {
        self.phase = Phase::Looking(LookReason::Routine, None);
        self.started_early = true;
        let waited = duration::format(cx.timing.first_read);
        let delay = format!("its first run had not ended after {waited}, and goes on");
        cx.stats.set_trouble(Some(delay), false);
        let step = Step {
            progress: Progress::clone(&self.progress),
            findings: Findings::default(),
        };
        PollAction::Report {
            reason: LookReason::First,
            step: Ok(step),
        }
    }

    fn set_back(&mut self, reason: LookReason, cx: &mut PollContext<'_>) -> Option<PollAction> {
        self.setbacks += 1;
        self.rest(reason, crashes::backoff(self.setbacks, cx.timing, (cx.random)()), cx)
    }

    fn rest(&mut self, reason: LookReason, length: Duration, cx: &mut PollContext<'_>) -> Option<PollAction> {
        self.phase = Phase::Resting(reason, Wait::new(cx.now, length));
        cx.stats.next_look = Some(cx.now + length);
        None
    }

    fn trouble(&self) -> Option<Trouble> {
        self.trouble.as_deref().copied()
    }

    fn every(&self) -> Duration {
        self.terms.every.unwrap_or(SECOND)
    }
}
