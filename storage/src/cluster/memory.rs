//! The [`Database`] in memory, for simulations.

use std::{collections::BTreeMap, future::ready, sync::Arc, time::Duration};

use parking_lot::Mutex;
use wakeful_protocol::{ThreadId, shard::Tag};

use super::{Batch, Call, Claimed, Database, Fence, Member, MemberId, Spending};
use crate::{
    Commit, CommitError, Revision, Stored,
    memory::{apply, page},
};

/// A deterministic [`Database`] that carries out each call as it is made. Clones share the data.
#[derive(Clone)]
pub struct MemoryDatabase {
    clock: Arc<dyn Fn() -> Duration + Send + Sync>,
    tables: Arc<Mutex<Tables>>,
}

#[derive(Default)]
struct Tables {
    joined: u64,
    nodes: BTreeMap<MemberId, Node>,
    shards: Vec<Shard>,
    sequence: u64,
}

struct Node {
    address: String,
    expires: Duration,
    ticket: u64,
    spending: Spending,
}

#[derive(Clone, Default)]
struct Shard {
    holder: Option<MemberId>,
    epoch: u64,
    threads: BTreeMap<ThreadId, Stored>,
}

impl MemoryDatabase {
    /// An empty one, which times leases by `clock`: the time since any fixed moment.
    pub fn new(clock: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        let tables = Tables {
            shards: vec![Shard::default(); 256],
            ..Tables::default()
        };
        Self {
            clock: Arc::new(clock),
            tables: Arc::new(Mutex::new(tables)),
        }
    }

    fn call<T: Send + 'static>(&self, work: impl FnOnce(&mut Tables, Duration) -> T) -> Call<'static, T> {
        Box::pin(ready(Ok(work(&mut self.tables.lock(), (self.clock)()))))
    }
}

impl Tables {
    fn shard(&mut self, shard: u8) -> &mut Shard {
        &mut self.shards[usize::from(shard)]
    }

    fn remove(&mut self, is_gone: impl Fn(MemberId, &Node) -> bool) {
        self.nodes.retain(|id, node| !is_gone(*id, node));
        for shard in &mut self.shards {
            shard.holder.take_if(|holder| !self.nodes.contains_key(holder));
        }
    }

    fn member(&self, id: MemberId, node: &Node, now: Duration) -> Member {
        let held = (0..=u8::MAX).zip(&self.shards).filter(|(_, it)| it.holder == Some(id));
        Member {
            id,
            address: node.address.clone(),
            is_expired: node.expires < now,
            shards: held.map(|(shard, it)| Fence { shard, epoch: it.epoch }).collect(),
            spending: node.spending.clone(),
        }
    }

    fn passes_fence(&self, batch: &Batch, fence: Fence) -> bool {
        let shard = &self.shards[usize::from(fence.shard)];
        let is_void = self
            .nodes
            .get(&batch.member)
            .is_none_or(|node| batch.ticket < node.ticket);
        !is_void && shard.holder == Some(batch.member) && shard.epoch == fence.epoch
    }

    fn apply(&mut self, shard: u8, commit: &Commit, revision: Revision) -> Result<Revision, CommitError> {
        let outcome = apply(&mut self.shard(shard).threads, commit.clone(), revision)?;
        self.sequence = self.sequence.max(revision.0);
        Ok(outcome)
    }
}

impl Database for MemoryDatabase {
    fn join<'a>(&'a self, address: &'a str, lease: Duration) -> Call<'a, MemberId> {
        self.call(|tables, now| {
            tables.joined += 1;
            let node = Node {
                address: address.into(),
                expires: now + lease,
                ticket: 0,
                spending: Spending::new(),
            };
            tables.nodes.insert(MemberId(tables.joined), node);
            MemberId(tables.joined)
        })
    }

    fn renew<'a>(&'a self, member: MemberId, lease: Duration, spending: &'a Spending) -> Call<'a, bool> {
        self.call(|tables, now| {
            let Some(node) = tables.nodes.get_mut(&member) else {
                return false;
            };
            node.expires = now + lease;
            node.spending.clone_from(spending);
            true
        })
    }

    fn leave(&self, member: MemberId) -> Call<'_, ()> {
        self.call(|tables, _| tables.remove(|id, _| id == member))
    }

    fn reap(&self) -> Call<'_, ()> {
        self.call(|tables, now| tables.remove(|_, node| node.expires < now))
    }

    fn members(&self) -> Call<'_, Vec<Member>> {
        self.call(|tables, now| {
            tables
                .nodes
                .iter()
                .map(|(id, node)| tables.member(*id, node, now))
                .collect()
        })
    }

    fn claim<'a>(&'a self, member: MemberId, shards: &'a [u8]) -> Call<'a, Claimed> {
        self.call(|tables, _| {
            let is_member = tables.nodes.contains_key(&member);
            let mut fences = Vec::new();
            for &number in shards {
                let shard = tables.shard(number);
                if is_member && shard.holder.is_none_or(|holder| holder == member) {
                    shard.holder = Some(member);
                    shard.epoch += 1;
                    fences.push(Fence {
                        shard: number,
                        epoch: shard.epoch,
                    });
                }
            }
            fences.sort();
            Claimed {
                fences,
                sequence: tables.sequence,
            }
        })
    }

    fn release<'a>(&'a self, member: MemberId, fences: &'a [Fence]) -> Call<'a, ()> {
        self.call(|tables, _| {
            for fence in fences {
                let shard = tables.shard(fence.shard);
                shard
                    .holder
                    .take_if(|holder| *holder == member && shard.epoch == fence.epoch);
            }
        })
    }

    fn write<'a>(&'a self, batch: &'a Batch) -> Call<'a, Vec<Result<Revision, CommitError>>> {
        self.call(|tables, _| {
            let mut sequence = batch.sequence;
            let apply = |(fence, commit): &(Fence, Commit)| {
                if !tables.passes_fence(batch, *fence) {
                    return Err(CommitError::Fenced);
                }
                let revision = tables.apply(fence.shard, commit, Revision(sequence + 1))?;
                sequence += 1;
                Ok(revision)
            };
            batch.commits.iter().map(apply).collect()
        })
    }

    fn settle(&self, member: MemberId, ticket: u64) -> Call<'_, u64> {
        self.call(|tables, _| {
            if let Some(node) = tables.nodes.get_mut(&member) {
                node.ticket = node.ticket.max(ticket);
            }
            tables.sequence
        })
    }

    fn load<'a>(&'a self, threads: &'a [ThreadId]) -> Call<'a, Vec<Stored>> {
        self.call(|tables, _| {
            let load = |thread: &ThreadId| {
                let found = tables.shard(Tag::of(thread).shard()).threads.get(thread).cloned();
                found.unwrap_or_else(|| Stored::absent(thread.clone()))
            };
            threads.iter().map(load).collect()
        })
    }

    fn scan<'a>(&'a self, shard: u8, after: Option<&'a ThreadId>, limit: usize) -> Call<'a, Vec<Stored>> {
        self.call(|tables, _| page(&tables.shard(shard).threads, after, limit))
    }
}
