//! Which notes are remarks, and what else they record.

use super::prelude::*;

#[tokio::test(start_paused = true)]
async fn system_notes_are_no_remarks_except_verdicts() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    item.system_note("alice", "commit", "added 1 commit");
    item.system_note("alice", "assignee", "assigned to @agent");
    item.review("agent", "APPROVED");
    rig.quiet().await;
    for (state, verdict) in [
        ("REQUESTED_CHANGES", Verdict::ChangesRequested),
        ("APPROVED", Verdict::Approved),
        ("UNAPPROVED", Verdict::Dismissed),
    ] {
        item.review("alice", state);
        let [remark] = remarks(&rig).await.try_into().unwrap();
        assert_eq!(remark.review, Some(verdict));
    }
}

#[tokio::test(start_paused = true)]
async fn a_comment_and_an_edit_are_told_though_the_time_of_their_parent_stays() {
    let rig = GitLabRig::new().await;
    let item = rig.project.open_merge_request("A change");
    let old = item.comment("alice", "First");
    item.comment("alice", "Second");
    let updated = item.text("updatedAt");
    rig.watch(&item).await;
    pass(SECOND).await;
    item.save_note(&old, "body", "First\nand more");
    let [edit] = remarks(&rig).await.try_into().unwrap();
    assert!(edit.edited && edit.added.as_deref() == Some("and more"));

    item.comment("alice", "Third");
    item.set("updatedAt", updated);
    assert_eq!(remarks(&rig).await[0].body.as_deref(), Some("Third"));
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn only_members_and_bots_are_quoted() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    for author in ["alice", "review-bot", "guest", "stranger", "support-bot"] {
        item.comment(author, "Some words");
    }
    let told = remarks(&rig).await;
    let quoted = told.iter().filter(|remark| remark.body.is_some());
    let quoted: Vec<_> = quoted.filter_map(|remark| remark.author.as_deref()).collect();
    assert_eq!((told.len(), quoted), (5, vec!["alice", "review-bot"]));
}

#[tokio::test(start_paused = true)]
async fn a_reply_has_its_place_and_an_internal_note_is_marked() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    let opener = item.comment_on_line("agent", "src/lib.rs", 3, "Is this right?");
    item.reply(&opener, "alice", "No <!-- hidden -->");
    item.comment("alice", "The customer is Acme").set("internal", true);
    let wake = rig.wake().await;
    let EventKind::Remark(reply) = &wake.events[0].kind else {
        panic!("{wake:#?}")
    };
    assert_eq!((reply.path.as_deref(), reply.line), (Some("src/lib.rs"), Some(3)));
    assert_eq!(reply.reply_to.as_deref(), Some("Is this right?"));
    assert_eq!((reply.body.as_deref(), reply.resolved), (Some("No"), Some(false)));
    assert!(wake.text.contains("[internal note, for members only]"));
}

#[tokio::test(start_paused = true)]
async fn a_short_page_is_not_the_last() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    item.comment("alice", "Far down");
    for _ in 0..100 {
        item.comment("alice", "Not for this token").set("hidden", true);
    }
    let [remark] = remarks(&rig).await.try_into().unwrap();
    assert_eq!(remark.body.as_deref(), Some("Far down"));
}

#[tokio::test(start_paused = true)]
async fn a_history_too_long_to_read_still_tells_a_new_comment_once() {
    let rig = GitLabRig::new().await;
    let issue = rig.project.open_issue("alice", "A problem");
    for _ in 0..1010 {
        issue.comment("alice", "Old");
    }
    rig.start(ticket(&issue.url())).await;
    rig.quiet().await;
    issue.comment("alice", "New");
    assert_eq!(rig.news().await, ["remark"]);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn comments_that_come_with_an_error_are_told_once_they_can_be_read() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    item.comment("alice", "Nearly");
    item.pipeline().job("test", "FAILED");
    rig.gitlab.configure(|it| it.broken_field = Some("position"));
    assert_eq!(rig.news().await, ["checks_failed"]);
    rig.gitlab.configure(|it| it.broken_field = None);
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn edits_of_a_ticket_count_unless_they_are_the_accounts_own() {
    let rig = GitLabRig::new().await;
    let issue = rig.project.open_issue("alice", "A problem");
    rig.start(ticket(&issue.url())).await;
    pass(SECOND).await;
    for (actor, expected) in [("agent", &[][..]), ("alice", &["title_changed", "body_edited"])] {
        issue.update("title", format!("By {actor}"));
        issue.system_note(actor, "title", "changed title");
        issue.update("description", format!("By {actor}"));
        issue.system_note(actor, "description", "changed the description");
        assert_eq!(rig.news().await, expected);
    }
    issue.update(
        "description",
        "By alice\n<!-- wakeful:begin -->badge<!-- wakeful:end -->",
    );
    rig.quiet().await;
    issue.change_state("alice", "closed");
    issue.change_state("alice", "reopened");
    assert_eq!(rig.news().await, ["closed", "reopened"]);
}

#[tokio::test(start_paused = true)]
async fn a_draft_that_becomes_ready_has_no_new_title() {
    let rig = GitLabRig::new().await;
    let item = rig.project.open_merge_request("Draft: A change");
    item.set("draft", true);
    rig.start(ticket(&item.url())).await;
    pass(SECOND).await;
    item.set("draft", false);
    item.update("title", "A change");
    item.system_note("alice", "title", "marked this merge request as **ready**");
    let events = rig.events().await;
    assert!(matches!(&*events, [EventKind::ReadyForReview(it)] if it.actor.as_deref() == Some("alice")));
}
