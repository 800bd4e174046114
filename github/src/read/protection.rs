//! Classic protection as REST shows it. GraphQL tells only an administrator which app a required check must come from,
//! and tells an app that may bypass the rule nothing at all.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;
use wakeful_forge::Requirement;
use wakeful_protocol::Repository;

use super::requirements::{BranchRules, requirement};
use crate::{batch::Pass, fault::Fault, protections::Remembered};

/// A read that failed is not tried again for this long, so that a batch of one repository asks once.
const RETRY: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Branch {
    #[serde(default)]
    protection: Protection,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Protection {
    required_status_checks: RequiredChecks,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RequiredChecks {
    enforcement_level: String,
    contexts: Vec<String>,
    checks: Vec<RequiredCheck>,
}

#[derive(Deserialize)]
struct RequiredCheck {
    context: String,
    app_id: Option<i64>,
}

/// What the branch's protection requires.
pub(super) async fn read(
    pass: &mut Pass<'_>,
    repository: &Repository,
    rules: &BranchRules,
) -> Result<Vec<Requirement>, Fault> {
    let (key, now) = ((repository.clone(), rules.branch.clone()), Instant::now());
    let remembered = pass.quirks.protections(|known| {
        known.forget_expired(now);
        let same = known.get(&key).filter(|remembered| remembered.shown == rules.protected);
        same.map(|remembered| remembered.required.clone())
    });
    if let Some(required) = remembered {
        return required;
    }
    let required = ask(pass, repository, &rules.branch).await;
    // Half, so that each reread finds it outdated.
    let lifetime = pass.connection.reread() / 2;
    let until = now
        + if required.is_ok() {
            lifetime
        } else {
            lifetime.min(RETRY)
        };
    let remembered = Remembered {
        shown: rules.protected.clone(),
        required: required.clone(),
        until,
    };
    pass.quirks.protections(|known| known.insert(key, remembered));
    required
}

pub(crate) async fn ask(pass: &Pass<'_>, repository: &Repository, branch: &str) -> Result<Vec<Requirement>, Fault> {
    let path = ["repos", repository.owner(), repository.name(), "branches"]
        .into_iter()
        .chain(branch.split('/'));
    let found: Option<Branch> = pass.connection.get(&path.collect::<Vec<_>>()).await?;
    let hidden = || Fault::Failed("REST does not show the branch; the token may lack Contents: read".into());
    let required = found.ok_or_else(hidden)?.protection.required_status_checks;
    if required.enforcement_level == "off" {
        return Ok(Vec::new());
    }
    let names = required.contexts.into_iter().map(|name| requirement(name, None));
    Ok(names
        .chain(
            required
                .checks
                .into_iter()
                .map(|check| requirement(check.context, check.app_id)),
        )
        .collect())
}
