//! Older servers, odd answers and renamed repositories: none may give a false green, or stop the reading.

use wakeful_actors::Hint;

use crate::prelude::*;

async fn fallbacks(rig: &Rig) -> Vec<String> {
    rig.runtime.status().await.unwrap().github.remove(0).fallbacks
}

#[tokio::test(start_paused = true)]
async fn a_server_that_lacks_one_feature_keeps_its_rulesets() {
    for (field, name) in [
        ("isInMergeQueue", "merge queue"),
        ("mergeStateStatus", "merge state"),
        ("stack", "stacked pull requests"),
        ("branchProtectionRule", "protection details"),
        ("potentialMergeCommit", "test merge commits"),
        ("checkRunCountsByState", "fingerprints of pull requests"),
    ] {
        let rig = Rig::new().await;
        rig.github.set_missing_fields(&[field]);
        rig.repo.require_by_ruleset(&["slow"]);
        let head = rig.watched_pull().await.head();
        head.check("quick").pass();
        rig.quiet().await;
        assert_eq!(fallbacks(&rig).await, [name]);
        head.check("slow").pass();
        assert_eq!(types(&rig.events_in(11 * MINUTE).await), ["checks_passed"], "{field}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_without_rulesets_has_none_keeps_behind_and_is_tried_again() {
    let rig = Rig::new().await;
    rig.github.set_missing_fields(&["rules"]);
    let pull = rig.watched_pull().await;
    pull.head().check("test").pass();
    pull.set_behind(true);
    assert_eq!(rig.news().await, ["behind", "checks_passed"]);
    assert_eq!(fallbacks(&rig).await, ["rulesets"]);
    rig.github.set_missing_fields(&[]);
    pass(HOUR).await;
    assert!(fallbacks(&rig).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn one_stray_refusal_of_a_field_changes_nothing() {
    let rig = Rig::new().await;
    rig.repo.require_by_ruleset(&["slow"]);
    rig.github.fail_next(1, Fault::UndefinedField("rules"));
    rig.watched_pull().await.head().check("quick").pass();
    rig.quiet().await;
    assert!(fallbacks(&rig).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn rulesets_that_were_read_before_are_unknown_while_they_are_refused() {
    let rig = Rig::new().await;
    rig.repo.require_by_ruleset(&["slow"]);
    let head = rig.watched_pull().await.head();
    rig.github.set_missing_fields(&["rules"]);
    head.check("quick").pass();
    rig.quiet().await;
    head.check("other").fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
    rig.github.set_missing_fields(&[]);
    head.check("slow").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn rulesets_that_can_be_read_only_in_part_are_unknown() {
    let rig = Rig::new().await;
    rig.repo.require_by_ruleset(&["slow"]);
    rig.github.set_missing_fields(&["integrationId"]);
    rig.watched_pull().await.head().check("quick").pass();
    rig.quiet().await;
    assert_eq!(rig.watch().await.current.checks, Some(Gate::Unknown));
}

#[tokio::test(start_paused = true)]
async fn a_401_that_claims_a_limit_of_nothing_stops_no_reading() {
    let rig = Rig::new().await;
    rig.watched_pull().await.comment("bob", "hello");
    rig.github.fail_next(1, Fault::BadCredentialsWithZeroQuota);
    assert_eq!(types(&rig.events_in(5 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_token_that_lacks_a_scope_is_refused_at_the_start() {
    let rig = Rig::new().await;
    rig.github.fail(Fault::InsufficientScopes);
    let error = rig.try_start(pr(&rig.repo.open_pull("A change"))).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::Unauthenticated);
    assert!(error.message.contains("`repo`"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn retry_after_on_a_503_pauses_every_request() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.github.fail_next(
        1,
        Fault::Unavailable {
            retry_after: 10 * MINUTE,
        },
    );
    pass(MINUTE + SECOND).await;
    pull.comment("bob", "hello");
    assert_eq!(rig.github.requests_in(9 * MINUTE).await, []);
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn when_only_the_joined_query_times_out_the_lighter_ones_are_used() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let job = pull.head().check("test");
    rig.start(pr(&pull)).await;
    rig.github.time_out_operation(Some("PullsJoined"));
    assert_eq!(rig.events_in(50 * MINUTE).await, []);
    assert!(rig.github.totals().faults < 10);
    job.fail();
    assert_eq!(types(&rig.events_in(MINUTE).await), ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_hint_finds_a_watch_whose_repository_was_renamed() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.repo.rename("other/tool");
    pass(MINUTE + 10 * SECOND).await;
    pull.comment("bob", "hello");
    let mut hint = Hint::new("other/tool".parse().unwrap());
    hint.numbers.push(1);
    rig.runtime.hint(hint).await.unwrap();
    assert_eq!(types(&rig.events_in(5 * SECOND).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn the_pull_requests_of_one_branch_share_one_read_of_its_protection() {
    let rig = Rig::new().await;
    rig.repo.require(&["test"]);
    for _ in 0..30 {
        rig.watched_pull().await.head().check("test");
    }
    pass(59 * MINUTE).await;
    assert_eq!(
        rig.github
            .log()
            .iter()
            .filter(|request| request.operation == "GET branch")
            .count(),
        4
    );
}
