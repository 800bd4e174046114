//! `wakeful doctor`: prints each check as it ends.

use serde_json::json;

use super::{
    exit::Exit,
    output::{Failure, Output},
    target,
};
use crate::{
    adapter::{DoctorCheck, Install},
    doctor::{self, WakeTest},
    hosts::caller,
};

#[derive(Debug, clap::Args)]
pub(super) struct Options {
    /// Also send a real wake, from a short timer
    #[arg(long)]
    wake: bool,
    /// The thread to send it to. Without one, the caller's own, or else a private one
    #[arg(long, requires = "wake")]
    thread: Option<String>,
    /// Instead, try every query against this pull request with your own token. It only reads
    #[arg(long, value_name = "URL", conflicts_with = "wake")]
    pr: Option<String>,
}

pub(super) async fn command(options: Options, out: Output) -> Result<Exit, Failure> {
    let test = if options.wake {
        let caller = caller::of_shell(options.thread.as_deref())?;
        Some(caller.map_or(WakeTest::Private, WakeTest::Thread))
    } else {
        None
    };
    let mut exit = Exit::Done;
    let mut printed = Ok(());
    let report = |DoctorCheck { name, outcome }| {
        let ok = outcome.is_ok();
        let mark = if ok { "ok    " } else { "FAILED" };
        let (Ok(detail) | Err(detail)) = outcome;
        if !ok {
            exit = Exit::Failed;
        }
        if printed.is_ok() {
            printed = out.print(&json!({"hop": name, "ok": ok, "detail": detail}), || {
                format!("{mark} {name}: {detail}")
            });
        }
    };
    match &options.pr {
        Some(given) => {
            let pull = target::items(std::slice::from_ref(given))?.remove(0);
            doctor::pull::examine(&Install::find()?, &pull, report).await?;
        }
        None => doctor::examine(&Install::find()?, test, report).await,
    }
    printed?;
    Ok(exit)
}
