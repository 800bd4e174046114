//! `wakeful store copy`.

use clap::Subcommand;
use serde_json::json;
use wakeful_protocol::Error;
use wakeful_storage::{Postgres, StoreError};

use super::output::{Failure, Output};
use crate::{environment, home::Home};

const WARNING: &str = "`cmd`, `output`, `run` and `pid` watches, and routes to local hosts, do not work in a cluster";

#[derive(Debug, Subcommand)]
pub(super) enum Store {
    /// Copy this home's store into the database at WAKEFUL_DATABASE_URL. The node must be stopped
    Copy,
}

pub(super) async fn command(Store::Copy: Store, out: Output) -> Result<(), Failure> {
    let url = environment::variable("WAKEFUL_DATABASE_URL")
        .ok_or_else(|| Error::invalid("set WAKEFUL_DATABASE_URL to the database to copy into"))?;
    let home = Home::locate()?;
    if home.has_node() {
        let message = format!("a node is running on {home}; stop it with `wakeful shutdown`, and then copy");
        return Err(Error::unavailable(message).into());
    }
    if !home.store().exists() {
        return Err(Error::invalid(format!("{home} has no store to copy; check WAKEFUL_HOME")).into());
    }
    let database = Postgres::connect(&url).await.map_err(refusal)?;
    let copied = database.copy_from(&home.store()).await.map_err(refusal)?;
    let (added, identical) = (copied.added, copied.identical);
    out.print(
        &json!({"copied": added, "identical": identical, "warning": WARNING}),
        || format!("Threads copied: {added}. Already in the database: {identical}."),
    )?;
    out.remark(WARNING);
    out.remark(
        "this home still has its store: set WAKEFUL_ADDR, or a command here starts a node that wakes its threads too",
    );
    Ok(())
}

fn refusal(cause: StoreError) -> Error {
    match cause {
        StoreError::BadUrl { .. } | StoreError::Differs { .. } => Error::invalid(cause.to_string()),
        _ => Error::unavailable(cause.to_string()),
    }
}
