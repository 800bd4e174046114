use super::*;
use crate::{
    examples::{fold, watch, words},
    kinds::Watch,
    source::{Observation, Request},
    time::at,
};

fn begun() -> Watch {
    let mut spec = RunSpec::new(CommandLine::new(["make"], "/"));
    spec.command.variables.insert("KEY".into(), "a secret".into());
    spec.pattern = Some("ready".into());
    let mut watch = watch(Spec::Run(spec));
    fold(&mut watch, Observation::Run(&RunReport::bare(RunState::Running)), 0).unwrap();
    watch
}

fn order(watch: &Watch) -> RunOrder {
    let Request::Follow(order) = watch.request() else {
        panic!("it is no run")
    };
    order
}

fn matched(state: RunState) -> RunReport {
    RunReport {
        matched: Some(("ready".into(), 6)),
        ..RunReport::bare(state)
    }
}

#[test]
fn each_end_is_told_after_any_lines_that_matched() {
    let exited = RunState::Exited { code: 3, at: at(50) };
    for (report, told) in [
        (RunReport::bare(RunState::Running), ""),
        (matched(RunState::Running), "output"),
        (RunReport::bare(exited.clone()), "finished end"),
        (
            RunReport::bare(RunState::Killed { signal: 9, at: at(50) }),
            "finished end",
        ),
        (matched(exited), "output finished end"),
        (matched(RunState::Lost), "output gave_up end"),
    ] {
        assert_eq!(words(&fold(&mut begun(), Observation::Run(&report), 60).unwrap()), told);
    }
}

#[test]
fn its_time_is_that_of_its_end_and_not_of_the_look() {
    let report = RunReport::bare(RunState::Exited { code: 0, at: at(50) });
    let events = fold(&mut begun(), Observation::Run(&report), 9000).unwrap().events;
    assert!(matches!(&events[..], [EventKind::Finished(end)] if end.seconds == 50 && end.code == Some(0)));
}

#[test]
fn no_later_look_and_no_stored_copy_can_start_it_or_has_its_variables() {
    assert!(order(&begun()).launch.is_none());
    let mut spec = RunSpec::new(CommandLine::new(["make"], "/"));
    spec.command.variables.insert("KEY".into(), "a secret".into());
    let stored = serde_json::to_string(&watch(Spec::Run(spec))).unwrap();
    assert!(!stored.contains("a secret"), "{stored}");
    assert!(order(&serde_json::from_str(&stored).unwrap()).launch.is_none());
}

#[test]
fn ten_wakes_end_the_search_and_lines_that_join_unsent_ones_are_no_wake() {
    for (is_unsent, goes_on) in [(false, false), (true, true)] {
        let mut watch = begun();
        for _ in 0..MAX_MATCH_WAKES {
            fold(&mut watch, Observation::Run(&matched(RunState::Running)), 60).unwrap();
            if is_unsent {
                watch.revise(EventKind::Output { text: "ready".into() });
            }
        }
        assert_eq!(order(&watch).search.is_some(), goes_on);
        assert_eq!(watch.describe().current.summary.contains("only its end"), !goes_on);
    }
}
