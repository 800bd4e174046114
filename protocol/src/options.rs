//! Options apart from a start: for changing a watch, and as a kind's defaults.

use std::{collections::BTreeSet, time::Duration};

use crate::{Deadline, EventType, RemarkOptions};

/// Some of a watch's options. What is `None`, empty or [`Deadline::Default`] is left as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WatchOptions {
    /// The note. An empty one removes it.
    pub note: Option<String>,
    /// The time between looks.
    pub every: Option<Duration>,
    /// When to give up, counted from now.
    pub deadline: Deadline,
    /// How long minor news waits for more.
    pub linger: Option<Duration>,
    /// Events to turn on.
    pub on: BTreeSet<EventType>,
    /// Events to turn off.
    pub ignore: BTreeSet<EventType>,
    /// Further authors to ignore, whose words to quote, and which remarks are the agent's own.
    pub remarks: RemarkOptions,
    /// Authors to stop ignoring.
    pub unignore_authors: BTreeSet<String>,
    /// Further patterns for checks to leave out.
    pub ignore_checks: BTreeSet<String>,
    /// Patterns to take off that list.
    pub unignore_checks: BTreeSet<String>,
    /// Whether a `ci` watch fires at the first failure.
    pub fail_fast: Option<bool>,
    /// A few words for a command.
    pub label: Option<String>,
}
