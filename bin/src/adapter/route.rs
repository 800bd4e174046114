//! The routes that every adapter has to respect.

use wakeful_protocol::Route;

use crate::config::hosts::{EXEC, T3};

/// Whether a route is one that no caller's host gives, and so was chosen by a person.
pub(crate) fn is_operators(route: &Route) -> bool {
    [T3, EXEC].contains(&route.host.as_str())
}
