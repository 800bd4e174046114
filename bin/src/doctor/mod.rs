//! `wakeful doctor`: follows a wake from the forge to the agent. Each [`DoctorCheck`] passes, or says how to mend it.

pub(crate) mod pull;
mod threads;
mod wake_test;

use std::collections::BTreeSet;

use wakeful_protocol::{Error, ErrorCode};

pub(crate) use self::wake_test::WakeTest;
use crate::{
    VERSION,
    adapter::{DoctorCheck, Install, auto_watch},
    client::{Autostart, Client},
    config::{self, Config},
    environment,
    hosts::ADAPTERS,
    setup::service::Service,
};

/// Makes every check that the earlier ones leave possible, and hands each to `report` as it ends.
pub(crate) async fn examine(install: &Install, test: Option<WakeTest>, mut report: impl FnMut(DoctorCheck)) {
    let client = Client::connect(Autostart::Allowed).await;
    report(DoctorCheck::new(
        "configuration",
        configuration(install, client.as_ref().ok()),
    ));
    let node = match &client {
        Ok(client) => node(client).await,
        Err(error) => Err(error.clone()),
    };
    report(DoctorCheck::new("node", node));
    if let Ok(client) = &client {
        for host in forge_hosts(client).await {
            report(DoctorCheck::new(format!("{host} token"), token(client, &host).await));
        }
    }
    let mut any_used = false;
    for adapter in ADAPTERS {
        let mut checks = adapter.diagnose(install).await;
        if let Ok(Some(hooks)) = adapter.auto_watch(install) {
            checks.extend(auto_watch::check(&install.home, adapter.name(), &hooks));
        }
        for DoctorCheck { name, outcome } in checks {
            any_used = true;
            report(DoctorCheck {
                name: format!("{}: {name}", adapter.name()),
                outcome,
            });
        }
    }
    let threads = match &client {
        Ok(client) => client.threads().await,
        Err(_) => Ok(Vec::new()),
    };
    // A host that subscribes to a prefix needs nothing of `wakeful setup`.
    let has_own_host = threads.iter().flatten().any(|it| it.listening && !it.subscribed);
    // Neither a cluster nor a client takes a route, so setup would be of no use to them.
    let takes_no_host = client
        .as_ref()
        .is_ok_and(|it| it.node.clustered || !it.node.thread_prefix.is_empty());
    if !any_used && !has_own_host && !takes_no_host {
        report(DoctorCheck::new("hosts", Err(no_host())));
    }
    match (&client, threads) {
        (Ok(client), Ok(threads)) => {
            for check in threads::checks(client, threads).await {
                report(check);
            }
        }
        (_, Err(error)) => report(DoctorCheck::new("threads", Err(error))),
        (Err(_), Ok(_)) => {}
    }
    if let (Ok(client), Some(test)) = (&client, test) {
        report(DoctorCheck::new("wake", wake_test::run(client, test).await));
    }
}

fn no_host() -> String {
    let problem = match ADAPTERS.iter().find(|adapter| adapter.is_installed()) {
        Some(found) => format!("{} is installed, but no host is set up", found.name()),
        None => "no host is set up".into(),
    };
    format!("{problem}, so only `wakeful wait` and other subscribers get wakes; run `wakeful setup`")
}

fn configuration(install: &Install, client: Option<&Client>) -> Result<String, Error> {
    let path = install.home.config();
    let config = Config::load(&path)?;
    if client.is_some_and(|client| client.has_not_loaded(&config)) {
        return Err(Error::invalid(format!(
            "{} has changed since the node started; `wakeful restart` loads it",
            path.display()
        )));
    }
    Ok(if path.exists() {
        path.display().to_string()
    } else {
        format!("the defaults, with no {}", path.display())
    })
}

async fn node(client: &Client) -> Result<String, Error> {
    let status = client.status().await?;
    if let Some(cause) = status.store_error {
        let cure = if client.node.clustered {
            "check the database"
        } else {
            "free some space, or mend the disk"
        };
        return Err(Error::unavailable(format!("its store cannot write: {cause}; {cure}")));
    }
    let mut nodes = status.cluster.into_iter().flat_map(|cluster| cluster.nodes);
    if let Some(cause) = nodes.find_map(|node| node.error) {
        return Err(Error::unavailable(cause));
    }
    let mut facts = format!("release {}, process {}", client.node.version, client.node.pid);
    if client.node.version != VERSION {
        facts += &format!("; this command is {VERSION}");
    }
    if client.home.is_some() && !client.node.clustered && !Service::locate().is_ok_and(|service| service.is_installed())
    {
        facts += "; `wakeful setup --service` would start it after a reboot";
    }
    Ok(facts)
}

/// The hosts that the node has read and the configured forges, or else the one that it is likely to read.
async fn forge_hosts(client: &Client) -> BTreeSet<String> {
    let status = client.status().await.unwrap_or_default();
    let mut hosts = BTreeSet::from_iter(status.github.into_iter().map(|it| it.host));
    if client.home.is_some() {
        hosts.extend(config::configured_forges().iter().map(|server| server.host().into()));
    }
    if hosts.is_empty() {
        hosts.insert(environment::variable("GH_HOST").unwrap_or_else(|| "github.com".into()));
    }
    hosts
}

async fn token(client: &Client, host: &str) -> Result<String, Error> {
    let found = client.check_github(host).await.map_err(|error| match error.code {
        ErrorCode::Unauthenticated => {
            let problem = error.message.trim_end_matches('.');
            Error::new(
                error.code,
                format!("{problem}. After changing a variable, restart the node: `wakeful restart`"),
            )
        }
        _ => error,
    })?;
    let facts = [
        Some("accepted".to_owned()),
        found.account.map(|account| format!("as {account}")),
        found.token_source.map(|source| format!("from {source}")),
        found.remaining.map(|points| format!("{points} points left")),
    ];
    Ok(facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
