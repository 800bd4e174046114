use wakeful_protocol::ErrorCode;

use super::*;
use crate::{
    examples::{cmd, exit, fold, output, watch, words},
    source::Observation,
};

/// What a run tells, after a first one that was quiet.
fn second_run(spec: Spec, first: &CommandOutcome, outcome: &CommandOutcome) -> Findings {
    let mut watch = watch(spec);
    assert_eq!(words(&fold(&mut watch, Observation::Outcome(first), 0).unwrap()), "");
    fold(&mut watch, Observation::Outcome(outcome), 60).unwrap()
}

#[test]
fn a_probe_fires_only_on_the_status_that_was_named() {
    for (outcome, told) in [
        (exit(0, "up", ""), "exited end"),
        (exit(1, "", ""), ""),
        (exit(127, "", ""), ""),
        (CommandOutcome::TimedOut(String::new()), ""),
        (CommandOutcome::Delayed("no files".into()), ""),
        (CommandOutcome::NotStarted("gone".into()), "failure"),
    ] {
        assert_eq!(
            words(&second_run(cmd(), &exit(1, "", ""), &outcome)),
            told,
            "{outcome:?}"
        );
    }
}

#[test]
fn output_is_news_only_when_it_differs() {
    for (outcome, told) in [
        (exit(0, "two", ""), "output"),
        (exit(0, " one\n", ""), ""),
        (exit(0, "", ""), ""),
        (exit(1, "", ""), ""),
        (exit(1, "", "denied"), "failure"),
        (exit(2, "two", ""), "failure"),
        (CommandOutcome::TimedOut(String::new()), "failure"),
        (CommandOutcome::TooLong, "gave_up end"),
    ] {
        assert_eq!(
            words(&second_run(output(), &exit(0, "one", ""), &outcome)),
            told,
            "{outcome:?}"
        );
    }
}

#[test]
fn added_lines_leave_out_what_the_last_output_had() {
    let Spec::Output(mut spec) = output() else {
        panic!("that is an output spec")
    };
    spec.added_lines = true;
    for (printed, added) in [("one\ntwo\nthree", Some("three")), ("two", None)] {
        let findings = second_run(
            Spec::Output(spec.clone()),
            &exit(0, "one\ntwo", ""),
            &exit(0, printed, ""),
        );
        assert_eq!(
            findings.events,
            Vec::from_iter(added.map(|text| EventKind::Output { text: text.into() }))
        );
    }
}

#[test]
fn a_first_run_that_fails_refuses_the_start() {
    for (spec, outcome, code) in [
        (cmd(), exit(127, "not found", ""), ErrorCode::Invalid),
        (cmd(), CommandOutcome::NotStarted("gone".into()), ErrorCode::Invalid),
        (output(), exit(2, "", "denied"), ErrorCode::Invalid),
        (output(), CommandOutcome::TooLong, ErrorCode::Invalid),
        (
            output(),
            CommandOutcome::Delayed("no files".into()),
            ErrorCode::Unavailable,
        ),
    ] {
        let refusal = fold(&mut watch(spec), Observation::Outcome(&outcome), 0).unwrap_err();
        assert_eq!(refusal.code, code, "{outcome:?}");
    }
}

#[test]
fn one_command_with_another_trigger_is_another_watch() {
    for (first, second, is_same) in [
        (cmd(), cmd(), true),
        (output(), output(), true),
        (cmd(), output(), false),
    ] {
        assert_eq!(
            watch(first).duplicate_of(&watch(second.clone()), &second).is_some(),
            is_same
        );
    }
}
