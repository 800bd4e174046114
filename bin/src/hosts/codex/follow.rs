//! Follows each Codex thread that has a **live** watch: one that is pending, or whose news is not yet delivered.
//! A follower reports the thread's turn and access, and turns the user's interrupt into Stop.

use std::{
    collections::HashMap,
    convert::Infallible,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio_util::task::AbortOnDropHandle;
use wakeful_actors::{Changed, Runtime};
use wakeful_protocol::{Error, Route, ThreadAction, ThreadId, ThreadView, Turn};

use super::{
    NAME,
    daemon::{Daemon, Failure, Notice},
    history::History,
    receipt::Receipt,
};
use crate::adapter::{NodeHandle, is_live};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(30);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_PAUSE)
    .with_max_delay(MAX_PAUSE)
    .without_max_times();
const PAGE: usize = 100;

pub(super) async fn all(node: Arc<NodeHandle>) {
    let Some(runtime) = node.runtime.get() else { return };
    let mut changes = runtime.changes();
    let mut followers = Followers {
        node: &node,
        runtime,
        by_thread: HashMap::new(),
    };
    let mut next = Some(Changed::Everything);
    while let Some(changed) = next {
        next = match followers.review(changed).await {
            Ok(()) => changes.next().await,
            Err(error) => {
                tracing::debug!(%error, "cannot list the threads to follow in Codex");
                tokio::time::sleep(FIRST_PAUSE).await;
                Some(Changed::Everything)
            }
        };
    }
}

struct Followers<'a> {
    node: &'a NodeHandle,
    runtime: &'a Runtime,
    by_thread: HashMap<ThreadId, Follower>,
}

struct Follower {
    socket: String,
    _task: AbortOnDropHandle<()>,
}

impl Followers<'_> {
    async fn review(&mut self, changed: Changed) -> Result<(), Error> {
        if let Changed::Thread(thread) = changed {
            let outline = self.runtime.outline(&thread).await?;
            return self.adjust(&thread, outline.route.as_ref(), outline.is_live).await;
        }
        let mut after = None;
        loop {
            let page = self.runtime.threads(after.as_ref(), PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(last.id.clone());
            // One that cannot be loaded keeps whatever follower it has.
            for view in page.iter().filter(|view| view.error.is_none() || view.route.is_some()) {
                self.adjust(&view.id, view.route.as_ref(), view.watches.iter().any(is_live))
                    .await?;
            }
        }
    }

    async fn adjust(&mut self, thread: &ThreadId, route: Option<&Route>, is_live: bool) -> Result<(), Error> {
        let route = route.filter(|route| route.host == NAME);
        let wanted = route.filter(|_| is_live).map(|route| &route.address);
        if wanted == self.by_thread.get(thread).map(|follower| &follower.socket) {
            return Ok(());
        }
        self.by_thread.remove(thread);
        if let Some(socket) = wanted {
            let task = tokio::spawn(one(self.runtime.clone(), thread.clone(), socket.into()));
            let follower = Follower {
                socket: socket.clone(),
                _task: AbortOnDropHandle::new(task),
            };
            self.by_thread.insert(thread.clone(), follower);
        } else if route.is_some() {
            Receipt::of(self.node, thread).discard();
            // Nobody is left to report the end of its turn.
            self.runtime.update(thread, Turn::Idle.into()).await?;
        }
        Ok(())
    }
}

async fn one(runtime: Runtime, thread: ThreadId, socket: PathBuf) {
    let mut pauses = BACKOFF.build();
    loop {
        let Err(failure) = listen(&runtime, &thread, &socket, &mut pauses).await;
        let pause = pauses.next().unwrap_or(MAX_PAUSE);
        if pause == FIRST_PAUSE {
            tracing::info!(%thread, %failure, "lost sight of a Codex thread, and will look again");
        }
        tokio::time::sleep(pause).await;
    }
}

/// Each report that succeeds starts `pauses` afresh.
async fn listen(
    runtime: &Runtime,
    thread: &ThreadId,
    socket: &Path,
    pauses: &mut ExponentialBackoff,
) -> Result<Infallible, Failure> {
    let mut daemon = Daemon::connect(socket).await?;
    daemon.followed = Some(thread.clone());
    loop {
        report(runtime, thread, &mut daemon).await?;
        *pauses = BACKOFF.build();
        if daemon.notice().await? == Notice::Stopped {
            runtime.act(thread, ThreadAction::Stop).await?;
        }
    }
}

async fn report(runtime: &Runtime, thread: &ThreadId, daemon: &mut Daemon) -> Result<(), Failure> {
    let update = daemon.observe(thread).await?;
    let view = runtime.thread(thread).await?;
    let history = daemon.history(&view).await?;
    // Before the report, as an idle thread is offered its wake.
    stop_if_interrupted(runtime, &view, &history).await?;
    runtime.update(thread, update).await?;
    Ok(())
}

/// Ends the watches that an interrupt would have ended, had it been seen at the time. Gives whether there were any.
pub(super) async fn stop_if_interrupted(runtime: &Runtime, view: &ThreadView, past: &History) -> Result<bool, Error> {
    let Some(second) = past.interrupted_before() else {
        return Ok(false);
    };
    let live = view.watches.iter().filter(|watch| is_live(watch));
    let (older, newer): (Vec<_>, Vec<_>) = live.partition(|watch| watch.started_at.as_second() < second);
    if newer.is_empty() && !older.is_empty() {
        runtime.act(&view.id, ThreadAction::Stop).await?;
        return Ok(true);
    }
    // Stop would end the newer ones too. A wake that is frozen already cannot be cancelled, and must not hold up theirs.
    let mut ended = false;
    for watch in older {
        let after = runtime.cancel(&watch.id, Some(&view.id)).await?;
        if !is_live(&after) {
            ended = true;
        }
    }
    Ok(ended)
}
