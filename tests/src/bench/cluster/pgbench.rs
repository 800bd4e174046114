//! The baseline for durable starts: PostgreSQL's own benchmark, with a like commit and nothing on top.

use anyhow::{Context, Result, ensure};

use crate::{
    bench::{
        fleet::WATCHES_A_THREAD,
        starts::{CALLERS, RECORD_BYTES},
    },
    postgres::PostgresServer,
};

const TABLES: &str = "
    create schema baseline;
    create table baseline.shards (like wakeful.shards including all) with (fillfactor = 20);
    create table baseline.threads (like wakeful.threads including all) with (fillfactor = 80);
    create table baseline.records (like wakeful.records including all) with (fillfactor = 80);
    insert into baseline.shards (shard, epoch) select generate_series(0, 255), 1;
    analyze baseline.shards";

/// One statement, and so one round trip: it holds the fence, checks and raises the revision, and adds a record.
fn script() -> String {
    format!(
        r"\set thread :client_id * 1000000 + :done / {WATCHES_A_THREAD}
\set expected :done % {WATCHES_A_THREAD}
\set shard abs(hash(:thread) % 256)
\set done :done + 1
with fence as (
    select shard from baseline.shards where shard = :shard and epoch = 1 for share
), revised as (
    insert into baseline.threads as old select shard, int8send(:thread), 1 from fence
    on conflict (shard, id) do update set revision = old.revision + 1 where old.revision = :expected
    returning id
)
insert into baseline.records select id, int8send(:done), '{}'::bytea from revised;
",
        "r".repeat(RECORD_BYTES)
    )
}

/// Makes about `commits`, in tables like the store's on the same server.
pub(super) fn commits_a_second(database: &PostgresServer, commits: usize) -> Result<f64> {
    database.sql(TABLES);
    let each = commits / CALLERS;
    let output = database
        .command("pgbench")
        .args(["--no-vacuum", "--protocol=prepared", "--define=done=0"])
        .arg(format!("--client={CALLERS}"))
        .arg(format!("--transactions={each}"))
        .arg("--file")
        .arg(database.put("commit.sql", &script()))
        .output()
        .context("pgbench cannot be run")?;
    ensure!(output.status.success(), "pgbench failed: {output:?}");
    let stored: usize = database.sql("select count(*) from baseline.records").parse()?;
    ensure!(
        stored == each * CALLERS,
        "only {stored} of pgbench's commits wrote a record"
    );
    let report = String::from_utf8_lossy(&output.stdout);
    let rate = report
        .lines()
        .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.with_context(|| format!("pgbench gave no rate: {report}"))
}
