//! The node: one runtime on one home, served on two listeners. The socket is always open, and trusts whoever can
//! enter the home. The [`port`] is optional, and asks for a token.

mod accept;
mod claim;
mod connection;
mod dashboard;
mod descriptors;
mod held;
mod listener;
mod log;
mod metrics;
mod offers;
mod options;
mod port;
mod routes;
mod service;
mod signal_url;
mod size;
mod socket;
mod streams;
mod tls;
mod tools;
mod webhook;

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use tokio::{signal::unix::SignalKind, sync::mpsc, task::JoinSet, time::timeout};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use wakeful_actors::Runtime;
use wakeful_protocol::{Error, grpc::v1};

pub(crate) use self::options::Options;
use self::{
    claim::Claim, connection::Connection, dashboard::Dashboard, held::HeldFile, offers::Offers, port::Port,
    service::Service, socket::Socket,
};
use crate::{VERSION, adapter::NodeHandle, config::Config, home::Home, hosts, memory, signal};

const LARGE_STORE_BYTES: u64 = 48 << 20;
/// How long open connections get to take their last answers.
const DRAIN: Duration = Duration::from_secs(1);

/// Runs a node until it is signalled or asked to stop, or its lock or store is removed.
pub(crate) async fn serve(options: Options) -> Result<(), Error> {
    if options.autostarted {
        rustix::process::setsid().map_err(|cause| Error::unavailable(format!("cannot detach the node: {cause}")))?;
    }
    descriptors::raise_limit();
    let home = Home::locate()?;
    memory::allow_huge_pages(
        home.store()
            .metadata()
            .is_ok_and(|store| store.len() >= LARGE_STORE_BYTES),
    );
    home.prepare()?;
    let config = Config::load(&home.config())?;
    let claim = if options.autostarted {
        Claim::if_vacant(&home).await
    } else {
        Claim::over_autostarted(&home).await
    };
    let Some(claim) = claim? else {
        return if options.service {
            Ok(())
        } else {
            Err(claim::refusal(&home))
        };
    };
    log::install((options.autostarted || options.service).then(|| home.log()))?;
    let port = Port::open(&options).await?;
    let signalled = signal::catch(&[SignalKind::terminate(), SignalKind::interrupt()])?;
    let lock = claim.complete(&home).await?;

    // Whoever runs `serve` has chosen its environment.
    let offers = options.autostarted.then(|| Offers::new(&config));
    let mut builder = Runtime::builder()
        .store(home.store())
        .runs(home.runs())
        .timing(config.timing)
        .limits(config.limits);
    for (kind, options) in config.defaults {
        builder = builder.defaults(kind, options);
    }
    for server in config.forges {
        builder = builder.forge(server);
    }
    if let Some(port) = &port {
        let url = options
            .public_url
            .as_ref()
            .map_or_else(|| port.url(), ToString::to_string);
        builder = builder.signal_urls(signal_url::base(&url));
    }
    let secrets = config.hosts.gather_secrets();
    let builder = builder
        .secrets(secrets.clone())
        .autostarted(options.autostarted)
        .with_command_line();
    let node = Arc::new(NodeHandle::new(home.clone(), config.hosts));
    let router = node.clone();
    let runtime = builder
        .github(config.github)
        .routes(move |route| hosts::route::resolve(route, &router))
        .start()
        .await?;
    let store = HeldFile::at(home.store());
    node.runtime.get_or_init(|| runtime.clone());
    let _following: JoinSet<()> = hosts::ADAPTERS
        .iter()
        .map(|adapter| adapter.follow(node.clone()))
        .collect();
    let dashboard = Dashboard::resume(&runtime, home.dashboard()).await;
    let socket = Socket::bind(&home)?;

    let url = port.as_ref().map(Port::url);
    let hello = v1::HelloResponse {
        version: VERSION.into(),
        pid: std::process::id(),
        autostarted: options.autostarted,
        url,
        config_hash: Some(config.hash),
        wanted_tokens: offers.iter().flat_map(Offers::wanted).collect(),
    };
    let stop = CancellationToken::new();
    let service = Service {
        runtime: runtime.clone(),
        hello: hello.clone(),
        stop: stop.clone(),
        dashboard,
        allow_commands: options.allow_commands,
        offers,
        secrets,
    };
    let mut listeners = JoinSet::new();
    let on_socket = routes::on_socket(&service).await;
    let (connections, incoming) = mpsc::channel(1);
    let incoming = ReceiverStream::new(incoming).map(Connection::accepted);
    listeners.spawn(routes::server().serve_with_incoming_shutdown(on_socket, incoming, stop.clone().cancelled_owned()));
    if let Some(port) = port {
        listeners.spawn(port.serve(service, stop.clone().cancelled_owned()));
    }
    tracing::info!(version = VERSION, pid = hello.pid, socket = %home.socket().display(), port = hello.url, "serving");

    let outcome = tokio::select! {
        biased;
        _ = signalled => Ok(()),
        () = stop.cancelled() => Ok(()),
        () = lock.removed() => Err(lock.loss()),
        // Whatever was saved from here on would be lost.
        () = store.removed() => Err(store.loss()),
        never = socket.listen(&lock, connections) => match never {},
        Some(ended) = listeners.join_next() => Err(Error::unavailable(format!("the node stopped listening: {ended:?}"))),
    };
    stop.cancel();
    runtime.shutdown().await;
    timeout(DRAIN, async { while listeners.join_next().await.is_some() {} })
        .await
        .ok();
    tracing::info!(
        error = outcome.as_ref().err().map(|error| error.message.as_str()),
        "stopped"
    );
    outcome
}
