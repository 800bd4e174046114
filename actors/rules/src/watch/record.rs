//! What is stored of a watch.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wakeful_protocol::{Current, Kind, WatchState};

use crate::{
    kind::{Description, End},
    kinds::Watch,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WatchRecord {
    pub terms: Terms,
    pub note: Option<String>,
    pub life: Life,
    /// Wakes in a row that count towards the loop guard.
    pub streak: u32,
    /// Whether someone cancelled it, perhaps after it had ended, so that its news is not wanted.
    pub muted: bool,
    pub accepted_at: Option<Timestamp>,
    /// How long its minor news waits, if not ten intervals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linger: Option<Duration>,
    /// Wakes in a row that held only repetitive news.
    #[serde(default)]
    pub repeats: u8,
}

const LINGER_INTERVALS: u32 = 10;

/// So that two `Arc`s of one record are equal at a glance.
impl Eq for WatchRecord {}

/// When it looks, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub started_at: Timestamp,
    pub every: Option<Duration>,
    pub deadline: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    Pending(Arc<Progress>),
    Ended(Box<Ending>),
}

/// What the watch actor's folds change: the watermark, and the count of failures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub watch: Watch,
    pub failures: u32,
    pub last_error: Option<String>,
}

/// What is kept in place of the watermark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub state: WatchState,
    pub reason: String,
    pub at: Timestamp,
    pub about: About,
}

/// A watch in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub kind: Kind,
    pub target: String,
    pub label: String,
    pub attached: bool,
    pub current: Current,
    pub last_error: Option<String>,
}

impl Progress {
    pub fn new(watch: Watch) -> Self {
        Self {
            watch,
            failures: 0,
            last_error: None,
        }
    }

    /// Why its last look failed, or saw only part.
    pub(super) fn error(&self) -> Option<String> {
        self.last_error.clone().or_else(|| self.watch.describe().trouble)
    }

    fn about(&self) -> About {
        let Description {
            kind,
            target,
            label,
            current,
            trouble,
            ..
        } = self.watch.describe();
        let attached = self.watch.policy().attached;
        About {
            kind,
            target,
            label,
            attached,
            current,
            last_error: self.last_error.clone().or(trouble),
        }
    }
}

impl WatchRecord {
    pub fn new(terms: Terms, note: Option<String>, progress: Arc<Progress>) -> Self {
        Self {
            terms,
            note,
            life: Life::Pending(progress),
            streak: 0,
            muted: false,
            accepted_at: None,
            linger: None,
            repeats: 0,
        }
    }

    /// Stands in for a record that cannot be decoded.
    pub fn unreadable(reason: String, now: Timestamp) -> Self {
        let about = About {
            kind: Kind::Unknown,
            target: "unknown".into(),
            label: "a watch whose record is damaged".into(),
            attached: false,
            current: Current::default(),
            last_error: None,
        };
        Self {
            terms: Terms {
                started_at: now,
                every: None,
                deadline: None,
            },
            note: None,
            life: Life::Ended(Box::new(Ending {
                state: WatchState::Failed,
                reason,
                at: now,
                about,
            })),
            streak: 0,
            muted: false,
            accepted_at: None,
            linger: None,
            repeats: 0,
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

    /// How long its minor news waits, before any doubling.
    pub(crate) fn base_linger(&self) -> Duration {
        self.linger
            .unwrap_or_else(|| self.terms.every.unwrap_or_default() * LINGER_INTERVALS)
    }

    pub fn progress(&self) -> Option<&Arc<Progress>> {
        match &self.life {
            Life::Pending(progress) => Some(progress),
            Life::Ended(_) => None,
        }
    }

    pub fn ending(&self) -> Option<&Ending> {
        match &self.life {
            Life::Pending(_) => None,
            Life::Ended(ending) => Some(ending),
        }
    }

    pub(crate) fn is_ended_run(&self) -> bool {
        self.ending().is_some_and(|ending| ending.about.kind == Kind::Run)
    }

    pub fn about(&self) -> About {
        match &self.life {
            Life::Pending(progress) => progress.about(),
            Life::Ended(ending) => ending.about.clone(),
        }
    }

    /// Ends it, which drops its watermark.
    pub fn end(&mut self, (state, reason): End, now: Timestamp) {
        self.life = Life::Ended(Box::new(Ending {
            state,
            reason,
            at: now,
            about: self.about(),
        }));
    }
}
