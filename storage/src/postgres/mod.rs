//! The [`Database`] on PostgreSQL. Each call is one statement; the locking and the fence are in `schema_1.sql`.

mod copy;
mod pool;
mod schema;
mod settings;
mod threads;

use std::fmt;
use std::time::Duration;

use sqlx::query;
use wakeful_protocol::ThreadId;

pub use self::copy::Copied;
use self::pool::{Pool, Statement};
use self::settings::Settings;
use self::threads::column;
use crate::cluster::{Batch, Call, Claimed, Database, Fence, Member, MemberId, Spending};
use crate::{CommitError, Revision, StoreError, Stored};

const LEASE_CONNECTIONS: usize = 3;
const DATA_CONNECTIONS: usize = 3;

/// Covers waiting for another node that is making the schema.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(30);

/// An id, an address, whether it has expired, its shards and their epochs, and its spending's keys and points.
type MemberRow = (i64, String, bool, Vec<i16>, Vec<i64>, Vec<String>, Vec<i64>);

/// A PostgreSQL database that nodes share. It needs a Tokio runtime with I/O and time.
///
/// Calls have no time limit of their own. One that is dropped closes its connection.
pub struct Postgres {
    // Apart, so that a renewal never waits behind large reads and writes.
    leases: Pool,
    data: Pool,
}

impl Postgres {
    /// Connects to a libpq URL, and makes or migrates the schema `wakeful`. No error quotes the URL.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let settings = Settings::parse(url)?;
        let limit = settings.connect_timeout + MIGRATION_TIMEOUT;
        let postgres = Self {
            leases: Pool::new(settings.clone(), LEASE_CONNECTIONS)?,
            data: Pool::new(settings, DATA_CONNECTIONS)?,
        };
        let migrated = tokio::time::timeout(limit, schema::migrate(&postgres.leases)).await;
        migrated.map_err(|_| StoreError::during("prepare its schema")(format!("no answer within {limit:?}")))??;
        Ok(postgres)
    }

    async fn read(&self, statement: Statement<'_>) -> Result<Vec<Stored>, StoreError> {
        let rows = self.data.rows("read from PostgreSQL", statement).await?;
        rows.into_iter().map(threads::stored).collect()
    }
}

impl Database for Postgres {
    fn join<'a>(&'a self, address: &'a str, lease: Duration) -> Call<'a, MemberId> {
        let statement = query(
            "insert into wakeful.nodes (address, expires)
            values ($1, clock_timestamp() + make_interval(secs => $2)) returning id",
        );
        let statement = statement.bind(address).bind(lease.as_secs_f64());
        Box::pin(async move {
            let (id,): (i64,) = self.leases.row("join the cluster", statement).await?;
            Ok(MemberId(id.cast_unsigned()))
        })
    }

    fn renew<'a>(&'a self, member: MemberId, lease: Duration, spending: &'a Spending) -> Call<'a, bool> {
        let statement = query(
            "update wakeful.nodes
            set expires = clock_timestamp() + make_interval(secs => $2), spending_keys = $3, spending_points = $4
            where id = $1 returning id",
        )
        .bind(member.0.cast_signed())
        .bind(lease.as_secs_f64())
        .bind(column(spending.keys(), String::as_str))
        .bind(column(spending.values(), |points| points.cast_signed()));
        Box::pin(async move {
            let renewed: Vec<(i64,)> = self.leases.rows("renew its lease", statement).await?;
            Ok(!renewed.is_empty())
        })
    }

    fn leave(&self, member: MemberId) -> Call<'_, ()> {
        let statement = query("select wakeful.leave($1)").bind(member.0.cast_signed());
        Box::pin(self.leases.row("leave the cluster", statement))
    }

    fn reap(&self) -> Call<'_, ()> {
        Box::pin(self.leases.row("remove expired nodes", query("select wakeful.reap()")))
    }

    fn members(&self) -> Call<'_, Vec<Member>> {
        let statement = query(
            "select id, address, expires <= clock_timestamp(),
                array(select shard from wakeful.shards where node = id order by shard),
                array(select epoch from wakeful.shards where node = id order by shard),
                spending_keys, spending_points
            from wakeful.nodes order by id",
        );
        Box::pin(async move {
            let rows = self.leases.rows("list the nodes", statement).await?;
            Ok(rows.into_iter().map(member).collect())
        })
    }

    fn claim<'a>(&'a self, member: MemberId, shards: &'a [u8]) -> Call<'a, Claimed> {
        let statement = query("select * from wakeful.claim($1, $2)")
            .bind(member.0.cast_signed())
            .bind(column(shards, |shard| i16::from(*shard)));
        Box::pin(async move {
            let (shards, epochs, sequence): (_, _, i64) = self.leases.row("claim shards", statement).await?;
            Ok(Claimed {
                fences: fences(shards, epochs),
                sequence: sequence.cast_unsigned(),
            })
        })
    }

    fn release<'a>(&'a self, member: MemberId, fences: &'a [Fence]) -> Call<'a, ()> {
        let statement = query("select wakeful.release($1, $2, $3)")
            .bind(member.0.cast_signed())
            .bind(column(fences, |fence| i16::from(fence.shard)))
            .bind(column(fences, |fence| fence.epoch.cast_signed()));
        Box::pin(self.leases.row("release shards", statement))
    }

    fn write<'a>(&'a self, batch: &'a Batch) -> Call<'a, Vec<Result<Revision, CommitError>>> {
        Box::pin(async move {
            let (codes,): (Vec<i64>,) = self.data.row("write to PostgreSQL", threads::write(batch)).await?;
            Ok(codes.into_iter().map(threads::outcome).collect())
        })
    }

    fn settle(&self, member: MemberId, ticket: u64) -> Call<'_, u64> {
        let statement = query("select wakeful.settle($1, $2)")
            .bind(member.0.cast_signed())
            .bind(ticket.cast_signed());
        Box::pin(async move {
            let (sequence,): (i64,) = self.data.row("settle its writes", statement).await?;
            Ok(sequence.cast_unsigned())
        })
    }

    fn load<'a>(&'a self, threads: &'a [ThreadId]) -> Call<'a, Vec<Stored>> {
        Box::pin(self.read(threads::load(threads)))
    }

    fn scan<'a>(&'a self, shard: u8, after: Option<&'a ThreadId>, limit: usize) -> Call<'a, Vec<Stored>> {
        Box::pin(self.read(threads::scan(shard, after, limit)))
    }
}

fn member((id, address, is_expired, shards, epochs, keys, points): MemberRow) -> Member {
    Member {
        id: MemberId(id.cast_unsigned()),
        address,
        is_expired,
        shards: fences(shards, epochs),
        spending: keys
            .into_iter()
            .zip(points.into_iter().map(i64::cast_unsigned))
            .collect(),
    }
}

fn fences(shards: Vec<i16>, epochs: Vec<i64>) -> Vec<Fence> {
    let fence = |(shard, epoch): (i16, i64)| Fence {
        shard: shard as u8,
        epoch: epoch.cast_unsigned(),
    };
    shards.into_iter().zip(epochs).map(fence).collect()
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").finish_non_exhaustive()
    }
}
