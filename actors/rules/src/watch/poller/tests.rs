use wakeful_forge::{Outcome, ReadError, Reading};
use wakeful_protocol::Spec;

use super::*;
use crate::{
    examples::{ci, cmd, draft, exit, output, pr, pull, timer, unchanged, words},
    time::at,
};

struct Scene {
    poller: Poller,
    stats: LookStats,
    is_paused: bool,
    /// The last report, until it is stored.
    reported: Option<Progress>,
}

impl Scene {
    fn new(spec: Spec, begin: Begin) -> Self {
        let draft = draft(spec);
        let poller = Poller::new(draft.terms, Arc::new(Progress::new(draft.watch)), begin, at(0));
        Self {
            poller,
            stats: LookStats::default(),
            is_paused: false,
            reported: None,
        }
    }

    /// A watch on a forge whose first look is stored, and whose next has been asked for.
    fn started(spec: Spec) -> Self {
        let mut scene = Self::new(spec, Begin::Start);
        assert_eq!(scene.give(PollInput::Begin, 0), "read Now");
        assert_eq!(scene.give(read(Ok(()), 0), 0), "report First: ");
        assert_eq!(scene.store(0), "read Next");
        scene
    }

    /// The action that an input brings, in words.
    fn give(&mut self, input: PollInput, second: i64) -> String {
        let mut cx = PollContext {
            now: at(second),
            origin: at(0),
            uptime: time::between(at(0), at(second)),
            timing: &Timing::default(),
            limits: &Limits::default(),
            random: &|| 1 << 31,
            is_paused: self.is_paused,
            stats: &mut self.stats,
        };
        match self.poller.handle(input, &mut cx) {
            None => String::new(),
            Some(PollAction::Read(order)) => format!("read {:?}", order.when).split('(').next().unwrap().into(),
            Some(PollAction::Run { urgent: true, .. }) => "run urgently".into(),
            Some(PollAction::Run { urgent: false, .. }) => "run".into(),
            Some(PollAction::Follow { .. }) => "follow".into(),
            Some(PollAction::Probe { .. }) => "probe".into(),
            Some(PollAction::Inquire { patience, .. }) => format!("inquire for {patience:?}"),
            Some(PollAction::Report { step: Err(refusal), .. }) => format!("refuse: {}", refusal.code),
            Some(PollAction::Report { reason, step: Ok(step) }) => {
                self.reported = Some(step.progress);
                format!("report {reason:?}: {}", words(&step.findings))
            }
        }
    }

    fn store(&mut self, second: i64) -> String {
        let progress = self.reported.take().expect("there is a report");
        self.give(PollInput::Stored(Arc::new(progress)), second)
    }
}

fn read(result: Result<(), ReadError>, second: i64) -> PollInput {
    answer(result.map(|()| unchanged()), second)
}

fn answer(result: Result<Reading, ReadError>, second: i64) -> PollInput {
    let is_own_failure = matches!(result, Err(ReadError::NotFound(_)));
    let answer = ReadAnswer {
        result,
        is_own_failure,
        afresh: false,
        is_thorough: true,
        issued: at(second),
        at: at(second),
    };
    PollInput::Looked(Look::Read(Arc::new(answer)))
}

fn not_found() -> Result<(), ReadError> {
    Err(ReadError::NotFound("gone".into()))
}

fn offline() -> Result<(), ReadError> {
    Err(ReadError::Offline("no route".into()))
}

#[test]
fn a_look_that_changes_nothing_is_not_reported() {
    for (result, action) in [
        (Ok(()), "read Next"),
        (offline(), "read AfterTrouble"),
        (Err(ReadError::RateLimited { until: at(600) }), "read At"),
        (not_found(), "report Routine: "),
    ] {
        assert_eq!(Scene::started(pr()).give(read(result, 60), 60), action);
    }
}

#[test]
fn a_first_look_refuses_only_what_cannot_come_right() {
    for (input, second, action) in [
        (read(not_found(), 0), 0, "refuse: not_found"),
        (read(offline(), 0), 0, "report First: "),
        (PollInput::Ring, 9, ""),
        (PollInput::Ring, 10, "report First: "),
    ] {
        let mut scene = Scene::new(pr(), Begin::Start);
        scene.give(PollInput::Begin, 0);
        assert_eq!(scene.give(input, second), action);
    }
}

#[test]
fn the_eighth_failure_of_its_own_ends_a_watch_that_gives_up() {
    for (spec, eighth) in [(pr(), "report Routine: gave_up end"), (ci(), "report Routine: ")] {
        let mut scene = Scene::started(spec);
        for second in 1..8 {
            assert_eq!(scene.give(read(not_found(), second), second), "report Routine: ");
            scene.store(second);
        }
        assert_eq!(scene.give(read(not_found(), 8), 8), eighth);
    }
}

#[test]
fn nothing_is_asked_until_a_report_is_stored() {
    let mut scene = Scene::started(pr());
    scene.give(read(not_found(), 60), 60);
    assert_eq!(scene.give(PollInput::Refresh, 60), "");
    assert_eq!(scene.store(60), "read Now");
}

#[test]
fn a_lost_look_and_a_failed_write_are_tried_again_after_a_wait() {
    let mut scene = Scene::started(pr());
    assert_eq!(scene.give(PollInput::LookLost, 60), "");
    assert_eq!(scene.give(PollInput::Ring, 61), "read At");
    scene.give(read(not_found(), 61), 61);
    assert_eq!(scene.give(PollInput::NotStored, 61), "");
    assert_eq!(scene.give(PollInput::Ring, 63), "read At");
}

#[test]
fn a_deadline_that_passed_in_sleep_waits_for_the_network() {
    for (second, action) in [(900, "report Last: expired end"), (5000, "")] {
        let mut scene = Scene::started(ci());
        assert_eq!(scene.poller.ring_at(), Some(at(900)));
        assert_eq!(scene.give(PollInput::Ring, second), "read Now");
        assert_eq!(scene.give(read(offline(), second), second), action);
    }
}

#[test]
fn a_timer_sleeps_until_its_time() {
    let mut scene = Scene::new(timer(60), Begin::Resume);
    assert_eq!(scene.give(PollInput::Begin, 0), "");
    assert_eq!(scene.poller.ring_at(), Some(at(60)));
    assert_eq!(scene.give(PollInput::Ring, 59), "");
    assert_eq!(scene.give(PollInput::Ring, 60), "report Routine: timer end");
}

#[test]
fn only_a_probe_answers_its_start_before_its_first_run_ends() {
    for (spec, action) in [(cmd(), "report First: "), (output(), "")] {
        let mut scene = Scene::new(spec, Begin::Start);
        assert_eq!(scene.give(PollInput::Begin, 0), "run urgently");
        assert_eq!(scene.give(PollInput::Ring, 10), action);
        assert!(scene.poller.is_looking());
    }
}

#[test]
fn a_paused_command_runs_once_the_pause_is_lifted() {
    let mut scene = Scene::new(output(), Begin::Start);
    scene.is_paused = true;
    assert_eq!(scene.give(PollInput::Begin, 0), "run urgently");
    scene.give(PollInput::Looked(Look::Ran(Arc::new(exit(0, "one", "")))), 0);
    assert_eq!(scene.store(0), "");
    assert_eq!(scene.give(PollInput::Ring, 600), "");
    assert_eq!(scene.stats.next_look, None);
    scene.is_paused = false;
    assert_eq!(scene.give(PollInput::Unpaused, 700), "run");
}

fn failure(second: i64) -> PollInput {
    answer(Ok(pull("aaaaaaaa", &[("test", Outcome::Failure)], |_| {})), second)
}

#[test]
fn a_failure_is_reported_once_it_is_explained_or_its_time_is_up() {
    for (input, second, action) in [
        (
            PollInput::Explained(Box::default()),
            61,
            "report Routine: checks_failed",
        ),
        (PollInput::Refresh, 61, ""),
        (PollInput::Ring, 68, ""),
        (PollInput::Ring, 69, "report Routine: checks_failed"),
    ] {
        let mut scene = Scene::started(pr());
        assert_eq!(scene.give(failure(60), 60), "inquire for 8s");
        assert_eq!(scene.give(input, second), action);
    }
}

#[test]
fn an_inquiry_has_only_what_is_left_of_a_starts_time() {
    for (second, action) in [(5, "inquire for 3s"), (9, "report First: ")] {
        let mut scene = Scene::new(pr(), Begin::Start);
        scene.give(PollInput::Begin, 0);
        assert_eq!(scene.give(failure(second), second), action);
    }
}
