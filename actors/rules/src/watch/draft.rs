//! Checks a request, and fills in its defaults.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{Deadline, Error, WatchOptions, WatchRequest, text};

use super::{Terms, WatchRecord, defaults, options};
use crate::{
    kind::differing,
    kinds::Watch,
    settings::Timing,
    source::{Digest, SourceState, check_environment, hash_secret},
    time,
};

const MAX_PROJECT_BYTES: usize = 4096;

/// A watch that has not taken its first look.
#[derive(Debug)]
pub struct Draft {
    pub watch: Watch,
    pub terms: Terms,
    pub note: Option<String>,
    pub linger: Option<Duration>,
    /// As it was asked, without any default.
    pub request: WatchRequest,
}

impl Draft {
    /// `defaults` are those that were configured for its kind.
    pub fn new(
        mut request: WatchRequest,
        defaults: Option<&WatchOptions>,
        timing: &Timing,
        now: Timestamp,
    ) -> Result<Self, Error> {
        request.note = options::note(request.note.as_deref())?;
        if request.project.as_ref().is_some_and(|it| it.len() > MAX_PROJECT_BYTES) {
            return Err(Error::invalid(format!(
                "a project's path has at most {MAX_PROJECT_BYTES} bytes; start the watch from another directory"
            )));
        }
        let filled = defaults.map(|defaults| defaults::fill(request.clone(), defaults));
        let whole = filled.as_ref().unwrap_or(&request);
        let watch = Watch::new(&whole.spec, timing, now)?;
        let (every, lifetime) = options::pace(&watch, whole.every, whole.deadline, timing)?;
        let note = options::note(whole.note.as_deref())?;
        let linger = options::linger(&watch, whole.linger)?;
        request.environment = request.environment.filter(|_| watch.needs_full_access());
        if let Some(starter) = &request.environment {
            check_environment(starter)?;
        }
        Ok(Self {
            watch,
            terms: Terms {
                started_at: now,
                every,
                deadline: lifetime.map(|wait| now + wait),
            },
            note,
            linger,
            request,
        })
    }

    /// Takes what may be stored of its starter's environment, if it runs a command and the start carried one.
    pub fn inherit(&mut self, is_withheld: impl Fn(&str) -> bool, salt: impl FnOnce() -> u64) {
        let (SourceState::Command(command, inherited), Some(starter)) =
            (self.watch.source_state(), &self.request.environment)
        else {
            return;
        };
        if command.path.is_none() {
            Arc::make_mut(command).path = starter.get("PATH").and_then(|path| path.to_str()).map(String::from);
        }
        let is_left_out = |name: &str| {
            is_withheld(name) || command.variables.contains_key(name) || (name == "PATH" && command.path.is_some())
        };
        inherited.digest = Some(Arc::new(Digest::of(starter, is_left_out, salt())));
    }

    /// Refuses a variable that would be stored, if it is known to hold a secret.
    pub fn check_variables(&self, is_secret: impl Fn(&str) -> bool) -> Result<(), Error> {
        let Some(job) = self.watch.job() else { return Ok(()) };
        match job.command.variables.keys().find(|name| is_secret(name)) {
            Some(name) => Err(Error::invalid(format!(
                "{} holds a secret, and a variable that is given to a watch is stored; export it instead",
                text::excerpt(name)
            ))),
            None => Ok(()),
        }
    }

    /// Gives a `signal` watch the secret of its URL. It keeps only a hash.
    pub fn set_secret(&mut self, secret: &str) {
        if let SourceState::Signal(hash) = self.watch.source_state() {
            *hash = Some(hash_secret(secret));
        }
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
                "linger",
                asked.linger.is_some_and(|wait| wait != existing.base_linger()),
            ),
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
