//! Keeps the store in step with a thread's state.
//!
//! The actor's state is the truth, and the store is brought to it. So a write that failed but landed anyway, which
//! nobody acted on, is undone by the next one. What another writer has stored is never written over: after a *conflict*
//! or a lost *fence* the writer writes nothing more, and the actor ends.

use std::sync::Arc;

use wakeful_protocol::Error;
use wakeful_rules::thread::{
    ThreadState, codec,
    codec::{Changes, Decoded, Leftovers},
};
use wakeful_storage::{Commit, CommitError, Revision, Store, StoreError, Stored};

use super::ShardStore;
use crate::env::Env;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum WriteError {
    #[error("another writer changed this thread, which restarts from the store; try again")]
    Conflict,
    #[error("this thread has moved to another node; try again")]
    Fenced,
    /// It gives its own way out.
    #[error(transparent)]
    Unusable(StoreError),
    #[error("the store cannot write ({0}); check its disk for space, and try again")]
    Failed(StoreError),
}

impl From<StoreError> for WriteError {
    fn from(cause: StoreError) -> Self {
        match cause {
            StoreError::NotAStore { .. } => Self::Unusable(cause),
            _ => Self::Failed(cause),
        }
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        Self::unavailable(error.to_string())
    }
}

pub(super) struct ThreadWriter {
    store: Arc<ShardStore>,
    /// What the store was last known to hold.
    known: Known,
    certainty: Certainty,
}

enum Certainty {
    Sure,
    /// The store may hold this instead.
    InDoubt(Box<ThreadState>),
    Conflicted,
    Fenced,
}

struct Known {
    revision: Revision,
    state: ThreadState,
    leftovers: Leftovers,
}

impl Known {
    /// Decodes a thread, and logs and counts what cannot be.
    fn read(stored: Stored, sequence: u64, env: &Env) -> Self {
        let Decoded {
            state,
            leftovers,
            set_aside,
            newer,
        } = codec::read(stored.thread, stored.records, sequence);
        let thread = &state.id;
        for key in leftovers.damaged_keys() {
            tracing::error!(%thread, key, "a stored record cannot be decoded, and is set aside");
        }
        for key in leftovers.damaged_keys().map(String::from).chain(set_aside) {
            env.counts.damaged.lock().insert((thread.clone(), key));
        }
        for key in newer {
            let is_first_sight = env.counts.newer.lock().insert((thread.clone(), key.clone()));
            if is_first_sight {
                tracing::warn!(%thread, key, "a stored record needs a later wakeful, and is left as it is");
            }
        }
        Self {
            revision: stored.revision,
            state,
            leftovers,
        }
    }

    fn written(revision: Revision, state: &ThreadState) -> Self {
        Self {
            revision,
            state: state.clone(),
            leftovers: Leftovers::default(),
        }
    }

    fn changes(&self, next: &ThreadState) -> Changes {
        codec::changes(&self.state, &self.leftovers, next)
    }
}

impl ThreadWriter {
    /// Gives the thread's state too, which differs from the stored one if that is damaged or of format 1.
    pub(super) fn open(stored: Stored, store: Arc<ShardStore>, env: &Env) -> (Self, ThreadState) {
        let known = Known::read(stored, store.records.sequence(), env);
        let state = known.leftovers.mend(known.state.clone(), env.now());
        (
            Self {
                store,
                known,
                certainty: Certainty::Sure,
            },
            state,
        )
    }

    pub(super) fn store(&self) -> Arc<dyn Store> {
        self.store.records.clone()
    }

    pub(super) fn sequence(&self) -> u64 {
        self.store.records.sequence()
    }

    pub(super) fn holds(&self, state: &ThreadState) -> bool {
        matches!(self.certainty, Certainty::Sure) && self.known.changes(state).is_empty()
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(self.certainty, Certainty::Sure) && self.known.revision == Revision::ABSENT
    }

    /// Fails once there has been a conflict, or the fence is lost.
    pub(super) fn check(&self) -> Result<(), WriteError> {
        match self.certainty {
            Certainty::Sure | Certainty::InDoubt(_) => Ok(()),
            Certainty::Conflicted => Err(WriteError::Conflict),
            Certainty::Fenced => Err(WriteError::Fenced),
        }
    }

    /// Makes the store hold `next`, in one write, or in none if it does already.
    pub(super) async fn write(&mut self, next: &ThreadState, env: &Env) -> Result<(), WriteError> {
        self.end_doubt(env).await?;
        let expected = self.known.revision;
        let changes = self.known.changes(next);
        let outcome = if changes.is_empty() {
            Ok(expected)
        } else {
            let Changes { put, delete } = changes;
            self.store
                .records
                .commit(Commit {
                    thread: next.id.clone(),
                    expected,
                    put,
                    delete,
                })
                .await
        };
        match outcome {
            Ok(revision) => self.known = Known::written(revision, next),
            Err(CommitError::NotApplied(cause)) => return Err(cause.into()),
            Err(CommitError::Conflict) => self.certainty = Certainty::Conflicted,
            Err(CommitError::Fenced) => {
                self.certainty = Certainty::Fenced;
                self.store.lost.cancel();
            }
            Err(CommitError::Unknown(doubt)) => {
                self.certainty = Certainty::InDoubt(Box::new(next.clone()));
                _ = self.end_doubt(env).await;
                self.check()?;
                if !self.holds(next) {
                    return Err(doubt.into());
                }
            }
        }
        self.check()
    }

    /// Reloads to learn whether a write in doubt landed. Anything but that or no change is another writer's.
    async fn end_doubt(&mut self, env: &Env) -> Result<(), WriteError> {
        if let Certainty::InDoubt(attempt) = &self.certainty {
            let stored = self.store.records.load(&attempt.id).await?;
            let found = Known::read(stored, self.sequence(), env);
            if found.revision == self.known.revision {
                self.certainty = Certainty::Sure;
            } else if found.changes(attempt).is_empty() {
                self.known = Known::written(found.revision, attempt);
                self.certainty = Certainty::Sure;
            } else {
                self.certainty = Certainty::Conflicted;
            }
        }
        self.check()
    }
}
