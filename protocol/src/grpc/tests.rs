//! Every value survives the wire, and values of a later release are refused or tolerated as promised.

use std::{collections::BTreeSet, fmt::Debug, time::Duration};

use prost::Message;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::v1;
use crate::*;

const TIME: &str = "2030-01-31T09:00:00.5Z";
const LATER_RELEASE: i32 = 99;

fn wire<M: Message + Default>(message: M) -> M {
    M::decode(&*message.encode_to_vec()).unwrap()
}

fn survives<T, M>(value: Value) -> T
where
    T: DeserializeOwned + Clone + Debug + PartialEq + TryFrom<M, Error: Debug>,
    M: Message + Default + From<T>,
{
    let value: T = serde_json::from_value(value).unwrap();
    assert_eq!(T::try_from(wire(M::from(value.clone()))).unwrap(), value);
    value
}

fn check() -> Value {
    json!({
        "name": "n", "url": "u", "conclusion": "c", "workflow": "CI", "required": true, "attempt": 2, "failures": 3,
        "fails_on_base": true, "step": "test", "log": "one\ntwo",
    })
}

fn watch(delivery: Value) -> Value {
    json!({
        "id": "w", "thread": "t", "kind": "pr", "target": "url", "label": "label", "state": "failed", "reason": "why",
        "note": "note", "interval_seconds": 0.25, "started_at": TIME, "deadline": "2031-01-01T00:00:00Z",
        "ended_at": "2032-01-01T00:00:00Z", "last_look": "2033-01-01T00:00:00Z", "next_look": "1960-01-01T00:00:00.5Z",
        "last_error": "error", "attached": true, "delivery": delivery,
        "discarded": [{"type": "ready", "head": "h"}],
        "current": {
            "summary": "s", "checks": "none", "counts": {"passed": 1, "failed": 2, "pending": 3}, "head": "h",
            "title": "title", "base": "main", "merge": "blocked", "blockers": Blocker::ALL, "queue_checks": [check()],
            "ignored_remarks": {"own": 1, "authors": 2, "event_off": 3}, "workflows": ["CI"], "missed": 2,
        },
    })
}

fn thread() -> Value {
    let deliveries = [
        json!({"state": "held", "why": "lingering"}),
        json!({"state": "offered", "error": "e"}),
        json!({"state": "accepted", "at": TIME}),
    ];
    json!({
        "id": "t", "turn": "running", "waiting": true, "mode": "steer", "access": "restricted", "state": "settled",
        "error": "no disk", "subagent": true, "generation": 7, "wakes": [{"id": "k", "text": "text", "delivery": deliveries[0]}],
        "watches": deliveries.map(watch),
    })
}

fn thread_id() -> ThreadId {
    "t".parse().unwrap()
}

#[test]
fn every_event_survives_the_wire() {
    // Each event takes the fields that it has from this one object.
    let events = EventType::ALL.iter().map(|name| {
        json!({
            "watch": "w", "type": name, "head": "head", "checks": [check()],
            "missing": ["m"], "author": "author", "url": "url", "edited": true, "snippet": "snippet", "path": "path",
            "review": "dismissed", "count": 3, "base": "base", "cause": "cause", "actor": "actor", "due": TIME,
            "late_seconds": 4, "last_seen": "seen", "reason": "wake_limit", "title": "title", "text": "text",
            "code": 5, "bot": true, "body": "body", "added": "added", "line": 6, "resolved": false,
            "reply_to": "question", "commit": "commit", "content": "thumbs_up", "signal": 9, "seconds": 7,
            "log": "log", "name": "name", "from": "from", "sender": "agent", "state": "failure",
            "environment": "environment", "description": "description", "tag": "tag", "prerelease": true,
        })
    });
    let events: Vec<_> = events.collect();
    let wake = json!({"id": "k", "thread": "t", "text": "text", "events": events, "watches": [watch(Value::Null)]});
    let wake = survives::<Wake, v1::Wake>(wake);
    assert!(wake.events.iter().all(|event| event.kind != EventKind::Unknown));
}

#[test]
fn every_view_survives_the_wire() {
    let with = |mut object: Value, more: Value| {
        object
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        object
    };
    let report = json!({"cancelled": ["w"], "recalled": {"wake": "k", "withdrawn": true}});
    survives::<ActionReport, v1::ActOnThreadResponse>(with(thread(), report));
    let started = json!({
        "existing": true, "ignored_options": ["note"], "account": "me", "text": "text",
        "standing": [{"type": "checks_failed", "head": "h", "checks": [check()]}],
    });
    survives::<Started, v1::StartWatchResponse>(with(watch(Value::Null), started));
    survives::<TicketSnapshot, v1::TicketSnapshot>(json!({
        "url": "u", "title": "t", "state": "merged", "draft": true, "answered": false, "comments": 3, "read_at": TIME,
    }));
    survives::<Status, v1::Status>(json!({
        "threads": 1, "watches": 2, "wakes": 3, "restarts": 4, "store_writes": 5, "store_error": "full",
        "damaged_records": 6, "cluster": {"nodes": [{"address": "a", "shards": 256}]},
        "github": [{
            "host": "h", "account": "a", "token_source": "s", "limit": 7, "remaining": 0, "resets_at": TIME,
            "requests": 8, "points": 9, "paused_until": "2031-01-01T00:00:00Z", "last_error": "e",
        }],
    }));
}

#[test]
fn every_start_survives_the_wire() {
    let pull = PullRequestSpec {
        target: "acme/app#7".parse().unwrap(),
        on: EventType::ALL.iter().copied().collect(),
        ignore: BTreeSet::from([EventType::Merged]),
        remarks: RemarkOptions {
            ignore_authors: ["bot".into()].into(),
            quote: Some(Quote::None),
            own: Some(Own::Marked),
            as_login: Some("ben".into()),
        },
        ignore_checks: ["codecov/*".into()].into(),
    };
    let ticket = TicketSpec {
        target: pull.target.clone(),
        attach: true,
        remarks: pull.remarks.clone(),
    };
    let ci = CiSpec {
        fail_fast: true,
        ignore_checks: ["nightly ?".into()].into(),
        ..CiSpec::new(pull.target.repository.clone(), "abc1234")
    };
    let command = CommandLine {
        path: Some("/bin".into()),
        ..CommandLine::new(["cat", "a b"], "/srv")
    };
    for (spec, deadline) in [
        (Spec::Ticket(ticket), Deadline::Default),
        (Spec::Ci(ci), Deadline::Default),
        (
            Spec::Cmd(CmdSpec {
                command: command.clone(),
                exit_codes: [0, 255].into(),
            }),
            Deadline::Default,
        ),
        (
            Spec::Output(OutputSpec {
                command,
                label: Some("log".into()),
                added_lines: true,
            }),
            Deadline::Default,
        ),
        (Spec::PullRequest(pull), "none".parse().unwrap()),
        (Spec::Timer("90s".parse().unwrap()), "1h".parse().unwrap()),
        (Spec::Timer(TIME.parse().unwrap()), Deadline::Default),
    ] {
        let (every, note, generation) = (
            Some(Duration::from_millis(250)),
            Some("note".into()),
            Some(Generation(0)),
        );
        let request = WatchRequest {
            every,
            deadline,
            note,
            caller: Caller::User,
            linger: Some(Duration::ZERO),
            generation,
            ..WatchRequest::new(spec)
        };
        assert_eq!(
            wire(v1::StartWatchRequest::new(&thread_id(), request.clone())).read(),
            Ok((thread_id(), request))
        );
    }
}

#[test]
fn an_edit_survives_the_wire_and_names_only_what_it_was_given() {
    let full = WatchOptions {
        note: Some(String::new()),
        every: Some(Duration::from_millis(250)),
        deadline: "1h".parse().unwrap(),
        linger: Some(Duration::ZERO),
        on: [EventType::Ready].into(),
        ignore: [EventType::Reaction].into(),
        remarks: RemarkOptions {
            ignore_authors: ["noisy".into()].into(),
            quote: Some(Quote::Trusted),
            own: Some(Own::Account),
            as_login: Some(String::new()),
        },
        unignore_authors: ["useful".into()].into(),
        ignore_checks: ["codecov/*".into()].into(),
        unignore_checks: ["lint".into()].into(),
        fail_fast: Some(false),
        label: Some("label".into()),
    };
    let endless = WatchOptions {
        deadline: Deadline::Never,
        ..WatchOptions::default()
    };
    let watch: WatchId = "w".parse().unwrap();
    for (only_in, options) in [
        (Some(thread_id()), full),
        (None, endless),
        (None, WatchOptions::default()),
    ] {
        let sent = v1::EditWatchRequest::new(&watch, only_in.as_ref(), options.clone());
        assert_eq!(wire(sent).read(), Ok((watch.clone(), only_in, options)));
    }
}

#[test]
fn there_are_blockers_whenever_there_is_a_merge_state() {
    survives::<Current, v1::Current>(json!({"summary": "s"}));
    for merge in Merge::ALL {
        survives::<Current, v1::Current>(json!({"summary": "s", "merge": merge, "blockers": []}));
    }
}

#[test]
fn a_merge_state_of_a_later_release_is_unknown_and_its_blockers_still_block() {
    let read = Current::from(v1::Current {
        merge: LATER_RELEASE,
        blockers: vec![LATER_RELEASE, LATER_RELEASE + 1],
        ..Default::default()
    });
    assert_eq!(read.merge, Some(Merge::Unknown));
    assert_eq!(read.blockers, Some(vec![Blocker::Other]));
}

#[test]
fn unspecified_access_is_restricted_and_an_exit_status_must_fit_a_byte() {
    let start = |code| {
        let cmd = v1::CmdSpec {
            command: Some(Default::default()),
            exit_codes: vec![code],
        };
        let spec = Some(v1::start_watch_request::Spec::Cmd(cmd));
        v1::StartWatchRequest {
            thread: "t".into(),
            spec,
            ..Default::default()
        }
        .read()
    };
    assert_eq!(start(255).unwrap().1.assume_access, Access::Restricted);
    assert!(start(256).unwrap_err().message.contains("0 to 255"));
}

#[test]
fn every_other_request_survives_the_wire() {
    let (t, wake) = (thread_id(), "k".parse::<WakeId>().unwrap());
    let full = ThreadUpdate {
        mode: Some(Mode::Queue),
        subagent: Some(false),
        private: Some(true),
        ..Turn::Idle.into()
    };
    for update in [ThreadUpdate::default(), Access::Full.into(), full] {
        assert_eq!(
            wire(v1::UpdateThreadRequest::new(&t, update.clone())).read(),
            Ok((t.clone(), update))
        );
    }
    for &action in ThreadAction::ALL {
        assert_eq!(
            wire(v1::ActOnThreadRequest::new(&t, action)).read(),
            Ok((t.clone(), action))
        );
    }
    for mode in [None, Some(Mode::Steer)] {
        assert_eq!(wire(v1::SubscribeRequest::new(&t, mode)).read(), Ok((t.clone(), mode)));
    }
    for answer in [
        Answer::Accepted,
        Answer::TurnStarted,
        Answer::Busy,
        Answer::Gone,
        Answer::Retry("why".into()),
    ] {
        assert_eq!(
            wire(v1::AcknowledgeRequest::new(&wake, answer.clone())).read(),
            Ok((wake.clone(), answer))
        );
    }
}

#[test]
fn every_error_keeps_its_code_and_message() {
    for &code in ErrorCode::ALL {
        let error = Error::new(code, "why");
        assert_eq!(Error::from(tonic::Status::from(error.clone())), error);
    }
    assert_eq!(
        Error::from(tonic::Status::unknown("h2 error")).code,
        ErrorCode::Unavailable
    );
}

#[test]
fn a_request_that_is_not_understood_is_refused() {
    let update = v1::UpdateThreadRequest {
        thread: "t".into(),
        turn: LATER_RELEASE,
        ..Default::default()
    };
    assert!(update.read().unwrap_err().message.contains("`turn`"));
    assert!(
        v1::StartWatchRequest {
            thread: "t".into(),
            ..Default::default()
        }
        .read()
        .is_err()
    );
    for seconds in [-1, i64::MAX] {
        let mut start = v1::StartWatchRequest::new(&thread_id(), WatchRequest::new(Spec::Timer("1s".parse().unwrap())));
        start.every = Some(prost_types::Duration { seconds, nanos: 0 });
        assert!(start.read().unwrap_err().message.contains("`every`"));
    }
}

#[test]
fn an_event_or_a_watch_of_a_later_release_does_not_spoil_its_wake() {
    // Field 1 is the watch, and field 99 an empty message.
    let event = v1::Event::decode(&b"\x0a\x01w\x9a\x06\x00"[..]).unwrap();
    let wake = v1::Wake {
        id: "k".into(),
        thread: "t".into(),
        text: "text".into(),
        events: vec![event],
        watches: vec![v1::Watch {
            state: LATER_RELEASE,
            ..serde_json::from_value::<WatchView>(watch(Value::Null)).unwrap().into()
        }],
    };
    assert_eq!(Wake::try_from(wake).unwrap().events[0].kind, EventKind::Unknown);
}

#[test]
fn values_of_a_later_release_do_not_spoil_a_listing() {
    let mut sent = v1::Thread::from(serde_json::from_value::<ThreadView>(thread()).unwrap());
    sent.turn = LATER_RELEASE;
    sent.watches[0].current.as_mut().unwrap().checks = LATER_RELEASE;
    sent.watches[0].delivery = Some(v1::Delivery {
        state: Some(v1::delivery::State::Held(LATER_RELEASE)),
    });
    sent.watches[1].kind = LATER_RELEASE;
    sent.watches[2].state = LATER_RELEASE;
    let read = ThreadView::try_from(wire(sent)).unwrap();
    assert_eq!(
        (read.turn, read.watches.len(), read.watches[1].kind),
        (Turn::Blocked, 2, Kind::Unknown)
    );
    assert_eq!(
        (read.watches[0].current.checks, &read.watches[0].delivery),
        (Some(Gate::Unknown), &None)
    );
}
