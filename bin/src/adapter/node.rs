//! What an adapter has of the node that it runs in.

use std::sync::OnceLock;

use wakeful_actors::Runtime;
use wakeful_protocol::{Delivery, WatchState, WatchView};

use crate::{config::hosts::HostsConfig, home::Home};

/// The node, as an adapter sees it.
pub(crate) struct NodeHandle {
    pub(crate) home: Home,
    pub(crate) config: HostsConfig,
    /// Set once the runtime has started, which is after its first threads have asked for their hosts.
    pub(crate) runtime: OnceLock<Runtime>,
}

impl NodeHandle {
    /// A handle whose runtime has not started.
    pub(crate) fn new(home: Home, config: HostsConfig) -> Self {
        Self {
            home,
            config,
            runtime: OnceLock::new(),
        }
    }
}

/// Whether a watch is pending, or has news that is not yet delivered.
pub(crate) fn is_live(watch: &WatchView) -> bool {
    watch.state == WatchState::Pending || !matches!(watch.delivery, None | Some(Delivery::Accepted { .. }))
}
