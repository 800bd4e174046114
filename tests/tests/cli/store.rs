//! What people are told of a store that is failing, damaged or lost.

use std::{fs, path::Path};

use wakeful_actors::Runtime;
use wakeful_tests::node::Node;

const PAGE: usize = 4096;

fn zero_the_watch(store: &Path) {
    let mut bytes = fs::read(store).unwrap();
    for page in bytes
        .chunks_mut(PAGE)
        .filter(|page| String::from_utf8_lossy(page).contains("findable"))
    {
        page.fill(0);
    }
    fs::write(store, bytes).unwrap();
}

fn empty(store: &Path) {
    fs::write(store, "").unwrap();
}

fn delete(store: &Path) {
    fs::remove_file(store).unwrap();
}

#[test]
fn a_damaged_or_lost_store_is_refused_everywhere_with_a_way_out_that_works() {
    for harm in [zero_the_watch, empty, delete] {
        let node = Node::autostarting();
        node.ok(&["watch", "timer", "1h", "--note", "findable"]);
        node.ok(&["shutdown"]);
        let files = ["store.redb", "store.redb.created"].map(|name| node.home().join(name));
        let [store, marker] = &files;
        harm(store);
        let harmed = fs::read(store).ok();

        let refusal = node
            .runtime()
            .block_on(Runtime::builder().store(store).start())
            .unwrap_err()
            .message;
        assert!(refusal.contains(&format!("{} is", store.display())), "{refusal}");
        assert!(
            refusal.ends_with(marker.to_str().unwrap()) && !refusal.contains("panic"),
            "{refusal}"
        );
        for command in ["serve", "ls"] {
            node.call(&[command]).refused("unavailable", &refusal);
        }
        assert!(fs::read(store).ok() == harmed, "the file changed");

        for file in files.iter().filter(|file| file.exists()) {
            fs::rename(file, file.with_added_extension("aside")).unwrap();
        }
        assert!(node.ok(&["ls"]).is_empty());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_wait_names_a_full_disk_and_gets_its_wake_once_there_is_room() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    use wakeful_tests::node::until;

    let mut node = Node::stopped();
    node.start_after("trap '' XFSZ", &[]);
    let pid = Pid::from_raw(node.one(&["status"])["pid"].as_i64().unwrap() as i32);
    let limit_files_to = |current| prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.ok(&["watch", "pr", &pull.url()]);

    limit_files_to(Some(PAGE as u64));
    pull.merge("alice");
    until("a write fails", || node.one(&["status"])["store_error"].is_string());
    node.call(&["wait", "--timeout", "500ms"])
        .refused("unavailable", "the store is failing");

    limit_files_to(None);
    assert_eq!(crate::types(&node.one(&["wait"])), ["merged"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_has_room_again_stops_failing_waits_though_nothing_is_written() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    use wakeful_tests::node::until;

    let mut node = Node::stopped();
    node.start_after("trap '' XFSZ", &[]);
    let pid = Pid::from_raw(node.one(&["status"])["pid"].as_i64().unwrap() as i32);
    let limit_files_to = |current| prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    node.ok(&["watch", "timer", "1h"]);

    limit_files_to(Some(PAGE as u64));
    node.call(&["watch", "timer", "2h"]).refused("unavailable", "");
    assert!(node.one(&["status"])["store_error"].is_string());

    limit_files_to(None);
    until("the error is cleared", || {
        node.one(&["status"])["store_error"].is_null()
    });
    assert_eq!(node.call(&["wait", "--timeout", "100ms"]).code, Some(124));
}
