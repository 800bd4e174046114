//! GitLab reads. Internal to wakeful: nothing here is a stable API.
//!
//! A [`Client`] takes the fingerprints of merge requests and issues by GraphQL, a project at a time, and reads more only
//! of those that have moved. REST gives what GraphQL lacks: moved projects, state events and job logs.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod batch;
mod branch;
mod checks;
mod client;
mod commit;
mod details;
mod failure;
mod fingerprint;
mod item;
mod login;
mod notes;
mod pipelines;
mod project;
mod pull;
mod queries;
mod read;
mod reading;
mod releases;
mod server;
mod shapes;
mod ticket;

pub use client::{Client, capabilities};
pub use login::{DEFAULT_HOST, TOKEN_VARIABLES, find_token, token_variables};
