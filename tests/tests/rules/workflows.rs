//! A CI watch that is narrowed to one workflow, or to one run.

use serde_json::json;
use wakeful_actors::{Hint, tools::ToolCall};
use wakeful_protocol::{Check, Spec, WatchRequest};
use wakeful_tests::github::Commit;

use crate::prelude::*;

async fn rig_and_commit() -> (Rig, Commit) {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    (rig, commit)
}

async fn failures(rig: &Rig) -> Vec<Check> {
    match &rig.events().await[..] {
        [EventKind::ChecksFailed { checks, .. }] => checks.clone(),
        events => panic!("expected one failure: {events:?}"),
    }
}

fn names(checks: &[Check]) -> Vec<&str> {
    checks.iter().map(|check| &*check.name).collect()
}

#[tokio::test(start_paused = true)]
async fn a_workflow_is_waited_for_until_it_appears_and_is_judged_alone() {
    let (rig, commit) = rig_and_commit().await;
    commit.check("unit").fail();
    commit.status("coverage", StatusState::Pending);
    rig.start(workflow(&commit, "DEPLOY-SITE.yml")).await;
    rig.quiet().await;
    let run = commit.workflow_on("Deploy site", "workflow_run");
    rig.quiet().await;
    run.job("ship").pass();
    let wake = rig.wake().await;
    assert_eq!(types(wake.events.iter().map(|event| &event.kind)), ["checks_passed"]);
    assert!(
        wake.text.contains("Deploy site") && !wake.text.contains("unit"),
        "{}",
        wake.text
    );
}

#[tokio::test(start_paused = true)]
async fn every_ci_wake_names_the_workflows_that_it_judged() {
    let (rig, commit) = rig_and_commit().await;
    for name in ["Test", "Lint", "Preview"] {
        commit.check(name).pass();
    }
    let request = ci_with(&commit.sha(), |spec| spec.ignore_checks = ["Preview / *".into()].into());
    assert_eq!(rig.start(request).await.watch.current.workflows, ["Lint", "Test"]);
    assert!(rig.wake().await.text.contains("“Lint”, “Test”"));
}

#[tokio::test(start_paused = true)]
async fn one_that_never_appears_expires_naming_those_that_did() {
    let (rig, commit) = rig_and_commit().await;
    commit.check("Deploy").pass();
    rig.start(workflow(&commit, "Depoly")).await;
    commit.dispatch("Release");
    let events = rig.events_in(18 * MINUTE).await;
    let [EventKind::Expired { last_seen }] = &events[..] else {
        panic!("expected an expiry: {events:?}")
    };
    assert!(last_seen.contains("no workflow “Depoly”"), "{last_seen}");
    assert!(last_seen.contains("“Deploy”, “Release”"), "{last_seen}");
}

#[tokio::test(start_paused = true)]
async fn a_dispatched_failure_is_told_at_once_with_its_step_and_log() {
    for by_url in [false, true] {
        let (rig, commit) = rig_and_commit().await;
        let run = commit.dispatch("Release");
        let [publish, announce] = ["publish", "announce"].map(|name| run.job(name));
        announce.start();
        let mut request = if by_url {
            workflow_run(&run)
        } else {
            workflow(&commit, "release")
        };
        match &mut request.spec {
            Spec::Ci(spec) => spec.fail_fast = true,
            Spec::WorkflowRun(spec) => spec.fail_fast = true,
            _ => unreachable!(),
        }
        rig.start(request).await;
        rig.quiet().await;
        publish.fail_in("Upload", "error: version 1.4.0 already exists");
        let failed = failures(&rig).await;
        assert_eq!(
            (names(&failed), failed[0].step.as_deref()),
            (vec!["publish"], Some("Upload"))
        );
        assert!(failed[0].log.as_ref().unwrap().contains("already exists"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_is_followed_through_a_rerun_and_a_restart_and_no_other_counts() {
    let (mut rig, commit) = rig_and_commit().await;
    let run = commit.dispatch("Release");
    let [build, publish] = ["build", "publish"].map(|name| run.job(name));
    let started = rig.start(workflow_run(&run)).await;
    assert_eq!(
        (started.watch.current.head, started.watch.target),
        (Some(commit.sha()), run.url())
    );
    assert!(rig.start(workflow_run(&run)).await.existing);
    commit.dispatch("Release").job("publish").fail();
    build.fail();
    rig.quiet().await;
    publish.pass();
    run.rerun(&[&build]);
    rig.restart().await;
    rig.quiet().await;
    build.pass();
    assert_eq!(rig.events().await, [EventKind::ChecksPassed { head: commit.sha() }]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_run_has_failed_but_its_workflow_goes_on_in_the_newer_one() {
    let (rig, commit) = rig_and_commit().await;
    let run = commit.dispatch("Release");
    run.job("publish").start();
    rig.start(workflow_run(&run)).await;
    rig.start(workflow(&commit, "Release")).await;
    let job = run.supersede().job("publish");
    assert_eq!(rig.news().await, ["checks_failed"]);
    job.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_reviewer_is_asked_for_once_and_a_timer_is_not() {
    let (rig, commit) = rig_and_commit().await;
    let run = commit.dispatch("Release");
    let job = run.job("publish");
    commit.check("other").await_review("staging");
    rig.start(workflow(&commit, "Release")).await;
    rig.start(workflow_run(&run)).await;
    job.await_timer("production");
    rig.quiet().await;
    job.await_review("production");
    assert_eq!(rig.news().await, ["approval_needed"; 2]);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn runs_and_jobs_beyond_the_first_page_count() {
    let (rig, commit) = rig_and_commit().await;
    let run = commit.dispatch("Release");
    for number in 0..150 {
        run.job(&format!("build {number}")).pass();
        commit.workflow_on("Triage", "issues").finish(Conclusion::Skipped);
    }
    let last = run.job("publish");
    rig.start(workflow(&commit, "Release")).await;
    rig.quiet().await;
    last.fail();
    assert_eq!(names(&failures(&rig).await), ["publish"]);
}

#[tokio::test(start_paused = true)]
async fn skipped_runs_hide_no_failure_that_came_before_they_began() {
    let (rig, commit) = rig_and_commit().await;
    commit.workflow_on("Deploy", "push").job("ship").fail();
    for _ in 0..20 {
        commit
            .workflow_on("Deploy", "issue_comment")
            .job("ship")
            .finish(Conclusion::Skipped);
    }
    rig.start(workflow(&commit, "Deploy")).await;
    assert_eq!(names(&failures(&rig).await), ["ship"]);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_refused_at_the_start_and_is_never_green_later() {
    for permission in [Permission::Actions, Permission::Checks] {
        let (rig, commit) = rig_and_commit().await;
        let run = commit.dispatch("Release");
        let job = run.job("publish");
        let requests = || [workflow(&commit, "Release"), workflow_run(&run)];
        rig.repo.deny(permission);
        for request in requests() {
            assert_eq!(rig.try_start(request).await.unwrap_err().code, ErrorCode::NotFound);
        }
        rig.repo.grant(permission);
        for mut request in requests() {
            request.deadline = Deadline::After(DAY);
            rig.start(request).await;
        }
        rig.repo.deny(permission);
        job.pass();
        assert_eq!(types(&rig.events_in(HOUR).await), ["degraded"; 2]);
        rig.repo.grant(permission);
        assert_eq!(types(&rig.events_in(HOUR).await), ["checks_passed"; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_run_or_an_empty_name_is_refused() {
    let (rig, commit) = rig_and_commit().await;
    let unknown = Spec::WorkflowRun("https://github.com/acme/app/actions/runs/7".parse().unwrap());
    let refusal = rig.try_start(WatchRequest::new(unknown)).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NotFound);
    assert!(refusal.message.contains("actions/runs/7 was not found"), "{refusal}");
    let refusal = rig.try_start(workflow(&commit, " ")).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::Invalid);
}

#[tokio::test(start_paused = true)]
async fn a_start_during_an_outage_tells_what_stands_and_a_bad_neighbour_delays_nothing() {
    let (rig, commit) = rig_and_commit().await;
    let run = commit.dispatch("Release");
    let job = run.job("publish");
    let bad = rig.repo.push("main");
    let bad_run = bad.dispatch("Release");
    rig.github.fail(Fault::BadGateway);
    for (commit, run) in [(&bad, &bad_run), (&commit, &run)] {
        assert_eq!(
            rig.start(workflow_run(run)).await.watch.current.checks,
            Some(Gate::Unknown)
        );
        rig.start(workflow(commit, "Release")).await;
    }
    rig.github.heal();
    rig.quiet().await;
    bad.poison();
    job.pass();
    assert_eq!(rig.news().await, ["checks_passed"; 2]);
}

#[tokio::test(start_paused = true)]
async fn two_workflows_of_one_commit_share_its_read_and_follow_a_hint() {
    let (rig, commit) = rig_and_commit().await;
    let run = commit.dispatch("Release");
    let job = run.job("publish");
    for mut request in [workflow(&commit, "Deploy"), workflow(&commit, "Release")] {
        request.every = Some(5 * MINUTE);
        rig.start(request).await;
    }
    assert_eq!(rig.github.requests_in(5 * MINUTE + SECOND).await, [(1, 1); 2]);
    let mut request = workflow_run(&run);
    request.every = Some(HOUR);
    rig.start(request).await;
    job.pass();
    let mut hint = Hint::new("acme/app".parse().unwrap());
    hint.commit = Some(commit.sha());
    rig.runtime.hint(hint).await.unwrap();
    assert_eq!(types(&rig.events_in(6 * SECOND).await), ["checks_passed"; 2]);
}

#[tokio::test(start_paused = true)]
async fn the_tool_takes_a_commit_or_a_run_and_not_both() {
    let (rig, commit) = rig_and_commit().await;
    let (sha, url) = (commit.sha(), commit.dispatch("Release").url());
    for (arguments, says) in [
        (
            json!({"sha": sha, "repository": "acme/app", "workflow": "Release"}),
            "workflow “Release”",
        ),
        (json!({"url": url, "sha": ""}), "workflow run"),
        (json!({"url": url, "sha": sha}), "one or the other"),
        (json!({"url": url, "workflow": "Release"}), "one or the other"),
        (json!({"url": "https://github.com/acme/app/pull/1"}), "`url`"),
        (json!({"repository": "acme/app"}), "`sha` is missing"),
    ] {
        let answer = rig
            .runtime
            .call_tool(&rig.thread, ToolCall::new("watch_ci", arguments))
            .await;
        let said = answer.map_or_else(|refusal| refusal.message, |result| result.text);
        assert!(said.contains(says), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_hundred_cost_at_most_four_points_a_pass_even_while_they_run() {
    for (case, points) in [("absent", 2.0), ("running", 4.0), ("by its URL", 2.0)] {
        let rig = Rig::new().await;
        let request = |_| {
            let commit = rig.repo.push("main");
            let run = commit.dispatch("Release");
            run.job("publish").start();
            match case {
                "absent" => workflow(&commit, "Deploy"),
                "running" => workflow(&commit, "Release"),
                _ => workflow_run(&run),
            }
        };
        assert_eq!(rig.points_of_a_quiet_pass(30 * SECOND, request).await, points, "{case}");
    }
}
