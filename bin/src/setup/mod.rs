//! `wakeful setup`: shows what it would change in each host's configuration, and changes it or changes it back.
//!
//! Adapters and the login [`service`] describe their [edits](crate::edit). A [`Plan`] works out every [`Change`] before
//! it makes any.

mod diff;

mod plan;
pub(crate) mod service;

pub(crate) use self::plan::{Change, Direction, Plan};
