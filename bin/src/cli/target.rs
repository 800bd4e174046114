//! Reads targets as people type them. The [`Checkout`] fills in what `7`, `#7`, `!7` and no target at all leave out.

use std::cell::LazyCell;

use wakeful_protocol::{Error, Item, Repository, text};

use super::{
    checkout::{Checkout, Target},
    gh_host::{self, on_host},
};

/// Reads pull requests as typed; none means the branch's.
pub(super) fn pull_requests(given: &[String]) -> Result<Vec<Target>, Error> {
    if given.is_empty() {
        return Ok(vec![Checkout::read().branch_target()?]);
    }
    Ok(items(given)?.into_iter().map(Target::Item).collect())
}

/// Reads numbered targets as typed. Git is run only if one needs it.
pub(super) fn items(given: &[String]) -> Result<Vec<Item>, Error> {
    let host = gh_host::current();
    let gitlab_host = gh_host::of_gitlab();
    let checkout = LazyCell::new(Checkout::read);
    let item = |given: &String| {
        let number = text::trim(given).trim_start_matches(['#', '!']);
        let is_merge_request = given.split('#').next().is_some_and(|path| path.contains('!'));
        let (mark, host) = if is_merge_request {
            ('!', &gitlab_host)
        } else {
            ('#', &host)
        };
        if number.is_empty() || !number.bytes().all(|byte| byte.is_ascii_digit()) {
            // Parsed as typed first, so that an error quotes what was typed.
            return given
                .parse::<Item>()
                .and_then(|_| on_host(given, host.as_deref()).parse());
        }
        format!("{}{mark}{number}", checkout.repository()?)
            .parse()
            .map_err(|_| {
                Error::invalid(format!(
                    "{} is not the number of a pull request or a ticket",
                    text::excerpt(given)
                ))
            })
    };
    given.iter().map(item).collect()
}

/// Reads a repository as typed.
pub(super) fn repository(given: &str) -> Result<Repository, Error> {
    given
        .parse::<Repository>()
        .and_then(|_| on_host(given, gh_host::current().as_deref()).parse())
}
