//! Conflicts, drafts, approvals and ends.

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use wakeful_tests::{gitea::Gitea, sim::SECOND};

use super::agent::{Agent, pr};

#[tokio::test]
async fn only_what_blocks_a_merge_is_told() {
    let Some(gitea) = Gitea::start("merges on Gitea").await else {
        return;
    };
    tokio::join!(
        a_conflict_is_told_once_it_has_lasted(&gitea),
        a_draft_and_a_recheck_are_no_conflict(&gitea),
        approvals_and_objections_are_blockers(&gitea),
    );
}

async fn a_conflict_is_told_once_it_has_lasted(gitea: &Gitea) {
    let project = gitea.project("conflict").await;
    let pull = project.pull("topic", "A change").await;
    let agent = Agent::watching(gitea, pull).await;
    // With a second one, they are read from the list.
    let other = project.pull("other", "Another change").await;
    agent.start(pr(&other.url().await)).await.unwrap();
    let began = Instant::now();
    project.commit("main", "topic", "ours\n").await;
    agent.hears(["conflict"]).await;
    assert!(began.elapsed() >= 10 * SECOND);
    project.commit("main", "unrelated", "text").await;
    sleep(12 * SECOND).await;
    agent.stays_quiet().await;
    other.edit("bob", json!({"state": "closed"})).await;
    assert_eq!(agent.hears(["closed"]).await[0]["actor"], "bob");
}

async fn a_draft_and_a_recheck_are_no_conflict(gitea: &Gitea) {
    let project = gitea.project("draft").await;
    project
        .protect(json!({"enable_status_check": true, "status_check_contexts": ["test"]}))
        .await;
    let pull = project.pull("topic", "WIP: A change").await;
    pull.status("test", "success").await;
    let agent = Agent::watching(gitea, pull).await;
    agent.await_blockers(&["draft"]).await;
    sleep(11 * SECOND).await;
    pull.edit("alice", json!({"title": "A change"})).await;
    agent.hears(["ready"]).await;
    for file in ["one", "two", "three"] {
        project.commit("main", file, "text").await;
        agent.stays_quiet().await;
    }
    pull.merge().await;
    let [merged] = agent.hears(["merged"]).await;
    let main = project.call("bob", "GET /branches/main", Value::Null).await;
    assert_eq!(merged["commit"], main["commit"]["id"]);
}

async fn approvals_and_objections_are_blockers(gitea: &Gitea) {
    let project = gitea.project("approvals").await;
    let rule = json!({"required_approvals": 1, "enable_status_check": true, "status_check_contexts": ["test"]});
    project.protect(rule).await;
    let pull = project.pull("topic", "A change").await;
    pull.status("test", "success").await;
    let agent = Agent::watching(gitea, pull).await;
    pull.review("stranger", "APPROVED", "", None).await;
    agent.hears(["remark"]).await;
    agent.await_blockers(&["review_required"]).await;
    pull.review("bob", "REQUEST_CHANGES", "not yet", None).await;
    agent.hears(["remark"]).await;
    agent.await_blockers(&["changes_requested"]).await;
    // Gitea now calls the objection dismissed, which is no news.
    pull.review("bob", "APPROVED", "", None).await;
    assert_eq!(agent.hears(["remark", "ready"]).await[0]["review"], "approved");
}
