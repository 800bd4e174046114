//! Threads and commits as statements take and give them: an array for each column.

use wakeful_protocol::{ThreadId, shard::Tag};

use super::pool::Statement;
use crate::cluster::Batch;
use crate::{CommitError, Revision, StoreError, Stored};

/// An id, a revision if the thread is stored, and its records' names and values.
pub(super) type ThreadRow = (Vec<u8>, Option<i64>, Option<Vec<Vec<u8>>>, Option<Vec<Vec<u8>>>);

pub(super) fn shard_of(thread: &ThreadId) -> i16 {
    Tag::of(thread).shard().into()
}

pub(super) fn key_of(thread: &ThreadId) -> &[u8] {
    thread.as_str().as_bytes()
}

pub(super) fn column<'a, T: 'a, U>(rows: impl IntoIterator<Item = &'a T>, field: impl FnMut(&'a T) -> U) -> Vec<U> {
    rows.into_iter().map(field).collect()
}

pub(super) fn load(threads: &[ThreadId]) -> Statement<'static> {
    sqlx::query(
        "select asked.id, (select revision from wakeful.threads where shard = asked.shard and id = asked.id), held.*
        from unnest($1, $2) with ordinality as asked (shard, id, place),
        lateral (select array_agg(name), array_agg(value) from wakeful.records where thread = asked.id) as held
        order by asked.place",
    )
    .bind(column(threads, shard_of))
    .bind(column(threads, key_of))
}

pub(super) fn scan(shard: u8, after: Option<&ThreadId>, limit: usize) -> Statement<'static> {
    sqlx::query(
        "select page.id, page.revision, held.*
        from (select id, revision from wakeful.threads where shard = $1 and id > $2 order by id limit $3) as page,
        lateral (select array_agg(name), array_agg(value) from wakeful.records where thread = page.id) as held
        order by page.id",
    )
    .bind(i16::from(shard))
    .bind(after.map(key_of).unwrap_or_default())
    .bind(i64::try_from(limit).unwrap_or(i64::MAX))
}

pub(super) fn stored((id, revision, names, values): ThreadRow) -> Result<Stored, StoreError> {
    let text = |bytes| String::from_utf8(bytes).map_err(StoreError::during("read a thread"));
    let records = names.into_iter().flatten().zip(values.into_iter().flatten());
    Ok(Stored {
        thread: text(id)?.parse().map_err(StoreError::during("read a thread"))?,
        revision: revision.map_or(Revision::ABSENT, |revision| Revision(revision.cast_unsigned())),
        records: records
            .map(|(name, value)| Ok((text(name)?, value.into())))
            .collect::<Result<_, StoreError>>()?,
    })
}

pub(super) fn write(batch: &Batch) -> Statement<'static> {
    let fences = column(&batch.commits, |(fence, _)| fence);
    let commits = column(&batch.commits, |(_, commit)| commit);
    let deletes = commits.iter().flat_map(|commit| &commit.delete);
    let puts = commits.iter().flat_map(|commit| &commit.put);
    sqlx::query("select wakeful.write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)")
        .bind(batch.member.0.cast_signed())
        .bind(batch.ticket.cast_signed())
        .bind(batch.sequence.cast_signed())
        .bind(column(&fences, |fence| i16::from(fence.shard)))
        .bind(column(&fences, |fence| fence.epoch.cast_signed()))
        .bind(column(&commits, |commit| key_of(&commit.thread)))
        .bind(column(&commits, |commit| commit.expected.0.cast_signed()))
        .bind(running_totals(commits.iter().map(|commit| commit.delete.len())))
        .bind(column(deletes, String::as_bytes))
        .bind(running_totals(commits.iter().map(|commit| commit.put.len())))
        .bind(column(puts.clone(), |(name, _)| name.as_bytes()))
        .bind(column(puts, |(_, value)| &value[..]))
}

fn running_totals(counts: impl Iterator<Item = usize>) -> Vec<i32> {
    let totals = counts.scan(0, |total, count| {
        *total += count as i32;
        Some(*total)
    });
    totals.collect()
}

/// Reads one of the outcomes that `wakeful.write` gives.
pub(super) fn outcome(code: i64) -> Result<Revision, CommitError> {
    match code {
        0.. => Ok(Revision(code.cast_unsigned())),
        -1 => Err(CommitError::Fenced),
        _ => Err(CommitError::Conflict),
    }
}

pub(super) fn import(threads: &[Stored], sequence: u64) -> Statement<'static> {
    let owners = threads
        .iter()
        .flat_map(|stored| stored.records.keys().map(|_| &stored.thread));
    let names = threads.iter().flat_map(|stored| stored.records.keys());
    let values = threads.iter().flat_map(|stored| stored.records.values());
    sqlx::query("select wakeful.import($1, $2, $3, $4, $5, $6, $7)")
        .bind(sequence.cast_signed())
        .bind(column(threads, |stored| shard_of(&stored.thread)))
        .bind(column(threads, |stored| key_of(&stored.thread)))
        .bind(column(threads, |stored| stored.revision.0.cast_signed()))
        .bind(column(owners, key_of))
        .bind(column(names, String::as_bytes))
        .bind(column(values, |value| &value[..]))
}
