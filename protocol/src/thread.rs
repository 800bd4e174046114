//! Threads: what a host reports of them, does to them, and is shown.

use serde::{Deserialize, Serialize};

use crate::{Delivery, Event, EventType, Generation, ThreadId, WakeId, WatchId, WatchView};

words! {
    /// What a thread's agent is doing.
    #[derive(Default)]
    Turn, "a turn" {
        /// Nothing, or nobody has said.
        #[default]
        Idle = "idle",
        /// Working. This lapses after an hour with no word from the host.
        Running = "running",
        /// Starting, awaiting approval or input, errored, or unknown to its host. It is never woken.
        Blocked = "blocked",
    }
}

words! {
    /// When a thread takes wakes.
    #[derive(Default)]
    Mode, "a mode" {
        /// Only while it is idle.
        #[default]
        Queue = "queue",
        /// While its turn is running too.
        Steer = "steer",
    }
}

words! {
    /// What a thread's agent may do unasked.
    Access, "a level of access" {
        /// Anything.
        Full = "full",
        /// It is sandboxed, planning, or has to ask first.
        Restricted = "restricted",
    }
}

words! {
    /// Whether a thread takes new watches.
    #[derive(Default)]
    Lifecycle, "a state of a thread" {
        /// It does.
        #[default]
        Active = "active",
        /// Its work is done.
        Settled = "settled",
        /// It is put away.
        Archived = "archived",
    }
}

words! {
    /// A step in a thread's life.
    ThreadAction, "an action on a thread" {
        /// End its watches, and discard its unsent wakes.
        Stop = "stop",
        /// Stop, and refuse starts until unsettled.
        Settle = "settle",
        /// Undo a settle. Nothing restarts.
        Unsettle = "unsettle",
        /// Stop, and refuse starts until unarchived.
        Archive = "archive",
        /// Undo an archive. Nothing restarts.
        Unarchive = "unarchive",
    }
}

/// Which of several hosts wakes a thread, and where. It is stored and listed, so it must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The host's name, such as `codex`.
    pub host: String,
    /// Whatever that host needs to find the thread. With the name, at most 4 KiB.
    pub address: String,
}

impl Route {
    /// The host of the route that takes the place of a cleared one.
    #[doc(hidden)]
    pub const NO_HOST: &str = "none";

    /// Names a host and an address.
    pub fn new(host: impl Into<String>, address: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            address: address.into(),
        }
    }

    /// Whether it is not one that was cleared.
    #[doc(hidden)]
    pub fn leads_to_host(&self) -> bool {
        self.host != Self::NO_HOST
    }
}

/// A host's report about a thread. `None` leaves a value as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadUpdate {
    /// What its agent is doing.
    pub turn: Option<Turn>,
    /// When it takes wakes.
    pub mode: Option<Mode>,
    /// What its agent may do.
    pub access: Option<Access>,
    /// Whether it is a subagent's, and so may start no watch.
    pub subagent: Option<bool>,
    /// Whether it exists only for its subscriber, and is stopped when that has gone.
    #[doc(hidden)]
    pub private: Option<bool>,
    /// Where its wakes go.
    pub route: Option<Route>,
    /// What a person calls it, in up to 200 characters. An empty one removes the name.
    pub name: Option<String>,
    /// What its host calls it. That is its name while it has no other.
    pub title: Option<String>,
}

impl From<Turn> for ThreadUpdate {
    fn from(turn: Turn) -> Self {
        Self {
            turn: Some(turn),
            ..Self::default()
        }
    }
}

impl From<Access> for ThreadUpdate {
    fn from(access: Access) -> Self {
        Self {
            access: Some(access),
            ..Self::default()
        }
    }
}

/// A host's answer to the offer of a wake.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The host took it. It is never sent again.
    Accepted,
    /// The host took it and began a turn, so no second wake may slip in before the host's own report.
    TurnStarted,
    /// The host did not take it, and cannot just now.
    Busy,
    /// The thread no longer exists.
    Gone,
    /// The offer failed, for this reason, and may or may not have arrived. It is made again under the same id.
    Retry(String),
}

/// A thread, as a listing shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreadView {
    /// Its id.
    pub id: ThreadId,
    /// What a person calls it, or else what its host does.
    #[serde(default)]
    pub name: Option<String>,
    /// The directory from which its watches were started.
    #[serde(default)]
    pub project: Option<String>,
    /// Whether a host or a subscriber could be offered a wake now. Some hosts subscribe only between turns.
    #[serde(default)]
    pub listening: bool,
    /// Whether it has a subscriber of its own, such as `wakeful wait`.
    #[serde(default)]
    pub subscribed: bool,
    /// What its agent is doing.
    pub turn: Turn,
    /// Whether its agent waits on a pending watch. A host should not settle it by itself.
    pub waiting: bool,
    /// When it takes wakes.
    pub mode: Mode,
    /// What its agent may do, if a host has said.
    pub access: Option<Access>,
    /// Whether it takes new watches.
    pub state: Lifecycle,
    /// Whether it is a subagent's.
    pub subagent: bool,
    /// Whether it exists only for its subscriber, as for `watch --wait` with no thread.
    #[serde(default)]
    pub private: bool,
    /// Where its wakes go, if not to the default host.
    pub route: Option<Route>,
    /// The generation to pass with a start that is issued now.
    pub generation: Generation,
    /// Its pending and recently ended watches, oldest first.
    pub watches: Vec<WatchView>,
    /// Its last few wakes and the one in flight, oldest first.
    pub wakes: Vec<WakeView>,
    /// In a listing, why it could not be loaded or run. The other fields are then what the store holds, or else defaults.
    pub error: Option<String>,
}

impl ThreadView {
    /// A thread of which nothing is known.
    #[doc(hidden)]
    pub fn new(id: ThreadId) -> Self {
        Self {
            id,
            name: None,
            project: None,
            listening: false,
            subscribed: false,
            turn: Turn::default(),
            waiting: false,
            mode: Mode::default(),
            access: None,
            state: Lifecycle::default(),
            subagent: false,
            private: false,
            route: None,
            generation: Generation::default(),
            watches: Vec::new(),
            wakes: Vec::new(),
            error: None,
        }
    }

    /// Its route, unless that was cleared.
    #[doc(hidden)]
    pub fn live_route(&self) -> Option<&Route> {
        self.route.as_ref().filter(|route| route.leads_to_host())
    }
}

/// A wake and its delivery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WakeView {
    /// Its id; `None` until it is frozen for its first offer.
    pub id: Option<WakeId>,
    /// Its text, which can change until it has an id.
    pub text: String,
    /// How far it has got.
    pub delivery: Delivery,
    /// What it holds.
    #[serde(default)]
    pub events: Vec<EventCount>,
}

/// How many events of one type a wake has from one watch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventCount {
    /// The watch.
    pub watch: WatchId,
    /// The type.
    #[serde(rename = "type")]
    pub event: EventType,
    /// How many.
    pub count: u32,
}

impl EventCount {
    /// Counts events, in the order in which each type first comes.
    #[doc(hidden)]
    pub fn of(events: &[Event]) -> Vec<Self> {
        let mut counts: Vec<Self> = Vec::new();
        for Event { watch, kind } in events {
            let Some(event) = kind.event_type() else { continue };
            match counts.iter_mut().find(|it| it.watch == *watch && it.event == event) {
                Some(counted) => counted.count += 1,
                None => counts.push(Self {
                    watch: watch.clone(),
                    event,
                    count: 1,
                }),
            }
        }
        counts
    }
}

impl WakeView {
    /// Describes a wake.
    #[doc(hidden)]
    pub fn new(id: Option<WakeId>, text: String, delivery: Delivery) -> Self {
        Self {
            id,
            text,
            delivery,
            events: Vec::new(),
        }
    }
}

/// What a [`ThreadAction`] did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActionReport {
    /// The thread afterwards.
    #[serde(flatten)]
    pub thread: ThreadView,
    /// The watches that it ended.
    pub cancelled: Vec<WatchId>,
    /// A wake that had been offered already.
    pub recalled: Option<Recall>,
    /// Whether nothing was known of the thread before, as when its id is mistyped.
    #[serde(default)]
    pub was_unknown: bool,
}

impl ActionReport {
    /// Describes an action's result.
    #[doc(hidden)]
    pub fn new(thread: ThreadView, cancelled: Vec<WatchId>, recalled: Option<Recall>) -> Self {
        Self {
            thread,
            cancelled,
            recalled,
            was_unknown: false,
        }
    }
}

/// A wake that was on its way when its thread was stopped. It is never offered again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recall {
    /// The wake.
    pub wake: WakeId,
    /// Whether the host took it back. If not, it may still arrive.
    pub withdrawn: bool,
}

impl Recall {
    /// Says what became of a wake.
    #[doc(hidden)]
    pub fn new(wake: WakeId, withdrawn: bool) -> Self {
        Self { wake, withdrawn }
    }
}
