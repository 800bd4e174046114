//! When a pipeline is green, and why it is red.

use super::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_failed_job_is_told_with_its_log_while_the_pipeline_still_runs() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    let base = rig.project.pipeline(rig.project.main(), "main", "push");
    base.job("test", "FAILED");
    item.pipeline().job("lint", "RUNNING");
    item.pipeline().job("test", "FAILED").log(concat!(
        "section_start:1700000000:step_script\r\x1b[0K\x1b[32;1m$ cargo test\x1b[0;m\n",
        "2026-01-02T03:04:05.123456Z 01E error: 2 is not 3, with glpat-simulated-0123456789\n",
        "section_end:1700000009:step_script\r\x1b[0K\n",
        "\x1b[31;1mERROR: Job failed: exit code 1\n",
    ));
    let wake = rig.wake().await;
    let EventKind::ChecksFailed { checks, .. } = &wake.events[0].kind else {
        panic!("{wake:#?}")
    };
    assert_eq!(
        checks[0].log.as_deref(),
        Some("$ cargo test\nerror: 2 is not 3, with ***\n\nERROR: Job failed: exit code 1\n")
    );
    assert!(checks[0].fails_on_base);
    assert!(wake.text.contains(&format!("{}/-/jobs/", rig.project.url())));
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_for_merged_results_counts_though_it_runs_on_another_commit() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    item.begin_pipeline("MERGED_RESULT").job("test", "SUCCESS");
    assert_eq!(rig.events().await, [EventKind::ChecksPassed { head: item.head() }]);
    item.push_commit();
    rig.quiet().await;
    assert_eq!(rig.view().await.current.checks, Some(Gate::None));
}

#[tokio::test(start_paused = true)]
async fn a_commit_is_not_green_while_its_merged_results_are_red() {
    let rig = GitLabRig::new().await;
    let item = rig.project.open_merge_request("A change");
    let on_branch = rig.project.pipeline(&item.head(), "change-1", "push");
    on_branch.job("lint", "SUCCESS");
    item.begin_pipeline("MERGED_RESULT").job("test", "RUNNING");
    rig.start(ci(&rig, &item.head()[..8])).await;
    rig.quiet().await;
    item.pipeline().job("test", "FAILED");
    assert_eq!(failures(&rig).await[0].name, "test");
}

#[tokio::test(start_paused = true)]
async fn a_new_pipeline_replaces_only_one_that_was_started_in_the_same_way() {
    for (source, expected) in [("push", "checks_passed"), ("schedule", "checks_failed")] {
        let rig = GitLabRig::new().await;
        let sha = rig.project.commit("topic");
        rig.project.pipeline(&sha, "topic", "push").job("old", "FAILED");
        rig.project.pipeline(&sha, "topic", source).job("new", "SUCCESS");
        rig.start(ci(&rig, &sha)).await;
        assert_eq!(rig.news().await, [expected]);
    }
}

#[tokio::test(start_paused = true)]
async fn jobs_that_may_fail_do_not_hold_back_green() {
    let rig = GitLabRig::new().await;
    let pipeline = rig.watched().await.pipeline();
    pipeline.job("test", "SUCCESS");
    for status in ["FAILED", "CANCELED", "MANUAL"] {
        pipeline.job(status, status).allow_failure();
    }
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_manual_pipeline_asks_for_a_person_once_and_has_not_stalled() {
    let rig = GitLabRig::new().await;
    let pipeline = rig.watched().await.pipeline();
    pipeline.job("test", "SUCCESS");
    pipeline.job("deploy", "MANUAL");
    pipeline.job("smoke", "CREATED");
    assert_eq!(rig.news().await, ["approval_needed"]);
    assert_eq!(rig.wakes_in(2 * HOUR).await, []);
    pipeline.job("deploy", "SUCCESS");
    pipeline.job("smoke", "SUCCESS");
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_manual_job_of_a_failed_pipeline_is_not_waited_for() {
    let rig = GitLabRig::new().await;
    let pipeline = rig.project.pipeline(rig.project.main(), "main", "push");
    pipeline.job("test", "FAILED");
    pipeline.job("deploy", "MANUAL");
    pipeline.set("status", "FAILED");
    rig.start(ci(&rig, rig.project.main())).await;
    assert_eq!(rig.news().await, ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_skipped_pipeline_passes_only_where_the_project_allows_it() {
    for (is_allowed, expected) in [(false, "no_checks"), (true, "checks_passed")] {
        let rig = GitLabRig::new().await;
        rig.project.set("allowMergeOnSkippedPipeline", is_allowed);
        rig.watched().await.pipeline().set("status", "SKIPPED");
        assert_eq!(rig.news().await, [expected]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_that_has_not_ended_is_pending_though_its_jobs_have_passed() {
    let rig = GitLabRig::new().await;
    let pipeline = rig.watched().await.pipeline();
    pipeline.job("test", "SUCCESS");
    for status in ["CANCELING", "SCHEDULED", "WAITING_FOR_RESOURCE"] {
        pipeline.set("status", status);
        rig.quiet().await;
        assert_eq!(rig.view().await.current.checks, Some(Gate::Pending));
    }
    pipeline.set("status", "CANCELED");
    assert_eq!(rig.news().await, ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_that_fails_with_no_failed_job_is_red_and_says_why() {
    for has_job in [false, true] {
        let rig = GitLabRig::new().await;
        let pipeline = rig.watched().await.pipeline();
        if has_job {
            pipeline.job("test", "SUCCESS");
        }
        pipeline.set("status", "FAILED");
        pipeline.set("yamlErrorMessages", "jobs:lint config is invalid");
        let [check] = failures(&rig).await.try_into().unwrap();
        assert_eq!(check.log.as_deref(), Some("jobs:lint config is invalid"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_fails_again_wakes_again_and_one_that_passes_is_green() {
    let rig = GitLabRig::new().await;
    let pipeline = rig.watched().await.pipeline();
    for count in 1..=2 {
        pipeline.job("test", "FAILED");
        assert_eq!(failures(&rig).await[0].failures, count);
    }
    pipeline.job("test", "SUCCESS");
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_green_parent_with_a_red_child_is_not_green() {
    let rig = GitLabRig::new().await;
    let parent = rig.watched().await.pipeline();
    parent.job("test", "SUCCESS");
    let grandchild = parent.child("backend").child("database");
    grandchild.job("test", "RUNNING");
    assert_eq!(parent.text("status"), "SUCCESS");
    rig.quiet().await;

    grandchild.job("test", "FAILED").log("error: no such table");
    let [check] = failures(&rig).await.try_into().unwrap();
    assert_eq!(check.workflow.as_deref(), Some("backend / database"));
    assert_eq!(check.log.as_deref(), Some("error: no such table"));
    assert_eq!(rig.view().await.current.blockers.unwrap(), [Blocker::Checks]);

    // The parent does not move, and nothing is in flight.
    pass(5 * MINUTE).await;
    grandchild.job("test", "SUCCESS");
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_in_another_project_counts_unless_its_trigger_may_fail() {
    let rig = GitLabRig::new().await;
    let parent = rig.watched().await.pipeline();
    let other = rig.gitlab.project("acme/suite");
    parent.job("test", "SUCCESS");
    let (trigger, optional) = parent.trigger("canary", &other);
    trigger.allow_failure();
    optional.job("smoke", "FAILED");
    assert_eq!(rig.news().await, ["checks_passed"]);

    let (trigger, needed) = parent.trigger("suite", &other);
    needed.job("e2e", "FAILED").log("error: no button");
    trigger.set("status", "FAILED");
    let [check] = failures(&rig).await.try_into().unwrap();
    assert_eq!(check.log.as_deref(), Some("error: no button"));
}

#[tokio::test(start_paused = true)]
async fn a_triggered_pipeline_that_cannot_be_read_is_never_green_and_is_told() {
    let rig = GitLabRig::new().await;
    let parent = rig.watched().await.pipeline();
    parent.job("test", "SUCCESS");
    let (trigger, _) = parent.trigger("suite", &rig.gitlab.project("acme/secret"));
    trigger.hide_downstream();
    let [wake] = rig.wakes_in(HOUR).await.try_into().unwrap();
    assert!(matches!(&wake.events[0].kind, EventKind::Degraded { cause } if cause.contains("suite triggered")));
    assert_eq!(wake.events.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_failure_on_a_later_page_of_jobs_is_found() {
    let rig = GitLabRig::new().await;
    let pipeline = rig.watched().await.pipeline();
    for number in 0..120 {
        pipeline.job(&format!("test {number}"), "SUCCESS");
    }
    pipeline
        .job("last", "FAILED")
        .set("failureMessage", "The runner was lost");
    let [check] = failures(&rig).await.try_into().unwrap();
    assert_eq!(check.log.as_deref(), Some("The runner was lost"));
}

#[tokio::test(start_paused = true)]
async fn jobs_that_come_with_an_error_are_not_green_and_remarks_still_come() {
    let rig = GitLabRig::new().await;
    let item = rig.watched().await;
    item.pipeline().job("test", "SUCCESS");
    item.comment("alice", "Nearly");
    rig.gitlab.configure(|it| it.broken_field = Some("downstreamPipeline"));
    assert_eq!(rig.news().await, ["remark"]);
    rig.gitlab.configure(|it| it.broken_field = None);
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn more_pipelines_than_are_read_are_never_green() {
    let rig = GitLabRig::new().await;
    let parent = rig.watched().await.pipeline();
    for number in 0..50 {
        parent.child(&format!("part {number}")).job("test", "SUCCESS");
    }
    rig.quiet().await;
    assert_eq!(rig.view().await.current.checks, Some(Gate::Unknown));
}
