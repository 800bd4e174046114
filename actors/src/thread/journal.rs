//! Keeps the store in step with a thread's ledger.
//!
//! The actor's ledger is the truth, and the store is brought to it. So a write that failed but landed anyway, which
//! nobody acted on, is undone by the next one. What another writer has stored is never written over: that is a
//! *conflict*, after which the journal writes nothing, and the actor ends.

use wakeful_protocol::Error;
use wakeful_storage::{Commit, CommitError, Revision, StoreError, Stored};

use super::{
    codec::{self, Changes, Leftovers},
    ledger::Ledger,
};
use crate::context::{Context, lock};

pub(super) struct Journal {
    /// What the store was last known to hold.
    known: Known,
    standing: Standing,
}

enum Standing {
    Sure,
    /// The store may hold this instead.
    InDoubt(Box<Ledger>),
    Conflicted,
}

struct Known {
    revision: Revision,
    ledger: Ledger,
    leftovers: Leftovers,
}

impl Known {
    fn read(stored: Stored, cx: &Context) -> Self {
        let revision = stored.revision;
        let codec::Decoded { ledger, leftovers, set_aside, newer } = codec::read(stored, cx.store.sequence());
        for (key, _) in &leftovers.damaged {
            tracing::error!(thread = %ledger.id, key, "a stored record cannot be decoded, and is set aside");
        }
        for key in leftovers.damaged.iter().map(|(key, _)| key.clone()).chain(set_aside) {
            lock(&cx.counts.damaged).insert((ledger.id.clone(), key));
        }
        for key in newer {
            let is_first_sight = lock(&cx.counts.newer).insert((ledger.id.clone(), key.clone()));
            if is_first_sight {
                tracing::warn!(thread = %ledger.id, key, "a stored record needs a later wakeful, and is left as it is");
            }
        }
        Self { revision, ledger, leftovers }
    }

    fn written(revision: Revision, ledger: &Ledger) -> Self {
        Self { revision, ledger: ledger.clone(), leftovers: Leftovers::default() }
    }

    fn changes(&self, next: &Ledger) -> Changes {
        codec::changes(&self.ledger, &self.leftovers, next)
    }
}

impl Journal {
    /// Gives the thread's ledger, which differs from the stored one if that is damaged or of format 1.
    pub(super) fn open(stored: Stored, cx: &Context) -> (Self, Ledger) {
        let known = Known::read(stored, cx);
        let ledger = known.leftovers.mend(known.ledger.clone(), cx.now());
        (Self { known, standing: Standing::Sure }, ledger)
    }

    pub(super) fn holds(&self, ledger: &Ledger) -> bool {
        matches!(self.standing, Standing::Sure) && self.known.changes(ledger).is_empty()
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(self.standing, Standing::Sure) && self.known.revision == Revision::ABSENT
    }

    /// Fails once there has been a conflict.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.standing {
            Standing::Sure | Standing::InDoubt(_) => Ok(()),
            Standing::Conflicted => {
                Err(Error::unavailable("another writer changed this thread, which restarts from the store; try again"))
            }
        }
    }

    /// Makes the store hold `next`, in one write, or in none if it does already.
    pub(super) async fn write(&mut self, next: &Ledger, cx: &Context) -> Result<(), Error> {
        self.end_doubt(cx).await?;
        let (expected, Changes { put, delete }) = (self.known.revision, self.known.changes(next));
        let outcome = match put.is_empty() && delete.is_empty() {
            true => Ok(expected),
            false => cx.store.commit(Commit { thread: next.id.clone(), expected, put, delete }).await,
        };
        match outcome {
            Ok(revision) => {
                self.known = Known::written(revision, next);
                Ok(())
            }
            Err(CommitError::NotApplied(cause)) => Err(unavailable(cause)),
            Err(CommitError::Conflict) => {
                self.standing = Standing::Conflicted;
                self.check()
            }
            Err(CommitError::Unknown(doubt)) => {
                self.standing = Standing::InDoubt(Box::new(next.clone()));
                _ = self.end_doubt(cx).await;
                if self.holds(next) { Ok(()) } else { self.check().and(Err(unavailable(doubt))) }
            }
        }
    }

    /// Reloads to learn whether a write in doubt landed. Anything but that or no change is another writer's.
    async fn end_doubt(&mut self, cx: &Context) -> Result<(), Error> {
        if let Standing::InDoubt(attempt) = &self.standing {
            let found = Known::read(cx.store.load(&attempt.id).await.map_err(unavailable)?, cx);
            self.standing = if found.revision == self.known.revision {
                Standing::Sure
            } else if found.changes(attempt).is_empty() {
                self.known = Known::written(found.revision, attempt);
                Standing::Sure
            } else {
                Standing::Conflicted
            };
        }
        self.check()
    }
}

fn unavailable(cause: StoreError) -> Error {
    match cause {
        // It gives its own way out.
        StoreError::NotAStore { .. } => Error::unavailable(cause.to_string()),
        _ => Error::unavailable(format!("the store cannot write ({cause}); check its disk for space, and try again")),
    }
}
