//! `wakeful hook HOST`: what a host runs from inside itself. Its exit status is the host's to interpret.

use std::io::{self, Write};

use super::{exit::Exit, flag::seconds, output::Failure};
use crate::{
    adapter::{auto_watch, extension::bridge, hook_input},
    hosts::{
        self, caller,
        claude_code::{self, outcome::Outcome},
        codex,
    },
};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Hook {
    /// Answer the Claude Code hook whose JSON is on standard input
    ClaudeCode {
        /// How long the Stop hook waits before it has itself renewed. Keep it under that hook's timeout
        #[arg(long, value_name = "D")]
        rearm_after: Option<String>,
    },
    /// Answer the Codex hook whose JSON is on standard input
    Codex,
    /// Watch the pull request that a shell command created, from {"command", "output"} on standard input
    AutoWatch,
    /// Join a session's extension to the node, with lines of JSON on standard input and output
    Extension { host: String, session: String },
}

/// A shell command that has succeeded.
#[derive(serde::Deserialize)]
struct Ran {
    command: String,
    output: String,
}

pub(super) async fn command(hook: Hook) -> Result<Exit, Failure> {
    match hook {
        Hook::ClaudeCode { rearm_after } => {
            let rearm_after = seconds("--rearm-after", rearm_after.as_deref())?;
            Ok(match claude_code::hook::run(rearm_after).await? {
                Outcome::Quiet => Exit::Done,
                Outcome::Wake => Exit::Rewake,
            })
        }
        Hook::Codex => {
            if let Some(answer) = codex::hook::run().await? {
                writeln!(io::stdout(), "{answer}")?;
            }
            Ok(Exit::Done)
        }
        Hook::Extension { host, session } => {
            bridge::run(hosts::named(&host)?.name(), session.parse()?).await?;
            Ok(Exit::Done)
        }
        Hook::AutoWatch => {
            let ran: Ran = hook_input::read("a command and its output")?;
            if let Some(pull) = auto_watch::created(&ran.command, &ran.output)
                && let Some(caller) = caller::of_shell(None)?
                && let Some(text) = auto_watch::start(&caller, pull).await?
            {
                writeln!(io::stdout(), "{text}")?;
            }
            Ok(Exit::Done)
        }
    }
}
