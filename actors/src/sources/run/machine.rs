//! What keeps long commands and sees processes. It is a seam, so that simulations need neither.

use std::{io, sync::Arc};

use futures::future::BoxFuture;
use wakeful_protocol::{CommandLine, Environment, Error, OutputPart, WatchId};
use wakeful_rules::{
    commands::Mask,
    source::{ProcessState, RunState},
};

/// Lets a command that is ready begin. Dropped uncalled, it leaves nothing behind. Internal.
pub type Release = Box<dyn FnOnce() + Send>;

/// How a long command and its output stand. Internal.
pub struct RunStatus {
    /// Whether it runs, or how it ended.
    pub state: RunState,
    /// The bytes that it has printed.
    pub length: u64,
    /// The file that has them, once it has been [ended](Machine::end).
    pub log: Option<String>,
}

/// The machine that long commands run on. What it keeps of each outlasts the runtime. Internal.
pub trait Machine: Send + Sync + 'static {
    /// Makes a command ready, without running it.
    fn prepare<'a>(
        &'a self,
        run: &'a WatchId,
        command: &'a CommandLine,
        environment: Environment,
    ) -> BoxFuture<'a, Result<Release, Error>>;

    /// An error is "could not tell".
    fn status<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, io::Result<RunStatus>>;

    /// Gives the next whole lines of its output, or else the one that is still being written.
    fn read<'a>(&'a self, run: &'a WatchId, offset: u64, mask: Arc<Mask>) -> BoxFuture<'a, io::Result<OutputPart>>;

    /// Ends whatever is left of a command, and puts its output in one file. A second call does nothing.
    fn end<'a>(&'a self, run: &'a WatchId, mask: Arc<Mask>) -> BoxFuture<'a, ()>;

    /// Ends a command, and removes all that is kept of it.
    fn remove<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, ()>;

    /// Says what has this id now.
    fn process(&self, pid: u32) -> BoxFuture<'_, ProcessState>;

    /// Ends any command that no later runtime could find.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}
