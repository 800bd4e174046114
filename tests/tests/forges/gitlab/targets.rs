//! Finding what is watched: subgroups, numbers, moves, branches and releases.

use wakeful_protocol::ReleaseSpec;

use super::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_project_in_a_subgroup_is_not_taken_for_its_group() {
    let rig = GitLabRig::new().await;
    let decoy = rig.gitlab.project("acme/platform").open_merge_request("Another");
    let item = rig.watched().await;
    assert_eq!(
        rig.view().await.target,
        "https://gitlab.invalid/acme/platform/app/-/merge_requests/1"
    );
    decoy.comment("alice", "Elsewhere");
    rig.quiet().await;
    item.comment("alice", "Here");
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn an_issue_and_a_merge_request_with_one_number_are_two_tickets() {
    let rig = GitLabRig::new().await;
    let items = [
        rig.project.open_issue("alice", "A problem"),
        rig.project.open_merge_request("A change"),
    ];
    for item in &items {
        assert_eq!(item.text("iid"), "1");
        assert!(!rig.start(ticket(&item.url())).await.existing);
    }
    for item in &items {
        item.comment("alice", "Here");
        let [remark] = remarks(&rig).await.try_into().unwrap();
        assert!(remark.url.starts_with(&item.url()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_moved_project_is_followed_even_when_another_takes_its_path() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    rig.project.move_to("acme/tools/deep/app");
    let usurper = rig.gitlab.project("acme/platform/app").open_merge_request("Another");
    usurper.change_state("alice", "merged");
    item.comment("alice", "Moved");
    assert_eq!(rig.news().await, ["remark"]);
    assert_eq!(rig.view().await.target, item.url());
    rig.quiet().await;
    rig.gitlab.take_log();
    pass(MINUTE).await;
    assert_eq!(rig.gitlab.take_log().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_link_from_before_a_move_still_starts_a_watch() {
    let rig = GitLabRig::new().await;
    let issue = rig.project.open_issue("alice", "A problem");
    let old = issue.url();
    rig.project.move_to("acme/tools/app");
    assert_eq!(rig.start(ticket(&old)).await.watch.target, issue.url());
}

#[tokio::test(start_paused = true)]
async fn what_is_absent_is_refused() {
    let rig = GitLabRig::new().await;
    rig.project.commit("deadbeef");
    for (spec, words) in [
        (ticket(&format!("{}/-/issues/9", rig.project.url())), "has no issue 9"),
        (
            ticket("https://gitlab.invalid/no/such/-/issues/9"),
            "no project no/such",
        ),
        (ci(&rig, "1234567"), "has no commit 1234567"),
    ] {
        let error = rig.try_start(spec).await.unwrap_err();
        assert!(
            error.code == ErrorCode::NotFound && error.message.contains(words),
            "{error}"
        );
    }
    let error = rig.try_start(ci(&rig, "deadbeef")).await.unwrap_err();
    assert!(error.message.contains("names a branch"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_branch_leads_to_its_open_merge_request_and_not_to_a_forks() {
    let rig = GitLabRig::new().await;
    let [open, closed, forked] = [(); 3].map(|()| rig.project.open_merge_request("A change"));
    for item in [&open, &closed, &forked] {
        item.set("sourceBranch", "topic");
    }
    closed.change_state("alice", "closed");
    forked.fork("stranger", &rig.gitlab.project("people/stranger/app"));
    let repository = rig.project.url().parse().unwrap();
    let find = async |branch, owner| {
        let found = rig.runtime.find_pull_request(&repository, branch, owner).await;
        found.ok().map(|item| item.to_string())
    };
    assert_eq!(find("topic", None).await, Some(open.url()));
    assert_eq!(find("topic", Some("people/stranger")).await, Some(forked.url()));
    assert_eq!(find("other", None).await, None);
    open.change_state("alice", "merged");
    assert_eq!(find("topic", Some("acme/platform")).await, Some(closed.url()));
}

#[tokio::test(start_paused = true)]
async fn an_upcoming_release_is_not_out_yet() {
    for tag in [None, Some("v2")] {
        let rig = GitLabRig::new().await;
        for number in 0..110 {
            rig.project.release(&format!("v1.{number}"));
        }
        let mut spec = ReleaseSpec::new(rig.project.url().parse().unwrap());
        spec.tag = tag.map(String::from);
        rig.start(Spec::Release(spec)).await;
        let release = rig.project.release("v2");
        release.set("upcomingRelease", true);
        assert_eq!(rig.wakes_in(10 * MINUTE).await, []);
        release.set("upcomingRelease", false);
        let [wake] = rig.wakes_in(10 * MINUTE).await.try_into().unwrap();
        assert!(wake.text.contains("/acme/platform/app/-/releases/v2"), "{}", wake.text);
    }
}
