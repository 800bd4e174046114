//! The waiter: the hook that stays behind when a turn ends. It is its thread's subscriber, so a newer one replaces it.

use std::{
    io::{self, Write},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};
use wakeful_protocol::{Answer, Error, ErrorCode, ThreadId, Turn, Wake};

use super::outcome::Outcome;
use crate::client::{Autostart, Client};

/// When Claude Code kills a waiter. It fits a JavaScript timer, which holds 24 days.
pub(super) const TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
const REARM_AFTER: Duration = TIMEOUT.saturating_sub(Duration::from_secs(3600));
const REARM: &str = "[wakeful] There is no news. Your watches are still pending, and the hook that waits for them has \
                     to be renewed. End your turn now, which renews it.";
const RECONNECT_EVERY: Duration = Duration::from_secs(1);
/// Lets a person or a service manager restart the node before we start one in its place.
const AUTOSTART_DELAY: Duration = Duration::from_secs(10);

pub(super) async fn wait(
    mut client: Client,
    thread: &ThreadId,
    rearm_after: Option<Duration>,
) -> Result<Outcome, Error> {
    match timeout(rearm_after.unwrap_or(REARM_AFTER), deliver(&mut client, thread)).await {
        Ok(outcome) => outcome,
        // A running turn leaves a new waiter when it ends, and a blocked thread is never woken.
        Err(_) if client.thread(thread).await?.turn != Turn::Idle => Ok(Outcome::Quiet),
        Err(_) => tell(REARM).map(|()| Outcome::Wake),
    }
}

async fn deliver(client: &mut Client, thread: &ThreadId) -> Result<Outcome, Error> {
    let next = async |client: &Client| client.subscribe(thread, None).await?.next().await;
    let wake: Wake = match with_reconnect(client, next).await {
        Ok(Some(wake)) => wake,
        Err(error) if error.code != ErrorCode::Replaced => return Err(error),
        _ => return Ok(Outcome::Quiet),
    };
    // This fails if Claude Code has died, and the wake then stays in the node for the session's return.
    tell(&wake.text)?;
    let acknowledge = async |client: &Client| client.acknowledge(&wake.id, Answer::TurnStarted).await;
    match with_reconnect(client, acknowledge).await {
        Ok(()) => Ok(Outcome::Wake),
        // The thread was stopped meanwhile.
        Err(error) if error.code == ErrorCode::NotFound => Ok(Outcome::Quiet),
        Err(error) => Err(error),
    }
}

/// Outlasts a lost node for as long as it takes, since no other waiter will come while the session is idle.
pub(super) async fn with_reconnect<T>(
    client: &mut Client,
    call: impl AsyncFn(&Client) -> Result<T, Error>,
) -> Result<T, Error> {
    loop {
        match call(client).await {
            Err(error) if error.code == ErrorCode::Unavailable => *client = reconnect().await,
            outcome => return outcome,
        }
    }
}

async fn reconnect() -> Client {
    let lost = Instant::now();
    loop {
        // The pauses grow, so that a node which cannot start is not started every second.
        sleep((lost.elapsed() / 2).clamp(RECONNECT_EVERY, 60 * RECONNECT_EVERY)).await;
        let autostart = if lost.elapsed() > AUTOSTART_DELAY {
            Autostart::Allowed
        } else {
            Autostart::Never
        };
        if let Ok(client) = Client::connect(autostart).await {
            return client;
        }
    }
}

fn tell(message: &str) -> Result<(), Error> {
    writeln!(io::stderr(), "{message}").map_err(|cause| Error::unavailable(format!("Claude Code has gone: {cause}")))
}
