//! What is sent: valid queries, few of them, and within the server's limits.

use std::fs;

use apollo_compiler::ExecutableDocument;
use wakeful_tests::{
    bench::{GROUPS, Scale},
    gitlab::{Logged, SCHEMA},
};

use super::prelude::*;

/// Watches `each` green merge requests in each of some projects, until they are quiet.
async fn fleet(rig: &GitLabRig, projects: usize, each: usize) -> Vec<Item> {
    let mut items = Vec::new();
    for number in 0..projects {
        let project = rig.gitlab.project(&format!("acme/fleet/app{number}"));
        for _ in 0..each {
            let item = project.open_merge_request("A change");
            item.pipeline().job("test", "SUCCESS");
            rig.watch(&item).await;
            items.push(item);
        }
    }
    pass(5 * MINUTE + 30 * SECOND).await;
    items
}

async fn a_pass(rig: &GitLabRig) -> Vec<Logged> {
    rig.gitlab.take_log();
    assert_eq!(rig.wakes_in(MINUTE).await, []);
    rig.gitlab.take_log()
}

#[test]
fn every_query_is_valid_for_the_schema() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../forges/gitlab/queries");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let queries = paths.filter(|it| it.extension() == Some("graphql".as_ref()) && !it.ends_with("schema.graphql"));
    let text: String = queries.map(|path| fs::read_to_string(path).unwrap()).collect();
    let document = ExecutableDocument::parse_and_validate(&SCHEMA, text, "queries").unwrap();
    assert!(document.operations.get(Some("Fingerprints")).is_ok());
}

#[tokio::test(start_paused = true)]
async fn twenty_five_quiet_merge_requests_of_one_project_are_one_request() {
    let rig = GitLabRig::new().await;
    fleet(&rig, 1, 25).await;
    let log = a_pass(&rig).await;
    assert_eq!(log.len(), 1);
}

#[test]
fn a_quiet_hour_costs_what_the_benchmark_allows() {
    let (_, measure) = GROUPS.iter().find(|(name, _)| *name == "gitlab").unwrap();
    for row in measure(Scale::Full).unwrap() {
        assert!(row.is_met(), "{row}");
    }
}

#[tokio::test(start_paused = true)]
async fn watches_that_start_in_any_order_are_batched_by_project() {
    let rig = GitLabRig::new().await;
    let projects = [0, 1, 2, 3].map(|number| rig.gitlab.project(&format!("acme/fleet/app{number}")));
    for project in projects.iter().cycle().take(100) {
        rig.watch(&project.open_merge_request("A change")).await;
        pass(SECOND).await;
    }
    pass(5 * MINUTE).await;
    // Two full projects fit in one query.
    assert_eq!(a_pass(&rig).await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn projects_share_a_request_as_far_as_its_complexity_allows() {
    let rig = GitLabRig::new().await;
    fleet(&rig, 25, 1).await;
    let log = a_pass(&rig).await;
    assert_eq!(log.len(), 5);
    assert!(log.iter().all(|request| request.complexity <= 250));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_allows_less_complexity_gets_smaller_batches() {
    let rig = GitLabRig::new().await;
    let items = fleet(&rig, 5, 5).await;
    rig.gitlab.configure(|it| it.max_complexity = 130);
    items[24].comment("alice", "Still here");
    assert_eq!(rig.news().await, ["remark"]);
    assert!(a_pass(&rig).await.iter().all(|request| request.complexity <= 130));
}

#[tokio::test(start_paused = true)]
async fn a_server_without_the_paid_fields_is_read_without_them() {
    let rig = GitLabRig::new().await;
    let paid = vec!["approvalsLeft", "approvalsRequired"];
    rig.gitlab.configure(|it| it.missing_fields = paid);
    let item = rig.watched().await;
    rig.gitlab.take_log();
    item.pipeline().job("test", "SUCCESS");
    assert_eq!(rig.wakes_in(MINUTE + SECOND).await.len(), 1);
    let log = rig.gitlab.take_log();
    assert_eq!(log.iter().filter(|it| it.name == "MergeRequest").count(), 1);
    let status = format!("{:?}", rig.runtime.status().await.unwrap());
    assert!(status.contains("without the field approvalsLeft"), "{status}");

    rig.gitlab.configure(|it| it.missing_fields.clear());
    item.set("approvalsLeft", 1);
    pass(HOUR + 2 * MINUTE).await;
    assert_eq!(rig.view().await.current.blockers.unwrap(), [Blocker::ReviewRequired]);
}

#[tokio::test(start_paused = true)]
async fn one_project_that_is_gone_does_not_fail_its_batch() {
    let rig = GitLabRig::new().await;
    let items = fleet(&rig, 1, 1).await;
    rig.watched().await;
    rig.project.delete();
    items[0].comment("alice", "Still here");
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_delays_news_and_loses_none() {
    for shows_limit in [true, false] {
        let rig = GitLabRig::new().await;
        let items = fleet(&rig, 1, 25).await;
        rig.gitlab.configure(|it| {
            it.requests_a_minute = 30;
            it.shows_limit = shows_limit;
        });
        rig.gitlab.take_log();
        for item in &items {
            item.pipeline().job("test", "FAILED");
        }
        let wakes = rig.wakes_in(15 * MINUTE).await;
        let events: Vec<_> = wakes.iter().flat_map(|wake| &wake.events).collect();
        assert!(
            events
                .iter()
                .all(|it| matches!(it.kind, EventKind::ChecksFailed { .. }))
        );
        assert_eq!(events.len(), 25);
        let refused = rig.gitlab.take_log().iter().filter(|it| it.name == "429").count();
        assert!(
            if shows_limit {
                refused == 0
            } else {
                (1..=15).contains(&refused)
            },
            "{refused}"
        );
    }
}
