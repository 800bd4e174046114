//! What is asked of the client, and what it gives back: plain data, with no trace of GraphQL.

mod checks;
mod pull;
mod read;
mod remarks;
mod seen;
mod ticket;

pub use checks::{CheckRow, Checks, Outcome, Reporter, WorkflowRun};
pub use pull::{Ejection, MergeState, Pull, PullState, Requirement};
pub use read::{Incomplete, Known, Marks, Node, ReadError, ReadMode, Reading, Target, Want};
pub(crate) use remarks::{Entry, List, ListId, PostId, Stamp, Version};
pub use remarks::{Post, Remarks};
pub use seen::{Fresh, Seen};
pub(crate) use seen::{needs_children, needs_page};
pub use ticket::{Act, ChosenAnswer, Deed, Description, Ticket};
