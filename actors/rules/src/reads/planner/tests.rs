use std::{cell::Cell, rc::Rc};

use super::*;
use crate::{
    examples::{FORGE, unchanged},
    source::{Interest, ReadOrder},
    time::{MINUTE, at},
};

/// A watch, known by its number.
#[derive(Clone)]
struct Watcher {
    number: u32,
    is_wanted: Rc<Cell<bool>>,
}

impl Waiter for Watcher {
    fn is_wanted(&self) -> bool {
        self.is_wanted.get()
    }

    fn expect_at(&self, _: Timestamp) {}
}

struct Scene {
    planner: ReadPlanner<Watcher>,
    budget: Budget,
    /// The reads that are out: their serials, and the pull requests in each.
    sent: Vec<(u64, Vec<u32>)>,
    /// Each answered watch, and whether its read was good.
    answered: Vec<(u32, bool)>,
}

impl Scene {
    fn new() -> Self {
        let mut budget = Budget::new(50, FORGE, at(0));
        // An answer with no quota in it shows that the server has none.
        budget.charge(&Default::default(), at(0));
        let planner = ReadPlanner::new(FORGE, &Timing::default(), at(0));
        Self {
            planner,
            budget,
            sent: Vec::new(),
            answered: Vec::new(),
        }
    }

    fn give(&mut self, input: ReadInput<Watcher>, second: i64) {
        let timing = Timing::default();
        let mut cx = ReadContext {
            now: at(second),
            timing: &timing,
            budget: &mut self.budget,
            time_is_short: false,
        };
        for action in self.planner.handle(input, &mut cx) {
            match action {
                ReadAction::Send { serial, wants, .. } => self.sent.push((serial, wants.iter().map(number).collect())),
                ReadAction::Postpone { serial, results, .. } => self.give(ReadInput::Results(serial, results), second),
                ReadAction::Answer(watcher, answer) => self.answered.push((watcher.number, answer.result.is_ok())),
            }
        }
    }

    fn ask(&mut self, number: u32, pull: u32, when: When, second: i64) -> Watcher {
        let target = Arc::new(Target::Pull(format!("acme/app#{pull}").parse().unwrap()));
        let order = ReadOrder {
            interest: Interest {
                target,
                node: None,
                head: None,
                known: Default::default(),
                ticket_as_given: None,
            },
            when,
            every: MINUTE,
            lively: false,
            last_read: at(0),
            last_thorough_read: at(0),
            reread_at: Timestamp::MAX,
        };
        let waiter = Watcher {
            number,
            is_wanted: Rc::new(Cell::new(true)),
        };
        self.give(
            ReadInput::Ask(Box::new(Ask {
                order,
                waiter: waiter.clone(),
            })),
            second,
        );
        waiter
    }

    /// Answers the reads that are out. One that names the `bad` pull request fails as a whole.
    fn respond(&mut self, bad: Option<u32>, second: i64) {
        for (serial, pulls) in std::mem::take(&mut self.sent) {
            let fails = bad.is_some_and(|bad| pulls.contains(&bad));
            let result = if fails {
                Err(ReadError::Unanswered("502".into()))
            } else {
                Ok(unchanged())
            };
            self.give(ReadInput::Results(serial, vec![result; pulls.len()]), second);
        }
    }

    fn pulls_sent(&self) -> Vec<Vec<u32>> {
        self.sent.iter().map(|(_, pulls)| pulls.clone()).collect()
    }
}

fn number(want: &Want) -> u32 {
    let Target::Pull(item) = &want.target else {
        panic!("only pull requests are asked for")
    };
    item.number
}

#[test]
fn a_read_goes_when_it_is_due() {
    for (when, due) in [(When::Now, 5), (When::Next, 60), (When::At(at(30)), 30)] {
        let mut scene = Scene::new();
        scene.ask(1, 7, when, 5);
        if due > 5 {
            assert_eq!((scene.sent.len(), scene.planner.ring_at()), (0, Some(at(due))));
            scene.give(ReadInput::Ring, due);
        }
        assert_eq!(scene.pulls_sent(), [[7]], "{when:?}");
    }
}

#[test]
fn watches_share_a_pass_and_each_target_is_read_once() {
    let mut scene = Scene::new();
    for (watch, pull) in [(1, 7), (2, 7), (3, 8)] {
        scene.ask(watch, pull, When::Next, watch.into());
    }
    scene.give(ReadInput::Ring, 60);
    assert_eq!(scene.pulls_sent(), [[7, 8]]);
    scene.respond(None, 60);
    assert_eq!(scene.answered, [(1, true), (2, true), (3, true)]);
    assert_eq!(scene.planner.ring_at(), None);
}

#[test]
fn a_read_that_nobody_wants_any_more_is_not_made() {
    let mut scene = Scene::new();
    scene.ask(1, 7, When::Next, 0).is_wanted.set(false);
    scene.give(ReadInput::Ring, 60);
    assert!(scene.sent.is_empty());
}

#[test]
fn a_hint_hastens_only_what_it_concerns_and_not_a_backoff() {
    let mut scene = Scene::new();
    scene.ask(1, 7, When::Next, 0);
    scene.ask(2, 8, When::Next, 0);
    scene.ask(3, 9, When::At(at(50)), 0);
    let mut hint = Hint::new("acme/app".parse().unwrap());
    hint.numbers = vec![7, 9];
    scene.give(ReadInput::Hint(Box::new(hint)), 10);
    scene.give(ReadInput::Ring, 11);
    assert_eq!(scene.pulls_sent(), [[7]]);
}

#[test]
fn one_bad_target_fails_alone() {
    let mut scene = Scene::new();
    for pull in 1..=25 {
        scene.ask(pull, pull, When::Next, 0);
    }
    for second in 60..90 {
        scene.give(ReadInput::Ring, second);
        scene.respond(Some(13), second);
    }
    scene.answered.sort();
    assert_eq!(
        scene.answered,
        (1..=25).map(|watch| (watch, watch != 13)).collect::<Vec<_>>()
    );
}

#[test]
fn a_watch_that_only_rode_along_is_not_charged_with_a_failure() {
    let mut scene = Scene::new();
    scene.ask(1, 7, When::Next, 0);
    scene.ask(2, 7, When::Now, 5);
    scene.respond(Some(7), 5);
    assert_eq!(scene.answered, [(2, false)]);
    assert_eq!(scene.planner.ring_at(), Some(at(60)));
}
