//! The node: one runtime on one home, served on two listeners. The socket is always open, and trusts whoever can
//! enter the home. The [`port`] is optional, and asks for a token.

mod accept;
mod claim;
mod cluster;
mod connection;
mod dashboard;
mod descriptors;
mod health;
mod held;
mod listener;
mod log;
mod metrics;
mod offers;
mod options;
mod pages;
mod port;
mod principal;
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
use secrecy::ExposeSecret;
use tokio::{signal::unix::SignalKind, sync::mpsc, task::JoinSet, time::timeout};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use wakeful_actors::Runtime;
use wakeful_protocol::{Error, grpc::v1};

pub(crate) use self::options::Options;
use self::{
    claim::Claim,
    cluster::{Front, Joining, Peers},
    connection::Connection,
    dashboard::Dashboard,
    held::HeldFile,
    offers::Offers,
    port::Port,
    service::Service,
    socket::Socket,
};
use crate::{VERSION, adapter::NodeHandle, config::Config, home::Home, hosts, memory, signal};

const LARGE_STORE_BYTES: u64 = 48 << 20;
/// How long open connections get to take their last answers.
const DRAIN: Duration = Duration::from_secs(1);

/// How long a node goes on answering after its hand-over, so that the others learn of that before it is gone.
const LINGER: Duration = Duration::from_millis(500);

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
    let port = Port::open(&options, &config.clients).await?;
    let joining = Joining::read(&options, port.as_ref())?;
    home.note_cluster(joining.is_some(), options.autostarted)?;
    let signalled = signal::catch(&[SignalKind::terminate(), SignalKind::interrupt()])?;
    let lock = claim.complete(&home).await?;

    // Whoever runs `serve` has chosen its environment.
    let offers = options.autostarted.then(|| Offers::new(&config));
    let mut builder = Runtime::builder().timing(config.timing).limits(config.limits);
    builder = match &joining {
        Some(joining) => builder.postgres(joining.database.expose_secret(), &joining.address),
        None => builder.store(home.store()).runs(home.runs()),
    };
    for (kind, options) in config.defaults {
        builder = builder.defaults(kind, options);
    }
    for server in config.forges {
        builder = builder.forge(server);
    }
    if let Some(port) = &port {
        let public = options.public_url.as_ref().map(ToString::to_string);
        let advertised = joining.as_ref().map(|joining| joining.address.clone());
        let url = public.or(advertised).unwrap_or_else(|| port.url());
        builder = builder.signal_urls(signal_url::base(&url));
    }
    let secrets = config.hosts.gather_secrets();
    for configured in config.clients {
        secrets.withhold(&configured.token_variable);
        builder = builder.client(configured.client);
    }
    let builder = builder
        .secrets(secrets.clone())
        .autostarted(options.autostarted)
        .with_command_line();
    let node = Arc::new(NodeHandle::new(home.clone(), config.hosts));
    let (router, clustered) = (node.clone(), joining.is_some());
    let runtime = builder
        .github(config.github)
        .routes(move |route| {
            if clustered {
                Joining::check_route(route)?;
            }
            hosts::route::resolve(route, &router)
        })
        .start()
        .await?;
    let store = (!clustered).then(|| HeldFile::at(home.store()));
    node.runtime.get_or_init(|| runtime.clone());
    let _following: JoinSet<()> = hosts::ADAPTERS
        .iter()
        .filter(|_| !clustered)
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
        clustered,
        thread_prefix: String::new(),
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
    let peers = runtime
        .membership()
        .map(|it| Peers::new(it.clone(), options.allow_plaintext));
    let front = Front {
        local: service,
        peers: peers.transpose()?.map(Arc::new),
    };
    let mut listeners = JoinSet::new();
    let on_socket = routes::on_socket(&front).await;
    let (connections, incoming) = mpsc::channel(1);
    let incoming = ReceiverStream::new(incoming).map(Connection::accepted);
    listeners.spawn(routes::server().serve_with_incoming_shutdown(on_socket, incoming, stop.clone().cancelled_owned()));
    if let Some(port) = port {
        listeners.spawn(port.serve(front, stop.clone().cancelled_owned()));
    }
    tracing::info!(version = VERSION, pid = hello.pid, socket = %home.socket().display(), port = hello.url, "serving");

    let outcome = tokio::select! {
        biased;
        _ = signalled => Ok(()),
        () = stop.cancelled() => Ok(()),
        () = lock.removed() => Err(lock.loss()),
        // Whatever was saved from here on would be lost.
        Some(loss) = loss_of(store.as_ref()) => Err(loss),
        never = socket.listen(&lock, connections) => match never {},
        Some(ended) = listeners.join_next() => Err(Error::unavailable(format!("the node stopped listening: {ended:?}"))),
    };
    if let Some(membership) = runtime.membership() {
        membership.hand_over().await;
        tokio::time::sleep(LINGER).await;
    }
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

async fn loss_of(file: Option<&HeldFile>) -> Option<Error> {
    file?.removed().await;
    file.map(HeldFile::loss)
}
