//! Batched GitHub reads. Internal to wakeful: nothing here is a stable API, but for what `wakeful-actors` re-exports.
//!
//! A [`Client`] reads one host with one token. It is handed a list of [`Want`]s, each a target and what its watches
//! already know, and gives a [`Reading`] for each: it asks for fingerprints first, and for more only where one moved.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod access;
mod answer;
mod batch;
mod books;
mod client;
mod connection;
mod density;
mod features;
mod graphql;
mod http_transport;
mod intake;
mod listing;
mod lock;
mod login;
mod model;
mod pause;
mod permissions;
mod question;
mod quirks;
mod read;
mod repeat;
mod survey;
mod transport;
mod visible;
mod work_time;

pub use access::{GitHubAccess, Token};
pub use client::{Client, ClientOptions};
pub use http_transport::{HttpTransport, is_loopback};
pub use login::GhLogin;
#[doc(hidden)]
pub use login::TOKEN_VARIABLES;
pub use model::*;
pub use survey::{QueryTrial, Survey};
pub use transport::{Transport, TransportError};
