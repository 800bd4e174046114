//! Requests to a forge's web API. Internal to wakeful: nothing here is a stable API.
//!
//! An [`Api`] is one server, read with one token. It does what the clients of Gitea and GitLab have in common.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod answer;
mod api;
mod log;
mod options;
mod standing;
#[cfg(test)]
mod tests;

pub use answer::Answer;
pub use api::Api;
pub use options::{FindToken, Options};
pub use wakeful_github::{Token, intake};
