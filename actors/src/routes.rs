//! Which [`Host`] wakes a thread: the one on its route, or else the subscriber of a prefix, or else the default one.

use std::sync::Arc;

use futures::future::BoxFuture;
use wakeful_protocol::{Answer, Error, Route, ThreadId, Wake};
use wakeful_rules::thread::ThreadState;

use crate::{host::Host, prefixes::Prefixes};

const MAX_ROUTE_BYTES: usize = 4096;

/// Finds the host on a route. `None` is one that comes for its wakes by subscribing.
pub(crate) type Resolver = Arc<dyn Fn(&Route) -> Result<Option<Arc<dyn Host>>, Error> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Routes {
    pub(crate) default: Option<Arc<dyn Host>>,
    pub(crate) resolver: Option<Resolver>,
    pub(crate) prefixes: Arc<Prefixes>,
}

impl Routes {
    /// An error refuses the route.
    pub(crate) fn resolve(&self, route: Option<&Route>) -> Result<Option<Arc<dyn Host>>, Error> {
        let Some(route) = route else {
            return Ok(self.default.clone());
        };
        if route.host.len() + route.address.len() > MAX_ROUTE_BYTES {
            return Err(Error::invalid(format!(
                "a route has at most {MAX_ROUTE_BYTES} bytes; shorten its address"
            )));
        }
        match &self.resolver {
            Some(resolver) => resolver(route),
            None => Err(Error::invalid(
                "this runtime has no routes; build it with some, or report none",
            )),
        }
    }

    /// A thread's host. Its route is stored, and so cannot be refused.
    pub(crate) fn host_of(&self, thread: &ThreadState) -> Option<Arc<dyn Host>> {
        if !thread.is_routed()
            && !thread.is_private()
            && let Some(subscriber) = self.prefixes.host_of(&thread.id)
        {
            return Some(subscriber);
        }
        self.resolve(thread.route())
            .unwrap_or_else(|error| Some(Arc::new(Unreachable(error))))
    }
}

/// Stands in for a stored route that no longer leads anywhere, so that listings say why.
struct Unreachable(Error);

impl Host for Unreachable {
    fn deliver<'a>(&'a self, _: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async { Answer::Retry(self.0.message.clone()) })
    }

    fn can_wake<'a>(&'a self, _: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async { Err(self.0.clone()) })
    }
}
