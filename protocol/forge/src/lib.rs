//! What any forge is asked, and what it answers. Internal to wakeful: nothing here is a stable API.
//!
//! A *forge* is a service such as GitHub. A [`Forge`] is handed a list of [`Want`]s, each a target and what its watches
//! already know, and gives a [`Reading`] for each. This crate is plain data, pure functions and two
//! traits, and does no I/O.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod checks;
mod deployment;
mod failure;
mod forge;
mod incomplete;
mod key;
mod listing;
mod log;
mod pull;
mod read;
mod release;
mod remarks;
mod reviews;
mod seen;
mod ticket;
mod visible;
mod words;
mod workflow;

pub use checks::{CheckRow, Checks, Outcome, Reporter, WorkflowRun};
pub use deployment::{Deployment, DeploymentStage, Deployments};
pub use failure::{CheckRef, CommitRef, FailureDetail};
pub use forge::{Capabilities, Connector, Forge};
pub use incomplete::Incomplete;
pub use key::{ForgeKey, Identity};
pub use listing::{Listed, Listing, MAX_PAGES};
pub use log::{LogPicker, MAX_LOG_BYTES, mask_tokens, shorten_log};
pub use pull::{Ejection, MergeState, Merging, Pull, PullState, Requirement};
pub use read::{Known, Marks, Node, ReadError, ReadMode, Reading, Target, Want};
pub use release::{Release, Releases};
pub use remarks::{Answered, Entry, List, ListId, Post, Remarks, Version};
pub use reviews::{Decision, Emoji, Objection, Reacted, ReviewThread, Reviews};
pub use seen::{Fresh, Seen, needs_children, needs_page};
pub use ticket::{Act, ChosenAnswer, Deed, Description, Ticket};
pub use visible::hash as visible_hash;
pub use words::Words;
pub use workflow::{Workflow, is_same_name};
