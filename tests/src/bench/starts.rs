//! Durable starts over gRPC, beside redb with nothing on top.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use redb::{Database, TableDefinition};

use super::{
    Row, Scale,
    Target::AtLeast,
    fleet::{self, Served, WATCHES_A_THREAD},
};
use crate::{node::Node, sim::timer};

/// Not scaled: a tenth of them would make the baseline a database of a few pages.
const STARTS: usize = 64_000;
pub(super) const CALLERS: usize = 64;
/// About what a timer's record holds.
pub(super) const RECORD_BYTES: usize = 300;

pub(super) fn rows(_: Scale) -> Result<Vec<Row>> {
    let (starts, mut node) = (STARTS, Node::stopped());
    let raw = raw_commits(&node.work().join("raw.redb"), starts / CALLERS, CALLERS)?
        .iter()
        .sum::<Duration>();
    let served = Served::start(&mut node)?;
    let began = Instant::now();
    let served = &served;
    let caller = |first| {
        let served = served.clone();
        async move {
            for number in (first..starts / WATCHES_A_THREAD)
                .step_by(CALLERS)
                .flat_map(|number| [number; WATCHES_A_THREAD])
            {
                served.start_watch(&fleet::thread(number), timer("20h")).await?;
            }
            anyhow::Ok(())
        }
    };
    let callers: Vec<_> = (0..CALLERS).map(|first| node.runtime().spawn(caller(first))).collect();
    for caller in callers {
        node.runtime().block_on(caller)??;
    }
    let [ours, raw] = [began.elapsed(), raw].map(|time| starts as f64 / time.as_secs_f64());
    Ok(vec![Row::ratio(
        "durable starts a second over gRPC, 64 callers : raw redb's writes, 64 a commit",
        ours,
        raw,
        AtLeast(1.0 / 3.0),
    )])
}

/// The time of each of `commits`, as durable as the store's, with keys spread as those of many threads are.
pub(super) fn raw_commits(file: &Path, commits: usize, writes_each: usize) -> Result<Vec<Duration>> {
    const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("raw");
    let database = Database::builder().set_cache_size(16 << 20).create(file)?;
    let mut rng = fastrand::Rng::with_seed(0);
    let commit = |_| {
        let began = Instant::now();
        let mut transaction = database.begin_write()?;
        transaction.set_quick_repair(true);
        let mut table = transaction.open_table(TABLE)?;
        for _ in 0..writes_each {
            table.insert(&*format!("{:032x}", rng.u128(..)), &[7; RECORD_BYTES][..])?;
        }
        drop(table);
        transaction.commit()?;
        Ok(began.elapsed())
    };
    (0..commits).map(commit).collect()
}
