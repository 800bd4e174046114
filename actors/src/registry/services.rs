//! The registry's children that all threads share.
//!
//! The scheduler is restarted on a timer. The others start when they are next needed: while one is backing off its
//! requests are dropped, which tells their senders to ask again.

use std::{collections::BTreeMap, sync::Arc};

use ractor::{ActorId, ActorProcessingErr, ActorRef};

use super::{Crashes, Message};
use crate::{
    coalescer::{self, ReadCoalescer},
    context::Context,
    runner::{self, CommandRunner},
    scheduler::{Scheduler, Tick},
    task::{Task, spawn_child},
    time::{self, Wait, is_waiting},
};

struct Service<M> {
    actor: Option<ActorRef<M>>,
    crashes: Crashes,
    backoff: Option<Wait>,
}

impl<M> Default for Service<M> {
    fn default() -> Self {
        Self { actor: None, crashes: Crashes::default(), backoff: None }
    }
}

impl<M: ractor::Message> Service<M> {
    fn send(&mut self, cx: &Context, message: M, spawn: impl FnOnce() -> ActorRef<M>) {
        if self.actor.is_some() || !is_waiting(self.backoff, cx.now()) {
            _ = self.actor.get_or_insert_with(spawn).cast(message);
        }
    }

    /// Gives the backoff, if it was this service that crashed.
    fn crashed(&mut self, cx: &Context, actor: ActorId) -> Option<Wait> {
        self.actor.take_if(|mine| mine.get_id() == actor)?;
        Some(*self.backoff.insert(self.crashes.add(cx)))
    }
}

impl<M> Drop for Service<M> {
    fn drop(&mut self) {
        if let Some(actor) = &self.actor {
            actor.kill();
        }
    }
}

pub(super) struct Services {
    cx: Arc<Context>,
    registry: ActorRef<Message>,
    scheduler: Service<Tick>,
    scheduler_restart: Option<Task>,
    runner: Service<runner::Message>,
    coalescers: BTreeMap<String, Service<coalescer::Message>>,
}

impl Services {
    pub(super) fn start(cx: &Arc<Context>, registry: &ActorRef<Message>) -> Self {
        let mut services = Self {
            cx: cx.clone(),
            registry: registry.clone(),
            scheduler: Service::default(),
            scheduler_restart: None,
            runner: Service::default(),
            coalescers: BTreeMap::new(),
        };
        services.start_scheduler();
        services
    }

    pub(super) fn start_scheduler(&mut self) {
        self.scheduler.actor = Some(spawn_child(Scheduler(self.cx.clone()), (), &self.registry));
    }

    pub(super) fn forward_read(&mut self, message: coalescer::Message) {
        let Some(host) = message.host().map(String::from) else { return };
        let spawn = || spawn_child(ReadCoalescer(self.cx.clone()), self.cx.reader(&host), &self.registry);
        self.coalescers.entry(host.clone()).or_default().send(&self.cx, message, spawn);
    }

    pub(super) fn forward_run(&mut self, message: runner::Message) {
        // With no runner there is nothing to sweep.
        if self.runner.actor.is_some() || matches!(message, runner::Message::Run(_)) {
            self.runner.send(&self.cx, message, || spawn_child(CommandRunner(self.cx.clone()), (), &self.registry));
        }
    }

    pub(super) fn crashed(&mut self, actor: ActorId, error: &ActorProcessingErr) {
        tracing::error!(%error, "a shared actor crashed, and restarts");
        self.runner.crashed(&self.cx, actor);
        self.coalescers.values_mut().for_each(|coalescer| _ = coalescer.crashed(&self.cx, actor));
        if let Some(backoff) = self.scheduler.crashed(&self.cx, actor) {
            let (registry, wait) = (self.registry.clone(), time::between(self.cx.now(), backoff.until));
            self.scheduler_restart = Some(Task::spawn(async move {
                tokio::time::sleep(wait).await;
                _ = registry.cast(Message::RestartScheduler);
            }));
        }
    }
}
