//! From the details of an issue or a merge request to a [`Ticket`].

use wakeful_forge::{Act, Deed, Description, Ticket, visible_hash};
use wakeful_protocol::{Section, TicketState, text};
use wakeful_rest::intake;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    details::{Details, StateEvent},
    notes::Note,
    queries::ItemKind,
    shapes::User,
};

const FOOTER_BEGINS: &str = "<!-- wakeful:begin -->";
const FOOTER_ENDS: &str = "<!-- wakeful:end -->";

pub(crate) fn ticket(kind: ItemKind, details: &Details, events: &[StateEvent], author_trusted: bool) -> Ticket {
    let print = &details.print;
    Ticket {
        section: match kind {
            ItemKind::MergeRequest => Section::MergeRequests,
            ItemKind::Issue => Section::Issues,
        },
        author: details.author.as_ref().map(User::login),
        author_trusted,
        title: print.title(),
        body: description(details),
        state: print.state(),
        close_reason: close_reason(details),
        draft: print.draft,
        merge_commit: details.merge_commit_sha.clone().map(intake::name),
        answer: None,
        history: history(details, events),
    }
}

fn close_reason(details: &Details) -> Option<String> {
    match details.print.state() {
        TicketState::Closed if details.closed_as_duplicate_of.is_some() => Some("duplicate".into()),
        TicketState::Closed if details.moved == Some(true) => Some("moved".into()),
        _ => None,
    }
}

fn description(details: &Details) -> Description {
    let body = without_footers(details.description.as_deref().unwrap_or_default());
    // Ticking a box edits the description too, and has a note of its own sort.
    let is_edit = |note: &&Note| matches!(note.action(), Some("description" | "task"));
    let edit = details.activity.nodes.iter().rfind(is_edit);
    Description {
        hash: visible_hash(&body),
        source_hash: xxh3_64(body.as_bytes()),
        snippet: text::snippet(&body),
        editor: edit.and_then(Note::author),
        edited: edit.map(|note| note.created_at),
    }
}

fn without_footers(body: &str) -> String {
    let mut kept = String::new();
    for piece in body.replace("\r\n", "\n").split_inclusive(FOOTER_ENDS) {
        let footer = piece.rfind(FOOTER_BEGINS).filter(|_| piece.ends_with(FOOTER_ENDS));
        kept += &piece[..footer.unwrap_or(piece.len())];
    }
    text::trim(&kept).into()
}

fn history(details: &Details, events: &[StateEvent]) -> Vec<Act> {
    let notes = &details.activity.nodes;
    let mut acts: Vec<_> = events.iter().filter_map(|event| state_act(event, details)).collect();
    let is_readied = |note: &&Note| note.body.starts_with("marked this merge request as **ready**");
    acts.extend(notes.iter().filter(is_readied).map(|it| note_act(it, Deed::Readied)));
    // A note has the title only as a marked-up difference, so just the last is known: it is the present one.
    let renaming = notes.iter().rfind(|note| note.action() == Some("title"));
    acts.extend(renaming.map(|note| note_act(note, Deed::Renamed(details.print.title()))));
    acts.sort_by_key(|act| act.at);
    acts
}

fn state_act(event: &StateEvent, details: &Details) -> Option<Act> {
    let deed = match event.state.as_str() {
        "closed" => Deed::Closed(close_reason(details)),
        "reopened" | "opened" => Deed::Reopened,
        "merged" => Deed::Merged,
        _ => return None,
    };
    Some(Act {
        id: event.id.to_string(),
        at: event.created_at,
        actor: event.user.as_ref().map(User::login),
        url: None,
        deed,
    })
}

fn note_act(note: &Note, deed: Deed) -> Act {
    Act {
        id: intake::name(note.id.clone()),
        at: note.created_at,
        actor: note.author(),
        url: note.url(),
        deed,
    }
}
