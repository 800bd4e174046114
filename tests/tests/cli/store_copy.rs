//! `wakeful store copy`.

use std::fs;

use wakeful_tests::{
    node::{Node, Signal},
    postgres::PostgresServer,
};

const COPY: &[&str] = &["store", "copy"];

#[test]
fn a_killed_nodes_store_is_copied_untouched_and_nothing_is_overwritten() {
    let Some(server) = PostgresServer::started("`store copy`") else {
        return;
    };
    let mut node = Node::started();
    node.ok(&["watch", "timer", "1h"]);
    node.ok(&["watch", "timer", "1h", "--thread", "other"]);
    node.call(COPY).refused("invalid", "set WAKEFUL_DATABASE_URL");
    node.env.insert("WAKEFUL_DATABASE_URL", server.url());
    node.call(COPY).refused("unavailable", "wakeful shutdown");
    node.signal(Signal::KILL);
    let file = node.home().join("store.redb");
    let before = fs::read(&file).unwrap();

    let first = node.one(COPY);
    assert_eq!((&first["copied"], &first["identical"]), (&2.into(), &0.into()));
    let again = node.words(COPY);
    assert_eq!(again.stdout, "Threads copied: 0. Already in the database: 2.\n");
    assert!(again.stderr.contains("do not work in a cluster"), "{again:?}");
    assert!(fs::read(&file).unwrap() == before, "the source changed");

    node.env.remove("WAKEFUL_DATABASE_URL");
    node.start(&[]);
    node.ok(&["watch", "timer", "2h", "--thread", "other"]);
    node.ok(&["watch", "timer", "2h", "--thread", "new"]);
    node.signal(Signal::TERM);
    node.env.insert("WAKEFUL_DATABASE_URL", server.url());
    let records = || server.sql("select * from wakeful.records order by thread, name");
    let stored = records();
    node.call(COPY).refused("invalid", "thread other ");
    assert_eq!(records(), stored);

    server.crash();
    node.call(COPY).refused("unavailable", "refused");
}

#[test]
fn a_home_with_no_store_is_refused_and_no_node_starts() {
    let mut node = Node::autostarting();
    node.env.insert("WAKEFUL_DATABASE_URL", "never read".into());
    node.call(COPY).refused("invalid", "has no store");
    assert!(!node.home().join("store.redb").exists());
}
