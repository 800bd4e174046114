//! The fold that every kind goes through: refusals at the start, failure counts, and the deadline.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::ReadError;
use wakeful_protocol::{Error, ErrorCode, EventKind, GiveUp, WatchState, duration};

use super::{End, Progress};
use crate::{Limits, Timing, coalescer::Answered, kinds::Sight, runner::Ran};

/// Why a look is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// The start waits on it. What it shows is the baseline.
    First,
    Routine,
    /// Held news waits on it.
    Fresh,
    /// The deadline has come.
    Last,
}

/// How a look turned out.
#[derive(Clone)]
pub(crate) enum Look {
    Read(Arc<Answered>),
    /// GitHub gave no answer within `first_read`.
    TimedOut,
    Ran(Arc<Ran>),
    Clock,
}

/// Everything that a fold may know besides its own state and what it saw.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub(crate) now: Timestamp,
    pub(crate) started_at: Timestamp,
    pub(crate) occasion: Occasion,
    /// The watch's interval.
    pub(crate) every: Duration,
    pub(crate) timing: &'a Timing,
}

/// What a fold found.
#[derive(Debug, Default)]
pub(crate) struct Folded {
    pub(crate) events: Vec<EventKind>,
    pub(crate) end: Option<End>,
    /// Whether the loop guard starts counting again.
    pub(crate) fresh_start: bool,
    /// How soon time alone will change what it sees.
    pub(crate) ripe_in: Option<Duration>,
    /// Why what was seen is a failed look.
    pub(crate) failure: Option<String>,
}

/// A watch's new state and its events, which are one durable write.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) progress: Progress,
    pub(crate) folded: Folded,
}

impl Step {
    pub(crate) fn changes(&self, before: &Progress) -> bool {
        !self.folded.events.is_empty() || self.folded.end.is_some() || self.progress != *before
    }
}

impl Moment<'_> {
    pub(crate) fn is_baseline(&self) -> bool {
        self.occasion == Occasion::First
    }
}

impl Look {
    /// Why there was no read, if that is nobody's failure.
    pub(super) fn delay(&self, timing: &Timing) -> Option<String> {
        match self {
            Self::Read(read) => read.result.as_ref().err().filter(|_| !read.is_own_failure).map(ReadError::to_string),
            Self::TimedOut => Some(format!("GitHub gave no answer within {}", duration::format(timing.first_read))),
            Self::Ran(ran) => ran.delay().map(String::from),
            Self::Clock => None,
        }
    }

    /// When its read came back, if that failed for any reason but a rate limit.
    pub(super) fn failed_at(&self) -> Option<Timestamp> {
        let Self::Read(read) = self else { return None };
        cure(read.result.as_ref().err()?).map(|_| read.at)
    }

    pub(super) fn found_no_network(&self) -> bool {
        match self {
            Self::Read(read) => matches!(read.result, Err(ReadError::Offline(_) | ReadError::Outage(_))),
            Self::TimedOut => true,
            Self::Ran(_) | Self::Clock => false,
        }
    }
}

/// The error that refuses a start, unless the read may yet succeed.
pub(crate) fn refusal(error: &ReadError) -> Option<Error> {
    match error {
        ReadError::NotFound(message) => Some(Error::new(ErrorCode::NotFound, message)),
        ReadError::Mistaken(message) => Some(Error::invalid(message)),
        ReadError::Unauthenticated(message) => Some(Error::new(ErrorCode::Unauthenticated, message)),
        _ => None,
    }
}

/// What someone can do about a read that keeps failing. `None` is a rate limit, which ends by itself.
fn cure(error: &ReadError) -> Option<&'static str> {
    Some(match error {
        ReadError::RateLimited { .. } | ReadError::Rationed { .. } => return None,
        ReadError::Offline(_) | ReadError::Outage(_) => "Check the network, any proxy, and the host's api_url",
        ReadError::Unauthenticated(_) => "Once there is a good token, `wakeful doctor` shows that it works",
        ReadError::NotFound(_) | ReadError::Mistaken(_) => "Check that it still exists, and that the token may read it",
        ReadError::Unanswered(_) | ReadError::Failed(_) => "GitHub may have an incident, so check its status page",
    })
}

/// Folds a look. Only a first look can be refused. `troubled_for` is how long its reads have been failing.
pub(super) fn step(
    before: &Progress,
    look: &Look,
    troubled_for: Duration,
    moment: Moment<'_>,
    limits: &Limits,
) -> Result<Step, Error> {
    let mut progress = before.clone();
    let delay = look.delay(moment.timing);
    let mut folded = match look {
        Look::Read(read) => match &read.result {
            Ok(reading) => progress.see(Sight::Reading(reading), moment, limits)?,
            Err(error) => match refusal(error) {
                Some(refused) if moment.is_baseline() => return Err(refused),
                // Only its own scheduled looks count against a watch.
                _ if moment.occasion != Occasion::Routine => {
                    if read.is_own_failure {
                        progress.last_error = Some(error.to_string());
                    }
                    Folded::default()
                }
                _ => progress.miss(error, read.is_own_failure, troubled_for, moment, limits),
            },
        },
        Look::TimedOut => Folded::default(),
        Look::Ran(_) if delay.is_some() && !moment.is_baseline() => Folded::default(),
        Look::Ran(ran) => progress.see(Sight::Ran(ran), moment, limits)?,
        Look::Clock => progress.see(Sight::Clock, moment, limits)?,
    };
    if moment.occasion == Occasion::Last && folded.end.is_none() {
        let mut last_seen = progress.watch.last_seen();
        if let Some(cause) = delay.or_else(|| progress.error()) {
            last_seen += &format!("; the last look could not tell: {cause}");
        }
        folded.events.push(EventKind::Expired { last_seen });
        folded.end = Some((WatchState::Expired, "its deadline passed".into()));
    }
    folded.events.retain(|event| progress.watch.tells(event));
    Ok(Step { progress, folded })
}

impl Progress {
    fn see(&mut self, sight: Sight<'_>, moment: Moment<'_>, limits: &Limits) -> Result<Folded, Error> {
        let folded = self.watch.fold(sight, moment)?;
        if let Some(cause) = folded.failure {
            return Ok(self.fail(cause, limits));
        }
        (self.failures, self.last_error) = (0, None);
        Ok(folded)
    }

    fn miss(
        &mut self,
        error: &ReadError,
        is_own: bool,
        troubled_for: Duration,
        moment: Moment<'_>,
        limits: &Limits,
    ) -> Folded {
        let mut folded = if is_own { self.fail(error.to_string(), limits) } else { Folded::default() };
        if let Some(EventKind::GaveUp { cause, .. }) = folded.events.last_mut() {
            *cause = format!("{}. Start the watch again once the target can be read.", cause.trim_end_matches('.'));
        }
        let will_give_up = is_own && self.watch.gives_up();
        // The look is timed by the wall clock, and the trouble by the steady one.
        let has_lasted = troubled_for >= moment.timing.reread.mul_f64(0.99);
        if let Some(cure) = cure(error).filter(|_| has_lasted && !will_give_up) {
            let said = error.to_string();
            let said = said.trim_end_matches('.');
            let lasted = duration::format(moment.timing.reread);
            let cause = format!("nothing could be read for {lasted}: {said}. {cure}. The watch keeps trying.");
            folded.events.extend(self.watch.tracker_mut().and_then(|tracker| tracker.degrade(cause)));
        }
        folded
    }

    fn fail(&mut self, cause: String, limits: &Limits) -> Folded {
        // Capped, so that a watch which never gives up stops writing.
        self.failures = self.failures.saturating_add(1).min(limits.failures);
        let cause = self.last_error.insert(cause);
        if self.failures < limits.failures || !self.watch.gives_up() {
            return Folded::default();
        }
        Folded::gave_up(GiveUp::Failures, format!("{} looks in a row failed; the last: {cause}", self.failures))
    }
}

impl Folded {
    pub(crate) fn gave_up(reason: GiveUp, cause: String) -> Self {
        let end = Some((WatchState::Failed, cause.clone()));
        Self { events: vec![EventKind::GaveUp { reason, cause }], end, ..Self::default() }
    }

    pub(crate) fn failed(cause: String) -> Self {
        Self { failure: Some(cause), ..Self::default() }
    }

    /// Ends the watch with the event that it waited for.
    pub(crate) fn fire(&mut self, event: EventKind, reason: impl Into<String>) {
        self.events.push(event);
        self.end = Some((WatchState::Fired, reason.into()));
    }
}
