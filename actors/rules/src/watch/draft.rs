//! Checks a request, and fills in its defaults. What is out of range is refused, never clamped.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::Capabilities;
use wakeful_protocol::{Deadline, Error, WatchRequest, duration, text};

use super::{Terms, WatchRecord};
use crate::{
    kind::{Ranges, differing},
    kinds::Watch,
    settings::Timing,
    source::{Digest, SourceState},
    time,
};

const MAX_NOTE_BYTES: usize = 1024;

/// A watch that has not taken its first look.
#[derive(Debug)]
pub struct Draft {
    pub watch: Watch,
    pub terms: Terms,
    pub request: WatchRequest,
}

impl Draft {
    pub fn new(mut request: WatchRequest, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        request.note = request
            .note
            .map(|note| text::trim(&note).to_owned())
            .filter(|note| !note.is_empty());
        if let Some(note) = request.note.as_ref().filter(|note| note.len() > MAX_NOTE_BYTES) {
            let length = note.len();
            return Err(Error::invalid(format!(
                "the note has {length} bytes; shorten it to {MAX_NOTE_BYTES}"
            )));
        }
        let watch = Watch::new(&request.spec, timing, now)?;
        request.environment = request.environment.filter(|_| watch.job().is_some());
        let (every, deadline) = match watch.policy().ranges.map(|ranges| ranges(timing)) {
            Some(ranges) => (
                Some(interval(&ranges, request.every)?),
                lifetime(&ranges, request.deadline)?,
            ),
            None if request.every.is_none() && request.deadline == Deadline::Default => (None, None),
            None => {
                return Err(Error::invalid(
                    "a timer takes no interval and no deadline: it fires once, at its time",
                ));
            }
        };
        Ok(Self {
            watch,
            terms: Terms {
                started_at: now,
                every,
                deadline: deadline.map(|wait| now + wait),
            },
            request,
        })
    }

    /// Takes what may be stored of its starter's environment, if it runs a command and the start carried one.
    pub fn inherit(&mut self, is_withheld: impl Fn(&str) -> bool, salt: impl FnOnce() -> u64) -> Result<(), Error> {
        let (SourceState::Command(command, inherited), Some(starter)) =
            (self.watch.source_state(), &self.request.environment)
        else {
            return Ok(());
        };
        if command.path.is_none() {
            Arc::make_mut(command).path = starter.get("PATH").and_then(|path| path.to_str()).map(String::from);
        }
        let is_left_out = |name: &str| is_withheld(name) || (name == "PATH" && command.path.is_some());
        inherited.digest = Some(Arc::new(Digest::of(starter, is_left_out, salt())?));
        Ok(())
    }

    pub fn check_pace(&self, forge: &Capabilities) -> Result<(), Error> {
        if self.terms.every.is_some_and(|every| every < forge.least_interval) {
            let least = duration::format(forge.least_interval);
            return Err(Error::invalid(format!(
                "{} is polled at most every {least}; ask for a longer interval",
                forge.name
            )));
        }
        Ok(())
    }

    /// The options that were asked for and that `existing` does not have.
    pub fn ignored_by(&self, existing: &WatchRecord) -> Vec<String> {
        let lifetime = |terms: &Terms| terms.deadline.map(|deadline| time::between(terms.started_at, deadline));
        let asked = &self.request;
        let running = existing.progress().map(|progress| &progress.watch);
        let mut ignored = differing([
            ("every", asked.every.is_some() && asked.every != existing.terms.every),
            (
                "deadline",
                asked.deadline != Deadline::Default && lifetime(&self.terms) != lifetime(&existing.terms),
            ),
            ("note", asked.note.is_some() && asked.note != existing.note),
            (
                "environment",
                running.is_some_and(|running| self.has_other_environment(running)),
            ),
        ]);
        ignored.extend(
            running
                .and_then(|running| running.duplicate_of(&self.watch, &asked.spec))
                .unwrap_or_default(),
        );
        ignored.into_iter().map(String::from).collect()
    }

    fn has_other_environment(&self, running: &Watch) -> bool {
        let Some(environment) = &self.request.environment else {
            return false;
        };
        let digest = |watch: &Watch| watch.job()?.digest;
        let differs = digest(running)
            .zip(digest(&self.watch))
            .is_some_and(|(old, new)| !old.is_like(&new, environment));
        differs || !running.describe().current.missing_variables.is_empty()
    }
}

fn interval(ranges: &Ranges, asked: Option<Duration>) -> Result<Duration, Error> {
    let least = *ranges.intervals.start();
    let most = *ranges.intervals.end();
    match asked {
        None => Ok(ranges.every.min(most).max(least)),
        Some(every) if ranges.intervals.contains(&every) => Ok(every),
        Some(every) => {
            let [every, least, most] = [every, least, most].map(duration::format);
            Err(Error::invalid(format!(
                "an interval of {every} is out of range; use {least} to {most}"
            )))
        }
    }
}

fn lifetime(ranges: &Ranges, asked: Deadline) -> Result<Option<Duration>, Error> {
    let Some((default, most)) = ranges.deadline else {
        return match asked {
            Deadline::Default | Deadline::Never => Ok(None),
            _ => Err(Error::invalid(
                "nobody waits on an attached watch, so it takes no deadline",
            )),
        };
    };
    let longest = duration::format(most);
    match asked {
        Deadline::Default => Ok(Some(default.min(most))),
        Deadline::Never if ranges.may_be_endless => Ok(None),
        Deadline::After(wait) if !wait.is_zero() && wait <= most => Ok(Some(wait)),
        Deadline::After(wait) => {
            let wait = duration::format(wait);
            Err(Error::invalid(format!(
                "a deadline of {wait} is out of range; use more than 0s, up to {longest}"
            )))
        }
        _ => Err(Error::invalid(format!(
            "this kind of watch needs a deadline; use up to {longest}"
        ))),
    }
}
