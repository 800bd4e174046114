//! Reads a route as it is typed, and finds the [`Host`] that it leads to.

use std::sync::Arc;

use wakeful_actors::Host;
use wakeful_protocol::{Error, Route, text};

use super::named;
use crate::adapter::NodeHandle;

/// Reads `HOST[:ADDRESS]`, or `none`.
pub(crate) fn parse(given: &str) -> Result<Route, Error> {
    if text::trim(given).eq_ignore_ascii_case(Route::NO_HOST) {
        return Ok(Route::new(Route::NO_HOST, ""));
    }
    let (host, address) = given.split_once(':').unwrap_or((given, ""));
    Ok(Route::new(named(host)?.name(), text::trim(address)))
}

/// `None` if the thread's wakes go to whoever subscribes.
pub(crate) fn resolve(route: &Route, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
    if !route.leads_to_host() {
        return Ok(None);
    }
    named(&route.host)?.host(&route.address, node)
}
