//! How a watch stands.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Check, EventKind, ThreadId, WatchId};

words! {
    /// What a watch waits for.
    Kind, "a kind of watch" {
        /// A pull request.
        PullRequest = "pr",
        /// An instant.
        Timer = "timer",
        /// One commit's checks.
        Ci = "ci",
        /// A command's exit status.
        Cmd = "cmd",
        /// What a command prints.
        Output = "output",
        /// An issue, a pull request or a discussion, as a conversation.
        Ticket = "ticket",
        /// A kind of a later release, or a watch whose record is damaged.
        Unknown = "unknown",
        /// A long command, which runs once.
        Run = "run",
        /// A process that is already running.
        Pid = "pid",
        /// A commit's deployment to one environment.
        Deploy = "deploy",
        /// A repository's next release.
        Release = "release",
        /// A word from a person, an agent or a program.
        Signal = "signal",
    }
}

impl Kind {
    /// Whether it runs a command, and so needs full access.
    pub fn runs_commands(self) -> bool {
        match self {
            Self::Cmd | Self::Output | Self::Run => true,
            Self::PullRequest
            | Self::Timer
            | Self::Ci
            | Self::Ticket
            | Self::Pid
            | Self::Deploy
            | Self::Release
            | Self::Signal
            | Self::Unknown => false,
        }
    }

    /// Whether it belongs to one machine, as commands and processes do.
    #[doc(hidden)]
    pub fn needs_machine(self) -> bool {
        self.runs_commands() || self == Self::Pid
    }
}

words! {
    /// Where a watch is in its life. Every state but the first is final.
    WatchState, "a state" {
        /// It goes on.
        Pending = "pending",
        /// What it waited for happened.
        Fired = "fired",
        /// Its deadline passed.
        Expired = "expired",
        /// It gave up.
        Failed = "failed",
        /// Someone ended it.
        Cancelled = "cancelled",
        /// Its thread cannot be woken.
        Undeliverable = "undeliverable",
    }
}

words! {
    /// The checks that decide a merge, taken together.
    Gate, "a state of checks" {
        /// Nothing has reported.
        None = "none",
        /// Some are running, or have yet to report.
        Pending = "pending",
        /// All passed.
        Passed = "passed",
        /// One failed.
        Failed = "failed",
        /// They could not be read.
        Unknown = "unknown",
    }
}

words! {
    /// Whether a pull request can be merged.
    Merge, "a merge state" {
        /// Its checks are green, nobody asks for changes, and its forge says that it can.
        Ready = "ready",
        /// Something is in the way.
        Blocked = "blocked",
        /// It is in the merge queue.
        Queued = "queued",
        /// Nothing known is in the way, but its forge has not said, or its checks could not be read.
        Unknown = "unknown",
    }
}

words! {
    /// What is in the way of a merge.
    Blocker, "a blocker" {
        /// The gate is not green.
        Checks = "checks",
        /// It is a draft.
        Draft = "draft",
        /// It conflicts with its base.
        Conflict = "conflict",
        /// It is behind its base, and must not be.
        Behind = "behind",
        /// A rule asks for an approval.
        ReviewRequired = "review_required",
        /// A reviewer's request for changes stands.
        ChangesRequested = "changes_requested",
        /// A rule asks that every review thread be resolved.
        UnresolvedThreads = "unresolved_threads",
        /// A rule asks for a deployment.
        Deployments = "deployments",
        /// Its forge blocks it, and nothing that can be read says why.
        Other = "other",
    }
}

/// A watch, as a listing shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WatchView {
    /// Its id.
    pub id: WatchId,
    /// The thread that it wakes.
    pub thread: ThreadId,
    /// Its kind.
    pub kind: Kind,
    /// What it watches: a URL, a command, or a timer's instant.
    pub target: String,
    /// A few words for it, such as "pull request #7".
    pub label: String,
    /// Whether a host attached it, so that nobody waits on it.
    pub attached: bool,
    /// Where it is in its life.
    pub state: WatchState,
    /// Why it ended.
    pub reason: Option<String>,
    /// Its note.
    pub note: Option<String>,
    /// What it last saw.
    pub current: Current,
    /// The time between looks: longer than was asked for while GitHub quota is short.
    #[serde(rename = "interval_seconds", with = "crate::duration::seconds")]
    pub interval: Option<Duration>,
    /// When it started.
    pub started_at: Timestamp,
    /// When it gives up.
    pub deadline: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// When it last looked, since the node started.
    pub last_look: Option<Timestamp>,
    /// When it looks next.
    pub next_look: Option<Timestamp>,
    /// Why its last look failed, saw only part, or was put off.
    pub last_error: Option<String>,
    /// Where its latest news is, if it has had any.
    pub delivery: Option<Delivery>,
    /// In the answer to a cancel, the unsent news that it discarded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discarded: Vec<EventKind>,
}

impl WatchView {
    /// A pending watch of which nothing else is known.
    pub fn new(id: WatchId, thread: ThreadId, kind: Kind, started_at: Timestamp) -> Self {
        Self {
            id,
            thread,
            kind,
            target: String::new(),
            label: String::new(),
            attached: false,
            state: WatchState::Pending,
            reason: None,
            note: None,
            current: Current::default(),
            interval: None,
            started_at,
            deadline: None,
            ended_at: None,
            last_look: None,
            next_look: None,
            last_error: None,
            delivery: None,
            discarded: Vec::new(),
        }
    }
}

/// What a watch last saw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Current {
    /// One line, for people.
    pub summary: String,
    /// The gate, for a kind that reads checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Gate>,
    /// Every check, required or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<CheckCounts>,
    /// The commit that the checks are of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// The variables of its starter's that a command has lacked since a restart.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_variables: Vec<String>,
    /// The title of a pull request or a ticket, if its author is quoted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A pull request's base branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Whether an open pull request can be merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge: Option<Merge>,
    /// What is in the way of that. It is there whenever `merge` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blockers: Option<Vec<Blocker>>,
    /// The checks that failed in the merge queue, from its removal until a push or its return.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub queue_checks: Vec<Check>,
    /// The remarks that did not wake the thread, if there were any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored_remarks: Option<IgnoredRemarks>,
    /// The workflows that a `ci` watch judges.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workflows: Vec<String>,
    /// For a repeating timer, how many earlier occurrences its latest event stands for too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<u32>,
    /// Where its command runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// Whether the long command or the deployment has ended, and did not succeed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

/// How many new or edited remarks a watch has ignored, by reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct IgnoredRemarks {
    /// They were the account's own.
    pub own: u32,
    /// The watch ignores their authors.
    pub authors: u32,
    /// The watch has the event `remark` turned off.
    pub event_off: u32,
}

impl IgnoredRemarks {
    /// The counts as a clause, for people.
    pub fn explain(self) -> String {
        let reasons = [
            (self.own, "by this account"),
            (self.authors, "by ignored authors"),
            (self.event_off, "with `remark` off"),
        ];
        let counted = reasons.iter().filter(|(count, _)| *count > 0);
        let counted: Vec<_> = counted.map(|(count, reason)| format!("{count} {reason}")).collect();
        format!("remarks ignored: {}", counted.join(", "))
    }
}

/// How many checks are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckCounts {
    /// Passed, skipped or neutral.
    pub passed: u32,
    /// How many of those were skipped.
    #[serde(default)]
    pub skipped: u32,
    /// Concluded any other way.
    pub failed: u32,
    /// Not concluded.
    pub pending: u32,
}

/// How far news has got towards its thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// It is waiting here.
    Held {
        /// For what.
        why: Hold,
    },
    /// The host has been offered it, and has not accepted.
    Offered {
        /// Why the last offer failed.
        error: Option<String>,
    },
    /// The host took it.
    Accepted {
        /// When.
        at: Timestamp,
    },
}

words! {
    /// Why news is held.
    Hold, "a reason to hold a wake" {
        /// The thread's turn is running.
        TurnRunning = "turn_running",
        /// The thread is blocked.
        TurnBlocked = "turn_blocked",
        /// Nobody is listening for the thread's wakes.
        NoConsumer = "no_consumer",
        /// The host said that it was busy.
        HostBusy = "host_busy",
        /// An earlier wake has not been accepted.
        EarlierWake = "earlier_wake",
        /// The news, or the thread's state, is being checked first.
        Checking = "checking",
        /// The store cannot write.
        StoreFailing = "store_failing",
        /// The news is not pressing, and waits a while for more.
        Lingering = "lingering",
    }
}

impl Hold {
    /// The reason as a clause, for people.
    pub fn explain(self) -> &'static str {
        match self {
            Self::TurnRunning => "the turn is running",
            Self::TurnBlocked => "the thread is blocked",
            Self::NoConsumer => "nobody is listening",
            Self::HostBusy => "the host is busy",
            Self::EarlierWake => "an earlier wake is not accepted yet",
            Self::Checking => "checking that it still holds",
            Self::StoreFailing => "the store cannot write",
            Self::Lingering => "it is minor, and waits a while for more news",
        }
    }
}

/// The answer to a start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Started {
    /// The watch, after its first look.
    #[serde(flatten)]
    pub watch: WatchView,
    /// Whether the thread had this watch already. It is then unchanged.
    pub existing: bool,
    /// The options that were not applied, because the watch existed.
    pub ignored_options: Vec<String>,
    /// The account whose remarks are ignored.
    pub account: Option<String>,
    /// What a new watch found standing, and will not tell again: failed checks, requested changes and the like.
    #[serde(default)]
    pub standing: Vec<EventKind>,
    /// Where a POST signals a new `signal` watch, on a node that has a port. It is a secret, and is given only once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal_url: Option<String>,
    /// All of this in words, for the agent.
    pub text: String,
}

impl Started {
    /// The answer for a new watch.
    #[doc(hidden)]
    pub fn new(watch: WatchView, text: String) -> Self {
        Self {
            watch,
            existing: false,
            ignored_options: Vec::new(),
            account: None,
            standing: Vec::new(),
            signal_url: None,
            text,
        }
    }
}
