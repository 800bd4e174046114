//! A thread's rules.
//!
//! [`ThreadState`] is all that is stored of a thread, and [`codec`] turns it into records. [`DeliveryState`] says what
//! to do next with its news, and [`Upkeep`] what time has made due. Neither of those two is stored.

pub mod codec;
mod delivery;
mod state;
mod upkeep;

pub use delivery::{AfterAnswer, DeliveryAction, DeliveryState, Reach, Situation};
pub use state::{Admission, Finished, HostCheck, Load, ThreadState, crash_count, halts, lost_to_stop};
pub use upkeep::{Activity, Chore, Plan, Upkeep};
