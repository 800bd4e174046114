//! Keeps the store in step with a thread's ledger.
//!
//! The actor's ledger is the truth, and the store is brought to it. So a write that failed but landed anyway, which
//! nobody acted on, is undone by the next one.

use bytes::Bytes;
use wakeful_protocol::{Error, ThreadId};
use wakeful_storage::{Commit, CommitError, Revision, StoreError, Stored};

use super::{codec, ledger::Ledger};
use crate::context::{Context, lock};

pub(super) struct Journal {
    /// What the store holds; `None` while that is in doubt.
    stored: Option<Known>,
}

struct Known {
    revision: Revision,
    ledger: Ledger,
    damaged: Vec<(String, Bytes)>,
}

impl Known {
    fn read(stored: Stored, cx: &Context) -> Self {
        let revision = stored.revision;
        let codec::Decoded { ledger, damaged, set_aside, newer } = codec::read(stored, cx.store.sequence());
        for (key, _) in &damaged {
            tracing::error!(thread = %ledger.id, key, "a stored record cannot be decoded, and is set aside");
        }
        for key in damaged.iter().map(|(key, _)| key.clone()).chain(set_aside) {
            lock(&cx.counts.damaged).insert((ledger.id.clone(), key));
        }
        for key in newer {
            let is_first_sight = lock(&cx.counts.newer).insert((ledger.id.clone(), key.clone()));
            if is_first_sight {
                tracing::warn!(thread = %ledger.id, key, "a stored record needs a later wakeful, and is left as it is");
            }
        }
        Self { revision, ledger, damaged }
    }

    async fn load(thread: &ThreadId, cx: &Context) -> Result<Self, StoreError> {
        Ok(Self::read(cx.store.load(thread).await?, cx))
    }

    fn changes(&self, next: &Ledger) -> codec::Changes {
        codec::changes(&self.ledger, next, &self.damaged)
    }
}

impl Journal {
    /// Gives the thread's ledger, which differs from the stored one if that is damaged.
    pub(super) fn open(stored: Stored, cx: &Context) -> (Self, Ledger) {
        let known = Known::read(stored, cx);
        let mut ledger = known.ledger.clone();
        codec::report_damage(&mut ledger, &known.damaged, cx.now());
        (Self { stored: Some(known) }, ledger)
    }

    pub(super) fn holds(&self, ledger: &Ledger) -> bool {
        self.stored.as_ref().is_some_and(|known| known.changes(ledger).is_empty())
    }

    pub(super) fn is_absent(&self) -> bool {
        self.stored.as_ref().is_some_and(|known| known.revision == Revision::ABSENT)
    }

    /// Makes the store hold `next`, in one write, or in none if it does already.
    pub(super) async fn write(&mut self, next: &Ledger, cx: &Context) -> Result<(), Error> {
        let known = match self.stored.take() {
            Some(known) => known,
            None => Known::load(&next.id, cx).await.map_err(unavailable)?,
        };
        let codec::Changes { put, delete } = known.changes(next);
        let outcome = match put.is_empty() && delete.is_empty() {
            true => Ok(known.revision),
            false => cx.store.commit(Commit { thread: next.id.clone(), expected: known.revision, put, delete }).await,
        };
        match outcome {
            Ok(revision) => {
                self.stored = Some(Known { revision, ledger: next.clone(), damaged: Vec::new() });
                Ok(())
            }
            Err(CommitError::NotApplied(cause)) => {
                self.stored = Some(known);
                Err(unavailable(cause))
            }
            Err(doubt) => {
                self.stored = Known::load(&next.id, cx).await.ok();
                if self.holds(next) { Ok(()) } else { Err(unavailable(doubt)) }
            }
        }
    }
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the store cannot write ({cause}); check its disk for space, and try again"))
}
