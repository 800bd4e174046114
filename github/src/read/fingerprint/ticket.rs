//! The fingerprint of a ticket, whichever of the three kinds it is.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use wakeful_forge::{Marks, ReadError};
use wakeful_protocol::{Section, TicketSnapshot};

use super::{Fingerprint, Subject, hash};
use crate::{
    answer::Part,
    graphql::{pull_fingerprints::Talk, ticket_fingerprints::TicketFingerprintsNodesOnDiscussion as Discussion},
    intake,
    read::ticket::{TicketFields, title_line},
};

/// After this long, no change can share a time's second, even with a skew too small to measure.
const SETTLED_AFTER: SignedDuration = SignedDuration::from_secs(3);

/// The status half, beyond the [`TicketFields`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChangeMarkers {
    url: String,
    updated_at: Timestamp,
    timeline_items: Option<Events>,
    answer: Option<Answer>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Events {
    filtered_count: i64,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    id: String,
}

/// `now` is from before the request was sent.
pub(super) fn decode(node: &Part, now: Timestamp, skew: SignedDuration) -> Result<Fingerprint, ReadError> {
    let (fields, markers): (TicketFields, ChangeMarkers) = (node.decode()?, node.decode()?);
    let section = fields.section();
    let (remarks, comments, silent) = if section == Section::Discussions {
        let Discussion {
            comments, updated_at, ..
        } = node.decode()?;
        let newest = comments.nodes.iter().flatten().flatten();
        let newest: Vec<_> = newest
            .map(|note| (&note.id, note.last_edited_at, note.replies.total_count))
            .collect();
        // Only `updatedAt` shows a reply to an older comment, and it cannot show a second one within its second.
        let all_shown = usize::try_from(comments.total_count) == Ok(newest.len());
        let telling = all_shown || now.duration_since(updated_at) + skew >= SETTLED_AFTER;
        let mark = hash(&(updated_at, comments.total_count, newest)).filter(|_| telling);
        (mark, comments.total_count, comments.total_count == 0)
    } else {
        let talk: Talk = node.decode()?;
        let unreviewed = talk
            .reviews
            .as_ref()
            .map_or(section == Section::Issues, |reviews| reviews.total_count == 0);
        (
            hash(&talk),
            talk.comments.total_count,
            unreviewed && talk.comments.total_count == 0,
        )
    };
    let marks = Marks {
        status: hash(&(&fields, &markers)),
        remarks,
        ..Marks::default()
    };
    let url = intake::link(markers.url);
    let mut snapshot = TicketSnapshot::new(
        url.clone().unwrap_or_default(),
        title_line(&fields.title()),
        fields.state(),
        now,
    );
    snapshot.draft = fields.is_draft;
    snapshot.answered = markers.answer.is_some();
    snapshot.comments = comments.try_into().unwrap_or(0);
    Ok(Fingerprint {
        marks,
        url,
        silent,
        has_reactions: false,
        detail: None,
        subject: Subject::Ticket { section, snapshot },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::read::ticket::tests::{node, part};

    fn marks(node: Value, second: i64) -> Marks {
        decode(
            &part(node, None),
            Timestamp::from_second(second).unwrap(),
            SignedDuration::ZERO,
        )
        .unwrap()
        .marks
    }

    fn discussion(total: u32, replies: u32) -> Value {
        let nodes = json!([{ "id": "c", "replies": { "totalCount": replies } }]);
        node(
            "Discussion",
            json!({ "comments": { "totalCount": total, "nodes": nodes } }),
        )
    }

    #[test]
    fn a_reply_in_the_second_of_the_last_read_moves_the_remark_half() {
        let before = marks(discussion(1, 0), 0);
        assert!(before.remarks.is_some() && before == marks(discussion(1, 0), 60));
        assert_ne!(before.remarks, marks(discussion(1, 1), 60).remarks);
    }

    #[test]
    fn a_long_discussion_has_no_remark_mark_until_its_last_second_is_over() {
        assert_eq!(marks(discussion(21, 0), 0).remarks, None);
        assert!(marks(discussion(21, 0), 3).remarks.is_some());
    }

    #[test]
    fn changes_within_one_second_move_only_the_status_half() {
        let before = marks(node("Issue", json!({})), 0);
        for change in [
            json!({ "body": "again" }),
            json!({ "timelineItems": { "filteredCount": 2 } }),
        ] {
            let after = marks(node("Issue", change), 0);
            assert!(after.status != before.status && after.remarks == before.remarks);
        }
    }
}
