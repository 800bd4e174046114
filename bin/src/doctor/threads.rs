//! The threads that could not be woken: they cannot be loaded, their route leads nowhere, or their host fails the offer.

use std::sync::Arc;

use wakeful_protocol::{Delivery, Error, ThreadView};

use crate::{
    adapter::{Hop, Site, is_live},
    client::Client,
    config::Config,
    hosts,
};

const MAX_NAMED: usize = 20;

/// A failed hop for each of the first few such threads.
pub(super) async fn hops(client: &Client) -> Result<Vec<Hop>, Error> {
    let site = local_node(client);
    let mut hops = Vec::new();
    for listed in client.threads().await? {
        let problem = match listed.error {
            Some(cause) => Some(cause),
            // A listing leaves out the wakes.
            None if listed.watches.iter().any(is_live) => match client.thread(&listed.id).await {
                Ok(thread) => obstacle(&thread, site.as_ref()),
                Err(error) => Some(error.message),
            },
            None => None,
        };
        if let Some(problem) = problem {
            hops.push(Hop { name: format!("thread {}", listed.id), outcome: Err(problem) });
        }
        if hops.len() == MAX_NAMED {
            break;
        }
    }
    Ok(hops)
}

/// Only a local node's routes can be looked up, and only in a configuration that can be read.
fn local_node(client: &Client) -> Option<Arc<Site>> {
    let home = client.home.clone()?;
    let config = Config::load(&home.config()).ok()?;
    Some(Arc::new(Site::new(home, config.hosts)))
}

/// What keeps a live thread's wakes from it.
fn obstacle(thread: &ThreadView, site: Option<&Arc<Site>>) -> Option<String> {
    let dead_end = site.zip(thread.route.as_ref()).and_then(|(site, route)| hosts::route::resolve(route, site).err());
    let failing = thread.wakes.iter().find_map(|wake| match &wake.delivery {
        Delivery::Offered { error: Some(error) } => Some(format!("its wake is being retried: {error}")),
        _ => None,
    });
    let problem = dead_end.map(|error| format!("its route leads nowhere: {error}")).or(failing)?;
    Some(format!("{problem}. `wakeful thread stop` ends its watches"))
}
