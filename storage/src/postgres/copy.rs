//! Copying a store's file into the database.

use std::path::Path;

use futures::{Stream, TryStreamExt, stream};

use super::{Postgres, threads};
use crate::cluster::Database;
use crate::{RedbStore, Revision, Store, StoreError, Stored};

/// The threads in one transaction.
const PAGE: usize = 256;

/// What a copy did with the source's threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Copied {
    /// Those that it wrote.
    pub added: usize,
    /// Those that the database had already, with the same records.
    pub identical: usize,
}

impl Postgres {
    /// Adds the threads of the store at `path`, which is locked meanwhile and never written.
    ///
    /// Each thread arrives whole, so an interrupted copy can be repeated. None is ever overwritten.
    pub async fn copy_from(&self, path: &Path) -> Result<Copied, StoreError> {
        let source = RedbStore::open_in_overlay(path)?;
        // All is compared first, so that a refusal leaves the database as it was.
        let mut first_pass = Box::pin(pages(&source));
        while let Some(page) = first_pass.try_next().await? {
            self.refuse_any_that_differs(&page).await?;
        }

        let mut copied = Copied::default();
        let mut second_pass = Box::pin(pages(&source));
        while let Some(mut page) = second_pass.try_next().await? {
            let import = threads::import(&page, source.sequence());
            let (added,): (Vec<Vec<u8>>,) = self.data.row("copy threads", import).await?;
            page.retain(|stored| !added.iter().any(|id| id == threads::key_of(&stored.thread)));
            // A running node may have written one since the first pass.
            self.refuse_any_that_differs(&page).await?;
            copied.added += added.len();
            copied.identical += page.len();
        }
        Ok(copied)
    }

    async fn refuse_any_that_differs(&self, page: &[Stored]) -> Result<(), StoreError> {
        let ids = threads::column(page, |stored| stored.thread.clone());
        for (ours, theirs) in page.iter().zip(self.load(&ids).await?) {
            if theirs.revision != Revision::ABSENT && theirs.records != ours.records {
                return Err(StoreError::Differs { thread: theirs.thread });
            }
        }
        Ok(())
    }
}

fn pages(source: &RedbStore) -> impl Stream<Item = Result<Vec<Stored>, StoreError>> {
    stream::try_unfold(None, move |after| async move {
        let page = source.scan(Option::as_ref(&after), PAGE).await?;
        let last = page.last().map(|stored| stored.thread.clone());
        Ok(last.map(|last| (page, Some(last))))
    })
}
