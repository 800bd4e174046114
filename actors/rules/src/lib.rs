//! Everything that wakeful decides, with no I/O. Internal: nothing here is a stable API, but for what `wakeful-actors`
//! re-exports.
//!
//! Each rule is handed the time, and gives back values: a new state, events, or an action for an actor to carry out.
//! The modules form layers in this order, and each imports only from those before it:
//!
//! | module | holds |
//! |---|---|
//! | [`time`], [`settings`], [`ids`], [`crashes`] | arithmetic on the clock, durations and limits, ids, backoff |
//! | [`source`] | what a look asks and answers |
//! | [`tool`], [`wording`] | how a tool is described and read; the text of a wake |
//! | [`kind`], [`kinds`] | what a kind of watch supplies; a folder for each, and the list of them |
//! | [`calls`] | what a tool call asks for, and its result |
//! | [`watch`] | the life that every watch shares |
//! | [`thread`] | a thread's state, its records, and the delivery of its wakes |
//! | [`reads`], [`commands`] | which targets are read when; which command runs next, and with what |

#![cfg_attr(not(test), warn(unused_crate_dependencies))]
#![allow(
    missing_docs,
    reason = "only what `wakeful-actors` re-exports is public, and that is documented"
)]

pub mod calls;
pub mod commands;
pub mod crashes;
#[cfg(test)]
mod examples;
pub mod ids;
pub mod kind;
pub mod kinds;
pub mod reads;
pub mod settings;
pub mod source;
pub mod thread;
pub mod time;
pub mod tool;
pub mod watch;
pub mod wording;
