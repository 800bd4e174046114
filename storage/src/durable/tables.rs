//! The three tables in the file, and the transactions on them.

use std::collections::BTreeMap;
use std::ops::Bound;

use bytes::Bytes;
use redb::{Database, Error, ReadableDatabase, ReadableTable, Table, TableDefinition, TableError, WriteTransaction};
use wakeful_protocol::ThreadId;

use crate::{Commit, CommitError, Revision, Stored};

/// Every format keeps this table and its `format` key, so that any release can tell what it has met.
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const FORMAT_KEY: &str = "format";
const SEQUENCE_KEY: &str = "sequence";
/// The revision of each thread that has a record.
const THREADS: TableDefinition<&str, u64> = TableDefinition::new("threads");
const RECORDS: TableDefinition<RecordKey, &[u8]> = TableDefinition::new("records");

/// A thread's id and a record's name.
type RecordKey = (&'static str, &'static str);

/// What a redb database turns out to hold.
pub(super) enum Contents {
    Nothing,
    Format(u64),
    Foreign,
}

pub(super) fn identify(database: &Database) -> Result<Contents, Error> {
    let transaction = database.begin_read()?;
    if transaction.list_tables()?.count() + transaction.list_multimap_tables()?.count() == 0 {
        return Ok(Contents::Nothing);
    }
    match transaction.open_table(META) {
        Ok(meta) => Ok(meta
            .get(FORMAT_KEY)?
            .map_or(Contents::Foreign, |format| Contents::Format(format.value()))),
        Err(TableError::Storage(cause)) => Err(cause.into()),
        Err(_) => Ok(Contents::Foreign),
    }
}

pub(super) fn create(database: &Database, format: u64) -> Result<(), Error> {
    let transaction = begin_write(database)?;
    set_format(&transaction, format)?;
    transaction.open_table(THREADS)?;
    transaction.open_table(RECORDS)?;
    Ok(transaction.commit()?)
}

pub(super) fn set_format(transaction: &WriteTransaction, format: u64) -> Result<(), Error> {
    transaction.open_table(META)?.insert(FORMAT_KEY, format)?;
    Ok(())
}

pub(super) fn sequence(database: &Database) -> Result<u64, Error> {
    Ok(database
        .begin_read()?
        .open_table(META)?
        .get(SEQUENCE_KEY)?
        .map_or(0, |sequence| sequence.value()))
}

pub(super) fn load(database: &Database, thread: &ThreadId) -> Result<Stored, Error> {
    let transaction = database.begin_read()?;
    let threads = transaction.open_table(THREADS)?;
    match threads.get(thread.as_str())? {
        Some(revision) => gather(
            &transaction.open_table(RECORDS)?,
            thread.clone(),
            Revision(revision.value()),
        ),
        None => Ok(Stored::absent(thread.clone())),
    }
}

pub(super) fn scan(database: &Database, after: Option<&ThreadId>, limit: usize) -> Result<Vec<Stored>, Error> {
    let transaction = database.begin_read()?;
    let (threads, records) = (transaction.open_table(THREADS)?, transaction.open_table(RECORDS)?);
    let start = after.map_or(Bound::Unbounded, |after| Bound::Excluded(after.as_str()));
    let mut page = Vec::new();
    for entry in threads.range((start, Bound::Unbounded))? {
        if page.len() == limit {
            break;
        }
        let (id, revision) = entry?;
        match id.value().parse() {
            Ok(thread) => page.push(gather(&records, thread, Revision(revision.value()))?),
            Err(_) => tracing::warn!(id = ?id.value(), "skipped a stored thread whose id is not valid"),
        }
    }
    Ok(page)
}

fn gather(
    table: &impl ReadableTable<RecordKey, &'static [u8]>,
    thread: ThreadId,
    revision: Revision,
) -> Result<Stored, Error> {
    let mut records = BTreeMap::new();
    for entry in table.range((thread.as_str(), "")..)? {
        let (key, value) = entry?;
        let (owner, name) = key.value();
        if owner != thread.as_str() {
            break;
        }
        records.insert(name.to_owned(), Bytes::copy_from_slice(value.value()));
    }
    Ok(Stored {
        thread,
        revision,
        records,
    })
}

/// How each commit of a batch ends, in order.
pub(super) type Outcomes = Vec<Result<Revision, CommitError>>;

/// Commits applied to a transaction that is not yet committed.
pub(super) struct Staged {
    pub(super) transaction: WriteTransaction,
    pub(super) outcomes: Outcomes,
    pub(super) sequence: u64,
}

/// Applies commits in order, numbering them on from `sequence`. A conflict costs only its own commit.
pub(super) fn stage(database: &Database, mut sequence: u64, commits: &[Commit]) -> Result<Staged, Error> {
    let transaction = begin_write(database)?;
    let (mut threads, mut records) = (transaction.open_table(THREADS)?, transaction.open_table(RECORDS)?);
    let mut outcomes = Vec::with_capacity(commits.len());
    for commit in commits {
        let thread = commit.thread.as_str();
        if threads
            .get(thread)?
            .map_or(Revision::ABSENT, |now| Revision(now.value()))
            != commit.expected
        {
            outcomes.push(Err(CommitError::Conflict));
            continue;
        }
        sequence += 1;
        if change_records(&mut records, commit)? {
            threads.insert(thread, sequence)?;
            outcomes.push(Ok(Revision(sequence)));
        } else {
            threads.remove(thread)?;
            outcomes.push(Ok(Revision::ABSENT));
        }
    }
    drop((threads, records));
    if outcomes.iter().any(Result::is_ok) {
        transaction.open_table(META)?.insert(SEQUENCE_KEY, sequence)?;
    }
    Ok(Staged {
        transaction,
        outcomes,
        sequence,
    })
}

/// Returns whether the thread has any record left.
fn change_records(records: &mut Table<RecordKey, &[u8]>, commit: &Commit) -> Result<bool, Error> {
    let thread = commit.thread.as_str();
    for name in &commit.delete {
        records.remove((thread, name.as_str()))?;
    }
    for (name, value) in &commit.put {
        records.insert((thread, name.as_str()), value.as_ref())?;
    }
    if !commit.put.is_empty() {
        return Ok(true);
    }
    let next = records.range((thread, "")..)?.next().transpose()?;
    Ok(next.is_some_and(|(key, _)| key.value().0 == thread))
}

/// Writes `size` bytes that nothing reads, and removes them.
pub(super) fn probe(database: &Database, size: usize) -> Result<(), Error> {
    const SCRATCH: TableDefinition<(), &[u8]> = TableDefinition::new("scratch");
    let transaction = begin_write(database)?;
    transaction.open_table(SCRATCH)?.insert((), vec![0; size].as_slice())?;
    transaction.commit()?;
    let transaction = begin_write(database)?;
    transaction.delete_table(SCRATCH)?;
    Ok(transaction.commit()?)
}

pub(super) fn begin_write(database: &Database) -> Result<WriteTransaction, Error> {
    let mut transaction = database.begin_write()?;
    // Without this, opening after a kill reads the whole file.
    transaction.set_quick_repair(true);
    Ok(transaction)
}
