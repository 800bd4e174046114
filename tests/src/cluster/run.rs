//! One run: a storm, and then a calm in which the shards must even out and all that is owed must be told.

use std::{sync::Arc, time::Duration};

use wakeful_actors::Timing;

use super::{
    Nodes,
    agents::{Agents, threads},
    check::Violation,
    history::Fact,
    link::SILENCES,
    nodes::TICK,
    tally::Count,
    world::{Odds, World},
};
use crate::sim::{MINUTE, SECOND};

const LEASE: Duration = Duration::from_secs(4);
const STORM: Duration = Duration::from_secs(36);
/// The chance, at each tick of the storm, that an agent does something.
const ACTIVITY: f64 = 0.15;
const FEWEST_NODES: usize = 3;
const MOST_NODES: usize = 4;
/// A call that hangs takes 5 s to fail, and a member that a late call made or renewed takes a lease to expire.
const TIME_TO_RECOVER: Duration = Duration::from_secs(6);
const TIME_TO_EVEN_OUT: Duration = LEASE.saturating_mul(2);
const TIME_TO_TELL: Duration = MINUTE;

/// Short, so that a short run meets every wait.
fn timing() -> Timing {
    let mut timing = Timing::default();
    timing.lease = LEASE;
    timing.min_interval = 10 * SECOND;
    timing.pr_interval = 10 * SECOND;
    timing.max_backoff = 10 * SECOND;
    timing.delivery_timeout = 2 * SECOND;
    timing.ask_again = SECOND;
    // Busy starts a turn, and these hosts never say that it has ended.
    timing.turn_lapse = 3 * SECOND;
    timing
}

pub(super) fn run(seed: u64) -> Arc<World> {
    let subscribed = threads().into_iter().step_by(2).collect();
    let nodes = Nodes::new(World::new(seed, timing()), subscribed);
    let world = nodes.world.clone();
    let mut run = Run {
        agents: Agents::new(&world),
        world: world.clone(),
        nodes,
    };
    run.storm();
    if !run.has_failed() {
        let violation = run.calm().err();
        let mut history = world.history();
        history.violation = history.violation.take().or(violation);
    }
    world
}

struct Run {
    world: Arc<World>,
    nodes: Nodes,
    agents: Agents,
}

impl Run {
    fn has_failed(&self) -> bool {
        self.world.history().violation.is_some()
    }

    fn storm(&mut self) {
        self.replace_nodes();
        self.nodes.pass(SECOND);
        // Each seed has its own mix, since a fault that is always there hides what the others would show.
        let world = self.world.clone();
        *world.odds.lock().unwrap() = Odds {
            commit: world.pick(&[0.0, 0.05, 0.2]),
            other_call: world.pick(&[0.0, 0.03, 0.15]),
            host: world.pick(&[0.1, 0.3, 0.6]),
            aimed_pause: world.pick(&[0.0, 0.05, 0.15]),
        };
        let upheaval = world.pick(&[0.005, 0.01, 0.02]);
        while world.now() < STORM && !self.has_failed() {
            if world.strikes(ACTIVITY) {
                self.agents.act(&self.nodes);
            }
            if world.strikes(upheaval) {
                self.upset_a_node();
            }
            if world.strikes(TICK.div_duration_f64(LEASE / 2)) {
                self.replace_nodes();
            }
            self.nodes.tick();
        }
    }

    fn replace_nodes(&mut self) {
        while self.nodes.live.values().filter(|node| !node.is_stopping()).count() < FEWEST_NODES {
            self.nodes.add();
        }
    }

    fn upset_a_node(&mut self) {
        let Self { world, nodes, .. } = self;
        let Some((&number, node)) = nodes.live.iter().nth(world.draw(nodes.live.len().max(1))) else {
            return;
        };
        let (length, silence) = (world.up_to(LEASE * 5 / 2), world.pick(&SILENCES));
        match world.draw(8) {
            0 | 1 => {
                let what = format!("n{number} is CUT OFF for {length:.1?}, and each call {silence:?}");
                world.fault(Count::Partition, what);
                node.link.cut(length, silence);
            }
            2 => {
                let what = format!("the database is AWAY for {length:.1?}, and each call {silence:?}");
                world.fault(Count::Outage, what);
                for node in nodes.live.values() {
                    node.link.cut(length, silence);
                }
            }
            3 => {
                world.fault(Count::Kill, format!("n{number} is KILLED"));
                nodes.kill(number);
            }
            4 if node.is_serving() => {
                world.fault(Count::Shutdown, format!("n{number} is told to STOP"));
                nodes.shut_down(number);
            }
            5 if nodes.live.len() < MOST_NODES => {
                world.fault(Count::Newcomer, format!("n{} is ADDED", nodes.add()));
            }
            _ => node.link.pause(),
        }
    }

    fn calm(&mut self) -> Result<(), Violation> {
        *self.world.odds.lock().unwrap() = Odds::default();
        self.world.note(Fact::Calm);
        self.replace_nodes();
        self.nodes.pass_until(MINUTE, |nodes| {
            let is_troubled = nodes.live.values().any(|it| it.link.is_paused() || it.link.is_cut());
            !is_troubled && nodes.world.late_calls.lock().unwrap().is_empty()
        });
        self.nodes.pass(TIME_TO_RECOVER);
        self.even_out(TIME_TO_EVEN_OUT)?;

        self.agents.wind_up(&self.nodes);
        let end = self.world.now() + TIME_TO_TELL;
        loop {
            self.agents.send_signals(&self.nodes);
            // Longer than a host has to answer, so that what was told twice has time to show.
            self.nodes.pass(3 * SECOND);
            let untold = self.world.history().checker.untold();
            match untold {
                None => return self.even_out(Duration::ZERO),
                Some(lost) if self.world.now() >= end || self.has_failed() => return Err(lost),
                Some(_) => {}
            }
        }
    }

    fn even_out(&mut self, limit: Duration) -> Result<(), Violation> {
        if self.nodes.pass_until(limit, Nodes::is_even) {
            return Ok(());
        }
        Err(Violation {
            thread: None,
            problem: format!("uneven shards: in the calm, the nodes run {:?}", self.nodes.shares()),
        })
    }
}
