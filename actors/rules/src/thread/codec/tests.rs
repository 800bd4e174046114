use wakeful_protocol::{ThreadAction, Turn};

use super::*;
use crate::{
    examples::{ci, cmd, freeze, id, more_remarks, names, pr, report, thread, thread_with_news, ticket, timer},
    settings::Timing,
    time::at,
};

fn commit(records: &mut Records, Changes { put, delete }: Changes) {
    for key in delete {
        records.remove(&key);
    }
    records.extend(put);
}

fn stored(state: &ThreadState) -> Records {
    let mut records = Records::new();
    commit(&mut records, changes(&thread([]), &Leftovers::default(), state));
    records
}

fn decoded(records: Records) -> Decoded {
    read("t".parse().unwrap(), records, 0)
}

fn versioned(version: u8, json: &str) -> Bytes {
    [&[version], json.as_bytes()].concat().into()
}

#[test]
fn every_sort_of_record_is_read_back_as_it_was_written() {
    let mut state = thread([pr(), ci(), ticket(true), cmd(), timer(60)]);
    for _ in 0..2 {
        report(&mut state, "a", more_remarks());
        state.accept(at(1));
        freeze(&mut state);
    }
    report(&mut state, "c", more_remarks());
    state.cancel(&id("e"), at(2));
    let records = stored(&state);
    let keys: Vec<_> = records.keys().filter(|key| !key.starts_with(WATCH)).collect();
    assert_eq!(keys, ["news/w-c", "outbox", "thread", "told"]);

    let found = decoded(records.clone()).state;
    assert!(changes(&found, &Leftovers::default(), &state).is_empty());
    assert_eq!(stored(&found), records);
}

#[test]
fn a_commit_holds_only_what_differs() {
    type Change = fn(&mut ThreadState);
    let cases: [(Change, &[&str], &[&str]); 5] = [
        (|_| {}, &[], &[]),
        (
            |state| state.update(&Turn::Running.into(), &Timing::default(), at(1)),
            &["thread"],
            &[],
        ),
        (|state| report(state, "a", more_remarks()), &["news/w-a"], &[]),
        (freeze, &["outbox", "watch/w-a"], &["news/w-a"]),
        (
            |state| _ = state.act(ThreadAction::Stop, 0, at(1)),
            &["thread", "watch/w-a"],
            &["outbox", "news/w-a"],
        ),
    ];
    for (change, put, delete) in cases {
        let before = thread_with_news();
        let mut next = before.clone();
        change(&mut next);
        let found = changes(&before, &Leftovers::default(), &next);
        assert_eq!(found.put.iter().map(|(key, _)| key).collect::<Vec<_>>(), put);
        assert_eq!(found.delete, delete);
    }
}

#[test]
fn a_later_releases_record_is_told_apart_from_damage() {
    let unknown_kind = r#"{"life":{"pending":{"watch":{"comet":{}}}}}"#;
    for (key, bytes, is_newer, stops_the_thread) in [
        ("watch/w-z", versioned(2, "{}"), true, false),
        ("watch/w-z", versioned(1, unknown_kind), true, false),
        ("notes", versioned(1, "{}"), true, false),
        ("thread", versioned(2, "{}"), true, true),
        ("watch/w-z", versioned(1, "{}"), false, false),
        ("thread", versioned(200, "garbage"), false, false),
    ] {
        let mut records = stored(&thread([pr()]));
        records.insert(key.into(), bytes.clone());
        assert_eq!(needs_later_release(&records), stops_the_thread, "{key} {bytes:?}");
        let found = decoded(records);
        let counts = (found.newer.len(), found.leftovers.damaged_keys().count());
        assert_eq!(counts, if is_newer { (1, 0) } else { (0, 1) }, "{key} {bytes:?}");
        assert!(found.state.is_pending(&id("a")));
    }
}

#[test]
fn a_damaged_watch_is_set_aside_and_ends_with_news() {
    let mut records = stored(&thread([pr(), ci()]));
    records.insert("watch/w-b".into(), "garbage".into());
    let Decoded { state, leftovers, .. } = decoded(records.clone());
    let mut mended = leftovers.mend(state.clone(), at(1));
    commit(&mut records, changes(&state, &leftovers, &mended));
    assert_eq!(records["damaged/watch/w-b"], "garbage");
    assert_eq!(decoded(records).set_aside, ["watch/w-b"]);

    freeze(&mut mended);
    assert_eq!(
        names(mended.frozen().unwrap().events.iter().map(|event| &event.kind)),
        ["gave_up"]
    );
    assert_eq!(mended.pending_ids(), [id("a")]);
}

#[test]
fn unfrozen_events_move_out_of_the_outbox_of_format_1() {
    let mut records = stored(&thread([pr()]));
    let outbox = r#"{"queued":[{"watch":"w-a","type":"more_remarks","count":1}],"frozen":null,"since":null}"#;
    records.insert(OUTBOX.into(), versioned(1, outbox));
    let Decoded { state, leftovers, .. } = decoded(records.clone());
    commit(
        &mut records,
        changes(&state, &leftovers, &leftovers.mend(state.clone(), at(1))),
    );
    assert!(records.contains_key("news/w-a"));
    assert_eq!(records[OUTBOX], versioned(1, r#"{"frozen":null,"since":null}"#));
}
