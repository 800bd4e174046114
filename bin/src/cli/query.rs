//! The commands that ask the node one thing and print its answer.

use serde_json::json;
use wakeful_protocol::{Error, ThreadId, Timestamp, WakeId};

use super::{
    args::{Ls, One},
    output::{self, Failure, Output},
    pick, show, target,
};
use crate::client::{Autostart, Client};

async fn connect() -> Result<Client, Error> {
    Client::connect(Autostart::Allowed).await
}

pub(super) async fn ls(Ls { thread, all }: Ls, out: Output) -> Result<(), Failure> {
    let thread = thread.map(ThreadId::try_from).transpose()?;
    let threads = connect().await?.one_or_all(thread.as_ref()).await?;
    for thread in &threads {
        if let Some(cause) = &thread.error {
            output::warn(&format!(
                "the watches of thread {} may be missing or out of date: {cause}",
                thread.id
            ));
        }
        out.print_each(&thread.watches)?;
    }
    if threads.iter().all(|thread| thread.watches.is_empty()) {
        out.remark("no watches; `wakeful watch --help` lists the kinds");
    } else if !out.json {
        out.say(&show::listing(&threads, all, out.width(), Timestamp::now()))?;
    }
    Ok(())
}

pub(super) async fn cancel(One { id, thread }: One, out: Output) -> Result<(), Failure> {
    let client = connect().await?;
    let picked = pick::watch(&client, &id, thread.as_deref()).await?;
    let watch = client.cancel(&picked.id, picked.only_in.as_ref()).await?;
    Ok(out.print(&watch, || show::cancelled(&watch))?)
}

pub(super) async fn why(One { id, thread }: One, out: Output) -> Result<(), Failure> {
    let client = connect().await?;
    let picked = pick::watch(&client, &id, thread.as_deref()).await?;
    let diagnosis = client.diagnose(&picked.id, picked.only_in.as_ref()).await?;
    Ok(out.print(&diagnosis, || show::why(&diagnosis, Timestamp::now()))?)
}

pub(super) async fn ack(wake: &str, out: Output) -> Result<(), Failure> {
    let wake: WakeId = wake.parse()?;
    connect().await?.accept(&wake).await?;
    Ok(out.print(&json!({"id": wake, "accepted": true}), || {
        format!("Wake {wake} is accepted.")
    })?)
}

pub(super) async fn ticket(given: &str, out: Output) -> Result<(), Failure> {
    for item in target::items(&[given.into()])? {
        let ticket = connect().await?.ticket(&item).await?;
        out.print(&ticket, || show::ticket(&ticket, Timestamp::now()))?;
    }
    Ok(())
}

pub(super) async fn status(out: Output) -> Result<(), Failure> {
    let client = connect().await?;
    let report = show::Report {
        version: &client.node.version,
        pid: client.node.pid,
        autostarted: client.node.autostarted,
        url: client.node.url.as_deref(),
        home: client.home.as_ref().map(ToString::to_string),
        socket: client.home.as_ref().map(|home| home.socket().display().to_string()),
        status: client.status().await?,
    };
    Ok(out.print(&report, || report.words(Timestamp::now()))?)
}
