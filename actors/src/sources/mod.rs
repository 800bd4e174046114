//! Where watches look: [`Forges`] and [`Commands`]. A watch sends each request with a [`PendingLook`], which is the way
//! back.

mod command;
mod control;
mod forge;

pub(crate) use command::{Commands, Environments, Processes, Run};
pub use command::{Launch, Launcher, Secrets, feed};
pub(crate) use control::{Looked, PendingLook, WatchControl};
pub(crate) use forge::{ForgeReader, Forges};
