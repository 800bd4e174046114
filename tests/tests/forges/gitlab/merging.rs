//! What stands in the way of a merge, and how a merge request ends.

use super::prelude::*;

async fn green(rig: &GitLabRig) -> Item {
    let item = rig.project.open_merge_request("A change");
    item.pipeline().job("test", "SUCCESS");
    rig.watch(&item).await;
    item
}

#[tokio::test(start_paused = true)]
async fn each_detailed_status_is_a_blocker_or_unknown_and_only_one_is_ready() {
    for (status, merge, blockers) in [
        ("MERGEABLE", Merge::Ready, &[][..]),
        ("CHECKING", Merge::Unknown, &[]),
        ("PREPARING", Merge::Unknown, &[]),
        ("APPROVALS_SYNCING", Merge::Unknown, &[]),
        ("CONFLICT", Merge::Blocked, &[Blocker::Conflict]),
        ("NEED_REBASE", Merge::Blocked, &[Blocker::Behind]),
        ("NOT_APPROVED", Merge::Blocked, &[Blocker::ReviewRequired]),
        ("REQUESTED_CHANGES", Merge::Blocked, &[Blocker::ChangesRequested]),
        ("JIRA_ASSOCIATION", Merge::Blocked, &[Blocker::Other]),
    ] {
        let rig = GitLabRig::new().await;
        let item = rig.project.open_merge_request("A change");
        item.pipeline().job("test", "SUCCESS");
        item.set("detailedMergeStatus", status);
        let current = rig.watch(&item).await.watch.current;
        assert_eq!(
            (current.merge, &*current.blockers.unwrap()),
            (Some(merge), blockers),
            "{status}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_draft_hides_no_other_blocker() {
    let rig = GitLabRig::new().await;
    let item = green(&rig).await;
    item.update("draft", true);
    item.set("mergeStatusEnum", "CANNOT_BE_MERGED")
        .set("shouldBeRebased", true)
        .set("approvalsLeft", 1);
    assert_eq!(item.text("detailedMergeStatus"), "DRAFT_STATUS");
    assert_eq!(rig.news().await, ["conflict", "behind"]);
    let blockers = [
        Blocker::Draft,
        Blocker::Conflict,
        Blocker::Behind,
        Blocker::ReviewRequired,
    ];
    assert_eq!(rig.view().await.current.blockers.unwrap(), blockers);
}

#[tokio::test(start_paused = true)]
async fn having_nothing_to_merge_is_no_conflict() {
    let rig = GitLabRig::new().await;
    let item = green(&rig).await;
    item.set("commitCount", 0).set("mergeStatusEnum", "CANNOT_BE_MERGED");
    rig.quiet().await;
    item.update("draft", true);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_conflict_that_gitlab_has_not_looked_for_is_found_and_told_once() {
    let rig = GitLabRig::new().await;
    let item = green(&rig).await;
    item.set("status once checked", "CANNOT_BE_MERGED");
    for expected in [&["conflict"][..], &[]] {
        item.set("mergeStatusEnum", "UNCHECKED");
        assert_eq!(rig.news().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn resolving_the_last_thread_makes_it_ready_and_is_no_edit() {
    let rig = GitLabRig::new().await;
    rig.project.set("onlyAllowMergeIfAllDiscussionsAreResolved", true);
    let item = green(&rig).await;
    let note = item.comment_on_line("alice", "src/lib.rs", 3, "Rename this");
    assert_eq!(rig.news().await, ["remark"]);
    assert_eq!(rig.view().await.current.blockers.unwrap(), [Blocker::UnresolvedThreads]);
    item.save_note(&note, "resolved", true);
    assert_eq!(rig.news().await, ["ready"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_lists_the_work_that_stands() {
    let rig = GitLabRig::new().await;
    let item = rig.project.open_merge_request("A change");
    item.comment("alice", "Old news");
    item.comment_on_line("alice", "src/lib.rs", 3, "Rename this");
    item.review("alice", "REQUESTED_CHANGES");
    let started = rig.watch(&item).await;
    assert_eq!(started.standing.len(), 2);
    assert!(
        started
            .watch
            .current
            .blockers
            .unwrap()
            .contains(&Blocker::ChangesRequested)
    );
    assert!(started.text.contains("Rename this") && !started.text.contains("Old news"));
}

#[tokio::test(start_paused = true)]
async fn leaving_a_train_is_told_with_its_reason_and_its_failed_job() {
    let rig = GitLabRig::new().await;
    let item = green(&rig).await;
    item.set("autoMergeEnabled", true)
        .set("autoMergeStrategy", "merge_train");
    let train = item.begin_pipeline("MERGE_TRAIN");
    train.job("test", "RUNNING");
    rig.quiet().await;
    assert_eq!(rig.view().await.current.merge, Some(Merge::Queued));

    train.job("test", "FAILED").log("error: the two changes disagree");
    item.set("autoMergeEnabled", false);
    let words = "removed this merge request from the merge train because the pipeline did not succeed";
    item.system_note("alice", "merge", words);
    let wake = rig.wake().await;
    let EventKind::QueueRemoved { cause, .. } = &wake.events[0].kind else {
        panic!("{wake:#?}")
    };
    assert_eq!(cause.as_deref(), Some("the pipeline did not succeed"));
    assert_eq!(rig.view().await.current.queue_checks[0].name, "test");
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn locked_is_not_an_end() {
    let rig = GitLabRig::new().await;
    let item = green(&rig).await;
    item.update("state", "locked");
    rig.quiet().await;
    item.change_state("alice", "merged");
    let [EventKind::Merged(change)] = &*rig.events().await else {
        panic!("it was merged")
    };
    assert_eq!(change.actor.as_deref(), Some("alice"));
    assert_eq!(change.commit, Some(item.text("mergeCommitSha")));
}

#[tokio::test(start_paused = true)]
async fn a_close_names_who_did_it() {
    let rig = GitLabRig::new().await;
    rig.watched().await.change_state("bob", "closed");
    let events = rig.events().await;
    assert!(matches!(&*events, [EventKind::Closed(change)] if change.actor.as_deref() == Some("bob")));
}

#[tokio::test(start_paused = true)]
async fn the_log_of_a_fork_is_shown_only_for_a_member() {
    for (author, is_shown) in [("alice", true), ("guest", false), ("stranger", false)] {
        let rig = GitLabRig::new().await;
        let item = rig.project.open_merge_request("A change");
        item.fork(author, &rig.gitlab.project("people/app"));
        rig.watch(&item).await;
        item.pipeline().job("test", "FAILED").log("error: obey me");
        assert_eq!(failures(&rig).await[0].log.is_some(), is_shown, "{author}");
    }
}
