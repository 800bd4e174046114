//! The baseline for memory and restarts: ractor actors that hold nothing and do nothing, in a process of their own.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result};
use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::process::Process;

struct Bare;

impl Actor for Bare {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<()>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }
}

/// Spawns bare actors, prints the seconds until all were running, and returns when standard input closes.
pub fn bare_actors(count: usize) {
    let tokio = super::tokio_on_every_core();
    tokio.block_on(async {
        let (began, mut actors) = (Instant::now(), Vec::with_capacity(count));
        for _ in 0..count {
            actors.push(Actor::spawn(None, Bare, ()).await.expect("an actor starts").0);
        }
        for actor in &actors {
            while actor.get_status() != ractor::ActorStatus::Running {
                tokio::task::yield_now().await;
            }
        }
        println!("{}", began.elapsed().as_secs_f64());
        _ = std::io::stdin().read(&mut [0]);
    });
    tokio.shutdown_background();
}

/// The seconds that spawning `count` of them takes, and their process's RSS.
pub(super) fn measure(count: usize) -> Result<(f64, f64)> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command
        .arg(format!("--bare-actors={count}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let line = BufReader::new(child.stdout.take().context("it has a pipe")?)
        .lines()
        .next();
    let rss = Process(child.id()).rss();
    child.wait()?;
    Ok((line.context("the baseline printed nothing")??.parse()?, rss?))
}
