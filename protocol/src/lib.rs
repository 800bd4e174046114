//! The vocabulary of wakeful.
//!
//! A **thread** is one conversation of an agent. A **watch** belongs to one thread, and is asked for with a
//! [`WatchRequest`]. What a watch finds is an [`Event`]. A [`Wake`] is one message to a thread, holding one or more
//! events. [`ThreadView`], [`WatchView`] and [`Status`] say how things stand.
//!
//! Views, wakes and errors serialise to the JSON that the command line prints. No other serialised form is promised.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

#[macro_use]
mod words;

mod command;
mod detail;
mod diagnosis;
#[doc(hidden)]
pub mod duration;
mod environment;
mod error;
mod event;
#[cfg(feature = "grpc")]
#[doc(hidden)]
pub mod grpc;
mod ids;
mod options;
mod request;
mod schedule;
#[doc(hidden)]
pub mod shard;
mod shipping;
mod signal;
mod status;
mod target;
#[doc(hidden)]
pub mod text;
mod thread;
mod ticket;
mod wake;
mod watch;

pub use command::{CmdSpec, CommandLine, Finished, OutputPart, OutputSpec, PidSpec, RunSpec};
pub use detail::{Change, Check, Reaction, Remark, Verdict};
pub use diagnosis::{Diagnosis, Looks};
pub use environment::Environment;
pub use error::{Error, ErrorCode};
pub use event::{Event, EventKind, EventType, GiveUp};
pub use ids::{Generation, ThreadId, WakeId, WatchId};
pub use jiff::Timestamp;
pub use options::WatchOptions;
pub use request::{
    Caller, CiSpec, Deadline, Own, PullRequestSpec, Quote, RemarkOptions, Spec, TicketSpec, TimerSpec, WatchRequest,
};
pub use schedule::{Schedule, ScheduleSpec};
pub use shipping::{DeploySpec, Deployment, DeploymentState, Release, ReleaseSpec, WorkflowRunSpec};
pub use signal::{Sender, Signal, SignalReceipt, SignalSpec, Signalled};
pub use status::{ClusterNode, ClusterStatus, GitHubStatus, Status};
pub use target::{Item, Repository, Section};
pub use thread::{
    Access, ActionReport, Answer, EventCount, Lifecycle, Mode, Recall, Route, ThreadAction, ThreadUpdate, ThreadView,
    Turn, WakeView,
};
pub use ticket::{TicketSnapshot, TicketState};
pub use wake::Wake;
pub use watch::{
    Blocker, CheckCounts, Current, Delivery, Gate, Hold, IgnoredRemarks, Kind, Merge, Started, WatchState, WatchView,
};
