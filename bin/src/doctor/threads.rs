//! The live threads that could not be woken: their route leads nowhere, or their host fails the offer.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use wakeful_protocol::{Delivery, Error};

use crate::{
    client::Client,
    hosts::{Hop, Site, is_live},
    node,
};

const MAX_NAMED: usize = 20;

/// A failed hop for each of the first few such threads.
pub(super) async fn hops(client: &Client) -> Result<Vec<Hop>, Error> {
    // Only a local node's routes can be looked up, and only in a configuration that can be read.
    let home = client.home.clone().filter(|home| node::check_config(&home.config()).is_ok());
    let site =
        home.map(|home| Arc::new(Site { config: node::configured_hosts(&home), home, runtime: OnceLock::new() }));
    let live: BTreeSet<_> = client.watches().await?.into_iter().filter(is_live).map(|watch| watch.thread).collect();
    let mut hops = Vec::new();
    for id in live {
        let thread = client.thread(&id).await?;
        let dead_end = site.as_ref().zip(thread.route.as_ref()).and_then(|(site, route)| site.resolve(route).err());
        let failing = thread.wakes.iter().find_map(|wake| match &wake.delivery {
            Delivery::Offered { error: Some(error) } => Some(format!("its wake is being retried: {error}")),
            _ => None,
        });
        if let Some(problem) = dead_end.map(|error| format!("its route leads nowhere: {error}")).or(failing) {
            let problem = format!("{problem}. `wakeful thread stop` ends its watches");
            hops.push(Hop { name: format!("thread {id}"), outcome: Err(problem) });
        }
        if hops.len() == MAX_NAMED {
            break;
        }
    }
    Ok(hops)
}
