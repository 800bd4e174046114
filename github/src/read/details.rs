//! A pull request's own state, and where to find the rest of what decides its gate.

use wakeful_forge::{CommitRef, Decision, Ejection, Incomplete, MergeState, Merging, Pull, PullState, ReadError};

use super::{
    requirements::{self, BranchRules},
    reviews,
};
use crate::{
    answer::Part,
    batch::{Form, Pass},
    graphql::{
        CommentAuthorAssociation, DETAILS, MergeStateStatus, MergeableState, PullRequestState,
        pull_details::{
            Based, Blocking, Core, CoreAuthor, CoreClosingsNodes, PullRequestReviewDecision, Removals,
            RemovalsRemovalsNodes, Stacked, TestMerge,
        },
    },
    intake,
};

/// The fields whose errors leave the rest of the details whole. The base's rules are judged apart, and the others only
/// add to a wake's words.
pub(super) const SIDE_FIELDS: [&str; 4] = ["baseRef", "baseRepository", "reviewRequests", "tip"];

pub(super) struct Details {
    /// All but its requirements and its test merge commit, which later stages fill in.
    pub(super) pull: Pull,
    pub(super) mergeable: MergeableState,
    /// `None` if the server has no such thing.
    pub(super) merge_state: Option<MergeStateStatus>,
    /// Whether asking again could not show more.
    pub(super) whole: bool,
    pub(super) rules: Rules,
    /// The test merge commit of its head, if that has checks.
    pub(super) test_merge: Option<CommitRef>,
}

/// The rules that decide whether a pull request can merge.
pub(super) enum Rules {
    Read(Result<BranchRules, Incomplete>),
    /// It is stacked, so they are this branch's.
    OfTrunk(String),
}

pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Details, ReadError>> {
    pass.batches(&DETAILS, ids, decode).await
}

pub(super) fn decode(node: &Part, form: Form) -> Result<Details, ReadError> {
    let core: Core = node.decode()?;
    let merge_state = node.optional::<Blocking>().map(|blocking| blocking.merge_state_status);
    let removals = node
        .optional::<Removals>()
        .filter(|_| core.state != PullRequestState::Merged);
    let merging = merging(node, &core, removals.as_ref());
    let state = match core.state {
        PullRequestState::Open => PullState::Open,
        PullRequestState::Merged => PullState::Merged(core.merged_by.map(|actor| intake::name(actor.login))),
        PullRequestState::Closed => PullState::Closed(match core.closings.nodes.and_then(last) {
            Some(CoreClosingsNodes::ClosedEvent(event)) => event.actor.map(|actor| intake::name(actor.login)),
            _ => None,
        }),
    };
    let rules = rules(node, &core.base_ref_name, form);
    let test_merge = test_merge(node, &core.head_ref_oid);
    let pull = Pull {
        head: core.head_ref_oid,
        base: intake::name(core.base_ref_name),
        conflicting: core
            .mergeable
            .mark()
            .map(|_| core.mergeable == MergeableState::Conflicting),
        merge_state: merge_state.and_then(simplified),
        required: Err(Incomplete::Partial("the rules of its base were not read".into())),
        test_merge: None,
        ejection: removals.and_then(ejection),
        state,
        title: intake::name(core.title),
        author_trusted: core.viewer_did_author
            || core.author_association != CommentAuthorAssociation::Outsider
            || matches!(core.author, Some(CoreAuthor::Bot)),
        merging,
        reviews: reviews::decode(node),
    };
    let whole = node.cause_in(|field| !SIDE_FIELDS.contains(&field)).is_none();
    Ok(Details {
        pull,
        mergeable: core.mergeable,
        merge_state,
        whole,
        rules,
        test_merge,
    })
}

fn merging(node: &Part, core: &Core, queue: Option<&Removals>) -> Merging {
    let (repository, tip) = node
        .optional::<Based>()
        .map(|based| (based.base_repository, based.tip))
        .unwrap_or_default();
    let default = repository.and_then(|repository| repository.default_branch_ref);
    Merging {
        draft: core.is_draft,
        has_queue: queue.is_some_and(|queue| queue.is_merge_queue_enabled),
        queued: queue.is_some_and(|queue| queue.is_in_merge_queue),
        auto_merge: core.auto_merge_request.is_some(),
        off_default: default.is_some_and(|default| default.name != core.base_ref_name),
        decision: core.review_decision.as_ref().map(|decision| match decision {
            PullRequestReviewDecision::APPROVED => Decision::Approved,
            PullRequestReviewDecision::CHANGES_REQUESTED => Decision::ChangesRequested,
            _ => Decision::ReviewRequired,
        }),
        base_tip: tip.and_then(|tip| tip.target).map(|commit| CommitRef {
            id: commit.id,
            sha: commit.oid,
        }),
        merge_commit: core.merge_commit.as_ref().map(|commit| commit.oid.clone()),
        ..Merging::default()
    }
}

fn last<T>(mut nodes: Vec<Option<T>>) -> Option<T> {
    nodes.pop()?
}

fn simplified(state: MergeStateStatus) -> Option<MergeState> {
    Some(match state {
        MergeStateStatus::Clean | MergeStateStatus::HasHooks => MergeState::Clean,
        MergeStateStatus::Unstable => MergeState::Unstable,
        MergeStateStatus::Blocked | MergeStateStatus::Draft => MergeState::Blocked,
        MergeStateStatus::Behind => MergeState::Behind,
        MergeStateStatus::Dirty => MergeState::Dirty,
        MergeStateStatus::Unknown => return None,
    })
}

fn rules(node: &Part, base: &str, form: Form) -> Rules {
    if let Some(cause) = node.cause_in(|field| ["stack", "testMerge"].contains(&field)) {
        return Rules::Read(Err(Incomplete::Partial(cause)));
    }
    match node.optional::<Stacked>().and_then(|pull| pull.stack) {
        Some(stack) if stack.base_ref_name != base => Rules::OfTrunk(stack.base_ref_name),
        _ => Rules::Read(requirements::decode(node.at(&["baseRef".into()]), base, form)),
    }
}

fn test_merge(node: &Part, head: &str) -> Option<CommitRef> {
    let commit = node.optional::<TestMerge>()?.test_merge?;
    // Just after a push it is still that of the head before.
    let is_of_head = commit
        .parents
        .nodes
        .iter()
        .flatten()
        .flatten()
        .any(|parent| parent.oid == head);
    (is_of_head && commit.status_check_rollup.is_some()).then_some(CommitRef {
        id: commit.id,
        sha: commit.oid,
    })
}

fn ejection(pull: Removals) -> Option<Ejection> {
    let RemovalsRemovalsNodes::RemovedFromMergeQueueEvent(event) = last(pull.removals.nodes?)? else {
        return None;
    };
    // The event of a merge can show before the merge does.
    let merged = |reason: &String| ["merged", "merge"].iter().any(|word| reason.eq_ignore_ascii_case(word));
    (!event.reason.as_ref().is_some_and(merged)).then(|| Ejection {
        id: event.id,
        at: event.created_at,
        reason: event.reason.map(intake::name),
        commit: event.before_commit.as_ref().map(|commit| CommitRef {
            id: commit.id.clone(),
            sha: commit.oid.clone(),
        }),
        url: event.before_commit.and_then(|commit| intake::link(commit.url)),
    })
}
