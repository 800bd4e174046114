//! Batched GitHub reads. Internal to wakeful: nothing here is a stable API, but for what `wakeful-actors` re-exports.
//!
//! A [`Client`] is the [`Forge`](wakeful_forge::Forge) for one host and one token. It asks for fingerprints first, and
//! for more only where one moved. The other forges share its [`Transport`], [`pause`], [`intake`] and [`address`].

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod access;
pub mod address;
mod answer;
mod app;
mod batch;
mod client;
mod connection;
mod connector;
mod density;
mod failure;
mod fault;
mod features;
mod graphql;
mod http_transport;
mod installation;
mod installed_read;
pub mod intake;
mod job_log;
mod listing;
mod login;
mod options;
pub mod pause;
mod permissions;
mod protections;
mod question;
mod quirks;
mod read;
mod repeat;
mod stats;
mod survey;
mod token;
mod transport;
mod work_time;

pub use access::GitHubAccess;
#[doc(hidden)]
pub use app::App;
pub use client::Client;
pub use connector::GitHub;
pub use http_transport::{HttpTransport, is_loopback};
pub use login::GhLogin;
#[doc(hidden)]
pub use login::TOKEN_VARIABLES;
pub use options::ClientOptions;
pub use survey::{QueryTrial, Survey};
pub use token::{Token, bearer};
pub use transport::{Chunks, REQUEST_TIMEOUT, Transport, TransportError, USER_AGENT};
