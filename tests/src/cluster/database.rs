//! The [`Database`] as a node meets it: behind its [`Link`], with each effect noted when it takes place.

use std::time::Duration;

use futures::FutureExt;
use wakeful_protocol::ThreadId;
use wakeful_storage::{
    CommitError, Revision, Stored,
    cluster::{Batch, Call, Claimed, Database, Fence, Member, MemberId, Spending},
};

use super::{history::Fact, link::Link, nodes::TICK, tally::Count, world::World};
use crate::sim::pass;

/// The database in memory answers at once, and never fails.
pub(super) fn done<T>(call: Call<'_, T>) -> T {
    call.now_or_never().unwrap().unwrap()
}

fn write(world: &World, batch: &Batch) -> Vec<Result<Revision, CommitError>> {
    let outcomes = done(world.database.write(batch));
    for ((fence, commit), outcome) in batch.commits.iter().zip(&outcomes) {
        match outcome {
            Ok(_) => world.note(Fact::Committed {
                thread: commit.thread.clone(),
                member: batch.member,
                ticket: batch.ticket,
                fence: *fence,
            }),
            Err(CommitError::Fenced) => world.count(Count::Fenced),
            Err(_) => {}
        }
    }
    outcomes
}

fn reap(world: &World) {
    let before = done(world.database.members());
    done(world.database.reap());
    let after = done(world.database.members());
    for gone in before.iter().filter(|it| after.iter().all(|kept| kept.id != it.id)) {
        world.count(Count::Expiry);
        world.note(Fact::Removed(gone.id));
    }
}

/// Whether it stores a wake that is about to be offered.
fn freezes_a_wake(batch: &Batch) -> bool {
    let mut records = batch.commits.iter().flat_map(|(_, commit)| &commit.put);
    records.any(|(key, record)| key == "outbox" && String::from_utf8_lossy(record).contains("\"wake-"))
}

impl Database for Link {
    fn join<'a>(&'a self, address: &'a str, lease: Duration) -> Call<'a, MemberId> {
        let (node, address) = (self.node, address.to_owned());
        Box::pin(self.carry("join", move |world| {
            let member = done(world.database.join(&address, lease));
            world.note(Fact::Joined(node, member));
            member
        }))
    }

    fn renew<'a>(&'a self, member: MemberId, lease: Duration, spending: &'a Spending) -> Call<'a, bool> {
        let spending = spending.clone();
        Box::pin(self.carry("renew", move |world| {
            done(world.database.renew(member, lease, &spending))
        }))
    }

    fn leave(&self, member: MemberId) -> Call<'_, ()> {
        Box::pin(self.carry("leave", move |world| {
            done(world.database.leave(member));
            world.note(Fact::Removed(member));
        }))
    }

    fn reap(&self) -> Call<'_, ()> {
        Box::pin(self.carry("reap", reap))
    }

    fn members(&self) -> Call<'_, Vec<Member>> {
        Box::pin(self.carry("members", |world| done(world.database.members())))
    }

    fn claim<'a>(&'a self, member: MemberId, shards: &'a [u8]) -> Call<'a, Claimed> {
        let shards = shards.to_vec();
        Box::pin(self.carry("claim", move |world| {
            let claimed = done(world.database.claim(member, &shards));
            world.note(Fact::Claimed(member, claimed.fences.clone()));
            claimed
        }))
    }

    fn release<'a>(&'a self, member: MemberId, fences: &'a [Fence]) -> Call<'a, ()> {
        let fences = fences.to_vec();
        Box::pin(self.carry("release", move |world| {
            done(world.database.release(member, &fences));
            world.note(Fact::Released(member, fences));
        }))
    }

    fn write<'a>(&'a self, batch: &'a Batch) -> Call<'a, Vec<Result<Revision, CommitError>>> {
        Box::pin(async move {
            let sent = batch.clone();
            let outcomes = self.carry("write", move |world| write(world, &sent)).await?;
            if freezes_a_wake(batch) {
                self.may_pause(Count::PauseBeforeOffer);
            }
            if self.is_paused() {
                // The reply is there when the node next runs.
                pass(TICK / 2).await;
            }
            Ok(outcomes)
        })
    }

    fn settle(&self, member: MemberId, ticket: u64) -> Call<'_, u64> {
        Box::pin(self.carry("settle", move |world| {
            world.note(Fact::Settled(member, ticket));
            done(world.database.settle(member, ticket))
        }))
    }

    fn load<'a>(&'a self, threads: &'a [ThreadId]) -> Call<'a, Vec<Stored>> {
        let threads = threads.to_vec();
        Box::pin(self.carry("load", move |world| done(world.database.load(&threads))))
    }

    fn scan<'a>(&'a self, shard: u8, after: Option<&'a ThreadId>, limit: usize) -> Call<'a, Vec<Stored>> {
        let after = after.cloned();
        Box::pin(self.carry("scan", move |world| {
            done(world.database.scan(shard, after.as_ref(), limit))
        }))
    }
}
