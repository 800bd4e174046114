//! The cheap look that says whether anything moved: a [`Fingerprint`], made from a snapshot on an older server.

mod ticket;

use serde::Serialize;
use wakeful_forge::{Listing, Marks, ReadError, Target};
use wakeful_protocol::{Section, TicketSnapshot};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    checks::Reported,
    deployments,
    details::{Details, SIDE_FIELDS},
    reactions::has_reactions,
    releases, runs, workflows,
};
use crate::{
    answer::Part,
    batch::{Arguments, Form, Pass},
    connection::Connection,
    features::Feature,
    graphql::{
        COMMIT_FINGERPRINTS, COMMIT_WORKFLOWS, DEPLOYMENT_LIST, FINGERPRINTS, Operation, PullRequestState,
        RELEASE_LIST, RUN_JOBS, TICKET_FINGERPRINTS, commit_fingerprints, commit_snapshots,
        deployment_list::Attempt,
        pull_fingerprints::{Located, MergeState, Merging, Queued, Standing, Talk, TestMergeState},
        pull_snapshots::Snapshot,
    },
    intake,
};

/// A snapshot misses much, so its marks also move once in this many seconds.
const BACKSTOP_SECONDS: i64 = 600;
/// The fields of the remark half.
const REMARK_FIELDS: [&str; 4] = ["comments", "reactionGroups", "reviews", "totalCommentsCount"];

pub(super) struct Fingerprint {
    pub(super) marks: Marks,
    pub(super) url: Option<String>,
    /// Whether there are certainly no remarks.
    pub(super) silent: bool,
    /// Whether its description may have a reaction of the sort that bots give.
    pub(super) has_reactions: bool,
    pub(super) subject: Subject,
    /// What came in the same request, if that was a joined one.
    pub(super) detail: Option<Box<(Reported, Details)>>,
}

impl Fingerprint {
    /// That of a target which has no remarks.
    pub(super) fn plain(status: Option<u64>, url: String, subject: Subject) -> Self {
        let marks = Marks {
            status,
            ..Marks::default()
        };
        Self {
            marks,
            url: intake::link(url),
            silent: true,
            has_reactions: false,
            subject,
            detail: None,
        }
    }
}

/// What the later stages need to know of each kind of target. A list is its first page, until a stage extends it.
pub(super) enum Subject {
    Pull {
        open: bool,
        /// The head's SHA.
        head: String,
        /// The head's node id, if the last commit listed is the head.
        commit: Option<String>,
    },
    Commit {
        /// Its full SHA.
        sha: String,
    },
    Ticket {
        section: Section,
        snapshot: TicketSnapshot,
    },
    Workflows {
        sha: String,
        runs: Listing<workflows::ListedRun>,
    },
    Run(Box<runs::Run>),
    Deployments {
        sha: String,
        attempts: Listing<Attempt>,
    },
    Releases(Listing<releases::Row>),
}

/// The kinds of target, each of which has its own query.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Pull,
    Commit,
    Ticket,
    Workflows,
    Run,
    Deployments,
    Releases,
}

impl Kind {
    pub(super) const ALL: [Self; 7] = [
        Self::Pull,
        Self::Commit,
        Self::Ticket,
        Self::Workflows,
        Self::Run,
        Self::Deployments,
        Self::Releases,
    ];

    pub(super) fn of(target: &Target) -> Self {
        match target {
            Target::Pull(_) => Self::Pull,
            Target::Commit { .. } => Self::Commit,
            Target::Ticket(_) => Self::Ticket,
            Target::Workflows { .. } => Self::Workflows,
            Target::Run { .. } => Self::Run,
            Target::Deployments { .. } => Self::Deployments,
            Target::Releases { .. } => Self::Releases,
        }
    }

    fn operation(self) -> &'static Operation {
        match self {
            Self::Pull => &FINGERPRINTS,
            Self::Commit => &COMMIT_FINGERPRINTS,
            Self::Ticket => &TICKET_FINGERPRINTS,
            Self::Workflows => &COMMIT_WORKFLOWS,
            Self::Run => &RUN_JOBS,
            Self::Deployments => &DEPLOYMENT_LIST,
            Self::Releases => &RELEASE_LIST,
        }
    }
}

pub(super) async fn read(
    pass: &mut Pass<'_>,
    kind: Kind,
    ids: &[String],
    thrifty: bool,
) -> Vec<Result<Fingerprint, ReadError>> {
    let connection = pass.connection;
    let spared: &[_] = if thrifty {
        &[Feature::Mergeability, Feature::MergeState]
    } else {
        &[]
    };
    let arguments = Arguments {
        spared,
        ..Arguments::default()
    };
    pass.batches_with(kind.operation(), ids, arguments, |node, form| {
        decode(node, kind, form, connection)
    })
    .await
}

pub(super) fn decode(node: &Part, kind: Kind, form: Form, connection: &Connection) -> Result<Fingerprint, ReadError> {
    let now = connection.now().wall;
    let period = now.as_second().div_euclid(BACKSTOP_SECONDS);
    let mut print = match (kind, form.is_basic) {
        (Kind::Pull, false) => full(node)?,
        (Kind::Pull, true) => basic(node.decode()?, period),
        (Kind::Commit, false) => {
            let standing: commit_fingerprints::Standing = node.decode()?;
            let status = hash(&(&standing.status_check_rollup, &standing.status, &standing.check_suites));
            of_commit(status, standing.oid, standing.url)
        }
        (Kind::Commit, true) => {
            let snapshot: commit_snapshots::Snapshot = node.decode()?;
            of_commit(
                hash(&(period, snapshot.status_check_rollup)),
                snapshot.oid,
                snapshot.url,
            )
        }
        (Kind::Ticket, _) => ticket::decode(node, now, connection.skew())?,
        (Kind::Workflows, _) => workflows::fingerprint(node)?,
        (Kind::Run, _) => runs::fingerprint(node)?,
        (Kind::Deployments, _) => deployments::fingerprint(node)?,
        (Kind::Releases, _) => releases::fingerprint(node)?,
    };
    print.marks.merge_state = node
        .optional::<MergeState>()
        .and_then(|pull| pull.merge_state_status.mark());
    // Without the head's commit, the check counts are some other commit's.
    let other_commit = matches!(
        print.subject,
        Subject::Pull {
            open: true,
            commit: None,
            ..
        }
    );
    if other_commit
        || node
            .cause_in(|field| !SIDE_FIELDS.contains(&field) && !REMARK_FIELDS.contains(&field))
            .is_some()
    {
        print.marks.status = None;
    }
    if node.cause_in(|field| REMARK_FIELDS.contains(&field)).is_some() {
        print.marks.remarks = None;
        print.silent = false;
    }
    Ok(print)
}

/// Fields are hashed in the order of their query, whatever order the answer had.
pub(super) fn hash(fields: &impl Serialize) -> Option<u64> {
    serde_json::to_vec(fields).ok().map(|bytes| xxh3_64(&bytes))
}

fn of_commit(status: Option<u64>, sha: String, url: String) -> Fingerprint {
    Fingerprint::plain(status, url, Subject::Commit { sha })
}

fn full(node: &Part) -> Result<Fingerprint, ReadError> {
    let (standing, talk, located): (Standing, Talk, Located) = (node.decode()?, node.decode()?, node.decode()?);
    let last = standing
        .commits
        .nodes
        .iter()
        .flatten()
        .flatten()
        .map(|node| &node.commit)
        .next_back();
    let is_queued = node.optional::<Queued>().is_some_and(|pull| pull.is_in_merge_queue);
    // GitHub drops a test merge commit and makes it again as the base moves, which is no news unless it has checks.
    let test_merge = node
        .optional::<TestMergeState>()
        .and_then(|pull| pull.potential_merge_commit);
    let test_merge = test_merge.filter(|commit| commit.status_check_rollup.is_some());
    Ok(Fingerprint {
        marks: Marks {
            status: hash(&(&standing, is_queued, test_merge)),
            remarks: hash(&talk),
            mergeable: node.optional::<Merging>().and_then(|pull| pull.mergeable.mark()),
            merge_state: None,
        },
        url: intake::link(located.url),
        subject: Subject::Pull {
            open: standing.state == PullRequestState::Open,
            commit: last
                .filter(|commit| commit.oid == standing.head_ref_oid)
                .map(|commit| commit.id.clone()),
            head: standing.head_ref_oid,
        },
        has_reactions: has_reactions!(talk),
        silent: talk.comments.total_count == 0 && talk.reviews.is_some_and(|reviews| reviews.total_count == 0),
        detail: None,
    })
}

fn basic(snapshot: Snapshot, period: i64) -> Fingerprint {
    let Snapshot {
        url,
        state,
        head_ref_oid: head,
        base_ref_name,
        mergeable,
        updated_at,
        commits,
        comments,
        reviews,
    } = snapshot;
    let status = hash(&(period, state, &head, base_ref_name, &commits));
    let remarks = hash(&(period, updated_at, &comments, &reviews));
    let last = commits.nodes.into_iter().flatten().flatten().next_back();
    Fingerprint {
        marks: Marks {
            status,
            remarks,
            mergeable: mergeable.mark(),
            merge_state: None,
        },
        url: intake::link(url),
        subject: Subject::Pull {
            open: state == PullRequestState::Open,
            commit: last.filter(|last| last.commit.oid == head).map(|last| last.commit.id),
            head,
        },
        has_reactions: true,
        silent: comments.total_count == 0 && reviews.is_some_and(|reviews| reviews.total_count == 0),
        detail: None,
    }
}
