//! Gets many issues or pull requests of one repository in few requests.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use wakeful_forge::{MAX_PAGES, ReadError};

use crate::{
    pull,
    repo::{Repo, gap_of, together},
    wire,
};

pub(crate) type Found<T> = BTreeMap<u32, Result<T, ReadError>>;

/// Something that can be had from a list, or alone by its number.
pub(crate) trait Listed: DeserializeOwned + Send {
    const ALONE: &str;
    const LIST: &str;

    fn number(&self) -> u32;

    fn repository(&self) -> i64;

    /// Whether its entry in the list is not enough.
    fn must_be_read_alone(&self, _: &Repo<'_>) -> bool {
        false
    }
}

impl Listed for wire::Pull {
    const ALONE: &str = "/pulls";
    /// A watch ends with its pull request, so closed ones would only crowd out those that are watched.
    const LIST: &str = "/pulls?state=open&sort=recentupdate";

    fn number(&self) -> u32 {
        self.topic.number
    }

    fn repository(&self) -> i64 {
        self.base.repo_id
    }

    /// Gitea puts off trying the merge of an idle pull request until someone asks for that one.
    fn must_be_read_alone(&self, repo: &Repo<'_>) -> bool {
        pull::is_in_doubt(repo, self)
    }
}

impl Listed for wire::Issue {
    const ALONE: &str = "/issues";
    const LIST: &str = "/issues?state=all";

    fn number(&self) -> u32 {
        self.topic.number
    }

    fn repository(&self) -> i64 {
        self.repository.id
    }
}

/// Reads the list for as long as that is cheaper, and then each of `numbers` that it did not reach.
pub(crate) async fn read<T: Listed>(repo: &Repo<'_>, numbers: &BTreeSet<u32>) -> Result<Found<T>, ReadError> {
    let mut found = Found::new();
    let mut missing = numbers.clone();
    let (mut read, mut pages_left) = (0, 1);
    for page in 1..=MAX_PAGES {
        if missing.len() <= pages_left {
            break;
        }
        let next = match repo.page::<T>(T::LIST, page).await {
            Ok(next) => next,
            // One bad entry fails the list, and should fail only its own watch.
            Err(error) => match gap_of(error) {
                Ok(_) => break,
                Err(error) => return Err(error),
            },
        };
        read += next.items.len();
        let is_last = next.is_last(read);
        let unread = next.total.map_or(1, |total| total.saturating_sub(read));
        pages_left = unread.div_ceil(next.items.len().max(1));
        for item in next.items {
            repo.verify(item.repository())?;
            if missing.contains(&item.number()) && !item.must_be_read_alone(repo) {
                missing.remove(&item.number());
                found.insert(item.number(), Ok(item));
            }
        }
        if is_last {
            break;
        }
    }
    let singles = together(missing.iter().map(|number| alone(repo, *number)).collect()).await;
    found.extend(missing.into_iter().zip(singles));
    Ok(found)
}

async fn alone<T: Listed>(repo: &Repo<'_>, number: u32) -> Result<T, ReadError> {
    let item: T = repo.get(&format!("{}/{number}", T::ALONE)).await?;
    repo.verify(item.repository())?;
    Ok(item)
}
