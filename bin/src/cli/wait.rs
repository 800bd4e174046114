//! Waiting for a thread's next wake. A [`Waiter`] outlasts a restart of the node, and accepts a wake only after it
//! has printed it, so a wake is never lost between the two.

use std::{convert::Infallible, time::Duration};

use tokio::{
    signal::unix::SignalKind,
    time::{Instant, sleep, timeout},
};
use wakeful_protocol::{Error, ErrorCode, Mode, ThreadId, Wake, duration};

use super::{
    args,
    exit::Exit,
    flag::seconds,
    live,
    output::{self, Failure, Output},
};
use crate::{
    client::{Autostart, Client},
    hosts::caller,
    signal,
};

/// How long a lost node is looked for.
const RECONNECT_FOR: Duration = Duration::from_secs(15);
const RECONNECT_EVERY: Duration = Duration::from_millis(100);
/// Lets whoever started a node by hand restart it, with its flags, before we start a plain one in its place.
const AUTOSTART_DELAY: Duration = Duration::from_secs(5);
/// Even `--timeout 0` gives the node time to hand over a wake that is ready.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
const CHECK_STORE_EVERY: Duration = Duration::from_secs(10);
/// How long the node gets to say how its store stands.
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) async fn command(args: args::Wait, out: Output) -> Result<Exit, Failure> {
    let thread = caller::of_shell(args.thread.as_deref())?
        .map(|caller| caller.thread)
        .ok_or_else(|| Error::invalid("there is no thread to wait on; give --thread, or set WAKEFUL_THREAD"))?;
    let limit = seconds("--timeout", args.timeout.as_deref())?;
    let mut waiter = Waiter::new(Client::connect(Autostart::Allowed).await?, thread, None);
    interruptible(waiter.deliver(limit, !args.no_ack, out)).await
}

/// Drops `work` at a signal, so that the status line is cleared and the caller can tidy up.
pub(super) async fn interruptible(work: impl Future<Output = Result<Exit, Failure>>) -> Result<Exit, Failure> {
    // Not SIGHUP: catching it would undo `nohup`.
    let signalled = signal::catch(&[SignalKind::interrupt(), SignalKind::terminate()])?;
    tokio::select! {
        exit = work => exit,
        signal = signalled => Ok(Exit::Signalled(signal)),
    }
}

pub(super) struct Waiter {
    pub(super) client: Client,
    pub(super) thread: ThreadId,
    mode: Option<Mode>,
    /// Since when the node has been out of reach, and why.
    lost: Option<(Instant, Error)>,
}

impl Waiter {
    pub(super) fn new(client: Client, thread: ThreadId, mode: Option<Mode>) -> Self {
        Self {
            client,
            thread,
            mode,
            lost: None,
        }
    }

    /// Prints the next wake, if one comes within `limit`.
    pub(super) async fn deliver(
        &mut self,
        limit: Option<Duration>,
        accept: bool,
        out: Output,
    ) -> Result<Exit, Failure> {
        let limit = limit.unwrap_or(Duration::MAX);
        let Ok(next) = timeout(limit.max(SHORTEST_WAIT), self.next(out)).await else {
            // With no node to ask, "no news" would be a guess.
            if let Some((_, error)) = self.lost.take() {
                return Err(error.into());
            }
            check_store(&self.client).await?;
            out.remark(&format!("no wake in {}", duration::format(limit)));
            return Ok(Exit::TimedOut);
        };
        let Some(wake) = next? else {
            check_store(&self.client).await?;
            out.remark(&format!(
                "nothing to wait for: thread {} has no pending watch and no unsent wake",
                self.thread
            ));
            return Ok(Exit::NothingToWaitFor);
        };
        out.print(&wake, || wake.text.clone())?;
        if !accept {
            out.remark(&format!("accept this wake with `wakeful ack {}`", wake.id));
        } else if let Err(error) = self.accept(&wake).await {
            let message = format!(
                "wake {} was printed but not accepted, so it will come again: {error}",
                wake.id
            );
            return Err(Error::new(error.code, message).into());
        }
        Ok(Exit::Done)
    }

    /// The subscription ends here, before the wake is accepted, so that the one after is not offered to us.
    async fn next(&mut self, out: Output) -> Result<Option<Wake>, Error> {
        let mut is_warned = false;
        loop {
            if self.client.node.clustered {
                // The node that runs the thread may not answer, and until it does "no news" would be a guess.
                let silence = Error::unavailable("the node that runs the thread has not answered");
                self.lost.get_or_insert((Instant::now(), silence));
            }
            let next = match self.client.subscribe(&self.thread, self.mode).await {
                Ok(mut subscription) => {
                    self.lost = None;
                    tokio::select! {
                        next = subscription.next() => next,
                        never = live::status_line(&self.client, &self.thread, out) => match never {},
                        never = warn_of_store(&self.client, out) => match never {},
                    }
                }
                Err(error) => Err(error),
            };
            match next {
                Err(error) => {
                    let is_lasting = self
                        .lost
                        .as_ref()
                        .is_some_and(|(since, _)| since.elapsed() > RECONNECT_FOR);
                    if is_lasting && !is_warned {
                        output::warn(&format!(
                            "still waiting, though no wake can come until this passes: {error}"
                        ));
                        is_warned = true;
                    }
                    self.recover(error).await?;
                }
                next => return next,
            }
        }
    }

    async fn accept(&mut self, wake: &Wake) -> Result<(), Error> {
        while let Err(error) = self.client.accept(&wake.id).await {
            // It was withdrawn after we were given it, so it will not come again.
            if error.code == ErrorCode::NotFound {
                break;
            }
            self.recover(error).await?;
        }
        Ok(())
    }

    /// Connects again, if that could mend `error` and the node has not been lost for too long.
    async fn recover(&mut self, mut error: Error) -> Result<(), Error> {
        let since = self.lost.as_ref().map_or_else(Instant::now, |(since, _)| *since);
        // A cluster mends itself, however long that takes, so only the loss of our own node counts.
        let clustered = self.client.node.clustered;
        let end = if clustered { Instant::now() } else { since } + RECONNECT_FOR;
        while error.code == ErrorCode::Unavailable && Instant::now() < end {
            self.lost = Some((since, error));
            sleep(RECONNECT_EVERY).await;
            let ours = !clustered && (self.client.node.autostarted || since.elapsed() > AUTOSTART_DELAY);
            match Client::connect(if ours { Autostart::Allowed } else { Autostart::Never }).await {
                Ok(client) => {
                    self.client = client;
                    return Ok(());
                }
                Err(again) => error = again,
            }
        }
        Err(error)
    }
}

/// Fails if the store does. News is told only once it is stored, so silence then proves nothing.
async fn check_store(client: &Client) -> Result<(), Error> {
    let status = timeout(STATUS_TIMEOUT, client.status()).await.ok().and_then(Result::ok);
    match status.and_then(|status| status.store_error) {
        Some(cause) => Err(Error::unavailable(format!(
            "the store is failing, so news may be held back: {cause}"
        ))),
        None => Ok(()),
    }
}

/// Says once that the store is failing. The wait goes on, since the wake comes when the disk has room again.
async fn warn_of_store(client: &Client, out: Output) -> Infallible {
    loop {
        sleep(CHECK_STORE_EVERY).await;
        if let Err(error) = check_store(client).await {
            out.remark(&error.message);
            return std::future::pending().await;
        }
    }
}
