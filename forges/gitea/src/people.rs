//! Whose words may be quoted. Gitea's users carry no association, so this goes by who can be assigned an issue.

use std::collections::BTreeSet;

use wakeful_rest::intake;

use crate::wire::User;

/// Stands in for a deleted account.
const GHOST: i64 = -1;
/// The user that workflows write as.
const ACTIONS: i64 = -2;

pub(crate) struct People {
    /// The owner, and those who may write, by themselves or through a team.
    writers: BTreeSet<i64>,
    account: String,
}

impl People {
    pub(crate) fn new(assignees: &[User], account: &str) -> Self {
        Self {
            writers: assignees.iter().map(|user| user.id).collect(),
            account: account.into(),
        }
    }

    pub(crate) fn is_account(&self, user: Option<&User>) -> bool {
        user.is_some_and(|user| user.login.eq_ignore_ascii_case(&self.account))
    }

    pub(crate) fn trusts(&self, user: Option<&User>) -> bool {
        is_bot(user) || self.is_account(user) || user.is_some_and(|user| self.writers.contains(&user.id))
    }
}

pub(crate) fn is_bot(user: Option<&User>) -> bool {
    user.is_some_and(|user| user.id == ACTIONS)
}

/// `None` for a deleted account.
pub(crate) fn login(user: Option<&User>) -> Option<String> {
    let user = user.filter(|user| user.id != GHOST)?;
    Some(intake::name(user.login.clone()))
}
