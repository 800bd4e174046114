//! Whether the real node's memory and store stay flat as watches come and go.

use std::{fs, path::Path};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use wakeful_protocol::{ThreadAction, grpc::v1};

use super::{
    Row, Scale,
    Target::{self, AtMost},
    fleet::{self, Served, WATCHES_A_THREAD, eventually},
};
use crate::{node::Node, sim::timer};

/// Not scaled: a tenth of them would be less than one step of the file's growth.
const WATCHES: usize = 10_000;
const ROUNDS: usize = 10;
/// Keeping what each round used would give about 2.
const FLAT: f64 = 1.25;
const MIB: f64 = 1024.0 * 1024.0;

pub(super) fn rows(_: Scale) -> Result<Vec<Row>> {
    let (watches, mut node) = (WATCHES, Node::stopped());
    node.configure("retention = \"500ms\"");
    let store = node.home().join("store.redb");
    let (served, threads) = (Served::start(&mut node)?, watches / WATCHES_A_THREAD);
    let mut sizes = Vec::new();
    for round in 0..ROUNDS {
        let thread = |number: usize| fleet::thread(round * threads + number % threads);
        let start = async |number| served.start_watch(&thread(number), timer("20h")).await;
        let stop = async |number| {
            served
                .api
                .clone()
                .act_on_thread(v1::ActOnThreadRequest::new(&thread(number), ThreadAction::Stop))
                .await
                .map(drop)
        };
        node.runtime().block_on(async {
            stream::iter(0..watches)
                .map(start)
                .buffer_unordered(64)
                .try_collect::<()>()
                .await?;
            // At the round's height, since the allocator gives memory back at times of its own.
            let length = store.metadata()?.len() as f64 / MIB;
            sizes.push([
                served.process.rss()?,
                in_use(&store, &node.work().join("copy.redb"))?,
                length,
            ]);
            stream::iter(0..threads)
                .map(stop)
                .buffer_unordered(64)
                .try_collect::<()>()
                .await?;
            eventually("every thread to be pruned", async || {
                Ok((served.status().await?.threads == 0).then_some(()))
            })
            .await
        })?;
    }
    let row = |(at, (what, target)): (usize, (&str, Target))| {
        let most = |rounds: &[[f64; 3]]| rounds.iter().map(|round| round[at]).fold(0.0, f64::max);
        let (early, late) = sizes.split_at(ROUNDS / 2);
        let measure = format!("MiB of {what}, rounds of {watches} watches: the most in 6 to 10 : in 1 to 5");
        Row::ratio(measure, most(late), most(early), target)
    };
    let measures = [
        ("RSS", AtMost(FLAT)),
        ("store in use", AtMost(FLAT)),
        ("store's file", Target::None),
    ];
    Ok(measures.into_iter().enumerate().map(row).collect())
}

/// The MiB of a store's pages that are not free. It is read from a `copy`, since the node holds the file locked.
///
/// The file's length has no target: redb doubles and trims it in steps, so it varies twofold for the same records.
fn in_use(store: &Path, copy: &Path) -> Result<f64> {
    fs::copy(store, copy)?;
    let database = redb::Database::open(copy)?;
    let stats = database.begin_write()?.stats()?;
    Ok(stats.allocated_pages() as f64 * stats.page_size() as f64 / MIB)
}
