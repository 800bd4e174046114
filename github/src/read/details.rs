//! A pull request's own state, and the checks that its base requires.

use std::collections::BTreeSet;

use crate::{
    Ejection, Incomplete, Pull, PullState, ReadError,
    answer::Part,
    batch::{Form, Pass},
    graphql::{
        DETAILS, MergeStateStatus, MergeableState, PullRequestState,
        pull_details::{
            Core, CoreBaseRef, CoreClosingsNodes, Extras, ExtrasBaseRef, ExtrasRemovals, ExtrasRemovalsNodes,
            RuleEnforcement, RuleParameters,
        },
    },
    intake, listing,
};

pub(super) struct Details {
    pub(super) pull: Pull,
    pub(super) mergeable: MergeableState,
    /// `None` if the server has no such thing.
    pub(super) merge_state: Option<MergeStateStatus>,
    /// Whether asking again could not show more.
    pub(super) whole: bool,
}

pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Details, ReadError>> {
    pass.batches(&DETAILS, ids, decode).await
}

pub(super) fn decode(node: &Part, form: Form) -> Result<Details, ReadError> {
    let core: Core = node.decode()?;
    let (merge_state, removals, rulesets) = match form {
        Form::Full => {
            let extras: Extras = node.decode()?;
            (Some(extras.merge_state_status), Some(extras.removals), extras.base_ref)
        }
        Form::Basic => (None, None, None),
    };
    let state = match core.state {
        PullRequestState::Open => PullState::Open,
        PullRequestState::Merged => PullState::Merged(core.merged_by.map(|actor| intake::name(actor.login))),
        PullRequestState::Closed => PullState::Closed(match core.closings.nodes.and_then(last) {
            Some(CoreClosingsNodes::ClosedEvent(event)) => event.actor.map(|actor| intake::name(actor.login)),
            _ => None,
        }),
    };
    let required = match node.cause_in(|field| field == "baseRef") {
        Some(cause) => Err(Incomplete::Partial(cause)),
        None => required(core.base_ref, rulesets),
    };
    let whole = node.cause().is_none() && !super::is_partial(&required);
    let pull = Pull {
        head: core.head_ref_oid,
        base: intake::name(core.base_ref_name),
        conflicting: core.mergeable.mark().map(|_| core.mergeable == MergeableState::Conflicting),
        behind: merge_state.and_then(|state| state.mark().map(|_| state == MergeStateStatus::Behind)),
        required,
        ejection: removals.filter(|_| core.state != PullRequestState::Merged).and_then(ejection),
        state,
    };
    Ok(Details { pull, mergeable: core.mergeable, merge_state, whole })
}

fn last<T>(mut nodes: Vec<Option<T>>) -> Option<T> {
    nodes.pop()?
}

/// The names that classic protection or an active ruleset requires, sorted.
fn required(protection: Option<CoreBaseRef>, rulesets: Option<ExtrasBaseRef>) -> Result<Vec<String>, Incomplete> {
    let protected = protection.and_then(|base| base.ref_update_rule?.required_status_check_contexts);
    let mut names: BTreeSet<_> = protected.into_iter().flatten().flatten().collect();
    if let Some(page) = rulesets.and_then(|base| base.rules) {
        let rules: Vec<_> = page.nodes.into_iter().flatten().flatten().collect();
        if usize::try_from(page.total_count) != Ok(rules.len()) {
            return Err(if rules.len() == listing::PAGE { Incomplete::TooLong } else { listing::gap() });
        }
        for rule in rules {
            let idle = rule.repository_ruleset.is_some_and(|ruleset| {
                matches!(ruleset.enforcement, RuleEnforcement::DISABLED | RuleEnforcement::EVALUATE)
            });
            if !idle && let Some(RuleParameters::RequiredStatusChecksParameters(rule)) = rule.parameters {
                names.extend(rule.required_status_checks.into_iter().map(|check| check.context));
            }
        }
    }
    Ok(names.into_iter().map(intake::name).collect())
}

fn ejection(removals: ExtrasRemovals) -> Option<Ejection> {
    let ExtrasRemovalsNodes::RemovedFromMergeQueueEvent(event) = last(removals.nodes?)? else { return None };
    // The event of a merge can show before the merge does.
    let merged = |reason: &String| ["merged", "merge"].iter().any(|word| reason.eq_ignore_ascii_case(word));
    (!event.reason.as_ref().is_some_and(merged)).then(|| Ejection {
        id: event.id,
        at: event.created_at,
        reason: event.reason.map(intake::name),
        url: event.before_commit.and_then(|commit| intake::link(commit.url)),
    })
}
