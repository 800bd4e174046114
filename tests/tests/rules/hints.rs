//! Hints, as webhooks give them, mean only "look now".

use wakeful_actors::Hint;
use wakeful_protocol::{CiSpec, Spec, WatchRequest};
use wakeful_tests::github::Pull;

use crate::prelude::*;

async fn hourly(rig: &Rig) -> Pull {
    let pull = rig.repo.open_pull("A change");
    let mut request = pr(&pull);
    request.every = Some(HOUR);
    rig.start(request).await;
    pass(MINUTE).await;
    pull
}

async fn hint(rig: &Rig, numbers: &[u32], commit: Option<String>) {
    let mut hint = Hint::new("Acme/App".parse().unwrap());
    hint.numbers = numbers.into();
    hint.commit = commit;
    rig.runtime.hint(hint).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn only_the_targets_concerned_look_and_a_burst_is_one_read() {
    let rig = Rig::new().await;
    let pulls = [hourly(&rig).await, hourly(&rig).await, hourly(&rig).await];
    for _ in 0..50 {
        hint(&rig, &[1, 2, 99], None).await;
    }
    assert_eq!(rig.github.requests_in(MINUTE).await, [(2, 1)]);
    for pull in &pulls {
        pull.comment("bob", "hello");
    }
    hint(&rig, &[3], None).await;
    assert_eq!(types(&rig.events_in(SECOND).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_commit_concerns_the_pull_request_that_it_heads_and_its_ci_watch() {
    let rig = Rig::new().await;
    let head = hourly(&rig).await.head();
    let mut request = WatchRequest::new(Spec::Ci(CiSpec::new("acme/app".parse().unwrap(), &head.sha()[..8])));
    request.every = Some(HOUR);
    rig.start(request).await;
    head.status("deploy", StatusState::Failure);
    hint(&rig, &[], Some(head.sha())).await;
    assert_eq!(types(&rig.events_in(6 * SECOND).await), ["checks_failed"]);
    // The CI watch gives a workflow time to be queued, and does not wait out its hour for that.
    assert_eq!(types(&rig.events_in(31 * SECOND).await), ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_hint_that_comes_during_a_read_is_not_lost() {
    let rig = Rig::new().await;
    let pull = hourly(&rig).await;
    rig.github.set_delay(2 * SECOND);
    hint(&rig, &[1], None).await;
    pass(SECOND).await;
    pull.comment("bob", "hello");
    hint(&rig, &[1], None).await;
    assert_eq!(types(&rig.events_in(15 * SECOND).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn endless_hints_cost_one_read_in_five_seconds_and_change_no_result() {
    let rig = Rig::new().await;
    hourly(&rig).await;
    rig.github.take_log();
    for _ in 0..600 {
        hint(&rig, &[1], None).await;
        pass(SECOND / 10).await;
    }
    assert!(
        (11..=13).contains(&rig.github.log().len()),
        "{}",
        rig.github.log().len()
    );
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_hint_is_heeded_while_a_quick_status_is_held() {
    let rig = Rig::new().await;
    let pull = hourly(&rig).await;
    pull.head().status("cla", StatusState::Success);
    hint(&rig, &[1], None).await;
    assert_eq!(rig.events_in(6 * SECOND).await, []);
    pull.comment("bob", "hello");
    hint(&rig, &[1], None).await;
    assert_eq!(types(&rig.events_in(SECOND).await), ["remark"]);
}
