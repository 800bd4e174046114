//! T3 Code. The route is `t3:ID`, or just `t3` for a thread that has the same id there.
//!
//! The [`server`] names its [`protocol`] and lists each [`thread`]. What that means for a thread's watches is its
//! [`standing`], which the [`host`] reads before a start or a send, and [`follow`] reads while a watch waits.

mod follow;
mod host;
mod protocol;
mod server;
mod socket;
mod standing;
mod thread;

use std::sync::Arc;

use futures::future::BoxFuture;
use wakeful_actors::Host;
use wakeful_protocol::{Error, ThreadId};

use self::{host::T3Host, server::Server};
use crate::{
    adapter::{Adapter, DoctorCheck, Install, NodeHandle},
    config::{self, t3::Settings},
};

const NAME: &str = config::hosts::T3;

pub(super) struct T3Code;

impl Adapter for T3Code {
    fn name(&self) -> &'static str {
        NAME
    }

    fn host(&self, address: &str, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        let settings = node.config.t3.clone().ok_or_else(|| {
            let file = node.home.config();
            Error::invalid(format!(
                "T3 Code is not set up; add [hosts.t3] to {}, and run `wakeful restart`",
                file.display()
            ))
        })?;
        Ok(Some(Arc::new(T3Host {
            address: address.into(),
            settings,
            node: node.clone(),
        })))
    }

    fn follow(&self, node: Arc<NodeHandle>) -> BoxFuture<'static, ()> {
        Box::pin(follow::all(node))
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        Box::pin(async move {
            let Some(settings) = config::configured_hosts(&install.home).t3 else {
                return Vec::new();
            };
            vec![DoctorCheck::new("the server", check_server(&settings).await)]
        })
    }
}

async fn check_server(settings: &Settings) -> Result<String, Error> {
    let server = Server::connect(settings).await?;
    server.list().await?;
    let url = &settings.url;
    Ok(format!("{url} speaks {}, and lists its threads", server.protocol))
}

/// T3 Code's id for a thread.
fn id_there<'a>(address: &'a str, thread: &'a ThreadId) -> &'a str {
    if address.is_empty() { thread.as_str() } else { address }
}
