//! Holds each fact against the promises. Who holds a shard is worked out from the claims and removals alone.

use std::collections::{BTreeMap, BTreeSet};

use wakeful_protocol::{ThreadId, Wake, WakeId, WatchId, shard::Tag};
use wakeful_storage::cluster::{Fence, MemberId};

use super::history::{Ask, Fact, Outcome, name_of, remark_by};

pub(super) struct Violation {
    pub(super) thread: Option<ThreadId>,
    pub(super) problem: String,
}

struct Call {
    thread: ThreadId,
    node: usize,
    ask: Ask,
    /// The calls that had not returned when it was made, and so may take effect after it.
    overlaps: BTreeSet<usize>,
    outcome: Option<Outcome>,
}

#[derive(Default)]
pub(super) struct Checker {
    nodes: BTreeMap<MemberId, usize>,
    /// The holder of each shard, and its epoch.
    holders: BTreeMap<u8, (MemberId, u64)>,
    tickets: BTreeMap<MemberId, u64>,
    calls: Vec<Call>,
    open_calls: BTreeSet<usize>,
    /// The events that are owed, unless a Stop came for the watch. Each has the call that started it.
    due: Vec<(usize, WatchId, String)>,
    stopped: BTreeSet<WatchId>,
    /// Each wake as it was last offered, and by which node.
    offers: BTreeMap<WakeId, (usize, Wake)>,
    told: BTreeMap<(WatchId, String), WakeId>,
}

impl Checker {
    pub(super) fn follow(&mut self, fact: &Fact) -> Result<(), Violation> {
        let about = |thread: &ThreadId, problem| Violation {
            thread: Some(thread.clone()),
            problem,
        };
        match fact {
            Fact::Fault(_) | Fact::Calm => {}
            Fact::Down(node) => self.open_calls.retain(|call| self.calls[*call].node != *node),
            Fact::Joined(node, member) => _ = self.nodes.insert(*member, *node),
            Fact::Claimed(member, fences) => {
                return self
                    .claim(*member, fences)
                    .map_err(|problem| Violation { thread: None, problem });
            }
            Fact::Released(member, fences) => {
                for fence in fences {
                    if self.holds(*member, *fence) {
                        self.holders.remove(&fence.shard);
                    }
                }
            }
            Fact::Removed(member) => self.holders.retain(|_, (holder, _)| holder != member),
            Fact::Settled(member, ticket) => {
                let settled = self.tickets.entry(*member).or_default();
                *settled = (*settled).max(*ticket);
            }
            Fact::Committed {
                thread,
                member,
                ticket,
                fence,
            } => {
                return self
                    .commit(thread, *member, *ticket, *fence)
                    .map_err(|it| about(thread, it));
            }
            Fact::Asked {
                thread,
                call,
                node,
                ask,
            } => {
                self.calls.push(Call {
                    thread: thread.clone(),
                    node: *node,
                    ask: *ask,
                    overlaps: self.open_calls.clone(),
                    outcome: None,
                });
                self.open_calls.insert(*call);
            }
            Fact::Answered(_, call, outcome) => self.answer(*call, outcome),
            Fact::Remarked(_, watch, author) => {
                let start = self.calls.iter().position(|call| call.watch() == Some(watch));
                let start = start.expect("only a watched pull request gets remarks");
                self.due.push((start, watch.clone(), remark_by(author)));
            }
            Fact::Offered(node, wake) => return self.offer(*node, wake).map_err(|it| about(&wake.thread, it)),
            Fact::Took(wake) => return self.take(wake).map_err(|it| about(&wake.thread, it)),
        }
        Ok(())
    }

    pub(super) fn ask(&self, call: usize) -> Ask {
        self.calls[call].ask
    }

    pub(super) fn is_open(&self, call: usize) -> bool {
        self.open_calls.contains(&call)
    }

    pub(super) fn outcome(&self, call: usize) -> Option<Outcome> {
        self.calls.get(call)?.outcome.clone()
    }

    /// Whether the wake was last offered by another node.
    pub(super) fn has_moved(&self, node: usize, wake: &Wake) -> bool {
        self.offers.get(&wake.id).is_some_and(|(last, _)| *last != node)
    }

    /// The first event that is owed, and has not been taken.
    pub(super) fn untold(&self) -> Option<Violation> {
        let (start, watch, event) = self.due.iter().find(|(start, watch, event)| {
            !self.told.contains_key(&(watch.clone(), event.clone())) && !self.may_be_stopped(*start)
        })?;
        Some(Violation {
            thread: Some(self.calls[*start].thread.clone()),
            problem: format!("lost: {watch} was acknowledged, and its event \"{event}\" was never told"),
        })
    }

    /// A Stop that failed may still have taken effect.
    fn may_be_stopped(&self, start: usize) -> bool {
        let started = &self.calls[start];
        self.calls.iter().enumerate().any(|(number, call)| {
            let may_follow = number > start || started.overlaps.contains(&number);
            call.ask == Ask::Stop && call.thread == started.thread && may_follow
        })
    }

    fn holds(&self, member: MemberId, fence: Fence) -> bool {
        self.holders.get(&fence.shard) == Some(&(member, fence.epoch))
    }

    fn claim(&mut self, member: MemberId, fences: &[Fence]) -> Result<(), String> {
        for Fence { shard, epoch } in fences {
            if let Some((holder, _)) = self.holders.insert(*shard, (member, *epoch))
                && holder != member
            {
                return Err(format!(
                    "two holders: m{} took shard {shard} from m{}",
                    member.0, holder.0
                ));
            }
        }
        Ok(())
    }

    fn commit(&self, thread: &ThreadId, member: MemberId, ticket: u64, fence: Fence) -> Result<(), String> {
        let cause = if !self.holds(member, fence) || fence.shard != Tag::of(thread).shard() {
            "does not hold its shard at that epoch"
        } else if self.tickets.get(&member).is_some_and(|settled| ticket < *settled) {
            "has since been settled"
        } else {
            return Ok(());
        };
        Err(format!(
            "unfenced commit: {thread} was written for m{}, which {cause}",
            member.0
        ))
    }

    fn answer(&mut self, number: usize, outcome: &Outcome) {
        self.open_calls.remove(&number);
        self.calls[number].outcome = Some(outcome.clone());
        let call = &self.calls[number];
        match (call.ask, outcome) {
            (Ask::WatchPull, Ok(Some(watch))) => self.due.push((number, watch.clone(), "merged".into())),
            (Ask::WatchTimer, Ok(Some(watch))) => self.due.push((number, watch.clone(), "timer".into())),
            (Ask::WatchSignal, Ok(Some(watch))) => self.due.push((number, watch.clone(), "signalled".into())),
            (Ask::Stop, Ok(_)) => {
                let earlier = self.calls[..number].iter().enumerate();
                let ended = earlier.filter(|(other, it)| it.thread == call.thread && !call.overlaps.contains(other));
                self.stopped.extend(ended.filter_map(|(_, it)| it.watch().cloned()));
            }
            _ => {}
        }
    }

    fn offer(&mut self, node: usize, wake: &Wake) -> Result<(), String> {
        let Wake { id, thread, .. } = wake;
        if let Some(event) = wake.events.iter().find(|event| self.stopped.contains(&event.watch)) {
            return Err(format!(
                "offer after Stop: n{node} offered {id}, with news of {}",
                event.watch
            ));
        }
        // A shard has one holder, so this keeps two nodes from offering at once.
        let holder = self.holders.get(&Tag::of(thread).shard());
        if holder.is_none_or(|(member, _)| self.nodes[member] != node) {
            return Err(format!(
                "offer without the shard: n{node} offered {id}, and does not hold {thread}"
            ));
        }
        match self.offers.insert(id.clone(), (node, wake.clone())) {
            Some((_, before)) if before.text != wake.text || before.events != wake.events => Err(format!(
                "changed wake: {id} was {:?}, and is now {:?}",
                before.text, wake.text
            )),
            _ => Ok(()),
        }
    }

    fn take(&mut self, wake: &Wake) -> Result<(), String> {
        for event in &wake.events {
            let name = name_of(event);
            if let Some(first) = self.told.insert((event.watch.clone(), name.clone()), wake.id.clone()) {
                return Err(format!(
                    "told twice: \"{name}\" of {} is in {first} and {}",
                    event.watch, wake.id
                ));
            }
        }
        Ok(())
    }
}

impl Call {
    fn watch(&self) -> Option<&WatchId> {
        self.outcome.as_ref()?.as_ref().ok()?.as_ref()
    }
}
