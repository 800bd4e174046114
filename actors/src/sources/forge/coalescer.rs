//! The actor that drives one forge's [`ReadPlanner`]: it sends the requests, and hands out the answers.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;
use tokio_util::task::task_tracker::TaskTrackerToken;
use wakeful_forge::{Forge, ReadError, ReadMode, Reading, Want};
use wakeful_rules::{
    reads::{Budget, Hint, ReadAction, ReadContext, ReadInput, ReadPlanner},
    source::Look,
};

use crate::{
    alarm::{Alarm, Alarms},
    env::Env,
    sources::PendingLook,
    task,
    task::{Task, unless_it_panics},
};

pub(super) enum Message {
    Input(ReadInput<PendingLook>),
    /// The sender is dropped once the hint is taken.
    Hint(Box<Hint>, oneshot::Sender<()>),
}

#[derive(Clone)]
pub(super) struct ReadCoalescer {
    pub(super) env: Arc<Env>,
    pub(super) alarms: Arc<Alarms>,
    pub(super) forge: Arc<dyn Forge>,
    pub(super) budget: Arc<Mutex<Budget>>,
}

pub(super) struct State {
    planner: ReadPlanner<PendingLook>,
    /// By the serial of the read that each brings back.
    tasks: BTreeMap<u64, Task>,
    alarm: Alarm,
    _alive: TaskTrackerToken,
}

impl Actor for ReadCoalescer {
    type Msg = Message;
    type State = State;
    type Arguments = TaskTrackerToken;

    async fn pre_start(&self, _: ActorRef<Message>, alive: TaskTrackerToken) -> Result<State, ActorProcessingErr> {
        Ok(State {
            planner: ReadPlanner::new(self.forge.capabilities(), &self.env.timing, self.env.origin),
            tasks: BTreeMap::new(),
            alarm: Alarm::new(&self.alarms),
            _alive: alive,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.env.reached("coalescer");
        let input = match message {
            Message::Input(input) => input,
            Message::Hint(hint, _taken) => ReadInput::Hint(hint),
        };
        if let ReadInput::Results(serial, _) = &input {
            state.tasks.remove(serial);
        }
        for action in self.plan(input, &mut state.planner) {
            match action {
                ReadAction::Answer(waiter, answer) => waiter.answer(Look::Read(answer)),
                ReadAction::Send { serial, wants, mode } => {
                    let read = read(self.forge.clone(), wants, mode);
                    state.tasks.insert(serial, bring_back(&myself, serial, read));
                }
                ReadAction::Postpone { serial, results, wait } => {
                    let later = async move {
                        tokio::time::sleep(wait).await;
                        results
                    };
                    state.tasks.insert(serial, bring_back(&myself, serial, later));
                }
            }
        }
        state
            .alarm
            .send_at(state.planner.ring_at(), &myself, Message::Input(ReadInput::Ring));
        Ok(())
    }
}

impl ReadCoalescer {
    fn plan(
        &self,
        input: ReadInput<PendingLook>,
        planner: &mut ReadPlanner<PendingLook>,
    ) -> Vec<ReadAction<PendingLook>> {
        let now = self.env.now();
        let mut budget = self.budget.lock();
        match input {
            ReadInput::Results(..) => budget.charge(&self.forge.status(), now),
            ReadInput::Ring => budget.hasten_reset(&self.forge.status(), now),
            _ => {}
        }
        let time_is_short = self.forge.is_short_of_time();
        planner.handle(
            input,
            &mut ReadContext {
                now,
                timing: &self.env.timing,
                budget: &mut budget,
                time_is_short,
            },
        )
    }
}

type Results = Vec<Result<Reading, ReadError>>;

async fn read(forge: Arc<dyn Forge>, wants: Vec<Want>, mode: ReadMode) -> Results {
    let count = wants.len();
    let results = unless_it_panics(async { forge.read(wants, mode).await }).await;
    results.unwrap_or_else(|| vec![Err(ReadError::Unanswered("the read crashed".into())); count])
}

fn bring_back(actor: &ActorRef<Message>, serial: u64, results: impl Future<Output = Results> + Send + 'static) -> Task {
    let actor = actor.clone();
    task::spawn(async move { _ = actor.cast(Message::Input(ReadInput::Results(serial, results.await))) })
}
