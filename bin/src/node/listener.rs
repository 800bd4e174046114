//! The two ways in which a gRPC request can reach the node.

/// How a request reached the node. Every request has one among its extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Listener {
    Socket,
    Port,
}
