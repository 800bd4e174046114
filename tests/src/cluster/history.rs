//! The record of a run: what the database did, what was asked and answered, and what each node offered.

use std::{fmt, time::Duration};

use wakeful_protocol::{ErrorCode, Event, EventKind, ThreadId, Wake, WatchId, shard::Tag};
use wakeful_storage::cluster::{Fence, MemberId};

use super::{
    check::{Checker, Violation},
    tally::{Count, Tally},
};
use crate::{chaos::Failure, sim::types};

/// The most lines in a failure's excerpt.
const EXCERPT_LINES: usize = 60;

/// What an agent asks of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ask {
    WatchPull,
    WatchTimer,
    WatchSignal,
    /// Signals the watch that the call with this number started.
    Signal(usize),
    Stop,
}

/// The watch that a call started, if it was a start.
pub(super) type Outcome = Result<Option<WatchId>, ErrorCode>;

/// Nodes are numbered in the order in which they start, and a restart makes a new one.
#[derive(Clone, Debug)]
pub(super) enum Fact {
    Fault(String),
    Down(usize),
    Calm,
    Joined(usize, MemberId),
    Claimed(MemberId, Vec<Fence>),
    Released(MemberId, Vec<Fence>),
    Removed(MemberId),
    Settled(MemberId, u64),
    Committed {
        thread: ThreadId,
        member: MemberId,
        ticket: u64,
        fence: Fence,
    },
    Asked {
        thread: ThreadId,
        call: usize,
        node: usize,
        ask: Ask,
    },
    Answered(ThreadId, usize, Outcome),
    /// Each remark has an author of its own.
    Remarked(ThreadId, WatchId, String),
    Offered(usize, Wake),
    Took(Wake),
}

/// Tells an event from every other of its watch.
pub(super) fn name_of(event: &Event) -> String {
    match &event.kind {
        EventKind::Remark(remark) => remark_by(remark.author.as_deref().unwrap_or_default()),
        kind => types([kind])[0].into(),
    }
}

pub(super) fn remark_by(author: &str) -> String {
    format!("remark by {author}")
}

/// It ends at the first violation, and displays as one line a fact.
#[derive(Default)]
pub(super) struct History {
    entries: Vec<(Duration, Fact)>,
    pub(super) checker: Checker,
    pub(super) tally: Tally,
    pub(super) violation: Option<Violation>,
}

impl History {
    pub(super) fn note(&mut self, at: Duration, fact: Fact) {
        if self.violation.is_some() {
            return;
        }
        if let Some(count) = self.count_of(&fact) {
            self.tally.add(count);
        }
        self.violation = self.checker.follow(&fact).err();
        self.entries.push((at, fact));
    }

    fn count_of(&self, fact: &Fact) -> Option<Count> {
        match fact {
            Fact::Committed { .. } => Some(Count::Commit),
            Fact::Answered(_, _, Ok(Some(_))) => Some(Count::Watch),
            Fact::Answered(_, call, Ok(None)) if self.checker.ask(*call) == Ask::Stop => Some(Count::Stop),
            Fact::Answered(_, _, Err(ErrorCode::Unavailable)) => Some(Count::Unavailable),
            Fact::Offered(node, wake) if self.checker.has_moved(*node, wake) => Some(Count::MovedOffer),
            Fact::Took(_) => Some(Count::Wake),
            _ => None,
        }
    }

    pub(super) fn verdict(&self, seed: u64) -> Result<Tally, Failure> {
        let Some(Violation { thread, problem }) = &self.violation else {
            return Ok(self.tally.clone());
        };
        let bears = |fact: &Fact| thread.is_none() || fact.thread().is_none_or(|it| Some(it) == thread.as_ref());
        let lines = Vec::from_iter(self.entries.iter().filter(|(_, fact)| bears(fact)).map(line));
        Err(Failure {
            seed,
            problem: problem.clone(),
            excerpt: lines[lines.len().saturating_sub(EXCERPT_LINES)..].join("\n"),
        })
    }
}

impl Fact {
    fn thread(&self) -> Option<&ThreadId> {
        match self {
            Self::Committed { thread, .. }
            | Self::Asked { thread, .. }
            | Self::Answered(thread, ..)
            | Self::Remarked(thread, ..) => Some(thread),
            Self::Offered(_, wake) | Self::Took(wake) => Some(&wake.thread),
            _ => None,
        }
    }
}

fn line((at, fact): &(Duration, Fact)) -> String {
    format!("{:>8.1}s  {fact}", at.as_secs_f64())
}

/// As ranges, such as `0-85 171-255`.
fn shards(fences: &[Fence]) -> String {
    let runs = fences.chunk_by(|a, b| a.shard.checked_add(1) == Some(b.shard));
    Vec::from_iter(runs.map(|run| format!("{}-{}", run[0].shard, run[run.len() - 1].shard))).join(" ")
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault(what) => f.write_str(what),
            Self::Down(node) => write!(f, "n{node} is gone"),
            Self::Calm => f.write_str("the faults stop"),
            Self::Joined(node, member) => write!(f, "n{node} joins as m{}", member.0),
            Self::Claimed(member, fences) => write!(f, "m{} claims {}", member.0, shards(fences)),
            Self::Released(member, fences) => write!(f, "m{} releases {}", member.0, shards(fences)),
            Self::Removed(member) => write!(f, "m{} is removed", member.0),
            Self::Settled(member, ticket) => write!(f, "m{} is settled at ticket {ticket}", member.0),
            Self::Committed {
                thread,
                member,
                ticket,
                fence: Fence { shard, epoch },
            } => write!(
                f,
                "m{} commits {thread} (shard {shard}, epoch {epoch}, ticket {ticket})",
                member.0
            ),
            Self::Asked {
                thread,
                call,
                node,
                ask,
            } => write!(f, "{thread} asks n{node} for {ask:?}, in call {call}"),
            Self::Answered(thread, call, Ok(Some(watch))) => write!(f, "{thread} has {watch} from call {call}"),
            Self::Answered(thread, call, Ok(None)) => write!(f, "{thread} has done call {call}"),
            Self::Answered(thread, call, Err(code)) => write!(f, "{thread} is refused call {call}: {code}"),
            Self::Remarked(_, watch, author) => write!(f, "{author} comments on the pull request of {watch}"),
            Self::Offered(node, wake) => {
                let events = wake.events.iter().map(|it| format!("{} {}", it.watch, name_of(it)));
                let events = Vec::from_iter(events).join(", ");
                let shard = Tag::of(&wake.thread).shard();
                write!(
                    f,
                    "n{node} offers {} (shard {shard}) {}: {events}",
                    wake.thread, wake.id
                )
            }
            Self::Took(wake) => write!(f, "{} takes {}", wake.thread, wake.id),
        }
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.iter().try_for_each(|entry| writeln!(f, "{}", line(entry)))
    }
}
