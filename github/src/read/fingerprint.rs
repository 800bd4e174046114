//! The cheap look that says whether anything moved: a [`Fingerprint`], made from a snapshot on an older server.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Marks, ReadError,
    answer::Part,
    batch::{Form, Pass},
    graphql::{
        FINGERPRINTS, PullRequestState,
        pull_fingerprints::{Merging, Standing, Talk},
        pull_snapshots::Snapshot,
    },
    intake,
};

/// A snapshot misses much, so its marks also move once in this many seconds.
const BACKSTOP_SECONDS: i64 = 600;
/// The fields of the remark half. All the others make up the status half.
const REMARK_FIELDS: [&str; 3] = ["comments", "reviews", "totalCommentsCount"];

pub(super) struct Fingerprint {
    pub(super) marks: Marks,
    pub(super) url: Option<String>,
    pub(super) open: bool,
    /// The head's SHA.
    pub(super) head: String,
    /// The head's node id, if the last commit listed is the head.
    pub(super) commit: Option<String>,
    /// Whether there are certainly no remarks.
    pub(super) silent: bool,
}

pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Fingerprint, ReadError>> {
    let period = pass.connection.now().wall.as_second().div_euclid(BACKSTOP_SECONDS);
    let decode = |node: &Part, form| {
        let mut print = match form {
            Form::Full => full(node.decode()?, node.decode()?, node.decode()?),
            Form::Basic => basic(node.decode()?, period),
        };
        // Without the head's commit, the check counts are some other commit's.
        let other_commit = print.open && print.commit.is_none();
        if other_commit || node.cause_in(|field| !REMARK_FIELDS.contains(&field)).is_some() {
            print.marks.status = None;
        }
        if node.cause_in(|field| REMARK_FIELDS.contains(&field)).is_some() {
            (print.marks.remarks, print.silent) = (None, false);
        }
        Ok(print)
    };
    pass.batches(&FINGERPRINTS, ids, decode).await
}

/// Fields are hashed in the order of their query, whatever order the answer had.
fn hash(fields: &impl Serialize) -> Option<u64> {
    serde_json::to_vec(fields).ok().map(|bytes| xxh3_64(&bytes))
}

fn full(standing: Standing, talk: Talk, merging: Merging) -> Fingerprint {
    let last = standing.commits.nodes.iter().flatten().flatten().map(|node| &node.commit).next_back();
    Fingerprint {
        marks: Marks {
            status: hash(&standing),
            remarks: hash(&talk),
            mergeable: merging.mergeable.mark(),
            merge_state: merging.merge_state_status.mark(),
        },
        url: intake::link(merging.url),
        open: standing.state == PullRequestState::Open,
        commit: last.filter(|commit| commit.oid == standing.head_ref_oid).map(|commit| commit.id.clone()),
        head: standing.head_ref_oid,
        silent: talk.comments.total_count == 0 && talk.reviews.is_some_and(|reviews| reviews.total_count == 0),
    }
}

fn basic(snapshot: Snapshot, period: i64) -> Fingerprint {
    let Snapshot { url, state, head_ref_oid: head, base_ref_name, mergeable, updated_at, commits, comments, reviews } =
        snapshot;
    let status = hash(&(period, state, &head, base_ref_name, &commits));
    let remarks = hash(&(period, updated_at, &comments, &reviews));
    let last = commits.nodes.into_iter().flatten().flatten().next_back();
    Fingerprint {
        marks: Marks { status, remarks, mergeable: mergeable.mark(), merge_state: None },
        url: intake::link(url),
        open: state == PullRequestState::Open,
        commit: last.filter(|last| last.commit.oid == head).map(|last| last.commit.id),
        head,
        silent: comments.total_count == 0 && reviews.is_some_and(|reviews| reviews.total_count == 0),
    }
}
