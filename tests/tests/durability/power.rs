//! What the runtime has answered or offered outlasts a power cut.

use wakeful_protocol::{ThreadAction, Wake, WatchId};
use wakeful_tests::sim::*;

use crate::{
    disk::{Disk, Fate},
    world::{World, id},
};

/// What was said, each with the count of the disk's changes by then.
#[derive(Default)]
struct Said {
    starts: Vec<(usize, WatchId)>,
    offers: Vec<(usize, Wake)>,
    stop: usize,
}

fn by<T>(said: &[(usize, T)], at: usize) -> impl Iterator<Item = &T> {
    said.iter().filter(move |(when, _)| *when <= at).map(|(_, what)| what)
}

/// Leaves two wakes unaccepted, a timer pending and a thread stopped.
async fn work(disk: &Disk) -> Said {
    let (world, mut said) = (World::new(), Said::default());
    let runtime = world.boot(disk.open().unwrap(), 0).await;
    world.refuse_wakes();
    runtime.start(&id("stopped"), timer("1m")).await.unwrap();
    runtime.act(&id("stopped"), ThreadAction::Stop).await.unwrap();
    said.stop = disk.changes();
    for (thread, when) in [("a", "1s"), ("b", "1s"), ("a", "1m")] {
        let started = runtime.start(&id(thread), timer(when)).await.unwrap();
        said.starts.push((disk.changes(), started.watch.id));
        pass(2 * SECOND).await;
        said.offers
            .extend(world.host.offered().into_iter().map(|wake| (disk.changes(), wake)));
    }
    runtime.shutdown().await;
    said
}

#[tokio::test(start_paused = true)]
async fn answered_starts_unaccepted_wakes_and_a_stop_survive_a_cut() {
    let disk = Disk::default();
    let said = work(&disk).await;
    assert!(
        ["a", "b"]
            .iter()
            .all(|thread| said.offers.iter().any(|(_, wake)| wake.thread == id(thread)))
    );
    // A cut at the very moment of each answer and offer, and then cuts in mid-commit.
    let mut moments: Vec<_> = said
        .starts
        .iter()
        .map(|(at, _)| *at)
        .chain(said.offers.iter().map(|(at, _)| *at))
        .collect();
    moments.sort_unstable();
    moments.dedup();
    let sharp = moments.into_iter().chain([said.stop]).map(|at| (at, Fate::Dropped));
    for (at, fate) in sharp.chain((said.stop..=disk.changes()).step_by(2).map(|at| (at, Fate::seeded(at)))) {
        let world = World::new();
        // Late enough that a wake which was worded afresh would read differently.
        pass(10 * MINUTE).await;
        let runtime = world.boot(disk.cut(at, fate).open().unwrap(), 1).await;
        pass(2 * MINUTE).await;
        let wakes = world.host.take_accepted();
        for watch in by(&said.starts, at) {
            let told = wakes
                .iter()
                .flat_map(|wake| &wake.events)
                .filter(|event| event.watch == *watch);
            assert_eq!(told.count(), 1, "cut at {at}: {watch} in {wakes:#?}");
        }
        for offer in by(&said.offers, at) {
            assert!(wakes.contains(offer), "cut at {at}: {offer:#?} is not in {wakes:#?}");
        }
        assert!(wakes.iter().all(|wake| wake.thread != id("stopped")), "cut at {at}");
        assert_eq!(runtime.status().await.unwrap().damaged_records, 0, "cut at {at}");
        runtime.shutdown().await;
    }
}
