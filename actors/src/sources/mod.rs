//! Where watches look: [`Forges`], [`Commands`] and [`Runs`]. A watch sends each request with a [`PendingLook`], which
//! is the way back.

mod command;
mod control;
mod forge;
mod run;

pub(crate) use command::{Commands, Environments, Processes, Run};
pub use command::{Launch, Launcher, Secrets, feed};
pub(crate) use control::{Looked, PendingLook, WatchControl};
pub(crate) use forge::{ClientConnector, ForgeReader, Forges};
pub(crate) use run::{LocalMachine, Runs};
pub use run::{Machine, Release, RunStatus};
