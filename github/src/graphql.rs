//! The [`Operation`]s in `queries/`, and the types that are generated from them.

use graphql_client::GraphQLQuery;
use serde::{Deserialize, Serialize};
use wakeful_forge::Outcome;

use crate::features::Feature;

type DateTime = jiff::Timestamp;
type GitObjectID = String;
#[allow(clippy::upper_case_acronyms, reason = "the schema's name")]
type URI = String;

macro_rules! generate {
    ($($name:ident: $path:tt $(+ $derives:tt)?,)*) => {$(
        #[derive(GraphQLQuery)]
        #[graphql(
            schema_path = "queries/schema.graphql",
            query_path = $path,
            $(response_derives = $derives,)?
            fragments_other_variant = "true",
            extern_enums(
                "CheckConclusionState", "CheckStatusState", "CommentAuthorAssociation", "DeploymentStatusState",
                "MergeStateStatus", "MergeableState", "PullRequestState", "ReactionContent"
            )
        )]
        #[allow(dead_code, reason = "an operation on ids uses only its module")]
        pub(crate) struct $name;
    )*};
}

generate! {
    CommitChecks: "queries/commit_checks.graphql",
    CommitDeployments: "queries/commit_deployments.graphql",
    CommitFingerprints: "queries/commit_fingerprints.graphql" + "Serialize",
    CommitSnapshots: "queries/commit_snapshots.graphql" + "Serialize",
    CommitWorkflows: "queries/commit_workflows.graphql" + "Serialize",
    DeploymentList: "queries/deployment_list.graphql" + "Serialize",
    DeploymentStatuses: "queries/deployment_statuses.graphql",
    DiscussionActivity: "queries/discussion_activity.graphql",
    DiscussionReplies: "queries/discussion_replies.graphql",
    FailureDetails: "queries/failure_details.graphql",
    FindPull: "queries/find_pull.graphql",
    FindRelease: "queries/find_release.graphql" + "Serialize",
    IssueActivity: "queries/issue_activity.graphql",
    PullActivity: "queries/pull_activity.graphql",
    PullDetails: "queries/pull_details.graphql",
    PullFingerprints: "queries/pull_fingerprints.graphql" + "Serialize",
    PullSnapshots: "queries/pull_snapshots.graphql" + "Serialize",
    PullThreads: "queries/pull_threads.graphql",
    Reactions: "queries/reactions.graphql",
    ReleaseList: "queries/release_list.graphql" + "Serialize",
    ResolveCommit: "queries/resolve_commit.graphql",
    ResolveItem: "queries/resolve_item.graphql",
    ResolveRepository: "queries/resolve_repository.graphql",
    ResolveRun: "queries/resolve_run.graphql",
    ResolveTicket: "queries/resolve_ticket.graphql",
    ReviewComments: "queries/review_comments.graphql",
    RunApprovals: "queries/run_approvals.graphql",
    RunJobs: "queries/run_jobs.graphql" + "Serialize",
    ThreadOpeners: "queries/thread_openers.graphql",
    TicketDetails: "queries/ticket_details.graphql",
    TicketFingerprints: "queries/ticket_fingerprints.graphql",
    Viewer: "queries/viewer.graphql",
}

/// A query on a list of node ids.
pub(crate) struct Operation {
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
    /// The most ids in one request.
    pub(crate) batch: usize,
    /// The feature that it is, and what to ask a server that lacks that.
    pub(crate) basic: Option<(Feature, &'static Operation)>,
}

impl Operation {
    /// Whether its pages hold people's text, and so can be large.
    pub(crate) fn pages_remarks(&self) -> bool {
        [
            ACTIVITY,
            REVIEW_COMMENTS,
            ISSUE_ACTIVITY,
            DISCUSSION_ACTIVITY,
            DISCUSSION_REPLIES,
        ]
        .iter()
        .any(|it| it.name == self.name)
    }
}

macro_rules! operation {
    ($module:ident, $batch:expr, $basic:expr) => {
        Operation {
            name: $module::OPERATION_NAME,
            text: $module::QUERY,
            batch: $batch,
            basic: $basic,
        }
    };
}

pub(crate) const FINGERPRINTS: Operation =
    operation!(pull_fingerprints, 25, Some((Feature::PullFingerprints, &SNAPSHOTS)));
pub(crate) const SNAPSHOTS: Operation = operation!(pull_snapshots, 25, None);
pub(crate) const CHECKS: Operation = operation!(commit_checks, 10, None);
pub(crate) const DETAILS: Operation = operation!(pull_details, 25, None);
/// It shares a file with the details, for their fragments.
pub(crate) const TRUNK_REQUIREMENTS: Operation = Operation {
    name: "TrunkRequirements",
    ..DETAILS
};
pub(crate) const RUN_APPROVALS: Operation = operation!(run_approvals, 100, None);
pub(crate) const COMMIT_DEPLOYMENTS: Operation = operation!(commit_deployments, 25, None);
pub(crate) const FAILURE_DETAILS: Operation = operation!(failure_details, 25, None);
pub(crate) const PULL_THREADS: Operation = operation!(pull_threads, 25, None);
pub(crate) const THREAD_OPENERS: Operation = operation!(thread_openers, 100, None);
pub(crate) const REACTIONS: Operation = operation!(reactions, 50, None);
pub(crate) const ACTIVITY: Operation = operation!(pull_activity, 25, None);
pub(crate) const REVIEW_COMMENTS: Operation = operation!(review_comments, 100, None);
pub(crate) const COMMIT_FINGERPRINTS: Operation = operation!(
    commit_fingerprints,
    25,
    Some((Feature::CommitFingerprints, &COMMIT_SNAPSHOTS))
);
pub(crate) const COMMIT_SNAPSHOTS: Operation = operation!(commit_snapshots, 25, None);
pub(crate) const TICKET_FINGERPRINTS: Operation = operation!(ticket_fingerprints, 25, None);
pub(crate) const TICKET_DETAILS: Operation = operation!(ticket_details, 25, None);
pub(crate) const ISSUE_ACTIVITY: Operation = operation!(issue_activity, 25, None);
pub(crate) const DISCUSSION_ACTIVITY: Operation = operation!(discussion_activity, 25, None);
pub(crate) const DISCUSSION_REPLIES: Operation = operation!(discussion_replies, 100, None);
/// A running workflow needs this and [`RUN_JOBS`] at each look, so together they cost what one fingerprint does.
pub(crate) const COMMIT_WORKFLOWS: Operation = operation!(commit_workflows, 50, None);
pub(crate) const RUN_JOBS: Operation = operation!(run_jobs, 50, None);
pub(crate) const DEPLOYMENT_LIST: Operation = operation!(deployment_list, 25, None);
pub(crate) const DEPLOYMENT_STATUSES: Operation = operation!(deployment_statuses, 25, None);
pub(crate) const RELEASE_LIST: Operation = operation!(release_list, 25, None);

// The enums that several operations share. Generating them would give each operation its own.

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum PullRequestState {
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum CommentAuthorAssociation {
    Owner,
    Member,
    Collaborator,
    #[serde(other)]
    Outsider,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum ReactionContent {
    ThumbsUp,
    Eyes,
    #[serde(other)]
    Other,
}

/// The numbers are stored as marks.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum MergeableState {
    Mergeable = 1,
    Conflicting = 2,
    #[serde(other)]
    Unknown,
}

impl MergeableState {
    pub(crate) fn mark(self) -> Option<u8> {
        (self != Self::Unknown).then_some(self as u8)
    }
}

/// The numbers are stored as marks.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum MergeStateStatus {
    Behind = 1,
    Blocked = 2,
    Clean = 3,
    Dirty = 4,
    Draft = 5,
    HasHooks = 6,
    Unstable = 7,
    #[serde(other)]
    Unknown,
}

impl MergeStateStatus {
    pub(crate) fn mark(self) -> Option<u8> {
        (self != Self::Unknown).then_some(self as u8)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum CheckStatusState {
    Requested,
    Queued,
    Pending,
    Waiting,
    InProgress,
    Completed,
    #[serde(other)]
    Other,
}

impl CheckStatusState {
    /// A job's status, given its suite's. A finished run's job can stay "in progress" for ever.
    pub(crate) fn within(self, suite: Self) -> Self {
        if suite == Self::Completed { suite } else { self }
    }

    /// A rerun can carry its last conclusion while it waits, so only a completed check's counts.
    pub(crate) fn outcome(self, conclusion: Option<CheckConclusionState>) -> Outcome {
        match conclusion.filter(|_| self == Self::Completed) {
            Some(CheckConclusionState::Success) => Outcome::Success,
            Some(CheckConclusionState::Skipped) => Outcome::Skipped,
            Some(CheckConclusionState::Neutral) => Outcome::Neutral,
            Some(CheckConclusionState::Failure) => Outcome::Failure,
            Some(CheckConclusionState::TimedOut) => Outcome::TimedOut,
            Some(CheckConclusionState::StartupFailure) => Outcome::StartupFailure,
            Some(CheckConclusionState::Cancelled) => Outcome::Cancelled,
            Some(CheckConclusionState::Stale) => Outcome::Stale,
            Some(CheckConclusionState::ActionRequired) => Outcome::ActionRequired,
            Some(CheckConclusionState::Other) | None => Outcome::Pending,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum CheckConclusionState {
    Success,
    Skipped,
    Neutral,
    Failure,
    TimedOut,
    StartupFailure,
    Cancelled,
    Stale,
    ActionRequired,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum DeploymentStatusState {
    Waiting,
    InProgress,
    Success,
    Failure,
    Error,
    Inactive,
    #[serde(other)]
    Other,
}

impl DeploymentStatusState {
    pub(crate) fn is_result(self) -> bool {
        matches!(self, Self::Success | Self::Failure | Self::Error)
    }
}
