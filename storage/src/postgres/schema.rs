//! The schema's versions, and the one batch that makes it or brings it up to date.

use sqlx::{AssertSqlSafe, Executor, Row};

use super::pool::Pool;
use crate::StoreError;

/// One for each version, in order. A released step never changes, and a new one must leave the functions that the
/// release before it calls, since that still runs during a rolling upgrade.
const STEPS: &[&str] = &[include_str!("schema_1.sql")];

/// The key of the advisory lock.
const LOCK: i64 = i64::from_be_bytes(*b"\0wakeful");

/// Asks before it creates, since even `if not exists` needs the right to create.
const PREPARE: &str = "
    if not exists (select from pg_namespace where nspname = 'wakeful') then
        create schema wakeful;
    end if;
    if not exists (select from pg_tables where schemaname = 'wakeful' and tablename = 'version') then
        create table wakeful.version (version bigint not null);
        insert into wakeful.version values (0);
    end if;";

/// The server runs all of this as one transaction, so a node that is paused cannot hold the lock.
fn batch() -> String {
    let steps = STEPS.iter().zip(1..).map(|(step, version)| {
        format!(
            "if (select version from wakeful.version) < {version} then
                execute $step${step}$step$;
                update wakeful.version set version = {version};
            end if;"
        )
    });
    let steps: String = steps.collect();
    format!(
        "do $migrate$ begin perform pg_advisory_xact_lock({LOCK}); {PREPARE} {steps} end $migrate$;
        select max(version) from wakeful.version"
    )
}

/// A newer schema is refused, and left as it was.
pub(super) async fn migrate(pool: &Pool) -> Result<(), StoreError> {
    let mut checkout = pool.checkout("prepare its schema").await?;
    let rows = checkout
        .connection()
        .fetch_all(sqlx::raw_sql(AssertSqlSafe(batch())))
        .await;
    let found = rows.and_then(|rows| rows.last().ok_or(sqlx::Error::RowNotFound)?.try_get::<i64, _>(0));
    let found = checkout.finish(found)?.cast_unsigned();
    let known = STEPS.len() as u64;
    if found > known {
        return Err(StoreError::NewerSchema { found, known });
    }
    Ok(())
}
