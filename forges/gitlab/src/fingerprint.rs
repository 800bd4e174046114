//! What shows that a merge request or an issue has moved.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use wakeful_forge::Marks;
use wakeful_protocol::TicketState;
use wakeful_rest::intake;

use crate::{
    pipelines::PipelinePrint,
    shapes::{Page, digest},
};

/// A note moves its parent's `updatedAt` at most once a minute. The rest allows for clocks that differ.
const THROTTLE: SignedDuration = SignedDuration::from_secs(65);
/// How a title says that a merge request is a draft.
const DRAFT_PREFIXES: [&str; 3] = ["draft:", "[draft]", "(draft)"];

/// An issue has only the fields down to `newest`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fingerprint {
    pub(crate) iid: String,
    pub(crate) web_url: String,
    title: String,
    state: String,
    updated_at: Timestamp,
    pub(crate) user_notes_count: Option<u32>,
    newest: Page<Option<NoteStamp>>,
    #[serde(default)]
    pub(crate) draft: bool,
    pub(crate) diff_head_sha: Option<String>,
    #[serde(default)]
    pub(crate) target_branch: String,
    pub(crate) merge_status_enum: Option<String>,
    pub(crate) detailed_merge_status: Option<String>,
    #[serde(default)]
    pub(crate) auto_merge_enabled: bool,
    pub(crate) resolved_discussions_count: Option<usize>,
    pub(crate) head_pipeline: Option<PipelinePrint>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct NoteStamp {
    id: String,
    updated_at: Timestamp,
}

impl Fingerprint {
    /// `locked` is a merge under way, which may still fail.
    pub(crate) fn state(&self) -> TicketState {
        match self.state.as_str() {
            "merged" => TicketState::Merged,
            "closed" => TicketState::Closed,
            _ => TicketState::Open,
        }
    }

    /// Its title less any mark of a draft, so that becoming ready is not a new title too.
    pub(crate) fn title(&self) -> String {
        let rest = |prefix: &&str| {
            let (start, rest) = self.title.split_at_checked(prefix.len())?;
            (self.draft && start.eq_ignore_ascii_case(prefix)).then(|| rest.trim_start())
        };
        intake::name(DRAFT_PREFIXES.iter().find_map(rest).unwrap_or(&self.title).into())
    }

    /// Whether Git can merge it, once GitLab has looked.
    pub(crate) fn is_mergeable(&self) -> Option<bool> {
        match self.merge_status_enum.as_deref()? {
            "CAN_BE_MERGED" => Some(true),
            "CANNOT_BE_MERGED" => Some(false),
            _ => None,
        }
    }

    /// Whether GitLab will not look for a conflict until someone asks.
    pub(crate) fn awaits_check(&self) -> bool {
        let status = self.merge_status_enum.as_deref();
        self.state() == TicketState::Open && matches!(status, Some("UNCHECKED" | "CANNOT_BE_MERGED_RECHECK"))
    }

    /// The first obstacle to its merge, or `MERGEABLE`, unless GitLab is still working that out.
    pub(crate) fn obstacle(&self) -> Option<&str> {
        let is_unknown = |word: &str| matches!(word, "UNCHECKED" | "CHECKING" | "PREPARING" | "APPROVALS_SYNCING");
        let word = self.detailed_merge_status.as_deref();
        word.filter(|word| !is_unknown(word) && self.state != "locked")
    }

    /// The marks of a ticket. `now` is by GitLab's clock.
    pub(crate) fn ticket_marks(&self, now: Timestamp) -> Marks {
        // An edit of an older note can leave no trace while the throttle holds, so the mark moves when that ends.
        let is_throttled = now.duration_since(self.updated_at) < THROTTLE;
        let notes = (self.user_notes_count, &self.newest, self.resolved_discussions_count);
        Marks {
            status: Some(digest(&(self.updated_at, &self.state, &self.title))),
            remarks: Some(digest(&(self.updated_at, is_throttled, notes))),
            ..Marks::default()
        }
    }

    /// The marks of a merge request with its pipeline.
    pub(crate) fn pull_marks(&self, now: Timestamp) -> Marks {
        let ticket = self.ticket_marks(now);
        let branches = (&self.diff_head_sha, &self.target_branch);
        let status = (ticket.status, branches, self.auto_merge_enabled, &self.head_pipeline);
        Marks {
            status: Some(digest(&status)),
            remarks: ticket.remarks,
            mergeable: self.is_mergeable().map(u8::from),
            merge_state: self.obstacle().map(obstacle_mark),
        }
    }
}

/// Obstacles that the rules tell apart have marks of their own.
fn obstacle_mark(word: &str) -> u8 {
    match word {
        "MERGEABLE" => 1,
        "CONFLICT" => 2,
        "NEED_REBASE" => 3,
        "NOT_APPROVED" => 4,
        "REQUESTED_CHANGES" => 5,
        "DISCUSSIONS_NOT_RESOLVED" => 6,
        _ => 0,
    }
}
