//! Repeating timers.

use wakeful_protocol::{Schedule, ScheduleSpec, Spec, WatchRequest};

use crate::prelude::*;

fn hourly() -> WatchRequest {
    WatchRequest::new(Spec::Schedule(ScheduleSpec::new(Schedule::Every(HOUR))))
}

#[tokio::test(start_paused = true)]
async fn it_wakes_each_period_and_the_loop_guard_leaves_it_alone() {
    let rig = Rig::new().await;
    rig.start(hourly()).await;
    assert_eq!(types(&rig.events_in(DAY + MINUTE).await), ["timer"; 24]);
}

#[tokio::test(start_paused = true)]
async fn occurrences_missed_by_the_node_or_behind_a_turn_become_one() {
    let mut rig = Rig::new().await;
    rig.start(hourly()).await;
    rig.restart_after(3 * HOUR + MINUTE, |_| {}).await;
    assert_eq!(rig.news().await, ["timer"]);
    assert_eq!(rig.watch().await.current.missed, Some(2));

    rig.set(Turn::Blocked).await;
    assert_eq!(rig.events_in(4 * HOUR).await, []);
    rig.set(Turn::Idle).await;
    let wake = rig.wake().await;
    assert_eq!(wake.events.len(), 1);
    assert!(wake.text.contains("3 earlier occurrences"), "{}", wake.text);
}

#[tokio::test(start_paused = true)]
async fn it_ends_after_thirty_days_unless_asked_not_to() {
    for (deadline, last) in [(Deadline::Default, "expired"), (Deadline::Never, "timer")] {
        let rig = Rig::new().await;
        let mut request = hourly();
        request.deadline = deadline;
        rig.start(request).await;
        assert_eq!(types(&rig.events_in(31 * DAY).await).last(), Some(&last));
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_warns_if_the_first_time_comes_after_the_deadline() {
    let rig = Rig::new().await;
    for (deadline, warns) in [(MINUTE, true), (DAY, false)] {
        let mut request = hourly();
        request.deadline = Deadline::After(deadline);
        let text = rig.start(request).await.text;
        assert_eq!(text.contains("only expire"), warns, "{text}");
    }
}
