//! What an idle cluster writes, by the database's own statistics.

use std::{thread::sleep, time::Duration};

use anyhow::{Result, ensure};

use crate::postgres::PostgresServer;

/// A connection that has gone idle reports its counts within 10 s.
const SETTLE: Duration = Duration::from_secs(11);
/// Two default leases, and so a whole number of renewals.
const IDLE_FOR: Duration = Duration::from_secs(20);

const WRITTEN: &str =
    "select sum(n_tup_ins + n_tup_upd + n_tup_del) from pg_stat_user_tables where schemaname = 'wakeful'";

/// The rows inserted, updated or deleted. Unlike the log's bytes, they leave out vacuum, hint bits and checkpoints.
pub(super) fn rows_written(database: &PostgresServer) -> Result<f64> {
    sleep(SETTLE);
    let before: f64 = database.sql(WRITTEN).parse()?;
    sleep(IDLE_FOR);
    let written = database.sql(WRITTEN).parse::<f64>()? - before;
    ensure!(written > 0.0, "the database did not count the renewals of the leases");
    Ok(written)
}
