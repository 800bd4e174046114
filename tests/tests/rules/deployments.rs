//! A deploy watch: one commit, one environment, and one wake.

use wakeful_actors::Hint;
use wakeful_protocol::{Deployment, DeploymentState};
use wakeful_tests::github::{
    Commit,
    DeploymentStatus::{Error, Failure, InProgress, Inactive, Queued, Success, Waiting},
    TOKEN,
};

use crate::prelude::*;

/// A rig that waits for a new commit to reach production.
async fn watched_commit() -> (Rig, Commit) {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    rig.start(deploy(&commit.sha()[..7], "production")).await;
    (rig, commit)
}

async fn deployed(rig: &Rig) -> Deployment {
    match &rig.events().await[..] {
        [EventKind::Deployed(deployment)] => deployment.clone(),
        events => panic!("expected one deployment: {events:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_end_of_its_own_commit_and_environment_wakes() {
    let (mut rig, commit) = watched_commit().await;
    assert!(rig.start(deploy(&commit.sha(), "PRODUCTION")).await.existing);
    commit.deploy("staging");
    rig.repo.push("main").deploy("production");
    let deployment = commit.start_deployment("Production");
    for state in [Queued, InProgress] {
        rig.quiet().await;
        deployment.report(state);
    }
    rig.quiet().await;
    rig.restart_after(MINUTE, |_| {
        deployment
            .report(Success)
            .linking("https://app.example", "https://ci.example/1");
    })
    .await;
    let told = deployed(&rig).await;
    assert_eq!((told.state, told.head), (DeploymentState::Success, commit.sha()));
    assert_eq!(
        (&*told.environment, told.url.as_deref()),
        ("Production", Some("https://app.example"))
    );
    rig.restart().await;
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_redeploy_supersedes_an_earlier_attempt() {
    let (rig, commit) = watched_commit().await;
    let first = commit.start_deployment("production");
    rig.quiet().await;
    let second = commit.start_deployment("production");
    first.report(Success);
    rig.quiet().await;
    second.report(Failure);
    assert_eq!(deployed(&rig).await.state, DeploymentState::Failure);
}

#[tokio::test(start_paused = true)]
async fn an_inactive_deployment_is_what_it_had_last_ended_as() {
    for (history, state) in [
        (&[InProgress, Success][..], DeploymentState::Success),
        (&[Failure, InProgress, Success, Inactive], DeploymentState::Success),
        (&[Success, Failure], DeploymentState::Failure),
        (&[Error], DeploymentState::Error),
        (&[InProgress], DeploymentState::Error),
        (&[], DeploymentState::Error),
    ] {
        let (rig, commit) = watched_commit().await;
        let deployment = commit.start_deployment("production");
        for status in history {
            deployment.report(*status);
        }
        deployment.report(Inactive);
        assert_eq!(deployed(&rig).await.state, state, "{history:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reviewer_is_asked_for_once_and_a_timer_is_not() {
    let (mut rig, commit) = watched_commit().await;
    let job = commit.dispatch("Deploy").job("ship");
    job.await_timer("production");
    let deployment = commit.start_deployment("production");
    deployment.report(Waiting);
    rig.quiet().await;
    job.await_review("production");
    assert_eq!(rig.news().await, ["approval_needed"]);
    rig.restart().await;
    assert_eq!(rig.events_in(HOUR).await, []);
    deployment.report(Success);
    assert_eq!(rig.news().await, ["deployed"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_was_given_during_the_turn_is_not_asked_for() {
    let (rig, commit) = watched_commit().await;
    rig.set(Turn::Running).await;
    let deployment = commit.start_deployment("production");
    deployment.report(Waiting);
    rig.quiet().await;
    deployment.report(InProgress);
    rig.set(Turn::Idle).await;
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn one_that_is_behind_a_page_of_others_is_followed() {
    let (rig, commit) = watched_commit().await;
    let deployment = commit.start_deployment("production");
    for number in 0..150 {
        commit.deploy(&format!("preview-{number}"));
    }
    rig.quiet().await;
    deployment.report(Error);
    assert_eq!(deployed(&rig).await.state, DeploymentState::Error);
}

#[tokio::test(start_paused = true)]
async fn the_deployers_words_are_capped_and_masked() {
    let (rig, commit) = watched_commit().await;
    let words = format!(
        "\u{1b}[31mbad\nlogin {TOKEN} ghp_{} {}",
        "a1".repeat(18),
        "word ".repeat(1000)
    );
    let deployment = commit.start_deployment("production");
    let log = format!("https://ci.example/1?who={TOKEN}");
    deployment
        .report(Failure)
        .saying(&words)
        .linking("javascript://x", &log);
    let told = deployed(&rig).await;
    let description = told.description.unwrap();
    assert!(description.starts_with("bad login *** *** word"), "{description}");
    assert_eq!(description.chars().count(), 200);
    assert_eq!(told.url.as_deref(), Some("https://ci.example/1?who=***"));
}

#[tokio::test(start_paused = true)]
async fn the_expiry_names_the_environments_that_the_commit_did_reach() {
    let (rig, commit) = watched_commit().await;
    commit.deploy("prod");
    assert_eq!(rig.events_in(2 * HOUR - SECOND).await, []);
    let events = rig.events().await;
    let [EventKind::Expired { last_seen }] = &events[..] else {
        panic!("expected an expiry: {events:?}")
    };
    assert!(
        last_seen.contains("no deployment to “production”, only to “prod”"),
        "{last_seen}"
    );
}

#[tokio::test(start_paused = true)]
async fn deployments_that_cannot_be_read_are_no_result() {
    let (rig, commit) = watched_commit().await;
    rig.repo.deny(Permission::Deployments);
    let refusal = rig.try_start(deploy(&commit.sha(), "staging")).await.unwrap_err();
    assert!(refusal.message.contains("Deployments: read"), "{refusal}");
    commit.deploy("production");
    assert_eq!(types(&rig.events_in(HOUR).await), ["degraded"]);
    rig.repo.grant(Permission::Deployments);
    assert_eq!(types(&rig.events_in(30 * MINUTE).await), ["deployed"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_during_an_outage_tells_what_stands_and_a_bad_neighbour_delays_nothing() {
    let rig = Rig::new().await;
    let [bad, done, later] = [(); 3].map(|()| rig.repo.push("main"));
    done.deploy("production");
    rig.github.fail(Fault::BadGateway);
    for commit in [&bad, &done, &later] {
        rig.start(deploy(&commit.sha(), "production")).await;
    }
    rig.github.heal();
    assert_eq!(deployed(&rig).await.head, done.sha());
    bad.poison();
    later.deploy("production");
    assert_eq!(deployed(&rig).await.head, later.sha());
}

#[tokio::test(start_paused = true)]
async fn two_environments_of_one_commit_share_its_read_and_follow_a_hint() {
    let (rig, commit) = watched_commit().await;
    rig.start(deploy(&commit.sha(), "staging")).await;
    assert_eq!(rig.github.requests_in(MINUTE + SECOND).await, [(1, 1); 2]);
    commit.deploy("staging");
    let mut hint = Hint::new("acme/app".parse().unwrap());
    hint.commit = Some(commit.sha());
    rig.runtime.hint(hint).await.unwrap();
    assert_eq!(types(&rig.events_in(6 * SECOND).await), ["deployed"]);
}

#[tokio::test(start_paused = true)]
async fn a_hundred_cost_at_most_four_points_a_pass_even_while_they_run() {
    let rig = Rig::new().await;
    let request = |_| {
        let commit = rig.repo.push("main");
        commit.start_deployment("production").report(InProgress);
        deploy(&commit.sha(), "production")
    };
    assert_eq!(rig.points_of_a_quiet_pass(30 * SECOND, request).await, 4.0);
}
