//! What is made of a ticket's details.

use serde_json::{Value, json};

use super::*;
use crate::answer;

const EPOCH: &str = "1970-01-01T00:00:00Z";

/// An open ticket with no remarks, and then `changes`.
pub(in crate::read) fn node(typename: &str, changes: Value) -> Value {
    let mut node = json!({
        "__typename": typename, "url": "https://github.com/acme/app/issues/1", "title": "Crash", "body": "",
        "closed": false, "updatedAt": EPOCH, "authorAssociation": "NONE", "comments": { "totalCount": 0, "nodes": [] },
    });
    node.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    node
}

/// A node as it comes in an answer, with an error at the `spoiled` field.
pub(in crate::read) fn part(node: Value, spoiled: Option<&str>) -> Part {
    let errors = spoiled.map(|field| json!([{ "type": "FORBIDDEN", "message": "no", "path": ["nodes", 0, field] }]));
    let body = json!({ "data": { "nodes": [node] }, "errors": errors }).to_string();
    answer::classify(&http::Response::new(body.into()))
        .unwrap()
        .nodes(1)
        .unwrap()
        .remove(0)
}

#[test]
fn a_discussion_lists_its_close_only_while_it_is_closed() {
    let history = |closed: bool| {
        let changes = json!({ "closed": closed, "closedAt": EPOCH, "discussionReason": "RESOLVED" });
        let ticket = decode(&part(node("Discussion", changes), None)).unwrap();
        ticket.history.into_iter().map(|act| act.deed).collect::<Vec<_>>()
    };
    assert_eq!(history(true), [Deed::Closed(Some("resolved".into()))]);
    assert_eq!(history(false), []);
}

#[test]
fn a_long_title_is_capped_alike_in_the_ticket_and_its_history() {
    let (title, bot) = ("é".repeat(1000), json!({ "__typename": "Bot", "login": "triage[bot]" }));
    let event = json!({ "__typename": "RenamedTitleEvent", "id": "e", "createdAt": EPOCH, "actor": bot, "currentTitle": title });
    let changes = json!({ "title": title, "timelineItems": { "nodes": [event] } });
    let ticket = decode(&part(node("Issue", changes), None)).unwrap();
    assert!(ticket.title.len() <= intake::MAX_BYTES);
    assert_eq!(ticket.history[0].deed, Deed::Renamed(ticket.title));
    assert_eq!(ticket.history[0].actor.as_deref(), Some("triage"));
}

#[test]
fn an_answer_that_an_error_nulled_fails_the_read() {
    let read = |spoiled| decode(&part(node("Discussion", json!({ "answer": null })), spoiled));
    assert_eq!(read(None).unwrap().answer, None);
    assert_eq!(read(Some("answer")), Err(ReadError::Failed("GitHub said: no".into())));
}
