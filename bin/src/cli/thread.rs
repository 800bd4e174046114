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

const MAX_SUGGESTED: usize = 20;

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
    let client = Client::connect(Autostart::Allowed).await?;
    let thread = client.thread(id).await?;
    out.print(&thread, || show::thread(&thread, Timestamp::now()))?;
    if thread.watches.is_empty() {
        suggest(&client, id, out).await?;
    }
    Ok(())
}

async fn set(args: Set, out: Output) -> Result<(), Failure> {
    let id = args.thread.parse()?;
    let route = args.route.as_deref().map(hosts::route::parse);
    let is_naming = args.name.is_some();
    let mut update = ThreadUpdate::default();
    update.name = args.name;
    update.turn = args.turn;
    update.mode = args.mode;
    update.access = args.access;
    update.subagent = args.subagent.then_some(true);
    update.route = route.transpose().map_err(name_source("--route"))?;
    let client = Client::connect(Autostart::Allowed).await?;
    let thread = client.update(&id, update).await?;
    out.print(&thread, || show::headline(&thread))?;
    // Hosts report turns all the time, and only people give names.
    if is_naming && thread.watches.is_empty() {
        suggest(&client, &id, out).await?;
    }
    Ok(())
}

async fn act(id: &ThreadId, action: ThreadAction, out: Output) -> Result<(), Failure> {
    let client = Client::connect(Autostart::Allowed).await?;
    let report = client.act(id, action).await?;
    out.print(&report, || show::stop_report(&report, action))?;
    if report.was_unknown {
        suggest(&client, id, out).await?;
    }
    Ok(())
}

/// Names the threads that `typed` may have been meant for.
async fn suggest(client: &Client, typed: &ThreadId, out: Output) -> Result<(), Failure> {
    if out.json {
        return Ok(());
    }
    // The command has done its work, so a failure here is none of its own.
    let threads = client.threads().await.unwrap_or_default();
    let meant = threads.iter().filter(|thread| is_mistaken_for(thread, typed));
    let lines: Vec<_> = meant
        .take(MAX_SUGGESTED)
        .map(|it| show::heading(it, usize::MAX))
        .collect();
    if !lines.is_empty() {
        out.say(&format!(
            "Thread {typed} has no watches. You may mean:\n{}",
            lines.join("\n")
        ))?;
    }
    Ok(())
}

/// Whether `typed` is the start of a thread's name, project or id.
fn is_mistaken_for(thread: &ThreadView, typed: &ThreadId) -> bool {
    let typed = typed.as_str().to_lowercase();
    let names = [thread.name.as_deref(), show::project(thread), Some(thread.id.as_str())];
    let mut names = names.into_iter().flatten();
    !thread.watches.is_empty() && names.any(|name| name.to_lowercase().starts_with(&typed))
}
