//! Which command runs next, with what variables, and what is hidden in its output.

mod environment;
mod mask;
mod queue;

pub use environment::{NodeEnvironment, Starter};
pub use mask::Mask;
pub use queue::{FairQueue, Occupant};
