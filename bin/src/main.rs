//! `wakeful`: the [`node`] that runs watches, and the command line ([`cli`]) that drives it through a gRPC [`client`].
//! The two meet in a [`home`].
//!
//! Each module imports only from those before it:
//!
//! ```text
//! attention, environment, home, memory, signal → config → client, edit → adapter → hosts/NAME → hosts
//!                                              → node, setup, doctor, mcp → cli
//! ```

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod adapter;
mod attention;
mod cli;
mod client;
mod config;
mod doctor;
mod edit;
mod environment;
mod home;
mod hosts;
mod mcp;
mod memory;
mod node;
mod setup;
mod signal;

/// This release, which client and node exchange.
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> std::process::ExitCode {
    memory::allow_huge_pages(false);
    cli::main()
}
