//! What every [`Database`] guarantees. Each case runs in memory and on PostgreSQL.

use std::time::{Duration, Instant};

use futures::future::join_all;
use wakeful_protocol::shard::Tag;
use wakeful_storage::CommitError;
use wakeful_storage::cluster::{Batch, Database, Fence, MemberId, Spending};

use crate::clustered::LONG_LEASE;
use crate::*;

macro_rules! for_both_databases {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use crate::clustered;

            #[test]
            fn in_memory() {
                clustered::runtime().block_on(super::$case(&*clustered::in_memory()));
            }

            #[test]
            #[cfg(feature = "postgres")]
            fn on_postgres() {
                clustered::on_postgres(module_path!(), |runtime, database| runtime.block_on(super::$case(&*database)));
            }
        }
    )*};
}

for_both_databases!(
    only_the_holder_at_the_present_epoch_can_write,
    a_batch_is_applied_in_order_unless_its_ticket_is_void,
    a_lease_runs_out_by_the_databases_clock_unless_it_is_renewed,
    races_give_each_shard_to_one_member_and_never_deadlock,
);

pub(crate) fn shard_of(thread: &str) -> u8 {
    Tag::of(&id(thread)).shard()
}

/// A new member, and its fence for the shard of `thread`.
pub(crate) async fn holder_of(database: &dyn Database, thread: &str) -> (MemberId, Fence) {
    let member = database.join("node", LONG_LEASE).await.unwrap();
    let claimed = database.claim(member, &[shard_of(thread)]).await.unwrap();
    (member, claimed.fences[0])
}

pub(crate) fn batch(member: MemberId, fence: Fence, commits: impl IntoIterator<Item = Commit>) -> Batch {
    Batch {
        member,
        ticket: 0,
        sequence: 0,
        commits: commits.into_iter().map(|commit| (fence, commit)).collect(),
    }
}

async fn only_the_holder_at_the_present_epoch_can_write(database: &dyn Database) {
    let write = async |member, fence| database.write(&batch(member, fence, [start("a")])).await.unwrap();
    let fenced = [Err(CommitError::Fenced)];
    let shards = [shard_of("a")];
    let (first, old) = holder_of(database, "a").await;
    let second = database.join("second", LONG_LEASE).await.unwrap();
    assert_eq!(database.claim(second, &shards).await.unwrap().fences, []);
    assert_eq!(write(second, old).await, fenced);

    let again = database.claim(first, &shards).await.unwrap().fences[0];
    assert_eq!(write(first, old).await, fenced);
    database.release(first, &[old]).await.unwrap();
    database.release(second, &[again]).await.unwrap();
    assert_eq!(database.members().await.unwrap()[0].shards, [again]);

    database.release(first, &[again]).await.unwrap();
    assert_eq!(write(first, again).await, fenced);
    let taken = database.claim(second, &shards).await.unwrap().fences[0];
    assert!(old.epoch < again.epoch && again.epoch < taken.epoch);
    assert_eq!(write(second, taken).await, [Ok(Revision(1))]);

    database.leave(second).await.unwrap();
    assert_eq!(write(second, taken).await, fenced);
    assert_eq!(database.claim(second, &shards).await.unwrap().fences, []);
    let back = database.claim(first, &shards).await.unwrap();
    assert_eq!((back.fences.len(), back.sequence), (1, 1));
}

async fn a_batch_is_applied_in_order_unless_its_ticket_is_void(database: &dyn Database) {
    let (member, fence) = holder_of(database, "a").await;
    let commits = [
        start("a"),
        start("a"),
        change("a", Revision(11), &[], &["watch"]),
        change("a", Revision::ABSENT, &[("x\0", "\0")], &[]),
    ];
    let mut batch = batch(member, fence, commits);
    batch.sequence = 10;
    assert_eq!(database.settle(member, 2).await, Ok(0));
    assert_eq!(database.settle(member, 1).await, Ok(0));

    batch.ticket = 1;
    assert_eq!(database.write(&batch).await.unwrap(), vec![Err(CommitError::Fenced); 4]);
    batch.ticket = 2;
    assert_eq!(
        database.write(&batch).await.unwrap(),
        [
            Ok(Revision(11)),
            Err(CommitError::Conflict),
            Ok(Revision::ABSENT),
            Ok(Revision(13))
        ]
    );
    assert_eq!(database.settle(member, 3).await, Ok(13));
    let stored = Stored {
        thread: id("a"),
        revision: Revision(13),
        records: [("x\0".into(), "\0".into())].into(),
    };
    let loaded = database.load(&["a", "b", "a"].map(id)).await.unwrap();
    assert_eq!(loaded, [stored.clone(), Stored::absent(id("b")), stored]);
}

async fn a_lease_runs_out_by_the_databases_clock_unless_it_is_renewed(database: &dyn Database) {
    let lease = Duration::from_millis(200);
    let began = Instant::now();
    let lapsing = database.join("lapsing", lease).await.unwrap();
    let renewing = database.join("renewing", lease).await.unwrap();
    database.claim(lapsing, &[7]).await.unwrap();
    while !database.members().await.unwrap().iter().all(|member| member.is_expired) {
        assert!(began.elapsed() < LONG_LEASE, "the leases never ran out");
        tokio::time::sleep(lease / 10).await;
    }
    assert!(began.elapsed() >= lease);
    assert_eq!(database.claim(renewing, &[7]).await.unwrap().fences, []);

    let spending = Spending::from([("github.com".into(), 12), ("gitlab.com".into(), 3)]);
    assert_eq!(database.renew(renewing, LONG_LEASE, &spending).await, Ok(true));
    database.reap().await.unwrap();
    assert_eq!(database.renew(lapsing, LONG_LEASE, &spending).await, Ok(false));
    let fences = database.claim(renewing, &[9, 7]).await.unwrap().fences;
    assert_eq!(fences, [Fence { shard: 7, epoch: 2 }, Fence { shard: 9, epoch: 1 }]);
    let [left] = &database.members().await.unwrap()[..] else {
        panic!("one member should be left");
    };
    assert_eq!(
        (left.id, &*left.address, left.is_expired),
        (renewing, "renewing", false)
    );
    assert_eq!((&left.shards, &left.spending), (&fences, &spending));
}

async fn races_give_each_shard_to_one_member_and_never_deadlock(database: &dyn Database) {
    let upwards: Vec<u8> = (0..=u8::MAX).collect();
    let downwards: Vec<u8> = (0..=u8::MAX).rev().collect();
    let nothing = Spending::new();
    for _ in 0..20 {
        let expired = database.join("expired", Duration::ZERO).await.unwrap();
        database.claim(expired, &upwards[100..200]).await.unwrap();
        let (renewed, reaped) = futures::join!(database.renew(expired, LONG_LEASE, &nothing), database.reap());
        reaped.unwrap();
        let is_listed = !database.members().await.unwrap().is_empty();
        assert_eq!(renewed, Ok(is_listed), "a renewed member stays, and no other does");

        let up = database.join("up", LONG_LEASE).await.unwrap();
        let down = database.join("down", LONG_LEASE).await.unwrap();
        let claims = join_all([database.claim(up, &upwards), database.claim(down, &downwards)]);
        let (left, claims) = futures::join!(database.leave(expired), claims);
        left.unwrap();
        let gained: Vec<_> = claims.into_iter().map(|claimed| claimed.unwrap().fences).collect();
        let listed = database
            .members()
            .await
            .unwrap()
            .into_iter()
            .map(|member| member.shards);
        assert_eq!(listed.collect::<Vec<_>>(), gained);
        assert!(gained.concat().len() >= 156);
        for left in join_all([database.leave(up), database.leave(down)]).await {
            left.unwrap();
        }
    }
}
