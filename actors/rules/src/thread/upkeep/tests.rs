use wakeful_protocol::ThreadUpdate;

use super::*;
use crate::{
    examples::{pr, thread, thread_with_news},
    time::at,
};

const WEEK: i64 = 7 * 86_400;

#[test]
fn a_private_thread_is_stopped_once_its_subscriber_stays_away() {
    let timing = Timing::default();
    for (private, reach, chore) in [
        (true, Reach::Host, Some(Chore::Stop)),
        (true, Reach::Subscriber(None), None),
        (false, Reach::Nobody, None),
    ] {
        let mut state = thread([pr()]);
        let mut update = ThreadUpdate::default();
        update.private = Some(private);
        state.update(&update, &timing, at(0));
        let mut upkeep = Upkeep::default();
        assert_eq!(
            [0, 59].map(|second| upkeep.advance(&state, reach, &timing, at(second))),
            [None, None]
        );
        assert_eq!(upkeep.advance(&state, reach, &timing, at(60)), chore);
    }
}

#[test]
fn news_that_nobody_accepts_gets_a_last_chance_and_is_then_given_up() {
    let state = thread_with_news();
    let mut upkeep = Upkeep::default();
    for (second, gives_up) in [
        (WEEK - 1, false),
        (2 * WEEK, false),
        (2 * WEEK + 119, false),
        (2 * WEEK + 120, true),
    ] {
        let chore = upkeep.advance(&state, Reach::Nobody, &Timing::default(), at(second));
        assert_eq!(matches!(chore, Some(Chore::Abandon(_))), gives_up, "{second}");
    }
}

#[test]
fn a_failed_write_is_tried_again_after_a_wait_and_keeps_the_actor() {
    let timing = Timing::default();
    let mut upkeep = Upkeep::default();
    upkeep.write_failed(&timing, 7, at(0));
    assert_eq!([0, 1].map(|second| upkeep.must_write(None, at(second))), [false, true]);
    assert!(
        !upkeep
            .plan(&thread([]), Activity::default(), None, &timing, at(0))
            .is_idle
    );
    upkeep.write_succeeded(at(1));
    assert!(!upkeep.must_write(None, at(1)));
}

#[test]
fn an_actor_goes_only_when_it_has_nothing_under_way() {
    for (activity, is_idle) in [
        (Activity::default(), true),
        (
            Activity {
                is_live: true,
                ..Activity::default()
            },
            false,
        ),
        (
            Activity {
                is_engaged: true,
                ..Activity::default()
            },
            false,
        ),
    ] {
        let plan = Upkeep::default().plan(&thread([]), activity, Some(at(9)), &Timing::default(), at(0));
        assert_eq!(
            plan,
            Plan {
                ring_at: Some(at(9)),
                is_idle
            }
        );
    }
}
