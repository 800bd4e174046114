//! The runtime's one timer.
//!
//! An actor owns an [`Alarm`], and sets it for a wall-clock instant. A ring carries no meaning but "look at the time",
//! so an early one is harmless. The table of [`Alarms`] lives outside the scheduler, which can crash without losing any.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::Notify;
use tokio_util::task::task_tracker::TaskTrackerToken;
use wakeful_rules::{time, time::SECOND};

use crate::{env::Env, service::Service, task, task::Task};

/// Tokio's clock stands still in a suspend, so this bounds how late one is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

type Ring = Box<dyn FnOnce() + Send>;
type Key = (Timestamp, u64);

#[derive(Default)]
pub(crate) struct Alarms {
    table: Mutex<Table>,
    sooner: Notify,
}

#[derive(Default)]
struct Table {
    rings: BTreeMap<Key, Ring>,
    serial: u64,
    /// By the wall clock, and by the runtime's uptime.
    last_tick: Option<(Timestamp, Duration)>,
    next_tick: Option<Timestamp>,
}

impl Alarms {
    /// Makes the table, and starts the scheduler that serves it.
    pub(crate) fn start(env: &Arc<Env>) -> Arc<Self> {
        let alarms = Arc::<Self>::default();
        Service::start(
            env,
            Scheduler {
                env: env.clone(),
                alarms: alarms.clone(),
            },
        );
        alarms
    }

    /// Takes the rings that are due, and says how long to sleep.
    fn tick(&self, now: Timestamp, uptime: Duration) -> (BTreeMap<Key, Ring>, Duration) {
        let mut table = self.table.lock();
        let last = table.last_tick.replace((now, uptime));
        let is_set_back = last.is_some_and(|(wall, then)| now + SECOND < wall + uptime.saturating_sub(then));
        // After the clock is set back every owner has to plan again.
        let later = if is_set_back {
            BTreeMap::new()
        } else {
            table.rings.split_off(&(now, u64::MAX))
        };
        let due = std::mem::replace(&mut table.rings, later);
        let first = table.rings.keys().next().map(|(at, _)| time::between(now, *at));
        let sleep = first.unwrap_or(LONGEST_SLEEP).min(LONGEST_SLEEP);
        table.next_tick = Some(now + sleep);
        (due, sleep)
    }
}

/// One owner's next wake-up. Dropping it unsets it.
pub(crate) struct Alarm {
    alarms: Arc<Alarms>,
    key: Option<Key>,
}

impl Alarm {
    pub(crate) fn new(alarms: &Arc<Alarms>) -> Self {
        Self {
            alarms: alarms.clone(),
            key: None,
        }
    }

    /// Sets it to send `message` to `actor`, in place of what was set before.
    pub(crate) fn send_at<M: ractor::Message>(&mut self, at: Option<Timestamp>, actor: &ActorRef<M>, message: M) {
        let mut table = self.alarms.table.lock();
        if self
            .key
            .is_some_and(|key| Some(key.0) == at && table.rings.contains_key(&key))
        {
            return;
        }
        if let Some(key) = self.key.take() {
            table.rings.remove(&key);
        }
        let Some(at) = at else { return };
        table.serial += 1;
        let key = (at, table.serial);
        let actor = actor.clone();
        table.rings.insert(key, Box::new(move || _ = actor.cast(message)));
        self.key = Some(key);
        if table.next_tick.is_none_or(|next| at < next) {
            self.alarms.sooner.notify_one();
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.alarms.table.lock().rings.remove(&key);
        }
    }
}

struct Tick;

#[derive(Clone)]
struct Scheduler {
    env: Arc<Env>,
    alarms: Arc<Alarms>,
}

struct State {
    sleep: Option<Task>,
    _alive: TaskTrackerToken,
}

impl Actor for Scheduler {
    type Msg = Tick;
    type State = State;
    type Arguments = TaskTrackerToken;

    async fn pre_start(&self, myself: ActorRef<Tick>, alive: TaskTrackerToken) -> Result<State, ActorProcessingErr> {
        _ = myself.cast(Tick);
        Ok(State {
            sleep: None,
            _alive: alive,
        })
    }

    async fn handle(&self, myself: ActorRef<Tick>, _: Tick, state: &mut State) -> Result<(), ActorProcessingErr> {
        self.env.reached("scheduler");
        let (due, sleep) = self.alarms.tick(self.env.now(), self.env.uptime());
        for ring in due.into_values() {
            ring();
        }
        let alarms = self.alarms.clone();
        state.sleep = Some(task::spawn(async move {
            _ = tokio::time::timeout(sleep, alarms.sooner.notified()).await;
            _ = myself.cast(Tick);
        }));
        Ok(())
    }
}
