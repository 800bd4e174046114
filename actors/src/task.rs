//! Work that cannot outlive its owner: tasks and child actors.

use std::{ops::Deref, panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use ractor::{Actor, ActorCell, ActorRef, ActorRuntime};
use tokio_util::task::AbortOnDropHandle;

pub(crate) type Task = AbortOnDropHandle<()>;

/// Where a child sends what it has to tell its parent, whose messages it does not know.
pub(crate) type Sink<T> = Arc<dyn Fn(T) + Send + Sync>;

pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Task {
    Task::new(tokio::spawn(work))
}

/// Aborts a task, and returns once it can no longer run.
pub(crate) async fn end(task: Task) {
    task.abort();
    _ = task.await;
}

/// Runs `work`, and gives `None` if it panics, so that its owner still gets an answer.
pub(crate) async fn unless_it_panics<T>(work: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(work).catch_unwind().await.ok()
}

/// A sink that wraps each value in a message to `actor`.
pub(crate) fn sink<T, M: ractor::Message>(
    actor: &ActorRef<M>,
    wrap: impl Fn(T) -> M + Send + Sync + 'static,
) -> Sink<T> {
    let actor = actor.clone();
    Arc::new(move |value| _ = actor.cast(wrap(value)))
}

/// An actor that is killed when this is dropped. Its parent's end would miss one that has not started yet.
pub(crate) struct OwnedActor<M>(pub(crate) ActorRef<M>);

impl<M: ractor::Message> OwnedActor<M> {
    /// Spawns a supervised actor without waiting for it. Its `pre_start` must not fail, as nobody would hear of that.
    pub(crate) fn spawn<A: Actor<Msg = M>>(actor: A, arguments: A::Arguments, parent: &ActorCell) -> Self {
        let spawned = ActorRuntime::spawn_linked_instant(None, actor, arguments, parent.clone());
        Self(spawned.expect("only a name can be refused").0)
    }
}

impl<M> Deref for OwnedActor<M> {
    type Target = ActorRef<M>;

    fn deref(&self) -> &ActorRef<M> {
        &self.0
    }
}

impl<M> Drop for OwnedActor<M> {
    fn drop(&mut self) {
        self.0.kill();
    }
}
