//! Work that cannot outlive its owner: tasks and child actors.

use ractor::{Actor, ActorCell, ActorRef, ActorRuntime};
use tokio::task::JoinHandle;

/// A spawned future, aborted when this is dropped.
#[derive(Debug)]
pub(crate) struct Task(JoinHandle<()>);

impl Task {
    pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }

    /// Aborts the work, and returns once it can no longer run.
    pub(crate) async fn end(mut self) {
        self.0.abort();
        _ = (&mut self.0).await;
    }

    pub(crate) fn id(&self) -> tokio::task::Id {
        self.0.id()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Runs `work`, and gives `None` if it panics, so that its owner still gets an answer.
pub(crate) async fn unless_it_panics<T>(work: impl Future<Output = T>) -> Option<T> {
    futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(work)).await.ok()
}

/// Spawns a supervised actor without waiting for it. Its `pre_start` must not fail, as nobody would hear of that.
pub(crate) fn spawn_child<A: Actor>(actor: A, arguments: A::Arguments, parent: &ActorCell) -> ActorRef<A::Msg> {
    ActorRuntime::spawn_linked_instant(None, actor, arguments, parent.clone()).expect("only a name can be refused").0
}
