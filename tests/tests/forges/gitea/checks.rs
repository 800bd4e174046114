//! Statuses, required contexts and Actions.

use serde_json::json;
use wakeful_actors::Runtime;
use wakeful_protocol::ErrorCode;
use wakeful_tests::gitea::Gitea;

use super::agent::{Agent, ci};

#[tokio::test]
async fn checks_are_judged_from_every_status() {
    let Some(gitea) = Gitea::start("checks on Gitea").await else {
        return;
    };
    tokio::join!(
        a_failure_beyond_the_first_page_is_not_green(&gitea),
        each_glob_needs_a_match_and_every_match_must_pass(&gitea),
        globs_that_are_turned_off_are_not_required(&gitea),
        a_branch_that_is_named_like_a_sha_is_refused(&gitea),
        a_job_of_actions_has_its_link_and_its_log(&gitea),
    );
}

async fn a_failure_beyond_the_first_page_is_not_green(gitea: &Gitea) {
    let project = gitea.project("pages").await;
    let sha = project.commit("main", "file", "text").await;
    project.status(&sha, "oldest", "failure").await;
    for number in 0..60 {
        project.status(&sha, &format!("shard {number}"), "success").await;
    }
    let agent = Agent::on(gitea).await;
    agent.start(ci(&project, &sha[..8])).await.unwrap();
    let [failed] = agent.hears(["checks_failed"]).await;
    assert_eq!(failed["checks"][0]["name"], "oldest");
    assert_eq!(failed["checks"][0]["log"], "oldest says failure");
    assert_eq!(agent.watch().await["current"]["counts"]["passed"], 60);
}

async fn each_glob_needs_a_match_and_every_match_must_pass(gitea: &Gitea) {
    let project = gitea.project("globs").await;
    let globs = ["ci/*", "{lint,style}"];
    project
        .protect(json!({"enable_status_check": true, "status_check_contexts": globs}))
        .await;
    let pull = project.pull("topic", "A change").await;
    pull.status("optional", "pending").await;
    let agent = Agent::watching(gitea, pull).await;
    pull.status("ci/linux/arm", "success").await;
    pull.status("LINT", "success").await;
    agent.stays_quiet().await;
    pull.status("ci/mac", "a word of its own").await;
    pull.status("lint", "warning").await;
    agent.stays_quiet().await;
    pull.status("ci/mac", "skipped").await;
    agent.hears(["checks_passed"]).await;
    assert_eq!(agent.watch().await["current"]["merge"], "ready");
}

async fn globs_that_are_turned_off_are_not_required(gitea: &Gitea) {
    let project = gitea.project("off").await;
    project
        .protect(json!({"enable_status_check": false, "status_check_contexts": ["never"]}))
        .await;
    let pull = project.pull("topic", "A change").await;
    project
        .status(&project.commit("main", "file", "text").await, "test", "failure")
        .await;
    let agent = Agent::watching(gitea, pull).await;
    pull.status("test", "failure").await;
    let [failed] = agent.hears(["checks_failed"]).await;
    assert_eq!(failed["checks"][0]["fails_on_base"], true);
    pull.status("test", "error").await;
    agent.hears(["checks_failed"]).await;
    pull.status("test", "success").await;
    agent.hears(["checks_passed"]).await;
}

async fn a_branch_that_is_named_like_a_sha_is_refused(gitea: &Gitea) {
    let project = gitea.project("names").await;
    project
        .call("alice", "POST /branches", json!({"new_branch_name": "deadbeef"}))
        .await;
    let agent = Agent::on(gitea).await;
    for (sha, code) in [("deadbeef", ErrorCode::Invalid), ("0123456789", ErrorCode::NotFound)] {
        assert_eq!(agent.start(ci(&project, sha)).await.unwrap_err().code, code);
    }
}

/// Only in the server's first repository is a run's number also its id.
async fn a_job_of_actions_has_its_link_and_its_log(gitea: &Gitea) {
    let workflow = "{name: CI, on: push, jobs: {test: {runs-on: rig, steps: [{run: make}]}}}";
    let owners = gitea.token("owner", &["read:repository", "read:user"]).await;
    for (name, is_private, token, has_log) in [
        ("first", true, gitea.reader(), true),
        ("public", false, gitea.reader(), true),
        ("owned", true, &owners, true),
        ("private", true, gitea.reader(), false),
    ] {
        let project = gitea.project(name).await;
        project.call("owner", "PATCH ", json!({"private": is_private})).await;
        let sha = project.commit("main", ".gitea/workflows/ci.yml", workflow).await;
        let agent = Agent::new(gitea.configure_with(Runtime::builder(), token, |_| {})).await;
        agent.start(ci(&project, &sha)).await.unwrap();
        let cause = format!("error: {name} does not build");
        project.fail_next_job(&["compiling", &cause]).await;
        let [failed] = agent.hears(["checks_failed"]).await;
        let check = &failed["checks"][0];
        assert_eq!(check["url"], project.url() + "/actions/runs/1/jobs/0");
        assert_eq!(check["workflow"], "CI");
        let expected = if has_log { &cause } else { "Failing after" };
        assert!(check["log"].as_str().unwrap().contains(expected), "{check}");
    }
}
