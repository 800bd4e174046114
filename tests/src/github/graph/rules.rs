//! Resolvers for a branch and what it requires.

use super::{
    checks::{app, commit},
    paging::{Key, connection},
    value::{Ask, Out, Refusal, list, object, wrapper},
};
use crate::github::world::{
    World,
    repo::RepoRow,
    rules::{RuleSource, Rules, app_id},
};

/// One rule of a ruleset.
#[derive(Clone, Copy)]
enum Rule<'w> {
    Checks,
    ResolvedThreads,
    Deployment(&'w str),
}

/// Answers `Repository.ref`, which takes a branch's name with or without its prefix.
pub(super) fn named_ref<'w>(world: &'w World, repo: &'w RepoRow, ask: &Ask) -> Out<'w> {
    let name = ask.text("qualifiedName").unwrap_or_default();
    branch(world, repo, name.strip_prefix("refs/heads/").unwrap_or(name))
}

pub(super) fn branch<'w>(world: &'w World, repo: &'w RepoRow, name: &str) -> Out<'w> {
    let Some(rules) = repo.rules_of(name) else {
        return Out::Null;
    };
    let name = name.to_owned();
    let is_protected = rules.is_protected();
    object("Ref", move |ask| {
        Some(match ask.field {
            "name" => (&name).into(),
            "target" => repo.branches.get(&name).map(|&id| commit(world, id)).into(),
            "refUpdateRule" => (is_protected && !repo.viewer_is_admin)
                .then(|| update_rule(rules))
                .into(),
            "branchProtectionRule" if repo.viewer_is_app => Out::Refused(Refusal::Forbidden),
            "branchProtectionRule" => (is_protected && repo.viewer_is_admin).then(|| protection(rules)).into(),
            "rules" => {
                let set = [
                    (!rules.by_ruleset.is_empty()).then_some(Rule::Checks),
                    (rules.resolved_threads == Some(RuleSource::Ruleset)).then_some(Rule::ResolvedThreads),
                    rules.environment(RuleSource::Ruleset).map(Rule::Deployment),
                ];
                let rows = (1..).map(Key::serial).zip(set.into_iter().flatten());
                connection("RepositoryRuleConnection", ask, rows, |rule| ruleset_rule(rules, rule))
            }
            _ => return None,
        })
    })
}

fn update_rule(rules: &Rules) -> Out<'_> {
    object("RefUpdateRule", move |ask| match ask.field {
        "requiredStatusCheckContexts" => Some(list(&rules.by_protection)),
        "requiresConversationResolution" => Some((rules.resolved_threads == Some(RuleSource::Protection)).into()),
        _ => None,
    })
}

fn protection(rules: &Rules) -> Out<'_> {
    object("BranchProtectionRule", move |ask| match ask.field {
        "requiresStatusChecks" => Some((!rules.by_protection.is_empty()).into()),
        "requiredStatusChecks" => Some(required("RequiredStatusCheckDescription", rules, &rules.by_protection)),
        "requiresConversationResolution" => Some((rules.resolved_threads == Some(RuleSource::Protection)).into()),
        "requiredDeploymentEnvironments" => Some(list(rules.environment(RuleSource::Protection))),
        _ => None,
    })
}

fn ruleset_rule<'w>(rules: &'w Rules, rule: Rule<'w>) -> Out<'w> {
    object("RepositoryRule", move |ask| match ask.field {
        "repositoryRuleset" => Some(wrapper("RepositoryRuleset", "enforcement", || "ACTIVE".into())),
        "parameters" => Some(parameters(rules, rule)),
        _ => None,
    })
}

fn parameters<'w>(rules: &'w Rules, rule: Rule<'w>) -> Out<'w> {
    match rule {
        Rule::Checks => wrapper("RequiredStatusChecksParameters", "requiredStatusChecks", || {
            required("StatusCheckConfiguration", rules, &rules.by_ruleset)
        }),
        Rule::ResolvedThreads => wrapper("PullRequestParameters", "requiredReviewThreadResolution", || {
            true.into()
        }),
        Rule::Deployment(environment) => wrapper(
            "RequiredDeploymentsParameters",
            "requiredDeploymentEnvironments",
            move || list([environment]),
        ),
    }
}

/// Required names, each with the app that it must come from.
fn required<'w>(type_name: &'static str, rules: &'w Rules, names: &'w [String]) -> Out<'w> {
    list(names.iter().map(|name| {
        object(type_name, move |ask| match ask.field {
            "context" => Some(name.into()),
            "app" => Some(rules.app_for(name).map(app).into()),
            "integrationId" => Some(rules.app_for(name).map(app_id).into()),
            _ => None,
        })
    }))
}
