//! Resolvers for a branch and what it requires.

use super::{
    checks::app,
    paging::{Key, connection},
    value::{Ask, Out, Refusal, list, object, wrapper},
};
use crate::github::world::{
    repo::RepoRow,
    rules::{Rules, app_id},
};

/// Answers `Repository.ref`, which takes a branch's name with or without its prefix.
pub(super) fn named_ref<'w>(repo: &'w RepoRow, ask: &Ask) -> Out<'w> {
    let name = ask.text("qualifiedName").unwrap_or_default();
    branch(repo, name.strip_prefix("refs/heads/").unwrap_or(name))
}

pub(super) fn branch<'w>(repo: &'w RepoRow, name: &str) -> Out<'w> {
    let Some(rules) = repo.rules_of(name) else {
        return Out::Null;
    };
    let is_protected = !rules.by_protection.is_empty();
    object("Ref", move |ask| {
        Some(match ask.field {
            "refUpdateRule" => (is_protected && !repo.viewer_is_admin)
                .then(|| update_rule(rules))
                .into(),
            "branchProtectionRule" if repo.viewer_is_app => Out::Refused(Refusal::Forbidden),
            "branchProtectionRule" => (is_protected && repo.viewer_is_admin).then(|| protection(rules)).into(),
            "rules" => {
                let rows = (!rules.by_ruleset.is_empty()).then_some((Key::serial(1), rules));
                connection("RepositoryRuleConnection", ask, rows, ruleset_rule)
            }
            _ => return None,
        })
    })
}

fn update_rule(rules: &Rules) -> Out<'_> {
    wrapper("RefUpdateRule", "requiredStatusCheckContexts", || {
        list(&rules.by_protection)
    })
}

fn protection(rules: &Rules) -> Out<'_> {
    object("BranchProtectionRule", move |ask| match ask.field {
        "requiresStatusChecks" => Some(true.into()),
        "requiredStatusChecks" => Some(required("RequiredStatusCheckDescription", rules, &rules.by_protection)),
        _ => None,
    })
}

fn ruleset_rule(rules: &Rules) -> Out<'_> {
    object("RepositoryRule", move |ask| match ask.field {
        "repositoryRuleset" => Some(wrapper("RepositoryRuleset", "enforcement", || "ACTIVE".into())),
        "parameters" => Some(wrapper(
            "RequiredStatusChecksParameters",
            "requiredStatusChecks",
            || required("StatusCheckConfiguration", rules, &rules.by_ruleset),
        )),
        _ => None,
    })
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
