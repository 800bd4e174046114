//! The life that every kind of watch shares.
//!
//! A [`Draft`] is a checked request. The [`Poller`] says when to look, and folds each look into a [`Step`]. The watch's
//! thread stores that in its [`WatchRecord`].

mod defaults;
mod draft;
mod edit;
mod options;
mod pace;
mod poller;
mod record;
mod stats;
mod step;
mod trouble;

pub use defaults::check_defaults;
pub use draft::Draft;
pub use options::check_pace;
pub use poller::{Begin, PollAction, PollContext, PollInput, Poller};
pub use record::{Life, Progress, Terms, WatchRecord};
pub use stats::LookStats;
pub use step::Step;
