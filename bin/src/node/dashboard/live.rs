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
use futures::{
    FutureExt, StreamExt,
    future::join_all,
    stream::{self, BoxStream},
};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};
use wakeful_actors::Changed;
use wakeful_protocol::{Error, ErrorCode, Status, ThreadId, ThreadView, Timestamp};

use super::{DashboardState, MAX_OPEN_PAGES, Refusal, card::Card, index::Index, search::Search, source::Source};

const MAX_THREADS: usize = 300;
const MAX_WOKEN: usize = 10;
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
    threads: Vec<Card>,
    matching: usize,
    waiting: usize,
    attention: usize,
    /// Threads with a new wake, shown or not.
    woken: Vec<ThreadId>,
}

struct Feed {
    source: Source,
    changes: BoxStream<'static, Changed>,
    search: Search,
    index: Index,
    limit: usize,
    /// `None` before the first frame.
    shown: Option<BTreeMap<ThreadId, Card>>,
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
    let source = Source::open(&state.runtime).await?;
    let limit = wanted.limit.min(MAX_THREADS);
    let feed = Feed {
        changes: source.changes().await?,
        source,
        search: Search::new(&wanted.search),
        index: Index::default(),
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
        let (order, matching) = self.index.first(self.limit);
        let source = &self.source;
        let views = join_all(order.iter().map(|thread| source.listed(thread))).await;
        let mut shown = BTreeMap::new();
        for view in views {
            // Time alone, or a look that is put off, changes what needs attention.
            let (card, is_woken) = self.note(view);
            woken.extend(is_woken.then(|| card.thread.id.clone()));
            shown.insert(card.thread.id.clone(), card);
        }
        woken.truncate(MAX_WOKEN);
        let before = self.shown.take().unwrap_or_default();
        let threads = shown
            .values()
            .filter(|card| before.get(&card.thread.id) != Some(card))
            .cloned()
            .collect();
        self.shown = Some(shown);
        let status = self.source.status().await?;
        let waiting = self.index.waiting();
        Ok(Frame {
            now: Timestamp::now(),
            status,
            order,
            threads,
            matching,
            waiting,
            attention: self.index.attention(),
            woken,
        })
    }

    /// Gives a thread's card, and whether it has a new wake.
    fn note(&mut self, thread: ThreadView) -> (Card, bool) {
        let card = Card::new(thread, &self.search, Timestamp::now());
        let is_woken = self.index.note(&card);
        (card, is_woken)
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
                while self.changes.next().now_or_never().flatten().is_some() {}
                return self.scan().await;
            };
            changed.insert(thread);
            next = self.changes.next().now_or_never().flatten();
        }
        let mut woken = Vec::new();
        for thread in changed {
            let view = self.source.listed(&thread).await;
            let (_, is_woken) = self.note(view);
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
            let page = self.source.threads(seen.last()).await?;
            if page.is_empty() {
                self.index.retain(|thread| seen.contains(thread));
                return Ok(woken);
            }
            for thread in page {
                let (card, is_woken) = self.note(thread);
                if is_woken {
                    woken.push(card.thread.id.clone());
                }
                seen.insert(card.thread.id);
            }
        }
    }
}
