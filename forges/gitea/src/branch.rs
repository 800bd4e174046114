//! Finds the pull request of a branch. Gitea can look one up only by its base too, so this goes through the lists.

use wakeful_forge::{MAX_PAGES, ReadError};
use wakeful_protocol::text;

use crate::{repo::Repo, wire};

/// The number of its open pull request, else of its newest.
pub(crate) async fn pull_request(repo: &Repo<'_>, branch: &str, head_owner: Option<&str>) -> Result<u32, ReadError> {
    for state in ["open", "closed"] {
        let mut from_a_fork = None;
        let mut read = 0;
        for page in 1..=MAX_PAGES {
            let next = repo.page::<wire::Pull>(&format!("/pulls?state={state}"), page).await?;
            for pull in next.items.iter().filter(|pull| is_from(&pull.head, branch, head_owner)) {
                // With no owner given, the repository's own branch comes before a stranger's of the same name.
                if head_owner.is_some() || pull.head.repo_id == repo.id {
                    return Ok(pull.topic.number);
                }
                from_a_fork.get_or_insert(pull.topic.number);
            }
            read += next.items.len();
            if next.is_last(read) {
                break;
            }
        }
        if let Some(number) = from_a_fork {
            return Ok(number);
        }
    }
    Err(ReadError::NotFound(format!(
        "a pull request for branch {} of {} was not found; give its URL",
        text::excerpt(branch),
        repo.name
    )))
}

fn is_from(head: &wire::Side, branch: &str, wanted_owner: Option<&str>) -> bool {
    let owner = head.repo.as_ref().and_then(|repo| repo.full_name.split('/').next());
    (head.branch == branch || head.label == branch)
        && wanted_owner.is_none_or(|wanted| owner.is_some_and(|owner| owner.eq_ignore_ascii_case(wanted)))
}
