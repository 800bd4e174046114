//! An embeddable runtime that wakes coding agents when what they wait for happens.
//!
//! Build a [`Runtime`], start watches on it, and take their wakes through a [`Host`] or a [`Subscription`]. The
//! agent's side is in [`tools`], and `examples/host.rs` is a whole host with threads, turns and Stop.
//!
//! ```
//! use wakeful_actors::protocol::{Answer, Spec, WatchRequest};
//! use wakeful_actors::{Notice, Runtime};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let runtime = Runtime::builder().start().await?;
//! let thread = "conversation-1".parse()?;
//! runtime.start(&thread, WatchRequest::new(Spec::Timer("20ms".parse()?))).await?;
//!
//! if let Notice::Wake(wake) = runtime.subscribe(&thread, None).await?.next().await? {
//!     assert!(wake.text.starts_with("[wakeful]"));
//!     runtime.acknowledge(&wake.id, Answer::Accepted).await?;
//! }
//! # Ok(())
//! # }
//! ```

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod builder;
mod changes;
mod coalescer;
mod context;
mod host;
mod ids;
mod kinds;
mod registry;
mod runner;
mod runtime;
mod scheduler;
mod settings;
mod snapshots;
mod subscription;
mod task;
mod thread;
mod time;
pub mod tools;
mod watch;
mod wording;

pub use builder::Builder;
#[doc(hidden)]
pub use builder::Seams;
pub use changes::{Changed, Changes};
pub use coalescer::Hint;
pub use futures::future::BoxFuture;
pub use host::Host;
#[doc(hidden)]
pub use kinds::compare_gate;
#[doc(hidden)]
pub use runner::{Keep, Launch, Launcher, Mask, Ran, Secrets};
pub use runtime::Runtime;
pub use settings::{Limits, Timing};
pub use subscription::{Notice, Subscription};
#[doc(hidden)]
pub use thread::Outline;
pub use wakeful_github::{GhLogin, GitHubAccess, Token};
pub use wakeful_protocol as protocol;
pub use wording::News;
