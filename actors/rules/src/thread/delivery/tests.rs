use super::{
    DeliveryAction::{Ask, Freeze, Offer, Refresh},
    *,
};
use crate::{
    examples::{freeze, id, pr, thread, thread_with_news},
    time::at,
};

struct Scene {
    delivery: DeliveryState,
    state: ThreadState,
    reach: Reach,
    store_differs: bool,
}

impl Scene {
    fn new(reach: Reach) -> Self {
        Self {
            delivery: DeliveryState::default(),
            state: thread_with_news(),
            reach,
            store_differs: false,
        }
    }

    fn next(&mut self, second: i64) -> Option<DeliveryAction> {
        let situation = Situation::of(&self.state, self.reach, self.store_differs, at(second));
        self.delivery.next(situation, &Timing::default(), at(second))
    }

    /// The actions until it has to wait. The host has nothing to report, and no news is perishable.
    fn run(&mut self, second: i64) -> Vec<DeliveryAction> {
        let mut actions = Vec::new();
        while let Some(action) = self.next(second) {
            match action {
                Ask => _ = self.delivery.take_state(None),
                Freeze => freeze(&mut self.state),
                Refresh | Offer => {}
            }
            actions.push(action);
        }
        actions
    }

    fn set_turn(&mut self, turn: Turn) {
        self.delivery.turn_reported(turn);
        self.state.update(&turn.into(), &Timing::default(), at(0));
    }

    fn answer(&mut self, answer: Answer, second: i64) {
        match self
            .delivery
            .take_answer(answer, &self.state, &Timing::default(), || 7, at(second))
        {
            AfterAnswer::Accepted(next, _) | AfterAnswer::Abandoned(next) | AfterAnswer::Deferred(next) => {
                self.state = next;
            }
            AfterAnswer::Unchanged => {}
        }
    }
}

#[test]
fn a_wake_is_frozen_before_it_is_offered_and_only_if_it_can_go() {
    for (reach, turn, actions) in [
        (Reach::Host, Turn::Idle, &[Ask, Freeze, Offer][..]),
        (Reach::Host, Turn::Running, &[Ask]),
        (Reach::Subscriber(None), Turn::Idle, &[Freeze, Offer]),
        (Reach::Subscriber(None), Turn::Running, &[]),
        (Reach::Subscriber(Some(Mode::Steer)), Turn::Running, &[Freeze, Offer]),
        (Reach::Nobody, Turn::Idle, &[]),
    ] {
        let mut scene = Scene::new(reach);
        scene.set_turn(turn);
        assert_eq!(scene.run(0), actions, "{reach:?} {turn:?}");
    }
}

#[test]
fn a_thread_with_no_news_asks_nothing() {
    let mut scene = Scene {
        state: thread([pr()]),
        ..Scene::new(Reach::Host)
    };
    scene.set_turn(Turn::Running);
    assert_eq!(scene.run(0), []);
    assert_eq!(scene.delivery.due(at(0)), None);
}

#[test]
fn nothing_is_offered_while_the_store_may_differ() {
    let mut scene = Scene {
        store_differs: true,
        ..Scene::new(Reach::Subscriber(None))
    };
    assert_eq!(scene.run(0), []);
}

#[test]
fn a_host_that_holds_a_wake_is_asked_again_at_intervals() {
    let mut scene = Scene::new(Reach::Host);
    scene.set_turn(Turn::Blocked);
    assert_eq!([0, 14, 15].map(|second| scene.run(second).len()), [1, 0, 1]);
}

#[test]
fn held_news_waits_for_a_fresh_read_but_not_for_ever() {
    for (is_refreshed, second, next) in [(false, 9, None), (true, 1, Some(Freeze)), (false, 10, Some(Freeze))] {
        let mut scene = Scene::new(Reach::Subscriber(None));
        scene.set_turn(Turn::Running);
        scene.run(0);
        scene.set_turn(Turn::Idle);
        assert_eq!(scene.next(0), Some(Refresh));
        scene
            .delivery
            .await_refresh([id("a")].into(), &Timing::default(), at(0));
        if is_refreshed {
            scene.delivery.refreshed(&id("a"), true);
        }
        assert_eq!(scene.next(second), next);
    }
}

#[test]
fn each_answer_leaves_the_thread_as_it_should() {
    for (answer, has_news, is_frozen, is_pending, turn) in [
        (Answer::Accepted, false, false, true, Turn::Idle),
        (Answer::TurnStarted, false, false, true, Turn::Running),
        (Answer::Gone, false, false, false, Turn::Idle),
        (Answer::Busy, true, false, true, Turn::Idle),
        (Answer::Retry("down".into()), true, true, true, Turn::Idle),
    ] {
        let mut scene = Scene::new(Reach::Host);
        scene.run(0);
        scene.answer(answer.clone(), 0);
        let state = &scene.state;
        let found = (
            state.has_news(),
            state.frozen().is_some(),
            state.is_pending(&id("a")),
            state.turn(at(0)),
        );
        assert_eq!(found, (has_news, is_frozen, is_pending, turn), "{answer:?}");
        assert_eq!(scene.run(0), [], "{answer:?}");
    }
}

#[test]
fn busy_keeps_an_id_that_the_host_may_have_had_before() {
    let mut scene = Scene::new(Reach::Subscriber(None));
    scene.run(0);
    scene.answer(Answer::Retry("down".into()), 0);
    assert_eq!(scene.run(5), [Offer]);
    scene.answer(Answer::Busy, 5);
    assert!(scene.state.frozen().is_some());
}

#[test]
fn a_report_of_the_turn_outranks_a_call_that_was_out_already() {
    let mut scene = Scene::new(Reach::Host);
    assert_eq!(scene.next(0), Some(Ask));
    scene.set_turn(Turn::Idle);
    assert_eq!(scene.delivery.take_state(Some(Turn::Running.into())), None);

    assert_eq!(scene.run(0), [Freeze, Offer]);
    scene.set_turn(Turn::Idle);
    scene.answer(Answer::TurnStarted, 0);
    assert_eq!(scene.state.turn(at(0)), Turn::Idle);
}
