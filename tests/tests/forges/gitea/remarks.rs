//! Comments, reviews and tickets.

use serde_json::{Value, json};
use wakeful_actors::Runtime;
use wakeful_tests::{gitea::Gitea, sim::SECOND};

use super::agent::{Agent, pr, ticket};

#[tokio::test]
async fn every_remark_is_told_once() {
    let Some(gitea) = Gitea::start("remarks on Gitea").await else {
        return;
    };
    tokio::join!(
        an_edit_is_found_though_nothing_else_moves(&gitea),
        a_draft_counts_once_submitted_and_a_reply_joins_the_old_review(&gitea),
        a_reread_finds_the_edit_of_a_review(&gitea),
        a_ticket_names_who_changed_it(&gitea),
        owners_and_teams_are_trusted(&gitea),
    );
    a_deleted_author_is_nobody(&gitea).await;
}

async fn an_edit_is_found_though_nothing_else_moves(gitea: &Gitea) {
    let project = gitea.project("edits").await;
    let pull = project.pull("topic", "A change").await;
    let route = format!("/issues/comments/{}", pull.comment("bob", "first").await);
    let agent = Agent::watching(gitea, pull).await;
    agent.settles().await;
    for body in ["second", "third"] {
        pull.call("bob", &format!("PATCH {route}"), json!({"body": body})).await;
        let [remark] = agent.hears(["remark"]).await;
        assert_eq!((&remark["snippet"], &remark["edited"]), (&json!(body), &json!(true)));
    }
    pull.call("bob", &format!("DELETE {route}"), Value::Null).await;
    agent.stays_quiet().await;
}

async fn a_draft_counts_once_submitted_and_a_reply_joins_the_old_review(gitea: &Gitea) {
    let project = gitea.project("reviews").await;
    let pull = project.pull("topic", "A change").await;
    let draft = pull.review("bob", "PENDING", "so far", Some("why this?")).await;
    let route = format!("POST /pulls/#/reviews/{}", draft["id"]);
    let agent = Agent::watching(gitea, pull).await;
    pull.call(
        "alice",
        "POST /pulls/#/requested_reviewers",
        json!({"reviewers": ["owner"]}),
    )
    .await;
    agent.settles().await;

    let review = pull
        .call("bob", &route, json!({"event": "REQUEST_CHANGES", "body": "not yet"}))
        .await;
    let [verdict, on_line] = agent.hears(["remark", "remark"]).await;
    assert_eq!(verdict["review"], "changes_requested");
    assert_eq!((&on_line["path"], &on_line["line"]), (&json!("topic"), &json!(1)));
    agent.settles().await;

    pull.reply("alice", &review, "it is faster").await;
    assert_eq!(agent.hears(["remark"]).await[0]["reply_to"], "why this?");
    pull.call("owner", &format!("{route}/dismissals"), json!({"message": "settled"}))
        .await;
    assert_eq!(agent.hears(["remark"]).await[0]["review"], "dismissed");
}

async fn a_reread_finds_the_edit_of_a_review(gitea: &Gitea) {
    let project = gitea.project("reread").await;
    let pull = project.pull("topic", "A change").await;
    let review = pull.review("bob", "COMMENT", "first", None).await;
    let builder = gitea.configure_with(Runtime::builder(), gitea.reader(), |timing| timing.reread = 2 * SECOND);
    let agent = Agent::new(builder).await;
    agent.start(pr(&pull.url().await)).await.unwrap();
    agent.settles().await;
    pull.edit_review(&review, "second").await;
    assert_eq!(agent.hears(["remark"]).await[0]["snippet"], "second");
}

async fn a_ticket_names_who_changed_it(gitea: &Gitea) {
    let project = gitea.project("tickets").await;
    let (issue, pull) = (project.issue().await, project.pull("topic", "WIP: A change").await);
    let agent = Agent::on(gitea).await;
    for topic in [issue, pull] {
        agent.start(ticket(&topic.url().await)).await.unwrap();
    }
    issue.edit("agent", json!({"title": "Our own title"})).await;
    agent.stays_quiet().await;
    issue.edit("agent", json!({"body": "Nobody is named for this"})).await;
    assert!(agent.hears(["body_edited"]).await[0]["actor"].is_null());
    issue.edit("bob", json!({"state": "closed"})).await;
    issue.edit("owner", json!({"state": "open"})).await;
    let events = agent.hears(["closed", "reopened"]).await;
    assert_eq!(events.map(|event| event["actor"].clone()), ["bob", "owner"]);
    pull.edit("bob", json!({"title": "A change"})).await;
    assert_eq!(
        agent.hears(["title_changed", "ready_for_review"]).await[1]["actor"],
        "bob"
    );
    pull.merge().await;
    assert!(agent.hears(["merged"]).await[0]["commit"].is_string());
}

async fn owners_and_teams_are_trusted(gitea: &Gitea) {
    let call = async |login, route: &str, body| gitea.call(login, route, body).await;
    call("owner", "POST /orgs", json!({"username": "acme"})).await;
    call("owner", "POST /orgs/acme/repos", json!({"name": "app"})).await;
    let units = ["repo.code", "repo.issues", "repo.pulls"];
    let team = json!({"name": "writers", "permission": "write", "includes_all_repositories": true, "units": units});
    let team = call("owner", "POST /orgs/acme/teams", team).await;
    call("owner", &format!("PUT /teams/{}/members/bob", team["id"]), Value::Null).await;
    let issue = call("owner", "POST /repos/acme/app/issues", json!({"title": "A fault"})).await;
    let agent = Agent::on(gitea).await;
    agent.start(ticket(issue["html_url"].as_str().unwrap())).await.unwrap();
    for (login, is_quoted) in [("owner", true), ("bob", true), ("alice", false)] {
        call(
            login,
            "POST /repos/acme/app/issues/1/comments",
            json!({"body": "words"}),
        )
        .await;
        assert_eq!(
            agent.hears(["remark"]).await[0]["snippet"].is_string(),
            is_quoted,
            "{login}"
        );
    }
}

async fn a_deleted_author_is_nobody(gitea: &Gitea) {
    let project = gitea.project("ghosts").await;
    let issue = project.issue().await;
    let id = issue.comment("stranger", "first").await;
    gitea.remove_user("stranger").await;
    let agent = Agent::on(gitea).await;
    agent.start(ticket(&issue.url().await)).await.unwrap();
    issue
        .call(
            "owner",
            &format!("PATCH /issues/comments/{id}"),
            json!({"body": "second"}),
        )
        .await;
    let [remark] = agent.hears(["remark"]).await;
    assert!(remark["author"].is_null() && remark["snippet"].is_null(), "{remark}");
}
