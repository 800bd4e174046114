//! Gitea reads. Internal to wakeful: nothing here is a stable API.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod client;

pub use client::{Client, capabilities};
