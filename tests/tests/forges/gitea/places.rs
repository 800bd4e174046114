//! Names, tokens, releases and the cost of a pass, on a server that is under a sub-path.

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use wakeful_actors::Runtime;
use wakeful_protocol::{ErrorCode, ReleaseSpec, Spec};
use wakeful_tests::{
    gitea::{Gitea, INTERVAL, until},
    sim::SECOND,
};

use super::agent::{Agent, ci, pr, ticket};

#[tokio::test]
async fn targets_are_found_and_followed() {
    let Some(gitea) = Gitea::start_in("names and releases on Gitea", "/git").await else {
        return;
    };
    tokio::join!(
        a_watch_follows_a_rename(&gitea),
        a_name_that_is_reused_is_another_repository(&gitea),
        bad_starts_are_refused(&gitea),
        a_branch_leads_to_its_pull_request(&gitea),
        a_draft_release_counts_once_published(&gitea),
    );
    a_quiet_pass_is_two_requests_and_one_a_head(&gitea).await;
}

async fn a_watch_follows_a_rename(gitea: &Gitea) {
    let project = gitea.project("before").await;
    let pull = project.pull("topic", "A change").await;
    let agent = Agent::watching(gitea, pull).await;
    project.rename("after").await;
    pull.comment("bob", "still here").await;
    agent.hears(["remark"]).await;
    agent.stays_quiet().await;
    assert_eq!(agent.watch().await["target"], pull.url().await);
}

async fn a_name_that_is_reused_is_another_repository(gitea: &Gitea) {
    let (project, usurper) = (gitea.project("taken").await, gitea.project("usurper").await);
    let pull = project.pull("topic", "A change").await;
    usurper
        .pull("topic", "Another change")
        .await
        .edit("bob", json!({"state": "closed"}))
        .await;
    let sha = pull.head().await;

    // Both renames happen while nothing looks, so that no redirect is ever seen.
    let store = tempfile::tempdir().unwrap();
    let builder = || gitea.configure(Runtime::builder()).store(store.path().join("store"));
    let agent = Agent::new(builder()).await;
    agent.start(pr(&pull.url().await)).await.unwrap();
    agent.start(ci(&project, &sha)).await.unwrap();
    agent.runtime.shutdown().await;
    drop(agent);
    project.rename("moved").await;
    usurper.rename("taken").await;

    let agent = Agent::new(builder()).await;
    agent.stays_quiet().await;
    pull.status("test", "failure").await;
    agent.hears(["checks_failed", "checks_failed"]).await;
    assert!(agent.text.borrow().contains(&project.url()));
}

async fn bad_starts_are_refused(gitea: &Gitea) {
    let project = gitea.project("refusals").await;
    let issue = project.issue().await.url().await;
    let agent = Agent::on(gitea).await;
    let absent = [
        ticket(&format!("{issue}99")),
        pr(&format!("{}/pulls/1", project.url())),
        ticket(&format!("{}/owner/nothing/issues/1", gitea.url())),
    ];
    for spec in absent {
        assert_eq!(agent.start(spec).await.unwrap_err().code, ErrorCode::NotFound);
    }
    let narrow = gitea.token("agent", &["read:repository", "read:user"]).await;
    for (token, words) in [("0123456789", "refused the token"), (&narrow, "read:issue")] {
        let agent = Agent::new(gitea.configure_with(Runtime::builder(), token, |_| {})).await;
        let error = agent.start(ticket(&issue)).await.unwrap_err();
        assert!(
            error.code == ErrorCode::Unauthenticated && error.message.contains(words),
            "{error}"
        );
    }
}

async fn a_branch_leads_to_its_pull_request(gitea: &Gitea) {
    let project = gitea.project("lookup").await;
    let (open, closed) = (project.pull("fix/one", "One").await, project.pull("two", "Two").await);
    closed.edit("bob", json!({"state": "closed"})).await;
    project.call("bob", "DELETE /branches/two", Value::Null).await;
    let (agent, repository) = (Agent::on(gitea).await, project.url().parse().unwrap());
    for (branch, owner, number) in [
        ("fix/one", None, Some(open.number)),
        ("two", Some("Owner"), Some(closed.number)),
        ("fix/one", Some("bob"), None),
        ("main", None, None),
    ] {
        let found = agent.runtime.find_pull_request(&repository, branch, owner).await;
        assert_eq!(found.ok().map(|item| item.number.into()), number, "{branch}");
    }

    // The rules of a base with a slash in its name can be read.
    let stacked = project.pull("three", "Three").await;
    stacked
        .call("alice", "PATCH /pulls/#", json!({"base": "fix/one"}))
        .await;
    agent.start(pr(&stacked.url().await)).await.unwrap();
    stacked.status("test", "success").await;
    agent.hears(["checks_passed"]).await;
}

async fn a_draft_release_counts_once_published(gitea: &Gitea) {
    let project = gitea.project("published").await;
    let agent = Agent::on(gitea).await;
    for tag in [None, Some("app/v1".into())] {
        let mut spec = ReleaseSpec::new(project.url().parse().unwrap());
        spec.tag = tag;
        agent.start(Spec::Release(spec)).await.unwrap();
    }
    let draft = project
        .call(
            "bob",
            "POST /releases",
            json!({"tag_name": "app/v1", "draft": true, "target_commitish": "main"}),
        )
        .await;
    agent.stays_quiet().await;
    project
        .call(
            "bob",
            &format!("PATCH /releases/{}", draft["id"]),
            json!({"draft": false}),
        )
        .await;
    let events = agent.hears(["released", "released"]).await;
    assert!(events.iter().all(|event| event["tag"] == "app/v1"));
}

async fn a_quiet_pass_is_two_requests_and_one_a_head(gitea: &Gitea) {
    let project = gitea.project("cost").await;
    let agent = Agent::on(gitea).await;
    for branch in ["one", "two", "three"] {
        let pull = project.pull(branch, "A change").await;
        pull.status("test", "pending").await;
        pull.comment("bob", "an old remark").await;
        agent.start(pr(&pull.url().await)).await.unwrap();
    }
    agent.settles().await;
    let (began, before) = (Instant::now(), agent.requests().await);
    sleep(3 * SECOND).await;
    until("every head is read", async || agent.requests().await >= before + 5).await;
    let requests = agent.requests().await - before;
    // The count can begin and end inside a pass.
    let passes = began.elapsed().div_duration_f64(INTERVAL) as u64 + 2;
    assert!(requests <= passes * (2 + 3), "{requests} requests in {passes} passes");
}
