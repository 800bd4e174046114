//! The life that every kind of watch shares.
//!
//! A [`Draft`] is a checked request. The watch actor takes a **look**, folds it with [`life::step`], and reports the
//! [`Step`] to its thread, which alone writes the [`WatchRecord`]. A [`Lease`] is the little that they share directly.

mod actor;
mod draft;
mod lease;
mod life;
mod pace;
mod record;
mod trouble;

pub(crate) use actor::{Begin, Brief, Message, WatchActor};
pub(crate) use draft::{Draft, Ranges};
pub(crate) use lease::{Errand, Lease};
pub(crate) use life::{Folded, Look, Moment, Occasion, Step, refusal};
pub(crate) use pace::{When, rearm_delay};
pub(crate) use record::{End, Life, Progress, Terms, WatchRecord};
