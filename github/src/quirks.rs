//! What a client has learnt about its server: how much it can be asked at once, and what it lacks.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::{features::Support, graphql::Operation, protections::Protections};

/// A batch is halved for good when this many large ones have failed, and a small one then works. One failure is more
/// likely a bad target.
const SHRINK_AFTER: u32 = 2;
/// It doubles again after this many large ones have been answered in a row.
const GROW_AFTER: u32 = 20;
/// How long a short cut that has failed once is left alone. This doubles with each failure in a row.
const FIRST_BACKOFF: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct ServerQuirks {
    /// By the name of each operation.
    records: Mutex<BTreeMap<&'static str, Record>>,
    support: Mutex<Support>,
    protections: Mutex<Protections>,
}

/// How one operation has fared.
struct Record {
    size: usize,
    /// Of requests that were over half that size, how many in a row were answered, or failed.
    answered: u32,
    failed: u32,
    /// The length of its last backoff, and when that ends.
    backoff: Option<(Duration, Instant)>,
}

impl Record {
    fn is_large(&self, ids: usize) -> bool {
        ids > self.size.div_ceil(2) || ids == self.size
    }
}

impl ServerQuirks {
    pub(crate) fn support(&self) -> MutexGuard<'_, Support> {
        self.support.lock()
    }

    pub(crate) fn protections<T>(&self, act: impl FnOnce(&mut Protections) -> T) -> T {
        act(&mut self.protections.lock())
    }

    fn record<T>(&self, operation: &Operation, act: impl FnOnce(&mut Record) -> T) -> T {
        let fresh = Record {
            size: operation.batch,
            answered: 0,
            failed: 0,
            backoff: None,
        };
        act(self.records.lock().entry(operation.name).or_insert(fresh))
    }

    /// The most ids to ask for in one request.
    pub(crate) fn batch_size(&self, operation: &Operation) -> usize {
        self.record(operation, |record| record.size)
    }

    pub(crate) fn note_failure(&self, operation: &Operation, ids: usize) {
        self.record(operation, |record| {
            if record.is_large(ids) {
                record.answered = 0;
                record.failed += 1;
            }
        });
    }

    pub(crate) fn note_answer(&self, operation: &Operation, ids: usize) {
        self.record(operation, |record| {
            if record.is_large(ids) {
                record.failed = 0;
                record.answered = (record.answered + 1) % GROW_AFTER;
                if record.answered == 0 {
                    record.size = operation.batch.min(record.size * 2);
                }
            } else if record.failed >= SHRINK_AFTER {
                record.failed = 0;
                record.size = record.size.div_ceil(2);
            }
        });
    }

    /// Leaves a short cut alone for a while, and for at most `longest`.
    pub(crate) fn back_off(&self, operation: &Operation, longest: Duration) {
        self.record(operation, |record| {
            let length = record.backoff.map_or(FIRST_BACKOFF, |(last, _)| last * 2).min(longest);
            record.backoff = Some((length, Instant::now() + length));
        });
    }

    pub(crate) fn is_backing_off(&self, operation: &Operation) -> bool {
        self.record(operation, |record| {
            record.backoff.is_some_and(|(_, end)| Instant::now() < end)
        })
    }

    pub(crate) fn clear_backoff(&self, operation: &Operation) {
        self.record(operation, |record| record.backoff = None);
    }
}
