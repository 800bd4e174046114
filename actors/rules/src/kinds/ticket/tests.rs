use wakeful_forge::{Act, Deed, Ticket};
use wakeful_protocol::TicketState;

use super::*;
use crate::{
    examples::{comments, tell, ticket, unchanged},
    time::at,
};

fn issue(change: impl FnOnce(&mut Ticket)) -> Reading {
    let body = wakeful_forge::Description {
        hash: 1,
        source_hash: 1,
        snippet: "text".into(),
        editor: None,
        edited: None,
    };
    let mut ticket = Ticket {
        section: Section::Issues,
        author: Some("alice".into()),
        author_trusted: true,
        title: "A bug".into(),
        body,
        state: TicketState::Open,
        close_reason: None,
        draft: false,
        merge_commit: None,
        answer: None,
        history: Vec::new(),
    };
    change(&mut ticket);
    Reading {
        ticket: Some(ticket),
        ..unchanged()
    }
}

fn act(actor: &str, deed: Deed) -> Act {
    Act {
        id: format!("{deed:?}"),
        at: at(30),
        actor: Some(actor.into()),
        url: None,
        deed,
    }
}

fn closed_by(actor: &str) -> Reading {
    issue(|ticket| {
        ticket.state = TicketState::Closed;
        ticket.history.push(act(actor, Deed::Closed(None)));
    })
}

#[test]
fn each_change_is_told_once_and_none_ends_the_watch() {
    let undone =
        |ticket: &mut Ticket| ticket.history = vec![act("bob", Deed::Closed(None)), act("bob", Deed::Reopened)];
    let new_body = |ticket: &mut Ticket| {
        ticket.body.hash = 2;
        ticket.body.source_hash = 2;
    };
    for (reading, told) in [
        (issue(|_| {}), ""),
        (issue(|ticket| ticket.title = "A feature".into()), "title_changed"),
        (issue(new_body), "body_edited"),
        (closed_by("bob"), "closed"),
        (issue(undone), "closed reopened"),
    ] {
        assert_eq!(
            tell(ticket(false), &[issue(|_| {}), reading.clone(), reading]),
            ["", told, ""]
        );
    }
}

#[test]
fn a_timeline_that_lags_retells_nothing() {
    let without_act = issue(|ticket| ticket.state = TicketState::Closed);
    assert_eq!(
        tell(ticket(false), &[issue(|_| {}), without_act, closed_by("bob")]),
        ["", "closed", ""]
    );
}

#[test]
fn the_accounts_own_close_wakes_only_a_thread_that_waits() {
    for (attached, told) in [(false, "closed"), (true, "")] {
        assert_eq!(tell(ticket(attached), &[issue(|_| {}), closed_by("agent")]), ["", told]);
    }
}

#[test]
fn what_stands_at_the_start_is_only_a_baseline() {
    assert_eq!(tell(ticket(false), &[closed_by("bob"), closed_by("bob")]), ["", ""]);
    assert_eq!(
        tell(ticket(false), &[comments(&["bob"]), comments(&["bob", "eve"])]),
        ["", "remark"]
    );
}
