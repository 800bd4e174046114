//! `wakeful thread`: lists threads, and shows, changes or stops one.

use wakeful_protocol::{ThreadAction, ThreadId, ThreadUpdate, ThreadView, Timestamp};

use super::{
    args::{Set, Thread},
    flag::name_source,
    output::{Failure, Output},
    show,
};
use crate::{
    client::{Autostart, Client},
    hosts,
};

pub(super) async fn command(command: Thread, out: Output) -> Result<(), Failure> {
    match command {
        Thread::Ls { all } => list(all, out).await,
        Thread::Show(named) => show_one(&named.thread.parse()?, out).await,
        Thread::Set(args) => set(args, out).await,
        Thread::Stop(named) => act(&named.thread.parse()?, ThreadAction::Stop, out).await,
        Thread::Settle(named) => act(&named.thread.parse()?, ThreadAction::Settle, out).await,
        Thread::Unsettle(named) => act(&named.thread.parse()?, ThreadAction::Unsettle, out).await,
        Thread::Archive(named) => act(&named.thread.parse()?, ThreadAction::Archive, out).await,
        Thread::Unarchive(named) => act(&named.thread.parse()?, ThreadAction::Unarchive, out).await,
    }
}

async fn list(all: bool, out: Output) -> Result<(), Failure> {
    let threads = Client::connect(Autostart::Allowed).await?.threads().await?;
    out.print_each(&threads)?;
    Ok(out.say(&show::threads(&threads, all, out.width(), Timestamp::now()))?)
}

async fn show_one(id: &ThreadId, out: Output) -> Result<(), Failure> {
    let thread = Client::connect(Autostart::Allowed).await?.thread(id).await?;
    Ok(out.print(&thread, || show::thread(&thread, Timestamp::now()))?)
}

async fn set(args: Set, out: Output) -> Result<(), Failure> {
    let id = args.thread.parse()?;
    let route = args.route.as_deref().map(hosts::route::parse);
    let mut update = ThreadUpdate::default();
    update.name = args.name;
    update.turn = args.turn;
    update.mode = args.mode;
    update.access = args.access;
    update.subagent = args.subagent.then_some(true);
    update.route = route.transpose().map_err(name_source("--route"))?;
    let thread = Client::connect(Autostart::Allowed).await?.update(&id, update).await?;
    Ok(out.print(&thread, || show::headline(&thread))?)
}

async fn act(id: &ThreadId, action: ThreadAction, out: Output) -> Result<(), Failure> {
    let client = Client::connect(Autostart::Allowed).await?;
    let report = client.act(id, action).await?;
    out.print(&report, || show::stop_report(&report, action))?;
    if report.was_unknown && !out.json {
        // The action is done, so a failure to suggest another thread is none of its own.
        let threads = client.threads().await.unwrap_or_default();
        if let Some(meant) = threads.iter().find(|thread| is_mistaken_for(thread, id)) {
            out.say(&format!("Did you mean {}?", show::heading(meant, usize::MAX)))?;
        }
    }
    Ok(())
}

/// Whether `typed` is a thread's name, its project or the start of its id.
fn is_mistaken_for(thread: &ThreadView, typed: &ThreadId) -> bool {
    let typed = typed.as_str().to_lowercase();
    let names = [thread.name.as_deref(), show::project(thread), Some(thread.id.as_str())];
    let mut names = names.into_iter().flatten();
    !thread.watches.is_empty() && names.any(|name| name.to_lowercase().starts_with(&typed))
}
