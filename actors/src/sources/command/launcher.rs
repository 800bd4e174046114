//! What starts commands. It is a seam, so that simulations run none.

use std::time::Duration;

use futures::future::BoxFuture;
use wakeful_protocol::{CommandLine, Environment};
use wakeful_rules::{
    commands::Mask,
    source::{CaptureMode, CommandOutcome},
};

/// Starts commands. Internal.
pub trait Launcher: Send + Sync + 'static {
    /// Runs a command to its end, or to its limit. Dropping the future sets off its kill, and does not block.
    fn launch<'a>(&'a self, launch: Launch<'a>) -> BoxFuture<'a, CommandOutcome>;

    /// Waits, for a limited time, until the runs that were dropped have been killed.
    fn finish_kills(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// One run of a command. Internal.
pub struct Launch<'a> {
    /// What to run, and where.
    pub command: &'a CommandLine,
    /// All its variables, but for its own `PATH`.
    pub environment: Environment,
    /// What to hide in its output.
    pub mask: Mask,
    /// What to keep of its output.
    pub capture: CaptureMode,
    /// How long it may take.
    pub limit: Duration,
}
