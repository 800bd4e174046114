//! A pull request's own state, and where to find the rest of what decides its gate.

use wakeful_forge::{Ejection, Incomplete, MergeState, Pull, PullState, ReadError};

use super::{
    checks::Commit,
    requirements::{self, BranchRules},
};
use crate::{
    answer::Part,
    batch::{Form, Pass},
    graphql::{
        DETAILS, MergeStateStatus, MergeableState, PullRequestState,
        pull_details::{
            Blocking, Core, CoreClosingsNodes, PullRequestReviewDecision, Removals, RemovalsRemovalsNodes, Stacked,
            TestMerge,
        },
    },
    intake,
};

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
    pub(super) test_merge: Option<Commit>,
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
    let state = match core.state {
        PullRequestState::Open => PullState::Open,
        PullRequestState::Merged => PullState::Merged(core.merged_by.map(|actor| intake::name(actor.login))),
        PullRequestState::Closed => PullState::Closed(match core.closings.nodes.and_then(last) {
            Some(CoreClosingsNodes::ClosedEvent(event)) => event.actor.map(|actor| intake::name(actor.login)),
            _ => None,
        }),
    };
    let removals = node
        .optional::<Removals>()
        .filter(|_| core.state != PullRequestState::Merged);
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
        awaits_review: core
            .review_decision
            .is_some_and(|it| !matches!(it, PullRequestReviewDecision::APPROVED)),
        test_merge: None,
        ejection: removals.and_then(ejection),
        state,
    };
    let whole = node.cause_in(|field| field != "baseRef").is_none();
    Ok(Details {
        pull,
        mergeable: core.mergeable,
        merge_state,
        whole,
        rules,
        test_merge,
    })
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

fn test_merge(node: &Part, head: &str) -> Option<Commit> {
    let commit = node.optional::<TestMerge>()?.test_merge?;
    // Just after a push it is still that of the head before.
    let is_of_head = commit
        .parents
        .nodes
        .iter()
        .flatten()
        .flatten()
        .any(|parent| parent.oid == head);
    (is_of_head && commit.status_check_rollup.is_some()).then_some(Commit {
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
        url: event.before_commit.and_then(|commit| intake::link(commit.url)),
    })
}
