//! What a branch requires, by classic protection and by rulesets, as GraphQL shows them.

use std::collections::BTreeSet;

use wakeful_forge::{Incomplete, ReadError, Requirement};

use crate::{
    answer::Part,
    batch::{Arguments, Form, Pass},
    graphql::{
        TRUNK_REQUIREMENTS,
        pull_details::{Active, ActiveRulesNodesParameters, Binding, Protection, RuleEnforcement},
    },
    intake, listing,
};

/// A field that an app is always refused, which is no fault.
pub(crate) const FOR_ADMINISTRATORS: &str = "branchProtectionRule";

#[derive(Clone, Default)]
pub(super) struct BranchRules {
    pub(super) branch: String,
    pub(super) protected: BTreeSet<Requirement>,
    /// Whether `protected` may lack names or their apps, which only REST shows to this token.
    pub(super) protection_is_partial: bool,
    pub(super) by_ruleset: BTreeSet<Requirement>,
    pub(super) must_resolve_threads: bool,
    /// The environments that a head must have reached.
    pub(super) deployments: BTreeSet<String>,
}

impl BranchRules {
    /// Each requirement once. One that names an app covers one of the same name that does not.
    pub(super) fn required(&self) -> Vec<Requirement> {
        let all: Vec<_> = self.protected.union(&self.by_ruleset).collect();
        let has_app = |name: &str| all.iter().any(|other| other.name == name && other.app.is_some());
        all.iter()
            .filter(|one| one.app.is_some() || !has_app(&one.name))
            .map(|one| (*one).clone())
            .collect()
    }
}

pub(super) fn requirement(name: String, app: Option<i64>) -> Requirement {
    // GitHub writes "any app" as null, or as -1.
    Requirement {
        by_pattern: false,
        name: intake::name(name),
        app: app.filter(|id| *id > 0),
    }
}

/// Reads the rules of `trunk`, in the repository of each of these pull requests.
pub(super) async fn of_trunk(
    pass: &mut Pass<'_>,
    trunk: &str,
    pulls: &[String],
) -> Vec<Result<Result<BranchRules, Incomplete>, ReadError>> {
    let branch = format!("refs/heads/{trunk}");
    let arguments = Arguments {
        branch: Some(&branch),
        ..Arguments::default()
    };
    let decode = |node: &Part, form| Ok(decode(node.at(&["repository".into(), "ref".into()]), trunk, form));
    pass.batches_with(&TRUNK_REQUIREMENTS, pulls, arguments, decode).await
}

pub(super) fn decode(mut branch: Part, name: &str, form: Form) -> Result<BranchRules, Incomplete> {
    if form.hides_rules {
        return Err(Incomplete::Partial(
            "GitHub refused a query of the branch's rules that it used to answer".into(),
        ));
    }
    let is_an_app = branch.is_denied(FOR_ADMINISTRATORS);
    branch.ignore_denial(FOR_ADMINISTRATORS);
    if let Some(gap) = branch.gap() {
        return Err(gap);
    }
    let binding = branch.optional::<Binding>().and_then(|branch| branch.ref_update_rule);
    let mut rules = BranchRules {
        branch: name.into(),
        must_resolve_threads: binding
            .as_ref()
            .is_some_and(|rule| rule.requires_conversation_resolution),
        ..BranchRules::default()
    };
    let names = binding
        .and_then(|rule| rule.required_status_check_contexts)
        .into_iter()
        .flatten()
        .flatten();
    rules.protected = names.map(|name| requirement(name, None)).collect();
    let whole_rule = branch
        .optional::<Protection>()
        .and_then(|branch| branch.branch_protection_rule);
    let may_lack_apps = is_an_app || form.lacks_protection || !rules.protected.is_empty();
    rules.protection_is_partial = whole_rule.is_none() && may_lack_apps;
    if let Some(rule) = whole_rule {
        rules.must_resolve_threads |= rule.requires_conversation_resolution;
        let environments = rule.required_deployment_environments.into_iter().flatten();
        rules.deployments.extend(environments.flatten().map(intake::name));
        let checks = rule.required_status_checks.filter(|_| rule.requires_status_checks);
        for check in checks.into_iter().flatten() {
            let app = check.app.and_then(|app| app.database_id);
            rules.protected.insert(requirement(check.context, app));
        }
    }
    add_rulesets(&mut rules, &branch)?;
    Ok(rules)
}

fn add_rulesets(known: &mut BranchRules, branch: &Part) -> Result<(), Incomplete> {
    if branch.is_null() {
        return Ok(());
    }
    let active: Active = branch
        .decode()
        .map_err(|error| Incomplete::Partial(error.to_string()))?;
    let Some(page) = active.rules else { return Ok(()) };
    let rules: Vec<_> = page.nodes.into_iter().flatten().flatten().collect();
    if usize::try_from(page.total_count) != Ok(rules.len()) {
        return Err(if rules.len() == listing::PAGE {
            Incomplete::TooLong
        } else {
            Incomplete::gap()
        });
    }
    for rule in rules {
        let is_idle = rule.repository_ruleset.is_some_and(|ruleset| {
            matches!(
                ruleset.enforcement,
                RuleEnforcement::DISABLED | RuleEnforcement::EVALUATE
            )
        });
        match rule.parameters.filter(|_| !is_idle) {
            Some(ActiveRulesNodesParameters::RequiredStatusChecksParameters(rule)) => {
                let checks = rule.required_status_checks.into_iter();
                let required = checks.map(|check| requirement(check.context, check.integration_id));
                known.by_ruleset.extend(required);
            }
            Some(ActiveRulesNodesParameters::PullRequestParameters(rule)) => {
                known.must_resolve_threads |= rule.required_review_thread_resolution;
            }
            Some(ActiveRulesNodesParameters::RequiredDeploymentsParameters(rule)) => {
                let environments = rule.required_deployment_environments.into_iter();
                known.deployments.extend(environments.map(intake::name));
            }
            _ => {}
        }
    }
    Ok(())
}
