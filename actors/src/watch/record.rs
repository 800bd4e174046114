//! What is stored of a watch.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wakeful_protocol::{Current, Kind, WatchState};

use crate::kinds::Watch;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct WatchRecord {
    pub(crate) terms: Terms,
    pub(crate) note: Option<String>,
    pub(crate) life: Life,
    /// Wakes in a row that count towards the loop guard.
    pub(crate) streak: u32,
    /// Whether someone cancelled it, perhaps after it had ended, so that its news is not wanted.
    pub(crate) muted: bool,
    pub(crate) accepted_at: Option<Timestamp>,
}

/// So that two `Arc`s of one record are equal at a glance.
impl Eq for WatchRecord {}

/// What is fixed at the start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) started_at: Timestamp,
    pub(crate) every: Option<Duration>,
    pub(crate) deadline: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Life {
    Pending(Arc<Progress>),
    Ended(Box<Ending>),
}

/// What the watch actor's folds change: the watermark, and the count of failures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) watch: Watch,
    pub(crate) failures: u32,
    pub(crate) last_error: Option<String>,
}

/// What is kept in place of the watermark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) state: WatchState,
    pub(crate) reason: String,
    pub(crate) at: Timestamp,
    pub(crate) about: About,
}

/// A watch in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct About {
    pub(crate) kind: Kind,
    pub(crate) target: String,
    pub(crate) label: String,
    pub(crate) attached: bool,
    pub(crate) current: Current,
    pub(crate) last_error: Option<String>,
}

/// The state that a watch ends in, and why.
pub(crate) type End = (WatchState, String);

impl Progress {
    pub(crate) fn new(watch: Watch) -> Self {
        Self { watch, failures: 0, last_error: None }
    }

    /// Why its last look failed, or saw only part.
    pub(super) fn error(&self) -> Option<String> {
        self.last_error.clone().or_else(|| self.watch.trouble())
    }

    fn about(&self) -> About {
        let watch = &self.watch;
        About {
            kind: watch.kind(),
            target: watch.target(),
            label: watch.label(),
            attached: watch.is_attached(),
            current: watch.current(),
            last_error: self.error(),
        }
    }
}

impl WatchRecord {
    pub(crate) fn new(terms: Terms, note: Option<String>, progress: Arc<Progress>) -> Self {
        Self { terms, note, life: Life::Pending(progress), streak: 0, muted: false, accepted_at: None }
    }

    /// Stands in for a record that cannot be decoded.
    pub(crate) fn unreadable(reason: String, now: Timestamp) -> Self {
        let about = About {
            kind: Kind::Unknown,
            target: "unknown".into(),
            label: "a watch whose record is damaged".into(),
            attached: false,
            current: Current::default(),
            last_error: None,
        };
        Self {
            terms: Terms { started_at: now, every: None, deadline: None },
            note: None,
            life: Life::Ended(Box::new(Ending { state: WatchState::Failed, reason, at: now, about })),
            streak: 0,
            muted: false,
            accepted_at: None,
        }
    }

    /// Whether this is the JSON of a watch, pending or ended, of a kind that this release does not have.
    pub(crate) fn is_of_unknown_kind(json: &Value) -> bool {
        let life = &json["life"];
        match (&life["pending"]["watch"], &life["ended"]["about"]["kind"]) {
            (Value::Object(watch), _) => watch.keys().any(|name| !Watch::STORED_NAMES.contains(&name.as_str())),
            (_, Value::String(kind)) => kind.parse::<Kind>().is_err(),
            _ => false,
        }
    }

    pub(crate) fn progress(&self) -> Option<&Arc<Progress>> {
        match &self.life {
            Life::Pending(progress) => Some(progress),
            Life::Ended(_) => None,
        }
    }

    pub(crate) fn ending(&self) -> Option<&Ending> {
        match &self.life {
            Life::Pending(_) => None,
            Life::Ended(ending) => Some(ending),
        }
    }

    pub(crate) fn about(&self) -> About {
        match &self.life {
            Life::Pending(progress) => progress.about(),
            Life::Ended(ending) => ending.about.clone(),
        }
    }

    /// Ends it, which drops its watermark.
    pub(crate) fn end(&mut self, (state, reason): End, now: Timestamp) {
        self.life = Life::Ended(Box::new(Ending { state, reason, at: now, about: self.about() }));
    }
}
