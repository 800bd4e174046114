//! The waiter: the hook that stays behind when a turn ends. It is its thread's subscriber, so a newer one replaces it.
//!
//! Two can be offered one wake, before that or after a restart of the node. A lock lets only one of them tell it.

use std::{
    fs::{File, TryLockError},
    io::{self, Write},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout_at};
use wakeful_protocol::{Answer, Delivery, Error, ErrorCode, Generation, ThreadId, ThreadView, Turn, Wake, duration};

use super::{notes::Notes, outcome::Outcome, process};
use crate::{
    client::{Autostart, Client},
    environment::variable,
};

/// When Claude Code kills a waiter. It fits a JavaScript timer, which holds 24 days.
pub(super) const TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
const REARM_AFTER: Duration = TIMEOUT.saturating_sub(Duration::from_secs(3600));
const REARM: &str = "[wakeful] There is no news. Your watches are still pending, and the hook that waits for them has \
                     to be renewed. End your turn now, which renews it.";
const PLAIN_WAIT_VARIABLE: &str = "WAKEFUL_PRINT_WAIT";
const PLAIN_WAIT: Duration = Duration::from_secs(600);
/// Claude Code swallows the wake after so many in a row.
const LONGEST_STREAK: u32 = 8;
/// A session counts afresh after a hook that has waited for 10 s. A plain run never does.
const BREAK: Duration = Duration::from_secs(12);
const LOCK_EVERY: Duration = Duration::from_millis(20);
const RECONNECT_EVERY: Duration = Duration::from_secs(1);
/// Lets a person or a service manager restart the node before we start one in its place.
const AUTOSTART_DELAY: Duration = Duration::from_secs(10);

pub(super) struct Waiter {
    pub(super) client: Client,
    pub(super) thread: ThreadId,
    pub(super) notes: Notes,
    /// The thread's, when it was last asked.
    pub(super) generation: Generation,
}

impl Waiter {
    pub(super) async fn wait(mut self, rearm_after: Option<Duration>) -> Result<Outcome, Error> {
        if process::is_plain() == Some(true) {
            return self.wait_in_a_plain_run().await;
        }
        if self.tell_again().await? {
            self.notes.set_streak(self.notes.streak() + 1);
            return Ok(Outcome::Wake);
        }
        let began = Instant::now();
        if self.notes.streak() >= LONGEST_STREAK {
            sleep(BREAK).await;
        }
        let outcome = match self.deliver(began + rearm_after.unwrap_or(REARM_AFTER)).await? {
            Some(outcome) => outcome,
            // A running turn leaves a new waiter when it ends, and a blocked thread is never woken.
            None if self.client.thread(&self.thread).await?.turn != Turn::Idle => Outcome::Quiet,
            None => tell(REARM).map(|()| Outcome::Wake)?,
        };
        if outcome == Outcome::Wake {
            let earlier = if began.elapsed() < BREAK {
                self.notes.streak()
            } else {
                0
            };
            self.notes.set_streak(earlier + 1);
        }
        Ok(outcome)
    }

    /// What it does not wait for stays in the node, for the session's return.
    async fn wait_in_a_plain_run(mut self) -> Result<Outcome, Error> {
        let streak = self.notes.streak();
        if streak >= LONGEST_STREAK {
            return Ok(Outcome::Quiet);
        }
        self.notes.set_streak(streak + 1);
        let outcome = self.deliver(Instant::now() + plain_wait()?).await?;
        // It always goes on with what its hook says.
        self.notes.confirm_seen();
        Ok(outcome.unwrap_or(Outcome::Quiet))
    }

    /// Gives `None` if no wake has come by `end`.
    async fn deliver(&mut self, end: Instant) -> Result<Option<Outcome>, Error> {
        loop {
            let next = async |client: &Client| client.subscribe(&self.thread, None).await?.next().await;
            let wake = match timeout_at(end, with_reconnect(&mut self.client, next)).await {
                Err(_) => return Ok(None),
                Ok(Ok(Some(wake))) => wake,
                Ok(Err(error)) if error.code != ErrorCode::Replaced => return Err(error),
                Ok(_) => return Ok(Some(Outcome::Quiet)),
            };
            let _telling = self.lock().await?;
            if self.is_untold(&wake).await? {
                return self.tell_and_accept(&wake).await.map(Some);
            }
        }
    }

    async fn lock(&self) -> Result<File, Error> {
        let telling = self.notes.telling()?;
        while matches!(telling.try_lock(), Err(TryLockError::WouldBlock)) {
            sleep(LOCK_EVERY).await;
        }
        Ok(telling)
    }

    /// Tells a wake that an earlier process dropped, and says whether there was one.
    async fn tell_again(&self) -> Result<bool, Error> {
        let _telling = self.lock().await?;
        let Some(text) = self.notes.dropped(self.generation) else {
            return Ok(false);
        };
        self.notes.set_unseen(&text, self.generation)?;
        tell(&text).map(|()| true)
    }

    async fn is_untold(&mut self, wake: &Wake) -> Result<bool, Error> {
        let ask = async |client: &Client| client.thread(&self.thread).await;
        let ThreadView { wakes, generation, .. } = with_reconnect(&mut self.client, ask).await?;
        self.generation = generation;
        let mut unsent = wakes
            .iter()
            .filter(|listed| !matches!(listed.delivery, Delivery::Accepted { .. }));
        Ok(unsent.any(|listed| listed.id.as_ref() == Some(&wake.id)))
    }

    async fn tell_and_accept(&mut self, wake: &Wake) -> Result<Outcome, Error> {
        // This fails if Claude Code has died, and the wake then stays in the node for the session's return.
        tell(&wake.text)?;
        let acknowledge = async |client: &Client| client.acknowledge(&wake.id, Answer::TurnStarted).await;
        match with_reconnect(&mut self.client, acknowledge).await {
            Ok(()) => {
                // Without the note, the wake is still told.
                self.notes.set_unseen(&wake.text, self.generation).ok();
                Ok(Outcome::Wake)
            }
            // The thread was stopped meanwhile.
            Err(error) if error.code == ErrorCode::NotFound => Ok(Outcome::Quiet),
            Err(error) => Err(error),
        }
    }
}

fn plain_wait() -> Result<Duration, Error> {
    let Some(given) = variable(PLAIN_WAIT_VARIABLE) else {
        return Ok(PLAIN_WAIT);
    };
    let wait = duration::parse(&given, Some(Duration::from_secs(1)));
    let wait = wait.map_err(|error| Error::invalid(format!("{PLAIN_WAIT_VARIABLE}: {error}")))?;
    Ok(wait.min(REARM_AFTER))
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
