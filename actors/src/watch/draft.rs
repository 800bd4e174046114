//! Checks a request, and fills in its defaults. What is out of range is refused, never clamped.

use std::{ops::RangeInclusive, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{Deadline, Error, WatchRequest, duration, text};

use super::{Terms, WatchRecord};
use crate::{Timing, kinds::Watch, time};

const MAX_NOTE_BYTES: usize = 1024;
/// No setting takes a real GitHub below this.
const GITHUB_FLOOR: Duration = Duration::from_secs(15);

/// A kind's defaults and bounds.
pub(crate) struct Ranges {
    pub(crate) every: Duration,
    pub(crate) intervals: RangeInclusive<Duration>,
    /// The default and the longest deadline; `None` for a watch that takes none.
    pub(crate) deadline: Option<(Duration, Duration)>,
    pub(crate) may_be_endless: bool,
}

/// A watch that has not taken its first look.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) watch: Watch,
    pub(crate) terms: Terms,
    pub(crate) request: WatchRequest,
}

impl Draft {
    pub(crate) fn new(mut request: WatchRequest, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        request.note = request.note.map(|note| text::trim(&note).to_owned()).filter(|note| !note.is_empty());
        if let Some(note) = request.note.as_ref().filter(|note| note.len() > MAX_NOTE_BYTES) {
            let length = note.len();
            return Err(Error::invalid(format!("the note has {length} bytes; shorten it to {MAX_NOTE_BYTES}")));
        }
        let watch = Watch::new(&request.spec, timing, now)?;
        request.environment = request.environment.filter(|_| watch.runs_commands());
        let (every, deadline) = match watch.ranges(timing) {
            Some(ranges) => (Some(ranges.interval(request.every)?), ranges.lifetime(request.deadline)?),
            None if request.every.is_none() && request.deadline == Deadline::Default => (None, None),
            None => {
                return Err(Error::invalid("a timer takes no interval and no deadline: it fires once, at its time"));
            }
        };
        Ok(Self { watch, terms: Terms { started_at: now, every, deadline: deadline.map(|wait| now + wait) }, request })
    }

    pub(crate) fn check_pace(&self, api_url: &str) -> Result<(), Error> {
        if self.terms.every.is_some_and(|every| every < GITHUB_FLOOR) && !wakeful_github::is_loopback(api_url) {
            return Err(Error::invalid("GitHub is polled at most every 15s; ask for a longer interval"));
        }
        Ok(())
    }

    /// The options that were asked for and that `existing` does not have.
    pub(crate) fn ignored_by(&self, existing: &WatchRecord) -> Vec<String> {
        let lifetime = |terms: &Terms| terms.deadline.map(|deadline| time::between(terms.started_at, deadline));
        let asked = &self.request;
        let general = [
            ("every", asked.every.is_some() && asked.every != existing.terms.every),
            ("deadline", asked.deadline != Deadline::Default && lifetime(&self.terms) != lifetime(&existing.terms)),
            ("note", asked.note.is_some() && asked.note != existing.note),
            ("environment", self.has_other_environment(existing)),
        ];
        let own = existing.progress().map(|progress| progress.watch.differs_from(&asked.spec)).unwrap_or_default();
        general.into_iter().chain(own).filter(|(_, differs)| *differs).map(|(name, _)| name.into()).collect()
    }

    fn has_other_environment(&self, existing: &WatchRecord) -> bool {
        let running = existing.progress().map(|progress| &progress.watch);
        let (Some(Watch::Command(running)), Watch::Command(asked), Some(environment)) =
            (running, &self.watch, &self.request.environment)
        else {
            return false;
        };
        running.has_other_environment(asked, environment) || !existing.about().current.missing_variables.is_empty()
    }
}

impl Ranges {
    /// Those of a kind that polls for one result.
    pub(crate) fn firing_once(timing: &Timing) -> Self {
        Self {
            every: timing.short_interval,
            intervals: timing.min_interval..=timing.max_interval,
            deadline: Some((timing.short_deadline, timing.max_short_deadline)),
            may_be_endless: false,
        }
    }

    fn interval(&self, asked: Option<Duration>) -> Result<Duration, Error> {
        let (least, most) = (*self.intervals.start(), *self.intervals.end());
        match asked {
            None => Ok(self.every.min(most).max(least)),
            Some(every) if self.intervals.contains(&every) => Ok(every),
            Some(every) => {
                let [every, least, most] = [every, least, most].map(duration::format);
                Err(Error::invalid(format!("an interval of {every} is out of range; use {least} to {most}")))
            }
        }
    }

    fn lifetime(&self, asked: Deadline) -> Result<Option<Duration>, Error> {
        let Some((default, most)) = self.deadline else {
            return match asked {
                Deadline::Default | Deadline::Never => Ok(None),
                _ => Err(Error::invalid("nobody waits on an attached watch, so it takes no deadline")),
            };
        };
        let longest = duration::format(most);
        match asked {
            Deadline::Default => Ok(Some(default.min(most))),
            Deadline::Never if self.may_be_endless => Ok(None),
            Deadline::After(wait) if !wait.is_zero() && wait <= most => Ok(Some(wait)),
            Deadline::After(wait) => {
                let wait = duration::format(wait);
                Err(Error::invalid(format!("a deadline of {wait} is out of range; use more than 0s, up to {longest}")))
            }
            _ => Err(Error::invalid(format!("this kind of watch needs a deadline; use up to {longest}"))),
        }
    }
}
