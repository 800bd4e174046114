//! A page's live feed: one [`Frame`] of JSON a line. A frame is made only when the page has taken the last.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use axum::{
    body::Body,
    extract::{Query, State},
};
use futures::{FutureExt, future::join_all, stream};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};
use wakeful_actors::{Changed, Changes, Runtime};
use wakeful_protocol::{Error, ErrorCode, Status, ThreadId, ThreadView, Timestamp, WatchState};

use super::{DashboardState, MAX_OPEN_PAGES, Refusal, index::Index};

const MAX_THREADS: usize = 300;
const MAX_ENDED_WATCHES: usize = 20;
const MAX_WOKEN: usize = 10;
const SCAN_PAGE: usize = 500;
/// A quiet look announces no change, so what is shown is read again this often.
const REFRESH: Duration = Duration::from_secs(2);
const GATHER: Duration = Duration::from_millis(150);

#[derive(Deserialize)]
pub(super) struct Wanted {
    search: String,
    limit: usize,
}

#[derive(Serialize)]
struct Frame {
    now: Timestamp,
    status: Status,
    /// The threads to show.
    order: Vec<ThreadId>,
    /// Those of them that differ from the last frame.
    threads: Vec<ThreadView>,
    matching: usize,
    waiting: usize,
    /// Threads with a new wake, shown or not.
    woken: Vec<ThreadId>,
}

struct Feed {
    runtime: Runtime,
    changes: Changes,
    index: Index,
    limit: usize,
    /// `None` before the first frame.
    shown: Option<BTreeMap<ThreadId, ThreadView>>,
    _permit: OwnedSemaphorePermit,
}

pub(super) async fn follow(
    State(state): State<Arc<DashboardState>>,
    Query(wanted): Query<Wanted>,
) -> Result<Body, Refusal> {
    let _permit = state.pages.clone().try_acquire_owned().map_err(|_| {
        Error::new(
            ErrorCode::Limit,
            format!("{MAX_OPEN_PAGES} pages are open already; close one of them"),
        )
    })?;
    let runtime = state.runtime.clone();
    let index = Index::new(&wanted.search);
    let limit = wanted.limit.min(MAX_THREADS);
    let feed = Feed {
        changes: runtime.changes(),
        runtime,
        index,
        limit,
        shown: None,
        _permit,
    };
    Ok(Body::from_stream(stream::try_unfold(feed, async |mut feed| {
        let line = serde_json::to_string(&feed.next().await?).expect("a frame has only string keys") + "\n";
        Ok::<_, Error>(Some((line, feed)))
    })))
}

impl Feed {
    async fn next(&mut self) -> Result<Frame, Error> {
        let mut woken = match self.shown {
            None => self.scan().await.map(|_| Vec::new())?,
            Some(_) => self.catch_up().await?,
        };
        woken.truncate(MAX_WOKEN);
        let (order, matching) = self.index.first(self.limit);
        let views = join_all(order.iter().map(|thread| self.runtime.listed(thread))).await;
        let shown: BTreeMap<_, _> = views
            .into_iter()
            .map(|view| (view.id.clone(), shortened(view)))
            .collect();
        let before = self.shown.take().unwrap_or_default();
        let threads = shown
            .values()
            .filter(|view| before.get(&view.id) != Some(view))
            .cloned()
            .collect();
        self.shown = Some(shown);
        let status = self.runtime.status().await?;
        let waiting = self.index.waiting();
        Ok(Frame {
            now: Timestamp::now(),
            status,
            order,
            threads,
            matching,
            waiting,
            woken,
        })
    }

    /// Waits a while for changes, and gives the threads that have a new wake.
    async fn catch_up(&mut self) -> Result<Vec<ThreadId>, Error> {
        let Ok(first) = timeout(REFRESH, self.changes.next()).await else {
            return Ok(Vec::new());
        };
        let first = first.ok_or_else(|| Error::unavailable("the node is stopping"))?;
        sleep(GATHER).await;
        let mut changed = BTreeSet::new();
        let mut next = Some(first);
        while let Some(change) = next {
            let Changed::Thread(thread) = change else {
                // Under a flood of changes, this keeps the scans apart.
                sleep(REFRESH).await;
                self.changes = self.runtime.changes();
                return self.scan().await;
            };
            changed.insert(thread);
            next = self.changes.next().now_or_never().flatten();
        }
        let mut woken = Vec::new();
        for thread in changed {
            let view = self.runtime.listed(&thread).await;
            let is_woken = self.index.note(&view);
            if is_woken {
                woken.push(thread);
            }
        }
        Ok(woken)
    }

    async fn scan(&mut self) -> Result<Vec<ThreadId>, Error> {
        let mut seen = BTreeSet::new();
        let mut woken = Vec::new();
        loop {
            let page = self.runtime.threads(seen.last(), SCAN_PAGE).await?;
            if page.is_empty() {
                self.index.retain(|thread| seen.contains(thread));
                return Ok(woken);
            }
            for thread in page {
                let is_woken = self.index.note(&thread);
                if is_woken {
                    woken.push(thread.id.clone());
                }
                seen.insert(thread.id);
            }
        }
    }
}

/// Its pending watches, and then those that ended last.
fn shortened(mut thread: ThreadView) -> ThreadView {
    let pending = thread
        .watches
        .iter()
        .filter(|watch| watch.state == WatchState::Pending)
        .count();
    thread
        .watches
        .sort_by_key(|watch| watch.ended_at.map(std::cmp::Reverse));
    thread.watches.truncate(pending + MAX_ENDED_WATCHES);
    thread
}
