//! The record of a run: what the world did, what was asked and answered, and what the host was offered.

use std::{
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::Timestamp;
use tokio::time::Instant;
use wakeful_protocol::{ErrorCode, Mode, ThreadAction, ThreadView, Turn, Wake, WakeId, WatchId};

use super::{Tally, shipment::Step};
use crate::{
    github::Fault,
    sim::{SimClock, types},
};

/// The most lines in a failure's excerpt.
const EXCERPT_LINES: usize = 40;

/// Something that can be watched. Pull requests, issues and commands are numbered apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Pull(usize),
    Commit(String),
    Issue(usize),
    Shipment(usize, Step),
    Output(usize),
    Probe(usize),
    Time(Timestamp),
    /// These three belong to the watch with this number.
    Build(usize),
    Process(usize),
    Signal(usize),
    /// A timer with this period.
    Schedule(Duration),
}

impl Subject {
    /// Whether its watch looks at an interval.
    pub(super) fn is_polled(&self) -> bool {
        !matches!(
            self,
            Self::Time(_) | Self::Build(_) | Self::Process(_) | Self::Signal(_) | Self::Schedule(_)
        )
    }
}

/// A call that a thread's host makes, again and again until it succeeds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Turn(Turn),
    Mode(Mode),
    Restrict(bool),
    Act(ThreadAction),
    Cancel(WatchId),
    Edit {
        watch: WatchId,
        every: Option<Duration>,
        linger: Option<Duration>,
    },
}

/// How the checks of a commit stand.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Checks {
    /// Those that a merge needs.
    pub(super) gate: Gate,
    pub(super) all: Gate,
    /// Each failure, by the id that its job or run had when it failed.
    pub(super) failed: Vec<u64>,
}

/// How some checks stand together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gate {
    Pending,
    /// All have ended, and not all have passed.
    Failed,
    Passed,
    /// Only a status has passed, and CI may yet be queued.
    PassedWithNoRun,
    /// Every one was skipped.
    Skipped,
    /// Only skips bear the required names, beside a run that has no jobs. Green is neither wrong nor owed.
    Doubtful,
}

/// A request, as GitHub met it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Read {
    pub(super) operation: String,
    pub(super) subjects: Vec<Subject>,
    pub(super) fault: Option<Fault>,
    /// Whether its answer left something out.
    pub(super) is_partial: bool,
    pub(super) is_slow: bool,
}

impl Read {
    pub(super) fn is_flawless(&self) -> bool {
        self.fault.is_none() && !self.is_partial && !self.is_slow
    }
}

/// Why nothing at all can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outage {
    Of(Fault),
    /// The token has been revoked, and no other is to be found.
    NoToken,
}

impl Outage {
    /// What each request meets.
    pub(super) fn fault(self) -> Fault {
        match self {
            Self::Of(fault) => fault,
            Self::NoToken => Fault::BadCredentials,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fact {
    Pushed {
        pull: usize,
        head: String,
    },
    Checks {
        head: String,
        /// What happened to them, for whoever reads the history.
        step: String,
        checks: Checks,
    },
    /// A new attempt lists an old failure under a new id.
    Carried {
        failure: u64,
        as_job: u64,
    },
    Conflicting(usize, bool),
    Draft(usize, bool),
    /// The bot of this name gave the description a thumbs-up.
    Reacted(usize, String),
    Merged(usize),
    Remark {
        on: Subject,
        text: String,
        own: bool,
    },
    BotCommented {
        on: Subject,
        text: String,
    },
    /// A bot changed the visible text of its comment.
    Edited {
        on: Subject,
        before: String,
        text: String,
    },
    /// A bot changed only an HTML comment in it.
    MarkerEdited(Subject),
    /// A step of a shipment has ended, and whether it succeeded.
    Shipped(Subject, bool),
    Retitled(usize, String),
    Printed(usize, String),
    Ready(usize),
    /// With no code, it left no status.
    BuildEnded {
        number: usize,
        code: Option<i32>,
    },
    ProcessEnded(usize),
    /// A signal was sent to the watch with this number.
    Signalling(usize),
    /// Its sender was told that it was stored.
    Signalled(usize),

    /// `generation_from` is the place in the history at which a queued call took its generation.
    Start {
        thread: usize,
        number: usize,
        subject: Subject,
        every: Option<Duration>,
        linger: Option<Duration>,
        deadline: Option<Timestamp>,
        attached: bool,
        generation_from: Option<usize>,
    },
    /// `read` says that its first look saw everything.
    Started {
        thread: usize,
        number: usize,
        watch: WatchId,
        existing: bool,
        read: bool,
    },
    Refused {
        thread: usize,
        number: usize,
        code: ErrorCode,
    },
    Ordered(usize, Order),
    /// The order returned, with this many of the thread's commands running.
    Obeyed(usize, Order, usize),
    Launched {
        thread: usize,
        number: usize,
    },
    /// A run of the command of the watch with this number was made to fail.
    RunFailed(usize),
    Read(Read),
    /// The node looked for a token, and found none.
    NoToken,
    /// The node sent its token to the host of logs.
    TokenLeaked,

    /// The store was asked to hold this wake.
    Frozen(WakeId),
    Offered(usize, Wake),
    Took(usize, WakeId),
    /// The runtime was told that the host took it.
    Confirmed(usize, WakeId),

    Crash(&'static str),
    Panic(&'static str),
    /// Where it struck, and what it was.
    Fault(&'static str, String),
    Outage(Outage),
    /// Every request that names this target meets the fault. With none, the target is not found.
    Spoiled(Subject, Option<Fault>),
    /// Outages, bad targets and all other faults that last are over.
    Mended,
    Slept(i64),
    /// The node's clock alone was moved.
    ClockSet(i64),
    /// Nothing goes wrong from here on, except that one target may be spoiled at once.
    Healed,
    /// Every backoff and pause has had time to run out.
    Calm,
    /// The world has been calm for long enough that everything owed has been told.
    Settled(Vec<ThreadView>),
    /// A stretch in which the world did nothing ended, having cost this many writes.
    Idled(u64),
    /// Every deadline has passed.
    Ended {
        threads: Vec<ThreadView>,
        received: Vec<Vec<String>>,
        /// The long commands that were still running.
        builds: usize,
        tasks: usize,
    },
    ShutDown {
        tasks: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) elapsed: Duration,
    /// By the node's clock.
    pub(super) wall: Timestamp,
    pub(super) fact: Fact,
}

/// Everything that happened in one run, in order. It displays as one line an entry.
#[derive(Clone, Debug, PartialEq)]
pub struct History {
    pub(super) entries: Vec<Entry>,
    /// The points at which the node could have crashed while the faults were on.
    pub(super) crash_points: u64,
    /// Why the run did not reach its end, if it did not.
    pub(super) broke_off: Option<&'static str>,
}

/// Writes a history. Clones share it.
#[derive(Clone)]
pub(super) struct Recorder {
    began: Instant,
    clock: SimClock,
    entries: Arc<Mutex<Vec<Entry>>>,
}

impl Recorder {
    pub(super) fn new(clock: SimClock) -> Self {
        Self {
            began: Instant::now(),
            clock,
            entries: Arc::default(),
        }
    }

    pub(super) fn note(&self, fact: Fact) {
        self.entries.lock().unwrap().push(Entry {
            elapsed: self.began.elapsed(),
            wall: self.clock.now(),
            fact,
        });
    }

    /// The place of the next entry.
    pub(super) fn place(&self) -> usize {
        self.entries.lock().unwrap().len()
    }

    pub(super) fn finish(&self, crash_points: u64, broke_off: Option<&'static str>) -> History {
        let mut entries = std::mem::take(&mut *self.entries.lock().unwrap());
        sort_refusals(&mut entries);
        History {
            entries,
            crash_points,
            broke_off,
        }
    }
}

/// The starts that one crash refuses return in no fixed order.
fn sort_refusals(entries: &mut [Entry]) {
    let refused = |entry: &Entry| {
        if let Fact::Refused { number, .. } = entry.fact {
            Some(number)
        } else {
            None
        }
    };
    let are_together = |a: &Entry, b: &Entry| a.elapsed == b.elapsed && refused(a).is_some() && refused(b).is_some();
    for together in entries.chunk_by_mut(are_together) {
        together.sort_by_key(refused);
    }
}

impl Fact {
    /// Whether it may make the node forget a look, repeat one, or put one off.
    pub(super) fn upsets_the_node(&self) -> bool {
        matches!(
            self,
            Self::Crash(_)
                | Self::Panic(_)
                | Self::Fault("store" | "load", _)
                | Self::Slept(_)
                | Self::ClockSet(_)
                | Self::Ordered(_, Order::Edit { .. })
        )
    }

    fn is_fault(&self) -> bool {
        matches!(
            self,
            Self::Panic(_) | Self::Fault(..) | Self::Outage(_) | Self::Spoiled(..) | Self::Slept(_) | Self::ClockSet(_)
        )
    }

    /// Whether there are too many of its kind for an excerpt.
    fn is_detail(&self) -> bool {
        matches!(
            self,
            Self::Fault(..)
                | Self::Launched { .. }
                | Self::Read(_)
                | Self::NoToken
                | Self::Ordered(..)
                | Self::Frozen(_)
                | Self::Confirmed(..)
        )
    }

    fn thread(&self) -> Option<usize> {
        match *self {
            Self::Start { thread, .. }
            | Self::Started { thread, .. }
            | Self::Refused { thread, .. }
            | Self::Launched { thread, .. }
            | Self::Ordered(thread, _)
            | Self::Obeyed(thread, ..)
            | Self::Offered(thread, _)
            | Self::Took(thread, _)
            | Self::Confirmed(thread, _) => Some(thread),
            _ => None,
        }
    }
}

impl History {
    pub(super) fn tally(&self) -> Tally {
        let count = |is: fn(&Fact) -> bool| self.entries.iter().filter(|entry| is(&entry.fact)).count() as u64;
        Tally {
            runs: 1,
            wakes: count(|fact| matches!(fact, Fact::Took(..))),
            crashes: count(|fact| matches!(fact, Fact::Crash(_))),
            faults: count(Fact::is_fault),
        }
    }

    /// The lines about one thread and the world that lead up to the last mention of what `problem` names.
    pub(super) fn excerpt(&self, thread: Option<usize>, problem: &str) -> String {
        let bears = |entry: &&Entry| {
            !entry.fact.is_detail()
                && entry
                    .fact
                    .thread()
                    .is_none_or(|other| thread.is_none_or(|thread| thread == other))
        };
        let lines: Vec<_> = self.entries.iter().filter(bears).map(Entry::to_string).collect();
        let ids = problem
            .split([' ', '(', ')'])
            .filter(|word| word.starts_with("w-") || word.starts_with("wake-"));
        let named: Vec<_> = ids.chain(problem.split('"').nth(1)).collect();
        let end = lines
            .iter()
            .rposition(|line| named.iter().any(|name| line.contains(name)))
            .map_or(lines.len(), |at| at + 1);
        lines[end.saturating_sub(EXCERPT_LINES)..end].join("\n")
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>10.3}s  ", self.elapsed.as_secs_f64())?;
        match &self.fact {
            Fact::Offered(thread, wake) => {
                let events: Vec<_> = wake
                    .events
                    .iter()
                    .map(|event| format!("{} {}", event.watch, types([&event.kind])[0]))
                    .collect();
                write!(f, "t{thread} is offered {}: {}", wake.id, events.join(", "))
            }
            Fact::Checks { head, step, checks } => write!(f, "{step} on {head}: {checks:?}"),
            Fact::Took(thread, wake) => write!(f, "t{thread} takes {wake}"),
            Fact::Start {
                thread,
                number,
                subject,
                ..
            } => {
                write!(f, "t{thread} asks for watch {number}, on {subject:?}")
            }
            Fact::Started {
                thread,
                number,
                watch,
                existing,
                ..
            } => {
                write!(
                    f,
                    "t{thread} has watch {number} as {watch}{}",
                    if *existing { ", which existed" } else { "" }
                )
            }
            Fact::Refused { thread, number, code } => write!(f, "t{thread} is refused watch {number}: {code}"),
            Fact::Obeyed(thread, order, _) => write!(f, "t{thread} has done {order:?}"),
            Fact::Crash(point) => write!(f, "the node CRASHES {point}"),
            Fact::Panic(actor) => write!(f, "an actor PANICS: {actor}"),
            Fact::Read(Read {
                operation,
                subjects,
                fault,
                is_partial,
                is_slow,
            }) => {
                let fault = fault.map(|fault| format!(", {fault:?}")).unwrap_or_default();
                let partial = if *is_partial { ", partial" } else { "" };
                let slow = if *is_slow { ", slow" } else { "" };
                write!(f, "{operation} of {subjects:?}{fault}{partial}{slow}")
            }
            Fact::Settled(_) => write!(f, "all should have been told by now"),
            Fact::Ended { .. } => write!(f, "every deadline has passed"),
            fact => write!(f, "{fact:?}"),
        }
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.iter().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}
