//! Checks wakeful's promises under faults. It exits with 1 at any violation.

use std::{
    ops::AddAssign,
    process::ExitCode,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Instant,
};

use clap::Parser;
use wakeful_tests::{
    chaos::{self, Failure, Inbox, Tally},
    cluster, kills,
};

/// A run of a cluster with this many seeds fails if some fault or outcome never occurred.
const SEEDS_THAT_MEET_EVERYTHING: u64 = 30;

/// Checks wakeful's promises under faults
#[derive(Parser)]
enum Command {
    /// Run the real actors on simulated time, in the world and the faults that each seed makes
    Simulate {
        /// How many seeds
        #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        from: u32,
    },
    /// Run several nodes on one simulated database, and pause them, cut them off and kill them
    Cluster {
        /// How many seeds
        #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        from: u32,
    },
    /// Run the real binary under load, and end each round with `kill -9` at a random moment (Linux only)
    Kill {
        /// How many kills
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        rounds: u32,
        /// Fixes the load and the moments, but not the machine's timing [default: random]
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Run three real nodes on PostgreSQL under load, through kills, pauses, rolling restarts and database crashes
    KillCluster {
        /// How many faults; every ten have each kind
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        rounds: u32,
        /// Fixes the load and the faults, but not the machine's timing [default: random]
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Print the whole history of one seed
    Trace {
        /// The seed
        seed: u64,
        /// For a seed that is a multiple of 100: the point at which the node crashes
        #[arg(long)]
        crash_at: Option<u64>,
        /// Take the seed as one of `cluster`
        #[arg(long, conflicts_with = "crash_at")]
        cluster: bool,
    },
}

fn main() -> ExitCode {
    let began = Instant::now();
    let outcome = match Command::parse() {
        Command::Simulate { seeds, from } => simulate(from.into(), seeds),
        Command::Cluster { seeds, from } => simulate_cluster(from.into(), seeds),
        Command::Kill { rounds, seed } => kill(kills::run, rounds, seed),
        Command::KillCluster { rounds, seed } => kill(kills::run_cluster, rounds, seed),
        Command::Trace {
            seed,
            crash_at,
            cluster,
        } => {
            let history = if cluster {
                cluster::trace(seed)
            } else {
                chaos::trace(seed, crash_at).to_string()
            };
            // A reader such as `head` may close the pipe.
            _ = std::io::Write::write_all(&mut std::io::stdout(), history.as_bytes());
            return ExitCode::SUCCESS;
        }
    };
    match &outcome {
        Ok(summary) => println!("clean: {summary}, in {:.0?}", began.elapsed()),
        Err(violation) => eprintln!("VIOLATION, {violation}"),
    }
    if outcome.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn kill(run: fn(u32, u64) -> anyhow::Result<kills::Tally>, rounds: u32, seed: Option<u64>) -> Result<String, String> {
    run(rounds, seed.unwrap_or_else(|| fastrand::u32(..).into()))
        .map(|tally| tally.to_string())
        .map_err(|violation| format!("{violation:#}"))
}

fn simulate(from: u64, seeds: u64) -> Result<String, String> {
    let Tally {
        runs,
        wakes,
        crashes,
        faults,
    } = run_seeds("simulate", from, seeds, |seed| chaos::simulate(seed, Inbox::default))?;
    Ok(format!(
        "{seeds} seeds, {runs} runs, {wakes} wakes, {crashes} crashes, {faults} other faults"
    ))
}

fn simulate_cluster(from: u64, seeds: u64) -> Result<String, String> {
    let tally = run_seeds("cluster", from, seeds, cluster::simulate)?;
    let missing = tally.missing();
    if seeds >= SEEDS_THAT_MEET_EVERYTHING && !missing.is_empty() {
        return Err(format!("{seeds} seeds had no {}", missing.join(", and no ")));
    }
    Ok(format!("{seeds} seeds, {tally}"))
}

/// Runs the seeds on every core, and stops at the first that fails.
fn run_seeds<T: Default + AddAssign + Send>(
    command: &str,
    from: u64,
    seeds: u64,
    run: impl Fn(u64) -> Result<T, Failure> + Sync,
) -> Result<T, String> {
    let next = AtomicU64::new(from);
    let total = Mutex::new(T::default());
    let failures = Mutex::new(Vec::new());
    let take_seed =
        || Some(next.fetch_add(1, SeqCst)).filter(|seed| *seed < from + seeds && failures.lock().unwrap().is_empty());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = take_seed() {
                    match run(seed) {
                        Ok(tally) => *total.lock().unwrap() += tally,
                        Err(failure) => failures.lock().unwrap().push(failure),
                    }
                }
            });
        }
    });
    match failures.into_inner().unwrap().iter().min_by_key(|failure| failure.seed) {
        Some(failure) => Err(format!(
            "{failure}\n\nReplay it with: wakeful-chaos {command} --from {} --seeds 1",
            failure.seed
        )),
        None => Ok(total.into_inner().unwrap()),
    }
}
