//! A [`Release`] begins as a draft, and keeps its place in its repository's list when it is published.

use jiff::Timestamp;

use super::{repo::Repo, table::Id};

pub(crate) struct ReleaseRow {
    pub(crate) tag: String,
    pub(crate) prerelease: bool,
    pub(crate) created_at: Timestamp,
    /// Its time, and a serial number that orders those of one second.
    pub(crate) published: Option<(Timestamp, u64)>,
    pub(crate) deleted: bool,
}

handle! {
    /// A release.
    Release(ReleaseRow in releases, "RE")
}

impl Repo {
    /// Drafts a release, which the token can see.
    pub fn draft(&self, tag: &str) -> Release {
        self.add_release(tag, false)
    }

    /// Publishes a release.
    pub fn release(&self, tag: &str) -> Release {
        let release = self.draft(tag);
        release.publish();
        release
    }

    /// Publishes a prerelease.
    pub fn prerelease(&self, tag: &str) -> Release {
        let release = self.add_release(tag, true);
        release.publish();
        release
    }

    fn add_release(&self, tag: &str, prerelease: bool) -> Release {
        self.github.world(|world| {
            let id = world.releases.add(ReleaseRow {
                tag: tag.into(),
                prerelease,
                created_at: world.now,
                published: None,
                deleted: false,
            });
            world.repos[self.id].releases.push(id);
            Release::new(&self.github, id)
        })
    }
}

impl Release {
    /// Publishes a draft.
    pub fn publish(&self) {
        self.github
            .world(|world| world.releases[self.id].published = Some((world.now, world.serial())));
    }

    /// Makes a prerelease a full one. None of its times changes.
    pub fn promote(&self) {
        self.row(|release| release.prerelease = false);
    }

    /// Deletes it.
    pub fn delete(&self) {
        self.row(|release| release.deleted = true);
    }
}
