use wakeful_forge::{
    Incomplete, MergeState,
    Outcome::{self, Failure, Pending, Success},
    PullState,
};
use wakeful_protocol::ErrorCode;

use super::*;
use crate::{
    examples::{HEAD, comments, fold, pr, pull, tell, unchanged, watch},
    source::Observation,
};

fn test_is(head: &str, outcome: Outcome) -> Reading {
    pull(head, &[("test", outcome)], |_| {})
}

fn conflict_is(conflicting: Option<bool>) -> Reading {
    pull(HEAD, &[("test", Pending)], |pull| pull.conflicting = conflicting)
}

#[test]
fn checks_are_told_when_they_change_and_not_again() {
    for (outcomes, told) in [
        ([Pending, Success, Success], ["", "checks_passed", ""]),
        ([Pending, Failure, Failure], ["", "checks_failed", ""]),
        ([Success, Success, Success], ["", "", ""]),
        ([Failure, Failure, Success], ["", "", "checks_passed"]),
        ([Success, Pending, Success], ["", "", "checks_passed"]),
    ] {
        assert_eq!(
            tell(pr(), &outcomes.map(|outcome| test_is(HEAD, outcome))),
            told,
            "{outcomes:?}"
        );
    }
}

#[test]
fn a_push_resets_what_was_told_and_a_former_head_needs_two_reads() {
    let readings = [
        test_is(HEAD, Success),
        test_is("b", Success),
        test_is(HEAD, Success),
        test_is(HEAD, Success),
    ];
    assert_eq!(tell(pr(), &readings), ["", "checks_passed", "", "checks_passed"]);
}

#[test]
fn an_incomplete_list_is_never_green() {
    let mut partial = test_is(HEAD, Success);
    partial.checks.as_mut().unwrap().gap = Some(Incomplete::gap());
    assert_eq!(
        tell(pr(), &[test_is(HEAD, Pending), partial, test_is(HEAD, Success)]),
        ["", "", "checks_passed"]
    );
}

#[test]
fn only_a_known_clean_merge_rearms_a_conflict() {
    let seen = [Some(false), Some(true), None, Some(true), Some(false), Some(true)];
    assert_eq!(
        tell(pr(), &seen.map(conflict_is)),
        ["", "conflict", "", "", "", "conflict"]
    );
}

#[test]
fn being_behind_is_told_once() {
    let seen = [MergeState::Blocked, MergeState::Behind, MergeState::Behind];
    let readings = seen.map(|state| pull(HEAD, &[("test", Pending)], |pull| pull.merge_state = Some(state)));
    assert_eq!(tell(pr(), &readings), ["", "behind", ""]);
}

#[test]
fn only_other_peoples_new_remarks_count() {
    let readings = [
        comments(&["bob"]),
        comments(&["bob", "agent"]),
        comments(&["bob", "agent", "eve"]),
        unchanged(),
    ];
    assert_eq!(tell(pr(), &readings), ["", "", "remark", ""]);
}

#[test]
fn a_strangers_words_are_not_quoted() {
    for (author, snippet) in [("bob", Some("hello")), ("stranger", None)] {
        let mut watch = watch(pr());
        fold(&mut watch, Observation::Reading(&comments(&[])), 0).unwrap();
        let events = fold(&mut watch, Observation::Reading(&comments(&[author])), 60)
            .unwrap()
            .events;
        assert!(matches!(&events[..], [EventKind::Remark(remark)] if remark.snippet.as_deref() == snippet));
    }
}

#[test]
fn its_end_ends_the_watch_and_refuses_a_start() {
    for (state, told) in [
        (PullState::Merged(None), "merged end"),
        (PullState::Closed(None), "closed end"),
    ] {
        let ended = pull(HEAD, &[("test", Pending)], |pull| pull.state = state);
        assert_eq!(tell(pr(), &[test_is(HEAD, Pending), ended.clone()]), ["", told]);
        assert_eq!(
            fold(&mut watch(pr()), Observation::Reading(&ended), 0)
                .unwrap_err()
                .code,
            ErrorCode::AlreadyEnded
        );
    }
}

#[test]
fn unsent_news_is_dropped_once_a_read_outdates_it() {
    for (later, stands) in [
        (test_is(HEAD, Success), true),
        (test_is(HEAD, Pending), false),
        (test_is("b", Success), false),
    ] {
        let mut watch = watch(pr());
        fold(&mut watch, Observation::Reading(&test_is(HEAD, Pending)), 0).unwrap();
        let green = fold(&mut watch, Observation::Reading(&test_is(HEAD, Success)), 60)
            .unwrap()
            .events
            .remove(0);
        fold(&mut watch, Observation::Reading(&later), 120).unwrap();
        assert_eq!(watch.revise(green).is_some(), stands);
    }
}
