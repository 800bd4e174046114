//! What a client has learnt about its server: how much it can be asked at once, and what it lacks.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

use crate::{features::Support, graphql::Operation, read::protection::Protections};

/// A batch that was shrunk doubles after this many clean reads.
const GROW_AFTER: u32 = 3;
/// How long a short cut that has failed once is left alone. This doubles with each failure in a row.
const FIRST_REST: Duration = Duration::from_secs(30);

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
    clean_reads: u32,
    /// The length of its last rest, and when that ends.
    rest: Option<(Duration, Instant)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ServerQuirks {
    pub(crate) fn support(&self) -> MutexGuard<'_, Support> {
        lock(&self.support)
    }

    pub(crate) fn protections<T>(&self, act: impl FnOnce(&mut Protections) -> T) -> T {
        act(&mut lock(&self.protections))
    }

    fn record<T>(&self, operation: &Operation, act: impl FnOnce(&mut Record) -> T) -> T {
        let fresh = Record { size: operation.batch, clean_reads: 0, rest: None };
        act(lock(&self.records).entry(operation.name).or_insert(fresh))
    }

    /// The most ids to ask for in one request.
    pub(crate) fn batch_size(&self, operation: &Operation) -> usize {
        self.record(operation, |record| record.size)
    }

    pub(crate) fn shrink(&self, operation: &Operation, size: usize) {
        self.record(operation, |record| {
            record.size = size;
            record.clean_reads = 0;
        });
    }

    /// Notes a read in which no request failed.
    pub(crate) fn grow(&self, operation: &Operation) {
        self.record(operation, |record| {
            record.clean_reads = (record.clean_reads + 1) % GROW_AFTER;
            if record.clean_reads == 0 {
                record.size = operation.batch.min(record.size * 2);
            }
        });
    }

    /// Leaves a short cut alone for a while, and for at most `longest`.
    pub(crate) fn rest(&self, operation: &Operation, longest: Duration) {
        self.record(operation, |record| {
            let length = record.rest.map_or(FIRST_REST, |(last, _)| last * 2).min(longest);
            record.rest = Some((length, Instant::now() + length));
        });
    }

    pub(crate) fn is_resting(&self, operation: &Operation) -> bool {
        self.record(operation, |record| record.rest.is_some_and(|(_, end)| Instant::now() < end))
    }

    pub(crate) fn relax(&self, operation: &Operation) {
        self.record(operation, |record| record.rest = None);
    }
}
