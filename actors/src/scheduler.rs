//! The runtime's one timer.
//!
//! An actor owns an [`Alarm`], and sets it for a wall-clock instant. A ring carries no meaning but "look at the time",
//! so an early one is harmless. The table of [`Alarms`] lives outside the actor, which can crash without losing any.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};

use crate::{
    context::{Context, lock},
    task::Task,
    time::{self, SECOND},
};

/// Tokio's clock stands still in a suspend, so this bounds how late one is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

pub(crate) struct Tick;

type Bell = Box<dyn FnOnce() + Send>;
type Key = (Timestamp, u64);

#[derive(Default)]
pub(crate) struct Alarms {
    table: Mutex<Table>,
    sooner: Notify,
}

#[derive(Default)]
struct Table {
    bells: BTreeMap<Key, Bell>,
    serial: u64,
    last_tick: Option<(Timestamp, Instant)>,
    next_tick: Option<Timestamp>,
}

impl Alarms {
    /// Takes the bells that are due, and says how long to sleep.
    fn tick(&self, now: Timestamp) -> (BTreeMap<Key, Bell>, Duration) {
        let mut table = lock(&self.table);
        let last = table.last_tick.replace((now, Instant::now()));
        let set_back = last.is_some_and(|(wall, steady)| now + SECOND < wall + steady.elapsed());
        // After the clock is set back every owner has to plan again.
        let later = if set_back { BTreeMap::new() } else { table.bells.split_off(&(now, u64::MAX)) };
        let due = std::mem::replace(&mut table.bells, later);
        let first = table.bells.keys().next().map(|(at, _)| time::between(now, *at));
        let sleep = first.unwrap_or(LONGEST_SLEEP).min(LONGEST_SLEEP);
        table.next_tick = Some(now + sleep);
        (due, sleep)
    }
}

/// One owner's next wake-up. Dropping it unsets it.
pub(crate) struct Alarm {
    cx: Arc<Context>,
    key: Option<Key>,
}

impl Alarm {
    pub(crate) fn new(cx: &Arc<Context>) -> Self {
        Self { cx: cx.clone(), key: None }
    }

    /// Replaces what was set before.
    pub(crate) fn set(&mut self, at: Option<Timestamp>, bell: impl FnOnce() + Send + 'static) {
        let mut table = lock(&self.cx.alarms.table);
        if self.key.is_some_and(|key| Some(key.0) == at && table.bells.contains_key(&key)) {
            return;
        }
        if let Some(key) = self.key.take() {
            table.bells.remove(&key);
        }
        let Some(at) = at else { return };
        table.serial += 1;
        let key = *self.key.insert((at, table.serial));
        table.bells.insert(key, Box::new(bell));
        if table.next_tick.is_none_or(|next| at < next) {
            self.cx.alarms.sooner.notify_one();
        }
    }

    /// Sets it to send `message` to `actor`.
    pub(crate) fn send_at<M: ractor::Message>(&mut self, at: Option<Timestamp>, actor: &ActorRef<M>, message: M) {
        let actor = actor.clone();
        self.set(at, move || _ = actor.cast(message));
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.set(None, || {});
    }
}

pub(crate) struct Scheduler(pub(crate) Arc<Context>);

pub(crate) struct State {
    sleep: Option<Task>,
    _alive: watch::Receiver<()>,
}

impl Actor for Scheduler {
    type Msg = Tick;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Tick>, (): ()) -> Result<State, ActorProcessingErr> {
        _ = myself.cast(Tick);
        Ok(State { sleep: None, _alive: self.0.actors.subscribe() })
    }

    async fn handle(&self, myself: ActorRef<Tick>, _: Tick, state: &mut State) -> Result<(), ActorProcessingErr> {
        let cx = self.0.clone();
        cx.handling("scheduler");
        let (due, sleep) = cx.alarms.tick(cx.now());
        due.into_values().for_each(|bell| bell());
        state.sleep = Some(Task::spawn(async move {
            _ = tokio::time::timeout(sleep, cx.alarms.sooner.notified()).await;
            _ = myself.cast(Tick);
        }));
        Ok(())
    }
}
