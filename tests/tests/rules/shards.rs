//! A runtime that is granted some of a store's shards, and may lose them.

use std::{
    future::pending,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
    stream::BoxStream,
};
use wakeful_actors::{BoxFuture, Runtime, Seams};
use wakeful_protocol::{
    ThreadId,
    shard::{ShardSet, Tag},
};
use wakeful_storage::{
    Commit, CommitError, Grant, MemoryStore, Ownership, Revision, Store, StoreError, StoreStats, Stored,
};

use crate::prelude::*;

/// Grants what the test tells it to.
struct ScriptedOwnership(Mutex<Option<mpsc::UnboundedReceiver<Grant>>>);

impl Ownership for ScriptedOwnership {
    fn grants(&self) -> BoxStream<'static, Grant> {
        self.0.lock().unwrap().take().expect("this is asked once").boxed()
    }

    fn stats(&self) -> StoreStats {
        StoreStats::default()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

struct FencedStore {
    disk: MemoryStore,
    is_fenced: AtomicBool,
}

impl Store for FencedStore {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        self.disk.load(thread)
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        self.disk.scan(after, limit)
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        if self.is_fenced.load(SeqCst) {
            Box::pin(async { Err(CommitError::Fenced) })
        } else {
            self.disk.commit(commit)
        }
    }

    fn sequence(&self) -> u64 {
        self.disk.sequence()
    }

    fn stats(&self) -> StoreStats {
        self.disk.stats()
    }
}

struct Scene {
    runtime: Runtime,
    host: ScriptedHost,
    disk: MemoryStore,
    grants: mpsc::UnboundedSender<Grant>,
}

fn id(thread: &str) -> ThreadId {
    thread.parse().unwrap()
}

impl Scene {
    /// A runtime that has no shard yet.
    async fn new() -> Self {
        let disk = MemoryStore::default();
        let host = ScriptedHost::default();
        let (grants, granted) = mpsc::unbounded();
        let nothing = Grant {
            shards: ShardSet::default(),
            store: Arc::new(disk.clone()),
            lost: Box::pin(pending()),
        };
        grants.unbounded_send(nothing).unwrap();
        let seams = Seams {
            clock: Some(SimClock::default().reader()),
            ownership: Some(Arc::new(ScriptedOwnership(Mutex::new(Some(granted))))),
            ..Seams::default()
        };
        let runtime = Runtime::builder()
            .seams(seams)
            .host(host.clone())
            .start()
            .await
            .unwrap();
        Self {
            runtime,
            host,
            disk,
            grants,
        }
    }

    /// Grants a thread's shard, until the sender is dropped.
    async fn grant(&self, thread: &str) -> (Arc<FencedStore>, oneshot::Sender<()>) {
        let store = Arc::new(FencedStore {
            disk: self.disk.clone(),
            is_fenced: AtomicBool::new(false),
        });
        let (held, lost) = oneshot::channel();
        let shards = [Tag::of(&id(thread)).shard()].into_iter().collect();
        let grant = Grant {
            shards,
            store: store.clone(),
            lost: Box::pin(async { _ = lost.await }),
        };
        self.grants.unbounded_send(grant).unwrap();
        pass(SECOND).await;
        (store, held)
    }

    async fn start_timer(&self, thread: &str) -> Result<(), ErrorCode> {
        self.runtime
            .start(&id(thread), timer("1m"))
            .await
            .map(drop)
            .map_err(|error| error.code)
    }

    async fn listed(&self) -> Vec<ThreadId> {
        self.runtime
            .threads(None, 10)
            .await
            .unwrap()
            .into_iter()
            .map(|view| view.id)
            .collect()
    }

    /// The threads that two minutes wake.
    async fn woken(&self) -> Vec<ThreadId> {
        pass(2 * MINUTE).await;
        self.host.take_accepted().into_iter().map(|wake| wake.thread).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_threads_of_granted_shards_run_and_a_listing_covers_them_all() {
    let scene = Scene::new().await;
    let _b = scene.grant("b").await;
    assert_eq!(scene.start_timer("a").await, Err(ErrorCode::Unavailable));
    assert_eq!(scene.start_timer("b").await, Ok(()));
    let _a = scene.grant("a").await;
    assert_eq!(scene.start_timer("a").await, Ok(()));
    assert_eq!(scene.listed().await, [id("a"), id("b")]);
    assert_eq!(scene.woken().await, [id("b"), id("a")]);
}

#[tokio::test(start_paused = true)]
async fn a_lost_shard_stops_and_a_regained_one_resumes_from_the_store() {
    let scene = Scene::new().await;
    let a = scene.grant("a").await;
    let _b = scene.grant("b").await;
    for thread in ["a", "b"] {
        scene.start_timer(thread).await.unwrap();
    }
    drop(a);
    assert_eq!(scene.woken().await, [id("b")]);
    assert_eq!(scene.listed().await, [id("b")]);
    let _a = scene.grant("a").await;
    assert_eq!(scene.woken().await, [id("a")]);
}

#[tokio::test(start_paused = true)]
async fn a_fenced_commit_ends_the_shard_and_is_never_tried_again() {
    let scene = Scene::new().await;
    let (store, _held) = scene.grant("a").await;
    scene.start_timer("a").await.unwrap();
    let commits = scene.disk.stats().commits;
    store.is_fenced.store(true, SeqCst);
    assert_eq!(scene.woken().await, []);

    store.is_fenced.store(false, SeqCst);
    assert_eq!(scene.start_timer("a").await, Err(ErrorCode::Unavailable));
    assert_eq!(scene.woken().await, []);
    assert_eq!(scene.disk.stats().commits, commits);
    assert_eq!(scene.runtime.status().await.unwrap().watches, 0);
}
