//! The commands that ask the node one thing and print its answer.

use serde_json::json;
use wakeful_protocol::{Error, ThreadAction, ThreadId, ThreadUpdate, Timestamp, WakeId};

use super::{
    args::{Cancel, Ls, Thread},
    flag::name_source,
    output::{self, Failure, Output},
    show, target,
};
use crate::{
    client::{Autostart, Client},
    hosts,
};

async fn connect() -> Result<Client, Error> {
    Client::connect(Autostart::Allowed).await
}

pub(super) async fn ls(Ls { thread }: Ls, out: Output) -> Result<(), Failure> {
    let thread = thread.map(ThreadId::try_from).transpose()?;
    let client = connect().await?;
    let threads = match &thread {
        Some(thread) => vec![client.thread(thread).await?],
        None => client.threads().await?,
    };
    let mut watches = Vec::new();
    for thread in threads {
        if let Some(cause) = thread.error {
            output::warn(&format!(
                "the watches of thread {} may be missing or out of date: {cause}",
                thread.id
            ));
        }
        watches.extend(thread.watches);
    }
    if out.json {
        for watch in &watches {
            out.print(watch, String::new)?;
        }
    } else if watches.is_empty() {
        out.remark("no watches; `wakeful watch --help` lists the kinds");
    } else {
        out.say(&show::listing(&watches, thread.is_none(), Timestamp::now()))?;
    }
    Ok(())
}

pub(super) async fn cancel(Cancel { id, thread }: Cancel, out: Output) -> Result<(), Failure> {
    let id = id.parse()?;
    let only_in = thread.map(ThreadId::try_from).transpose()?;
    let watch = connect().await?.cancel(&id, only_in.as_ref()).await?;
    Ok(out.print(&watch, || show::cancelled(&watch))?)
}

pub(super) async fn ack(wake: &str, out: Output) -> Result<(), Failure> {
    let wake: WakeId = wake.parse()?;
    connect().await?.accept(&wake).await?;
    Ok(out.print(&json!({"id": wake, "accepted": true}), || {
        format!("Wake {wake} is accepted.")
    })?)
}

pub(super) async fn thread(command: Thread, out: Output) -> Result<(), Failure> {
    let (named, action) = match command {
        Thread::Show(named) => {
            let id = named.thread.parse()?;
            let thread = connect().await?.thread(&id).await?;
            return Ok(out.print(&thread, || show::thread(&thread, Timestamp::now()))?);
        }
        Thread::Set(set) => {
            let id = set.thread.parse()?;
            let mut update = ThreadUpdate::default();
            update.turn = set.turn;
            update.mode = set.mode;
            update.access = set.access;
            update.subagent = set.subagent.then_some(true);
            update.route = set
                .route
                .as_deref()
                .map(hosts::route::parse)
                .transpose()
                .map_err(name_source("--route"))?;
            let thread = connect().await?.update(&id, update).await?;
            return Ok(out.print(&thread, || show::headline(&thread))?);
        }
        Thread::Stop(named) => (named, ThreadAction::Stop),
        Thread::Settle(named) => (named, ThreadAction::Settle),
        Thread::Unsettle(named) => (named, ThreadAction::Unsettle),
        Thread::Archive(named) => (named, ThreadAction::Archive),
        Thread::Unarchive(named) => (named, ThreadAction::Unarchive),
    };
    let id = named.thread.parse()?;
    let report = connect().await?.act(&id, action).await?;
    Ok(out.print(&report, || show::stop_report(&report, action))?)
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

pub(super) async fn shutdown(out: Output) -> Result<(), Failure> {
    let pid = Client::shut_down().await?;
    Ok(out.print(&json!({"stopped": pid.is_some(), "pid": pid}), || match pid {
        Some(pid) => format!("The node (process {pid}) has stopped. Its watches go on when it next starts."),
        None => "No node is running.".into(),
    })?)
}
