//! Measures wakeful against its targets. It exits with 1 if one is missed.

use std::process::ExitCode;

use clap::Parser;
use wakeful_tests::bench::{self, Row, Scale};

/// Measures wakeful against its targets. Each is a count, or a ratio within this run
#[derive(Parser)]
struct Options {
    /// A tenth of the size
    #[arg(long)]
    quick: bool,
    /// Only these groups
    #[arg(value_parser = bench::GROUPS.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    groups: Vec<String>,
    /// Be the baseline: spawn this many bare actors, and wait for standard input to close
    #[arg(long, hide = true)]
    bare_actors: Option<usize>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let Some(count) = options.bare_actors {
        bench::bare_actors(count);
        return ExitCode::SUCCESS;
    }
    if cfg!(debug_assertions) || !cfg!(target_os = "linux") {
        eprintln!("the benchmark needs Linux, and `--release`");
        return ExitCode::FAILURE;
    }
    println!("{}", Row::HEADING);
    let mut missed = false;
    for (name, group) in bench::GROUPS
        .iter()
        .filter(|(name, _)| options.groups.is_empty() || options.groups.iter().any(|chosen| chosen == name))
    {
        match group(if options.quick { Scale::Tenth } else { Scale::Full }) {
            Ok(rows) => {
                for row in &rows {
                    println!("{row}");
                    missed |= !row.is_met();
                }
            }
            Err(error) => {
                println!("{name} could not be measured: {error:#}");
                missed = true;
            }
        }
    }
    if missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
