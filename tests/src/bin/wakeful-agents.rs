//! Wakes the real agent programs, with a scripted model and a simulated GitHub.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use wakeful_tests::agents::{Program, sandbox};

/// Installs pinned agent programs into target/tools/agents, and checks that wakeful wakes them.
///
/// They run in temporary homes, and in namespaces that have only loopback.
#[derive(Parser)]
struct Arguments {
    /// The program to run [default: all].
    program: Option<Program>,
    /// Run only the scenarios whose names hold this.
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
    #[arg(long, hide = true)]
    inside: bool,
}

fn main() -> Result<ExitCode> {
    let Arguments { program, only, inside } = Arguments::parse();
    if !inside {
        sandbox::install()?;
        return Ok(if sandbox::enter("--inside")?.success() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        });
    }
    let programs = program.as_ref().map_or(Program::value_variants(), std::slice::from_ref);
    let outcomes: Vec<_> = programs.iter().flat_map(|program| program.run(&only)).collect();
    ensure!(!outcomes.is_empty(), "no scenario's name holds `{only}`");
    let failed = outcomes.iter().filter(|passed| !**passed).count();
    ensure!(failed == 0, "{failed} of {} scenarios failed", outcomes.len());
    Ok(ExitCode::SUCCESS)
}
