//! An actor that all threads share, under a supervisor of its own.
//!
//! While it waits to restart after a crash its messages are dropped, which tells their senders to ask again.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef, ActorRuntime, SupervisionEvent};
use tokio_util::task::task_tracker::TaskTrackerToken;
use wakeful_rules::crashes::Crashes;

use crate::{
    env::Env,
    task,
    task::{OwnedActor, Task},
};

enum Message<M> {
    Forward(M),
    Restart,
}

/// The way to a shared actor, which runs until the runtime stops.
pub(crate) struct Service<M>(ActorRef<Message<M>>);

impl<M: ractor::Message> Service<M> {
    /// The actor is given a token, which it holds for as long as its state.
    pub(crate) fn start<A>(env: &Arc<Env>, actor: A) -> Self
    where
        A: Actor<Msg = M, Arguments = TaskTrackerToken> + Clone,
    {
        let supervisor = Supervisor {
            env: env.clone(),
            actor,
        };
        let spawned = ActorRuntime::spawn_instant(None, supervisor, env.actors.token());
        let (supervisor, _) = spawned.expect("only a name can be refused");
        let owned = OwnedActor(supervisor.clone());
        let stopped = env.stopping.clone().cancelled_owned();
        tokio::spawn(async move {
            stopped.await;
            drop(owned);
        });
        Self(supervisor)
    }

    pub(crate) fn send(&self, message: M) {
        _ = self.0.cast(Message::Forward(message));
    }
}

struct Supervisor<A> {
    env: Arc<Env>,
    actor: A,
}

struct State<M> {
    child: Child<M>,
    crashes: Crashes,
    _alive: TaskTrackerToken,
}

enum Child<M> {
    Running(OwnedActor<M>),
    Restarting { _timer: Task },
}

impl<A: Actor<Arguments = TaskTrackerToken> + Clone> Supervisor<A> {
    fn spawn(&self, myself: &ActorRef<Message<A::Msg>>) -> Child<A::Msg> {
        Child::Running(OwnedActor::spawn(self.actor.clone(), self.env.actors.token(), myself))
    }
}

impl<A: Actor<Arguments = TaskTrackerToken> + Clone> Actor for Supervisor<A> {
    type Msg = Message<A::Msg>;
    type State = State<A::Msg>;
    type Arguments = TaskTrackerToken;

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        alive: TaskTrackerToken,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(State {
            child: self.spawn(&myself),
            crashes: Crashes::default(),
            _alive: alive,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        message: Self::Msg,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        match (message, &state.child) {
            (Message::Forward(message), Child::Running(actor)) => _ = actor.cast(message),
            (Message::Forward(_), Child::Restarting { .. }) => {}
            (Message::Restart, _) => state.child = self.spawn(&myself),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Self::Msg>,
        event: SupervisionEvent,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(_, error) = event {
            tracing::error!(%error, "a shared actor crashed, and restarts");
            let delay = self.env.restart_delay(&mut state.crashes);
            // Not an alarm, since the scheduler is one of these actors.
            let timer = task::spawn(async move {
                tokio::time::sleep(delay).await;
                _ = myself.cast(Message::Restart);
            });
            state.child = Child::Restarting { _timer: timer };
        }
        Ok(())
    }
}
