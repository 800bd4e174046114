//! Finds the shard actor that has a thread.
//!
//! A message for an actor that is restarting, or for a shard that this node does not hold, is dropped. Its caller learns
//! that from its reply port.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use parking_lot::RwLock;
use ractor::ActorRef;
use tokio::sync::oneshot;
use wakeful_protocol::{
    ThreadId,
    shard::{ShardSet, Tag},
};
use wakeful_storage::Store;

use crate::{shard::Message, thread::Request};

/// No actor answered.
pub(crate) struct Unanswered;

/// The way to one grant of shards.
#[derive(Clone)]
pub(crate) struct ShardLink {
    pub(crate) shards: ShardSet,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) actor: ActorRef<Message>,
}

#[derive(Default)]
pub(crate) struct Router {
    /// By the number of the grant.
    links: RwLock<BTreeMap<usize, ShardLink>>,
}

impl Router {
    pub(crate) fn link(&self, grant: usize, link: ShardLink) {
        self.links.write().insert(grant, link);
    }

    pub(crate) fn unlink(&self, grant: usize) {
        self.links.write().remove(&grant);
    }

    /// Whether the threads with a tag are surely this node's.
    pub(crate) fn holds(&self, tag: Tag) -> bool {
        self.holder(tag).is_ok()
    }

    pub(crate) fn held(&self) -> ShardSet {
        let links = self.links.read();
        let held = links.values().filter(|link| link.store.is_held());
        held.fold(ShardSet::default(), |all, link| all | link.shards)
    }

    pub(crate) fn store_of(&self, thread: &ThreadId) -> Result<Arc<dyn Store>, Unanswered> {
        Ok(self.holder(Tag::of(thread))?.store)
    }

    pub(crate) fn send(&self, thread: &ThreadId, request: Request) {
        if let Ok(link) = self.holder(Tag::of(thread)) {
            _ = link.actor.cast(Message::Request(thread.clone(), Box::new(request)));
        }
    }

    /// Has the running threads with a prefix find their host again.
    pub(crate) fn reroute(&self, prefix: &str) {
        for link in self.links.read().values() {
            _ = link.actor.cast(Message::Reroute(prefix.into()));
        }
    }

    /// The threads that a watch's or a wake's id may belong to.
    pub(crate) async fn threads_of(&self, id: &str) -> Result<Vec<ThreadId>, Unanswered> {
        let Some(tag) = Tag::in_id(id) else {
            return Ok(Vec::new());
        };
        self.holder(tag)?.call(|reply| Message::Tagged(tag, reply)).await
    }

    /// The first `limit` threads whose ids have `prefix` and follow `after`.
    pub(crate) async fn list(
        &self,
        prefix: Option<&ThreadId>,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, Unanswered> {
        let mut threads = self
            .call_each(|reply| Message::List {
                prefix: prefix.cloned(),
                after: after.cloned(),
                limit,
                reply,
            })
            .await?
            .concat();
        threads.sort();
        threads.truncate(limit);
        Ok(threads)
    }

    pub(crate) async fn count(&self) -> Result<usize, Unanswered> {
        Ok(self.call_each(Message::Count).await?.into_iter().sum())
    }

    /// The threads of the shard actors that answer.
    pub(crate) async fn count_answering(&self) -> usize {
        let links: Vec<_> = self.links.read().values().cloned().collect();
        let counts = join_all(links.iter().map(|link| link.call(Message::Count))).await;
        counts.into_iter().flatten().sum()
    }

    /// The latest grant counts, since an earlier one of the same shard is on its way out.
    fn holder(&self, tag: Tag) -> Result<ShardLink, Unanswered> {
        self.links
            .read()
            .values()
            .rev()
            .find(|link| link.shards.contains(tag))
            .filter(|link| link.store.is_held())
            .cloned()
            .ok_or(Unanswered)
    }

    async fn call_each<T>(&self, message: impl Fn(oneshot::Sender<T>) -> Message) -> Result<Vec<T>, Unanswered> {
        let links: Vec<_> = self.links.read().values().cloned().collect();
        if links.is_empty() {
            return Err(Unanswered);
        }
        let answers = join_all(links.iter().map(|link| link.call(&message))).await;
        let still_held = links.iter().zip(answers).filter(|(link, _)| link.store.is_held());
        still_held.map(|(_, answer)| answer).collect()
    }
}

impl ShardLink {
    async fn call<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Result<T, Unanswered> {
        let (reply, answer) = oneshot::channel();
        _ = self.actor.cast(message(reply));
        answer.await.map_err(|_| Unanswered)
    }
}
