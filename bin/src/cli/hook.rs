//! `wakeful hook HOST`: what a host runs from inside itself. Its exit status is the host's to interpret.

use super::{exit::Exit, flag::seconds, output::Failure};
use crate::hosts::claude_code::{self, outcome::Outcome};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Hook {
    /// Answer the Claude Code hook whose JSON is on standard input
    ClaudeCode {
        /// How long the Stop hook waits before it has itself renewed. Keep it under that hook's timeout
        #[arg(long, value_name = "D")]
        rearm_after: Option<String>,
    },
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
    }
}
