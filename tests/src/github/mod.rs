//! A simulated GitHub. [`SimGitHub`] executes GraphQL against a world that a test changes through handles, starting
//! from [`SimGitHub::repo`]. It is reached in process, as a transport, or over HTTP through [`SimGitHub::serve`], and
//! misbehaves on demand with a [`Fault`]. The same calls at the same times always give the same answers.

use std::sync::{Arc, Mutex, MutexGuard};

use jiff::{SignedDuration, Timestamp};

mod app;
mod fault;
mod graph;
mod logs;
mod request_log;
mod rest;
mod service;
#[cfg(test)]
mod tests;
mod transport;
mod world;

pub use app::{APP_ID, APP_KEY, APP_KEY_PKCS8, APP_OPERATION, IssuedToken};
pub use fault::Fault;
pub use logs::{Download, LINK_OPERATION, SIGNATURE};
pub use request_log::{Logged, Totals};
use service::Service;
pub use transport::Server;
use world::World;
pub use world::{
    checks::{Conclusion, Run},
    commit::{Commit, StatusState},
    deployment::{Deployment, DeploymentStatus},
    job::Job,
    output::{Level, LogFault, runner_log},
    pull::{Mergeable, Pull},
    reactions::Emoji,
    release::Release,
    remarks::{Association, Author, Comment, Review, Verdict},
    repo::{Permission, Repo},
    rules::RuleSource,
    ticket::{CloseReason, Ticket},
};

/// The token that is accepted until [`SimGitHub::set_token`] names another.
pub const TOKEN: &str = "simulated-token";

/// The login of the token's account.
pub const VIEWER: &str = "agent";

/// Where the simulator reads the time.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// One simulated GitHub. Clones share it.
#[derive(Clone)]
pub struct SimGitHub(Arc<Shared>);

struct Shared {
    clock: Clock,
    /// Held by a query, and by a group of changes that no query may come between.
    turn: Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    skew: SignedDuration,
    /// The world's time before it is rounded.
    exact_time: Timestamp,
    world: World,
    service: Service,
}

impl SimGitHub {
    /// An empty GitHub that tells the time by `clock`.
    pub fn new(clock: Clock) -> Self {
        Self(Arc::new(Shared {
            clock,
            turn: Mutex::default(),
            state: Mutex::default(),
        }))
    }

    /// Makes several changes, of which a query sees all or none. Calls must not nest.
    pub fn atomically<R>(&self, changes: impl FnOnce() -> R) -> R {
        let _turn = lock(&self.0.turn);
        changes()
    }

    /// The time on the server, in whole seconds.
    pub fn now(&self) -> Timestamp {
        self.world(|world| world.now)
    }

    /// Puts the server's clock ahead of the one it was given, or behind it.
    pub fn set_skew(&self, skew: SignedDuration) {
        self.state().skew = skew;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.0.state);
        state.exact_time = (self.0.clock)() + state.skew;
        let second = state.exact_time.as_second();
        state.world.now = Timestamp::from_second(second).expect("the second came from a timestamp");
        state
    }

    fn world<R>(&self, visit: impl FnOnce(&mut World) -> R) -> R {
        visit(&mut self.state().world)
    }
}

/// Poisoning is passed on, so that a panic in a task that nobody joins still fails the test.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("the simulated GitHub panicked earlier")
}
