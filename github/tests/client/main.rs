//! The client as its callers see it.

mod network;
mod requests;
