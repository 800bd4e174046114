//! `wakeful.v1` over gRPC: the generated messages, clients and servers in [`v1`], and conversions between them and
//! the rest of this crate. Internal, since generated types change with every new field.
//!
//! The two directions treat a value from a later release differently. A request with one is refused, since ignoring
//! it would do something other than what was asked. An answer with one is read as far as it can be.

mod detail;
mod ending;
mod environment;
mod error;
mod event;
mod options;
mod request;
mod scalar;
mod spec;
#[cfg(test)]
mod tests;
mod thread;
mod view;
mod wake;

pub use error::CODE_TRAILER;

/// The code that is generated from `proto/wakeful/v1`, where it is documented.
#[allow(missing_docs, clippy::all)]
pub mod v1 {
    tonic::include_proto!("wakeful.v1");
}

/// The calls between the nodes of a cluster, which are no part of the public API.
#[allow(missing_docs, clippy::all)]
pub mod peer {
    tonic::include_proto!("wakeful.peer.v1");
}

/// The encoded `FileDescriptorSet` of `wakeful.v1`, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
