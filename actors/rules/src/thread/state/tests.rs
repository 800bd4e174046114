use wakeful_protocol::{Access, Caller, ErrorCode, EventKind, Hold, Mode, Spec, Turn};

use super::*;
use crate::{
    examples::{ci, cmd, draft, freeze, id, more_remarks, names, output, pr, report, thread, thread_with_news, timer},
    settings::Limits,
    thread::Reach,
    time::at,
};

fn update(state: &mut ThreadState, update: impl Into<ThreadUpdate>) {
    state.update(&update.into(), &Timing::default(), at(0));
}

fn frozen_names(state: &ThreadState) -> Vec<&'static str> {
    names(
        state
            .frozen()
            .into_iter()
            .flat_map(|wake| &wake.events)
            .map(|event| &event.kind),
    )
}

fn admit(state: &ThreadState, draft: &Draft) -> Result<Admission, ErrorCode> {
    let limits = Limits {
        thread_watches: 3,
        thread_commands: 1,
        ..Limits::default()
    };
    state
        .admit(draft, &[], Load::default(), &limits)
        .map_err(|refusal| refusal.code)
}

#[test]
fn the_turn_and_the_mode_decide_whether_wakes_are_held() {
    for (turn, mode, second, hold) in [
        (Turn::Idle, None, 0, None),
        (Turn::Running, None, 0, Some(Hold::TurnRunning)),
        (Turn::Running, Some(Mode::Steer), 0, None),
        (Turn::Running, None, 3600, None),
        (Turn::Blocked, Some(Mode::Steer), 3600, Some(Hold::TurnBlocked)),
    ] {
        let mut state = thread([]);
        update(&mut state, turn);
        assert_eq!(state.hold(mode, at(second)), hold, "{turn:?} {mode:?} {second}");
    }
}

#[test]
fn a_command_needs_the_threads_own_agent_and_full_access() {
    for (reported, assumed, caller, is_permitted) in [
        (Some(Access::Full), Access::Restricted, Caller::Agent, true),
        (None, Access::Full, Caller::Agent, true),
        (None, Access::Restricted, Caller::Agent, false),
        (Some(Access::Restricted), Access::Full, Caller::Agent, false),
        (Some(Access::Full), Access::Full, Caller::Subagent, false),
    ] {
        let mut state = thread([]);
        if let Some(access) = reported {
            update(&mut state, access);
        }
        let mut draft = draft(cmd());
        draft.request.assume_access = assumed;
        draft.request.caller = caller;
        assert_eq!(
            state.permits(&draft).is_ok(),
            is_permitted,
            "{reported:?} {assumed:?} {caller:?}"
        );
    }
}

#[test]
fn a_start_is_new_or_a_duplicate_or_past_a_limit() {
    let cases: [(Vec<Spec>, _, _); 5] = [
        (vec![pr()], ci(), Ok(Admission::New)),
        (vec![pr(), ci(), timer(1)], pr(), Ok(Admission::Existing(id("a")))),
        (vec![pr(), ci(), timer(1)], timer(1), Err(ErrorCode::Limit)),
        (vec![cmd()], output(), Err(ErrorCode::Limit)),
        (vec![cmd()], timer(1), Ok(Admission::New)),
    ];
    for (existing, asked, expected) in cases {
        let mut state = thread(existing);
        update(&mut state, Access::Full);
        assert_eq!(admit(&state, &draft(asked)), expected);
    }
}

#[test]
fn the_host_is_asked_for_access_only_if_that_is_all_that_a_start_lacks() {
    let check = |state: &ThreadState, spec, reach| state.host_check(&draft(spec), reach, &Timing::default(), at(0));
    let mut state = thread([]);
    assert_eq!(check(&state, pr(), Reach::Host), Some(HostCheck::CanWake));
    assert_eq!(check(&state, pr(), Reach::Subscriber(None)), None);
    assert_eq!(
        check(&state, cmd(), Reach::Host),
        Some(HostCheck::AccessFirst { was: None })
    );
    state.act(ThreadAction::Settle, 0, at(0));
    assert_eq!(check(&state, cmd(), Reach::Host), None);
}

#[test]
fn a_halt_ends_everything_and_refuses_what_was_issued_before_it() {
    for (action, old_start, new_start) in [
        (ThreadAction::Stop, ErrorCode::Stopped, Ok(Admission::New)),
        (
            ThreadAction::Settle,
            ErrorCode::ThreadInactive,
            Err(ErrorCode::ThreadInactive),
        ),
        (
            ThreadAction::Archive,
            ErrorCode::ThreadInactive,
            Err(ErrorCode::ThreadInactive),
        ),
    ] {
        let mut state = thread_with_news();
        freeze(&mut state);
        let mut queued = draft(pr());
        queued.request.generation = Some(state.generation());
        assert!(state.act(action, 0, at(1)).is_some(), "the frozen wake is given back");
        assert!(!state.is_live());
        assert_eq!(admit(&state, &queued), Err(old_start));
        assert_eq!(admit(&state, &draft(pr())), new_start);
    }
}

#[test]
fn losing_access_ends_only_the_command_watches_and_says_so() {
    let mut state = thread([pr(), cmd()]);
    update(&mut state, Access::Restricted);
    assert_eq!(state.pending_ids(), [id("a")]);
    freeze(&mut state);
    assert_eq!(frozen_names(&state), ["gave_up"]);
}

#[test]
fn a_frozen_wake_is_withdrawn_only_when_all_its_watches_are_cancelled() {
    let mut state = thread([pr(), ci()]);
    report(&mut state, "a", more_remarks());
    report(&mut state, "b", EventKind::Degraded { cause: "down".into() });
    freeze(&mut state);
    let wake = state.frozen().cloned();
    assert_eq!(state.cancel(&id("a"), at(1)), None);
    assert_eq!(state.frozen(), wake.as_ref());
    assert_eq!(state.cancel(&id("b"), at(1)), wake);
    assert!(!state.has_news());
}

#[test]
fn news_after_a_freeze_forms_the_next_wake_unless_that_one_thaws() {
    for (thaws, next) in [(false, vec!["degraded"]), (true, vec!["more_remarks", "degraded"])] {
        let mut state = thread_with_news();
        freeze(&mut state);
        report(&mut state, "a", EventKind::Degraded { cause: "down".into() });
        assert_eq!(frozen_names(&state), ["more_remarks"]);
        if thaws {
            state.thaw(at(0));
        } else {
            state.accept(at(1));
        }
        freeze(&mut state);
        assert_eq!(frozen_names(&state), next);
    }
}

#[test]
fn the_tenth_wake_in_a_row_with_only_remarks_ends_the_watch() {
    let mut state = thread([pr()]);
    for wake in 1..=10 {
        report(&mut state, "a", more_remarks());
        freeze(&mut state);
        assert_eq!(frozen_names(&state).contains(&"gave_up"), wake == 10);
        state.accept(at(wake));
    }
    assert!(!state.is_live());
}

#[test]
fn a_thread_is_pruned_after_its_retention_unless_it_has_to_remember_something() {
    let timing = Timing::default();
    for (action, is_pruned) in [(ThreadAction::Stop, true), (ThreadAction::Settle, false)] {
        let mut state = thread([pr()]);
        state.act(action, 0, at(0));
        let finished = Finished::of(&state);
        let due = state.prune_at(&finished, &timing, &Limits::default()).unwrap();
        assert_eq!(due, at(0) + timing.retention);
        state.prune(&finished, &timing, &Limits::default(), due);
        assert_eq!((state.ended_count(), state.is_blank()), (0, is_pruned));
    }
}
