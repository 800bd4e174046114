//! GitLab reads. Internal to wakeful: nothing here is a stable API.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod client;
mod login;

pub use client::{Client, capabilities};
pub use login::{DEFAULT_HOST, TOKEN_VARIABLES, find_token, token_variables};
