//! The seeded simulation: the real actors, folds and GitHub client on paused time, in a world full of faults.
//!
//! A seed makes a world and its faults. The faults then stop, and the run must converge. Everything that happens goes
//! into a [`History`], which a checker that knows nothing of the folds holds against the promises. (That other people's text stays text is left to
//! the property tests.)
//!
//! ```
//! use wakeful_tests::chaos::{Inbox, simulate};
//!
//! // An embedder passes a function that makes its own host.
//! if let Err(failure) = simulate(7, Inbox::default) {
//!     panic!("{failure}");
//! }
//! ```

mod agent;
mod bot;
mod builds;
mod check;
mod directory;
mod faults;
mod history;
mod host;
mod lasting_faults;
mod pipeline;
mod run;
mod seams;
mod shipment;
mod timing;
mod world;

use std::fmt;

pub use history::History;
pub use host::{HostUnderTest, Inbox};

/// One seed in this many is a sweep: a small world that is run once for each point at which the node can crash.
const SWEEP_EVERY: u64 = 100;

/// What a clean seed went through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Runs of the world: one, or more for a sweep.
    pub runs: u64,
    /// Wakes that the host took.
    pub wakes: u64,
    /// Crashes of the whole node.
    pub crashes: u64,
    /// Other faults.
    pub faults: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.wakes += other.wakes;
        self.crashes += other.crashes;
        self.faults += other.faults;
    }
}

/// A broken promise. It displays as its seed, what went wrong, and the history that bears on it.
#[derive(Debug)]
pub struct Failure {
    /// The seed that replays it.
    pub seed: u64,
    /// What went wrong.
    pub problem: String,
    /// The lines of the history that bear on it.
    pub excerpt: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}: {}\n{}", self.seed, self.problem, self.excerpt)
    }
}

impl std::error::Error for Failure {}

/// Runs a seed against the host that `host` makes, and checks it. This builds a Tokio runtime of its own, so call
/// it from a plain `#[test]`.
pub fn simulate<H: HostUnderTest>(seed: u64, host: impl Fn() -> H) -> Result<Tally, Failure> {
    let mut tally = Tally::default();
    let mut checked = |crash_at: Option<u64>| {
        let history = run::run(seed, fault_plan(seed, crash_at), &host);
        tally += history.tally();
        check::check(&history)
            .map(|()| history.crash_points)
            .map_err(|check::Violation { thread, problem }| {
                let point = crash_at
                    .map(|point| format!(" (with --crash-at {point})"))
                    .unwrap_or_default();
                Failure {
                    seed,
                    excerpt: history.excerpt(thread, &problem),
                    problem: problem + &point,
                }
            })
    };
    let points = checked(None)?;
    if seed.is_multiple_of(SWEEP_EVERY) {
        for point in 0..points {
            checked(Some(point))?;
        }
    }
    Ok(tally)
}

/// The whole history of a seed's run, which is the same every time. `crash_at` picks one run of a sweep.
pub fn trace(seed: u64, crash_at: Option<u64>) -> History {
    run::run(seed, fault_plan(seed, crash_at), Inbox::default)
}

fn fault_plan(seed: u64, crash_at: Option<u64>) -> faults::FaultPlan {
    if seed.is_multiple_of(SWEEP_EVERY) {
        faults::FaultPlan::calm(crash_at)
    } else {
        faults::FaultPlan::random(seed)
    }
}
