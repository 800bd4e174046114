//! Plans the reads of one forge for all its watches, so that they share reads and fill batches.
//!
//! A watch sends one [`Ask`], saying what it knows and when it wants to look, and gets one answer. Routine reads go out
//! one pass at a time, lively targets first. Looks that someone is waiting on have a lane of their own, so no long pass
//! delays them, and so have the targets of requests that failed. All of it is paid for from the [`Budget`].

mod ask;
mod budget;
mod depth;
mod hints;
mod isolation;
mod pass;
mod planner;
mod queue;
mod shortage;

pub use ask::{Ask, Waiter};
pub use budget::Budget;
pub use hints::Hint;
pub use planner::{ReadAction, ReadContext, ReadInput, ReadPlanner};
pub use shortage::Shortage;
