//! Gitea reads. Internal to wakeful: nothing here is a stable API.
//!
//! Forgejo has the same API. There are no batches and no conditional requests, so a *pass* asks each repository for a
//! list of its pull requests and for the comments that were edited, and each head for its statuses. Those make the
//! fingerprints, and the rest is read only where one has moved.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod branch;
mod client;
mod commit;
mod conversation;
mod failure;
mod ids;
mod marks;
mod memory;
mod pass;
mod people;
mod posts;
mod pull;
mod releases;
mod repo;
mod required;
mod review_pages;
mod reviews;
mod session;
mod statuses;
mod survey;
mod ticket;
mod wire;

pub use client::{Client, capabilities};
