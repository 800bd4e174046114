//! Connections, and running one statement on one of them.
//!
//! The pool is deadpool's. sqlx's own retries a refused connection until it can only say that it timed out.

use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, RecycleError, RecycleResult};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{ConnectOptions, Connection, Executor, FromRow, PgConnection, Postgres};

use super::settings::Settings;
use crate::StoreError;

/// A connection that has been idle for longer is tested before it is used.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// Whatever the server's defaults, commits are durable, and each statement in a function sees what was committed while
/// the one before it waited for a lock. A `synchronous_commit` that is not off is kept, since it may name standbys.
/// Plans are kept, so one that was made while a table was small must still use the index.
const SESSION: &str = "
    select set_config(name, case setting when 'off' then 'on' else setting end, false)
    from pg_settings where name = 'synchronous_commit';
    set default_transaction_isolation = 'read committed';
    set enable_seqscan = off;
    set jit = off";

pub(super) type Statement<'a> = Query<'a, Postgres, PgArguments>;

struct Connector(Settings);

impl managed::Manager for Connector {
    type Type = PgConnection;
    type Error = String;

    async fn create(&self) -> Result<PgConnection, String> {
        let connect = async {
            let mut connection = self.0.options.connect().await?;
            connection.execute(SESSION).await?;
            Ok(connection)
        };
        let limit = self.0.connect_timeout;
        match tokio::time::timeout(limit, connect).await {
            Ok(connected) => connected.map_err(|cause| describe(&cause)),
            Err(_) => Err(format!("no answer within {limit:?}")),
        }
    }

    async fn recycle(&self, connection: &mut PgConnection, metrics: &Metrics) -> RecycleResult<String> {
        if metrics.last_used() > TRUSTED_FOR {
            connection
                .ping()
                .await
                .map_err(|cause| RecycleError::Backend(describe(&cause)))?;
        }
        Ok(())
    }
}

pub(super) struct Pool(managed::Pool<Connector>);

impl Pool {
    /// Connections are made as they are needed.
    pub(super) fn new(settings: Settings, size: usize) -> Result<Self, StoreError> {
        let pool = managed::Pool::builder(Connector(settings)).max_size(size).build();
        pool.map(Self).map_err(StoreError::during("make its pool"))
    }

    pub(super) async fn checkout(&self, operation: &'static str) -> Result<Checkout<'_>, StoreError> {
        let connection = self.0.get().await.map_err(|failure| match failure {
            PoolError::Backend(cause) => cause,
            other => other.to_string(),
        });
        Ok(Checkout {
            pool: self,
            operation,
            connection: Some(connection.map_err(StoreError::during("connect to PostgreSQL"))?),
        })
    }

    /// Returns once the statement has committed.
    pub(super) async fn rows<T>(&self, operation: &'static str, statement: Statement<'_>) -> Result<Vec<T>, StoreError>
    where
        T: for<'r> FromRow<'r, PgRow>,
    {
        let mut checkout = self.checkout(operation).await?;
        let rows = checkout.connection().fetch_all(statement).await;
        checkout.finish(rows.and_then(|rows| rows.iter().map(T::from_row).collect()))
    }

    pub(super) async fn row<T>(&self, operation: &'static str, statement: Statement<'_>) -> Result<T, StoreError>
    where
        T: for<'r> FromRow<'r, PgRow>,
    {
        let row = self.rows(operation, statement).await?.pop();
        row.ok_or_else(|| StoreError::during(operation)("PostgreSQL returned no row"))
    }
}

/// A connection in use. It is closed when this is dropped, unless its call finished well.
pub(super) struct Checkout<'a> {
    pool: &'a Pool,
    operation: &'static str,
    connection: Option<Object<Connector>>,
}

impl Checkout<'_> {
    pub(super) fn connection(&mut self) -> &mut PgConnection {
        self.connection.as_mut().expect("it is there until the end")
    }

    pub(super) fn finish<T>(mut self, result: sqlx::Result<T>) -> Result<T, StoreError> {
        match &result {
            Ok(_) => self.connection = None,
            // What ended this connection has probably ended the idle ones too.
            Err(_) => _ = self.pool.0.retain(|_, _| false),
        }
        result.map_err(|cause| StoreError::during(self.operation)(describe(&cause)))
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            drop(Object::take(connection));
        }
    }
}

fn describe(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(refusal) => format!("PostgreSQL said: {}", refusal.message()),
        sqlx::Error::Io(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            "PostgreSQL closed the connection".into()
        }
        sqlx::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
