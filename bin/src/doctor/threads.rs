//! The threads that could not be woken: they cannot be loaded, their route leads nowhere, their host fails the
//! offer, or nobody listens for a wake that they have.

use std::sync::Arc;

use wakeful_protocol::{CommandLine, Delivery, Hold, ThreadView};

use crate::{
    adapter::{DoctorCheck, NodeHandle, is_live},
    client::Client,
    config::Config,
    hosts,
};

const MAX_NAMED: usize = 20;

/// A failed check for each of the first few such threads.
pub(super) async fn checks(client: &Client, threads: Vec<ThreadView>) -> Vec<DoctorCheck> {
    let node = local_node(client);
    let mut checks = Vec::new();
    for listed in threads {
        let problem = match listed.error {
            Some(cause) => Some(cause),
            // A listing leaves out the wakes.
            None if listed.watches.iter().any(is_live) => match client.thread(&listed.id).await {
                Ok(thread) => delivery_problem(&thread, node.as_ref()),
                Err(error) => Some(error.message),
            },
            None => None,
        };
        if let Some(problem) = problem {
            checks.push(DoctorCheck {
                name: format!("thread {}", listed.id),
                outcome: Err(problem),
            });
        }
        if checks.len() == MAX_NAMED {
            break;
        }
    }
    checks
}

/// Only a local node's routes can be looked up, and only in a configuration that can be read.
fn local_node(client: &Client) -> Option<Arc<NodeHandle>> {
    let home = client.home.clone()?;
    let config = Config::load(&home.config()).ok()?;
    Some(Arc::new(NodeHandle::new(home, config.hosts)))
}

/// What keeps a live thread's wakes from it.
fn delivery_problem(thread: &ThreadView, node: Option<&Arc<NodeHandle>>) -> Option<String> {
    let wait = CommandLine::new(["wakeful", "wait", "--thread", thread.id.as_str()], "");
    let stop = CommandLine::new(["wakeful", "thread", "stop", thread.id.as_str()], "");
    let route_error = node
        .zip(thread.route.as_ref())
        .and_then(|(node, route)| hosts::route::resolve(route, node).err());
    let failing = thread.wakes.iter().find_map(|wake| match &wake.delivery {
        Delivery::Offered { error: Some(error) } => Some(format!("its wake is being retried: {error}")),
        Delivery::Held { why: Hold::NoConsumer } => Some(match thread.live_route() {
            Some(route) => format!(
                "it has a wake, and nobody is listening; resume its session in {}",
                route.host
            ),
            None => format!("it has a wake, and nobody is listening; `{wait}` collects it"),
        }),
        _ => None,
    });
    let problem = route_error
        .map(|error| format!("its route leads nowhere: {error}"))
        .or(failing)?;
    Some(format!("{problem}. `{stop}` ends its watches"))
}
