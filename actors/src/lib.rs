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

mod alarm;
mod builder;
mod changes;
mod client;
mod consumer;
mod env;
mod host;
mod membership;
mod prefix_subscription;
mod prefixes;
mod router;
mod routes;
mod runtime;
#[cfg(any(feature = "gitea", feature = "gitlab"))]
mod servers;
mod service;
mod shard;
mod sources;
mod subscription;
mod supervisor;
mod task;
mod thread;
pub mod tools;
mod watch;

pub use builder::Builder;
#[doc(hidden)]
pub use builder::Seams;
pub use changes::{Changed, Changes};
#[doc(hidden)]
pub use client::Client;
pub use consumer::Notice;
pub use futures::future::BoxFuture;
pub use host::Host;
#[doc(hidden)]
pub use membership::{Membership, Place};
#[doc(hidden)]
pub use prefix_subscription::PrefixSubscription;
pub use runtime::Runtime;
#[cfg(any(feature = "gitea", feature = "gitlab"))]
pub use servers::ForgeServer;
#[doc(hidden)]
pub use sources::{Launch, Launcher, Machine, Release, RunStatus, Secrets, feed};
pub use subscription::Subscription;
#[doc(hidden)]
pub use thread::Outline;
pub use wakeful_github::{GhLogin, GitHubAccess, Token};
pub use wakeful_protocol as protocol;
#[doc(hidden)]
pub use wakeful_rules::{
    commands::Mask,
    kinds::compare_gate,
    source::{CaptureMode, CommandOutcome, MAX_SIGNAL_BYTES, ProcessState, RunState},
    watch::check_defaults,
    wording::{discarded, standing},
};
pub use wakeful_rules::{
    reads::Hint,
    settings::{Limits, Timing},
    wording::News,
};
