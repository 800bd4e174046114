//! The node on this machine: reaching it, starting it when none runs, and replacing one of an older release.

use std::{collections::HashMap, env, fs::File, io, path::PathBuf, process::Stdio, time::Duration};

use hyper_util::rt::TokioIo;
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep},
};
use tonic::transport::Endpoint;
use wakeful_protocol::{Error, ErrorCode};

use super::{Autostart, Bearer, Client, is_newer, root_cause};
use crate::{
    VERSION, environment,
    home::{Home, RETRY},
};

/// How long a node gets to start or to exit.
pub(crate) const START_OR_EXIT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a node gets to bind its socket again.
const REBIND_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn connect(home: &Home, autostart: Autostart) -> Result<Client, Error> {
    let may_start = autostart == Autostart::Allowed && may_autostart();
    let client = match reach_if_running(home).await? {
        Some(client) if !(may_start && is_outdated(&client)) => client,
        _ if may_start => start(home, is_outdated).await?,
        _ => {
            return Err(Error::unavailable(format!(
                "no node is running on {home}; start one with `wakeful serve`"
            )));
        }
    };
    offer_tokens(&client).await;
    Ok(client)
}

/// Replaces a node that a command started, or starts one if none runs.
pub(crate) async fn restart(home: &Home) -> Result<Client, Error> {
    if !may_autostart() {
        let message = "WAKEFUL_NO_AUTOSTART is set, so no node could be started; unset it for this command";
        return Err(Error::unavailable(message));
    }
    start(home, |client| client.node.autostarted).await
}

fn may_autostart() -> bool {
    environment::variable("WAKEFUL_NO_AUTOSTART").is_none()
}

pub(super) async fn shut_down(home: &Home) -> Result<Option<u32>, Error> {
    let Some(client) = reach_if_running(home).await? else {
        return Ok(None);
    };
    let _start_lock = take_start_lock(home).await?;
    stop(home, &client).await.map(Some)
}

/// A node that a person or a service manager started is theirs to restart.
fn is_outdated(client: &Client) -> bool {
    client.node.autostarted && is_newer(VERSION, &client.node.version)
}

/// Gives the node whichever of the tokens that it lacks are in our environment.
async fn offer_tokens(client: &Client) {
    let tokens: HashMap<_, _> = (client.node.wanted_tokens.iter())
        .filter_map(|name| Some((name.into(), environment::variable(name)?)))
        .collect();
    if !tokens.is_empty() {
        // The command may be a Stop, which must not fail for this.
        client.offer_tokens(tokens).await.ok();
    }
}

/// Like [`reach`], but gives a running node whose socket was removed the time to bind it again.
pub(crate) async fn reach_if_running(home: &Home) -> Result<Option<Client>, Error> {
    let end = Instant::now() + REBIND_TIMEOUT;
    loop {
        let client = reach(home).await?;
        if client.is_some() || !home.has_node() || Instant::now() >= end {
            return Ok(client);
        }
        sleep(RETRY).await;
    }
}

/// `None` if nothing listens on the socket.
pub(crate) async fn reach(home: &Home) -> Result<Option<Client>, Error> {
    let failure = |cause| Error::unavailable(format!("cannot reach the node at {}: {cause}", home.socket().display()));
    let stream = match home.connect().await {
        Ok(stream) => stream,
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
            return Ok(None);
        }
        Err(cause) => return Err(failure(cause.to_string())),
    };
    // Wakes steer an agent, so they must not come from a socket that someone else planted.
    let me = rustix::process::geteuid();
    let is_foreign = stream.peer_cred().is_ok_and(|peer| peer.uid() != me.as_raw());
    if is_foreign && !me.is_root() {
        return Err(failure(
            "it is another user's; set WAKEFUL_HOME to a folder of yours".into(),
        ));
    }
    // One connection only: a node that comes later must be greeted afresh.
    let mut stream = Some(stream);
    let connector = tower::service_fn(move |_| {
        std::future::ready(
            stream
                .take()
                .map(TokioIo::new)
                .ok_or_else(|| io::Error::other("the node has gone")),
        )
    });
    let greeted = match Endpoint::from_static("http://localhost")
        .connect_with_connector(connector)
        .await
    {
        Ok(channel) => Client::greet(channel, Bearer(None), Some(home.clone())).await,
        Err(cause) => Err(failure(root_cause(&cause))),
    };
    match greeted {
        // It exited while we were greeting it.
        Err(error) if error.code == ErrorCode::Unavailable && home.connect().await.is_err() => Ok(None),
        Err(error) => Err(error),
        Ok(mut client) => {
            // Root may use another user's node, but gives it no token.
            if is_foreign {
                client.node.wanted_tokens.clear();
            }
            Ok(Some(client))
        }
    }
}

pub(crate) async fn take_start_lock(home: &Home) -> Result<File, Error> {
    home.start_lock(2 * START_OR_EXIT_TIMEOUT)
        .await?
        .ok_or_else(|| see_log(home, "another command is still starting the node"))
}

/// Starts a node, in place of a running one if that `must_go`.
async fn start(home: &Home, must_go: fn(&Client) -> bool) -> Result<Client, Error> {
    home.prepare()?;
    let _start_lock = take_start_lock(home).await?;
    let end = Instant::now() + START_OR_EXIT_TIMEOUT;
    let mut ours: Option<Child> = None;
    while Instant::now() < end {
        match reach(home).await? {
            Some(client) if ours.is_none() && must_go(&client) => {
                stop(home, &client).await?;
            }
            Some(client) => return Ok(client),
            None => {}
        }
        if let Some(mut child) = ours {
            match child.try_wait() {
                Ok(None) => ours = Some(child),
                _ => return Err(startup_error(home, child).await),
            }
        }
        // While the lock is taken, a node is on its way up or down.
        if ours.is_none() && home.node_lock(Duration::ZERO).await?.is_some() {
            ours = Some(spawn(home).map_err(|cause| Error::unavailable(format!("cannot start the node: {cause}")))?);
        }
        sleep(RETRY).await;
    }
    Err(see_log(home, "the node has not begun to answer"))
}

pub(crate) async fn stop(home: &Home, client: &Client) -> Result<u32, Error> {
    let pid = client.ask_to_exit().await?;
    let end = Instant::now() + START_OR_EXIT_TIMEOUT;
    loop {
        let is_lock_free = home.node_lock(RETRY).await?.is_some();
        // A service manager may start another before we see the lock free.
        if is_lock_free || matches!(reach(home).await, Ok(Some(new)) if new.node.pid != pid) {
            return Ok(pid);
        }
        if Instant::now() >= end {
            return Err(see_log(home, &format!("the node (process {pid}) has not exited")));
        }
    }
}

/// The node outlives this command, so it must keep none of the caller's pipes, nor its directory.
fn spawn(home: &Home) -> io::Result<Child> {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    Command::new(own_binary()?)
        .args(["--json", "serve", "--autostarted"])
        .env("WAKEFUL_HOME", home.path())
        .env_remove("WAKEFUL_THREAD")
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
}

/// Linux marks the path of a binary that an upgrade has replaced. The new one is the one to start.
fn own_binary() -> io::Result<PathBuf> {
    let path = env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map(PathBuf::from)
        .unwrap_or(path))
}

/// A node that cannot start prints its error as JSON.
async fn startup_error(home: &Home, node: Child) -> Error {
    #[derive(serde::Deserialize)]
    struct Printed {
        error: Error,
    }
    let Ok(output) = node.wait_with_output().await else {
        return see_log(home, "the node was lost as it started");
    };
    match serde_json::from_slice(&output.stdout) {
        Ok(Printed { error }) => Error::new(error.code, format!("the node could not start: {error}")),
        Err(_) => see_log(home, &format!("the node ended as it started ({})", output.status)),
    }
}

fn see_log(home: &Home, what: &str) -> Error {
    Error::unavailable(format!("{what}; see {}", home.log().display()))
}
