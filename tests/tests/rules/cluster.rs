//! Several nodes on one database.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::executor::block_on;
use wakeful_actors::{Runtime, Seams};
use wakeful_protocol::{
    Access, CmdSpec, CommandLine, Error, OutputSpec, PidSpec, RunSpec, Spec, Started, ThreadId, WatchRequest,
    shard::Tag,
};
use wakeful_storage::{
    Commit, Revision, Store, Stored,
    cluster::{Batch, Database, MemoryDatabase},
};
use wakeful_tests::cluster::Nodes;

use crate::prelude::*;

const LEASE: Duration = Duration::from_secs(10);

fn thread() -> ThreadId {
    "t".parse().unwrap()
}

fn nodes(count: usize) -> Nodes {
    let mut nodes = Nodes::default();
    for _ in 0..count {
        nodes.add();
    }
    nodes.pass(2 * SECOND);
    nodes
}

fn start(nodes: &mut Nodes, request: WatchRequest) -> Result<Started, Error> {
    let node = nodes.node_of(&thread()).unwrap_or(0);
    nodes.call(node, |runtime| async move { runtime.start(&thread(), request).await })
}

fn news(nodes: &Nodes) -> Vec<&'static str> {
    types(nodes.taken().iter().flat_map(|wake| &wake.events).map(|it| &it.kind))
}

fn stored(nodes: &Nodes) -> Stored {
    block_on(nodes.database().load(&[thread()])).unwrap().remove(0)
}

/// What one node alone has stored, after starting these.
fn stored_alone(requests: impl IntoIterator<Item = WatchRequest>) -> Stored {
    let mut tokio = tokio::runtime::Builder::new_current_thread();
    tokio.enable_time().start_paused(true).build().unwrap().block_on(async {
        let rig = Rig::new().await;
        rig.machine.spawn_process(7);
        rig.commands.set("probe", exit(1, "", ""));
        rig.commands.set("show", exit(0, "the same", ""));
        for request in requests {
            rig.start(request).await;
        }
        rig.store.disk.load(&rig.thread).await.unwrap()
    })
}

/// One node, on a database that had this thread before it started.
fn node_with(stored: &Stored) -> Nodes {
    let mut nodes = Nodes::default();
    let database = nodes.database();
    let member = block_on(database.join("the copy", LEASE)).unwrap();
    let claimed = block_on(database.claim(member, &[Tag::of(&thread()).shard()])).unwrap();
    let commit = Commit {
        thread: thread(),
        expected: Revision::ABSENT,
        put: stored.records.clone().into_iter().collect(),
        delete: Vec::new(),
    };
    let batch = Batch {
        member,
        ticket: 0,
        sequence: stored.revision.0,
        commits: vec![(claimed.fences[0], commit)],
    };
    block_on(database.write(&batch)).unwrap().remove(0).unwrap();
    block_on(database.leave(member)).unwrap();
    nodes.add();
    nodes.pass(SECOND);
    nodes
}

fn local_watches() -> [WatchRequest; 4] {
    let command = |name| CommandLine::new([name], "/work");
    let specs = [
        Spec::Cmd(CmdSpec::new(command("probe"))),
        Spec::Output(OutputSpec::new(command("show"))),
        Spec::Run(RunSpec::new(command("make"))),
        Spec::Pid(PidSpec::new(7)),
    ];
    specs.map(|spec| {
        let mut request = WatchRequest::new(spec);
        request.assume_access = Access::Full;
        request
    })
}

#[test]
fn shards_even_out_as_nodes_come_and_go() {
    let mut nodes = nodes(1);
    assert_eq!(nodes.shares(), [256]);
    for shares in [&[128, 128][..], &[86, 85, 85], &[64; 4]] {
        nodes.add();
        nodes.pass(2 * SECOND);
        assert_eq!(nodes.shares(), shares);
    }
    nodes.shut_down(0);
    nodes.kill(2);
    nodes.pass(2 * LEASE);
    assert_eq!(nodes.shares(), [128, 128]);
}

#[test]
fn a_graceful_stop_hands_over_within_a_second_and_a_kill_within_two_leases() {
    let mut nodes = nodes(3);
    start(&mut nodes, timer("30s")).unwrap();
    nodes.shut_down(nodes.node_of(&thread()).unwrap());
    nodes.pass(SECOND);
    assert_eq!(nodes.shares(), [128, 128]);

    nodes.kill(nodes.node_of(&thread()).unwrap());
    nodes.pass(LEASE / 2);
    assert_eq!(nodes.shares(), [128], "its lease may still be good");
    nodes.pass(LEASE * 3 / 2);
    assert_eq!(nodes.shares(), [256]);
    nodes.pass(LEASE);
    assert_eq!(news(&nodes), ["timer"]);
}

#[test]
fn with_the_database_away_starts_are_unavailable_and_nothing_is_sent_until_it_is_back() {
    let mut nodes = nodes(2);
    start(&mut nodes, timer("2s")).unwrap();
    nodes.take_database_away(4 * LEASE);
    for _before_and_after_the_leases_lapse in 0..2 {
        assert_eq!(start(&mut nodes, timer("1s")).unwrap_err().code, ErrorCode::Unavailable);
        nodes.pass(LEASE * 3 / 2);
    }
    assert_eq!(nodes.taken(), []);

    nodes.pass(2 * LEASE);
    assert_eq!(news(&nodes), ["timer"]);
    assert_eq!(nodes.shares(), [128, 128]);
    start(&mut nodes, timer("1s")).unwrap();
}

#[test]
fn a_quiet_cluster_commits_nothing_even_in_a_hand_over() {
    let mut nodes = nodes(3);
    start(&mut nodes, timer("1h")).unwrap();
    let before = stored(&nodes);
    assert_ne!(before.revision, Revision::ABSENT);
    nodes.pass(MINUTE);
    nodes.shut_down(nodes.node_of(&thread()).unwrap());
    nodes.pass(MINUTE);
    assert_eq!(stored(&nodes), before);
    let highest = block_on(nodes.database().claim(wakeful_storage::cluster::MemberId(0), &[])).unwrap();
    assert_eq!(highest.sequence, before.revision.0, "no other thread was written");
}

#[test]
fn what_belongs_to_one_machine_is_refused_with_the_reason() {
    let mut nodes = nodes(1);
    for request in local_watches() {
        let refusal = start(&mut nodes, request).unwrap_err();
        assert_eq!(refusal.code, ErrorCode::NotPermitted);
        assert!(refusal.message.contains("belongs to one machine"), "{refusal}");
    }
}

#[test]
fn a_copied_watch_that_belongs_to_one_machine_ends_with_a_wake() {
    for request in local_watches() {
        let kind = request.spec.kind();
        let mut nodes = node_with(&stored_alone([request]));
        assert!(nodes.pass_until(3 * HOUR, |nodes| !nodes.taken().is_empty()), "{kind}");
        let view = nodes.call(0, |runtime| async move { runtime.thread(&thread()).await });
        assert_ne!(view.unwrap().watches[0].state, WatchState::Pending, "{kind}");
    }
}

#[test]
fn a_record_of_a_newer_release_is_untouched_by_a_hand_over() {
    let record = Bytes::from_static(b"\x02{\"later\": true}");
    let mut copied = stored_alone([timer("10s")]);
    copied.records.insert("of-a-later-release".into(), record.clone());
    let mut nodes = node_with(&copied);
    nodes.add();
    nodes.shut_down(0);
    nodes.pass(2 * LEASE);
    assert_eq!(news(&nodes), ["timer"]);
    assert_eq!(stored(&nodes).records["of-a-later-release"], record);
}

#[tokio::test(start_paused = true)]
async fn status_answers_and_a_start_waits_while_shards_restart() {
    let is_failing = Arc::new(AtomicBool::new(false));
    let fails = is_failing.clone();
    let observer = move |actor| {
        if actor == "shard" && fails.load(SeqCst) {
            std::panic::resume_unwind(Box::new("an injected panic"));
        }
    };
    let seams = Seams {
        cluster: Some((Arc::new(MemoryDatabase::new(|| Duration::ZERO)), "node".into())),
        observer: Some(Arc::new(observer)),
        ..Seams::default()
    };
    let runtime = Runtime::builder().seams(seams).start().await.unwrap();
    pass(SECOND).await;
    is_failing.store(true, SeqCst);
    assert_eq!(runtime.status().await.unwrap().cluster.unwrap().nodes[0].shards, 256);
    is_failing.store(false, SeqCst);
    pass(Duration::from_millis(1)).await;
    runtime.start(&thread(), timer("1h")).await.unwrap();
}
