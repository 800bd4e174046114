//! Restarts the registry, which has no supervisor of its own.

use std::sync::Arc;

use ractor::{Actor, SpawnErr};
use wakeful_protocol::Error;

use super::{Crashes, Registry};
use crate::{
    context::{Context, lock},
    task::Task,
    time,
};

/// Ends the registry, and so every actor, when dropped.
struct Lifeline(Arc<Context>);

impl Drop for Lifeline {
    fn drop(&mut self) {
        if let Some(registry) = lock(&self.0.registry).take() {
            registry.kill();
        }
        self.0.changes.stopped();
    }
}

/// Starts the registry, and keeps one running for as long as the task is held.
pub(crate) async fn keep(cx: Arc<Context>) -> Result<Task, Error> {
    let lifeline = Lifeline(cx.clone());
    let mut started = Actor::spawn(None, Registry(cx.clone()), ()).await;
    match &started {
        Ok(_) => {}
        // ractor words every failed start as a panic.
        Err(SpawnErr::StartupFailed(cause)) => return Err(Error::unavailable(cause.to_string())),
        Err(error) => return Err(Error::unavailable(format!("wakeful could not start: {error}"))),
    }
    Ok(Task::spawn(async move {
        let _lifeline = lifeline;
        let mut crashes = Crashes::default();
        loop {
            match started {
                Ok((_, running)) => _ = running.await,
                Err(error) => tracing::error!(%error, "the registry could not start"),
            }
            tracing::error!("the registry stopped, and restarts from the store");
            // No thread may have two writers.
            cx.actors.closed().await;
            tokio::time::sleep(time::between(cx.now(), crashes.add(&cx).until).min(time::MINUTE)).await;
            started = Actor::spawn(None, Registry(cx.clone()), ()).await;
        }
    }))
}
