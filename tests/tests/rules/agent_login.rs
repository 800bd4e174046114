//! `--as`: the agent writes under one login, and the forge is read under another.

use wakeful_protocol::{Own, Spec, WatchRequest};
use wakeful_tests::github::{Emoji, Pull};

use crate::{prelude::*, tickets::waited};

fn pr_as(pull: &Pull, login: &str) -> WatchRequest {
    pr_with(pull, |spec| spec.remarks.as_login = Some(login.into()))
}

#[tokio::test(start_paused = true)]
async fn the_named_login_is_ignored_and_the_tokens_account_is_heard() {
    let mut rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let started = rig.start(pr_as(&pull, " @BEN")).await;
    assert_eq!(started.account.as_deref(), Some("ben"));
    assert!(started.text.contains("Remarks by ben are ignored."));
    rig.restart().await;
    pull.comment("Ben", "working on it");
    rig.quiet().await;
    pull.review(Author::viewer(), Verdict::ChangesRequested, "not yet");
    assert_eq!(rig.news().await, ["remark"]);
    let diagnosis = rig.runtime.diagnose(&started.watch.id, None).await.unwrap();
    assert!(format!("{diagnosis:?}").contains("all remarks by the account ben"));
}

#[tokio::test(start_paused = true)]
async fn with_marked_only_the_named_logins_marked_remarks_are_own() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(pr_as(&pull, "ben")).await;
    rig.edit(|options| options.remarks.own = Some(Own::Marked))
        .await
        .unwrap();
    pull.comment("ben", "the agent <!-- wakeful -->");
    rig.quiet().await;
    pull.comment("ben", "the person");
    pull.comment(Author::viewer(), "her agent <!-- wakeful -->");
    assert_eq!(rig.news().await, ["remark", "remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_start_keeps_the_login_and_an_edit_changes_it() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(pr_as(&pull, "ben")).await;
    assert!(rig.start(pr_as(&pull, "@Ben")).await.ignored_options.is_empty());
    assert_eq!(rig.start(pr_as(&pull, "cat")).await.ignored_options, ["as"]);
    for (login, own, other) in [("cat", "cat".into(), "ben"), ("", Author::viewer(), "cat")] {
        rig.edit(|options| options.remarks.as_login = Some(login.into()))
            .await
            .unwrap();
        pull.comment(own, "mine");
        rig.quiet().await;
        pull.comment(other, "theirs");
        assert_eq!(rig.news().await, ["remark"]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_not_one_login_is_refused() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    for bad in ["", "@", "ann,ben", "ann ben"] {
        let refusal = rig.try_start(pr_as(&pull, bad)).await.unwrap_err();
        assert!(refusal.message.contains("is not a login"), "{refusal}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tickets_changes_are_own_by_the_named_login() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    let mut request = waited(&issue);
    let Spec::Ticket(spec) = &mut request.spec else {
        unreachable!()
    };
    spec.remarks.as_login = Some("ben".into());
    rig.start(request).await;
    issue.edit_title("ben", "His");
    assert_eq!(rig.events_in(20 * MINUTE).await, []);
    issue.edit_title(Author::viewer(), "Hers");
    assert_eq!(rig.events_in(20 * MINUTE).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_thumbs_up_wakes_only_the_agent_whose_comment_it_is_on() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let his = pull.comment("ben", "@reviewer review");
    let hers = pull.comment(Author::viewer(), "@reviewer review");
    rig.start(pr_as(&pull, "ben")).await;
    rig.runtime.start(&"ann".parse().unwrap(), pr(&pull)).await.unwrap();
    rig.wakes_in(HOUR).await;
    for (comment, thread) in [(his, "t"), (hers, "ann")] {
        comment.react(Author::bot("reviewer"), Emoji::ThumbsUp);
        let wakes = rig.wakes_in(40 * MINUTE).await;
        assert_eq!(Vec::from_iter(wakes.iter().map(|wake| wake.thread.as_str())), [thread]);
    }
}
