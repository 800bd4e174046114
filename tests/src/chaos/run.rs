//! One run: a stormy phase, a calm one in which all must be told promptly, an idle one that must be free, and the end.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use fastrand::Rng;
use futures::FutureExt;
use tokio::sync::watch;
use wakeful_actors::Runtime;
use wakeful_protocol::{ThreadAction, ThreadView, Turn};
use wakeful_storage::{MemoryStore, Store};

use super::{
    History, HostUnderTest,
    agent::{Agents, LONGEST_DEADLINE, THREADS, thread_id},
    builds::Builds,
    faults::{FaultPlan, Faults, Life},
    history::{Fact, Order, Recorder},
    host::FaultyHost,
    seams::{self, Machine},
    timing::{LONGEST_INTERVAL, MAX_BACKOFF},
    world::{PULLS, World},
};
use crate::{
    github::SimGitHub,
    sim::{MINUTE, SECOND, SimClock, SimMachine, pass},
};

/// Long enough for a request that hangs to time out, and for the backoff after it.
const TIME_TO_RECOVER: Duration = MAX_BACKOFF.saturating_add(MINUTE);
/// Two intervals, and one for news that has to last.
const TIME_TO_TELL: Duration = LONGEST_INTERVAL.saturating_mul(3);
/// The calm has one step for this many of the storm's.
const STEPS_PER_CALM_STEP: u32 = 8;

const LONGEST_RUN: Duration = MINUTE.saturating_mul(6 * 60);

pub(super) fn run<H: HostUnderTest>(seed: u64, plan: FaultPlan, host: impl Fn() -> H) -> History {
    let tokio = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    tokio.block_on(async {
        let host: Arc<dyn HostUnderTest> = Arc::new(host());
        // GitHub has a clock of its own, which nobody sets back.
        let (clock, github_clock) = (SimClock::default(), SimClock::default());
        let history = Recorder::new(clock.clone());
        let github = SimGitHub::new(github_clock.reader());
        let machine = Machine {
            builds: Builds::new(SimMachine::new(clock.reader())),
            clock,
            disk: MemoryStore::default(),
            github,
            directory: Arc::default(),
            shell: Arc::default(),
        };
        let faults = Arc::new(Faults::new(seed, plan, history.clone()));
        let (up, node) = watch::channel(None);
        let supervisor = tokio::spawn(supervise(machine.clone(), faults.clone(), host.clone(), up));
        let mut run = Run {
            rng: Rng::with_seed(seed),
            world: World::new(&machine, history.clone()),
            agents: Agents::new(node, machine.clone(), history.clone()),
            machine,
            github_clock,
            faults: faults.clone(),
            hosts_tasks: live_tasks() - 1,
        };
        let phases = async {
            run.storm().await;
            run.recover().await;
            run.calm().await;
            run.idle().await;
            run.wind_up(&*host).await;
            supervisor.abort();
            run.agents.node().await.shutdown().await;
            pass(SECOND).await;
            history.note(Fact::ShutDown {
                tasks: live_tasks().saturating_sub(run.hosts_tasks),
            });
        };
        let broke_off = match tokio::time::timeout(LONGEST_RUN, AssertUnwindSafe(phases).catch_unwind()).await {
            Ok(Ok(())) => None,
            Ok(Err(_)) => Some("a call panicked, or failed after the faults had stopped"),
            Err(_) => Some("it did not converge after the faults had stopped"),
        };
        history.finish(faults.crash_points.load(SeqCst), broke_off)
    })
}

fn live_tasks() -> usize {
    tokio::runtime::Handle::current().metrics().num_alive_tasks()
}

/// Starts the node, and starts it again after each crash.
async fn supervise(
    machine: Machine,
    faults: Arc<Faults>,
    host: Arc<dyn HostUnderTest>,
    up: watch::Sender<Option<Runtime>>,
) {
    loop {
        let life = Arc::new(Life::new(faults.clone()));
        let faulty_host = FaultyHost {
            host: host.clone(),
            life: life.clone(),
        };
        let builder = seams::node(&machine, &life).host(faulty_host);
        let boot = tokio::select! {
            biased;
            () = life.died.notified() => None,
            started = builder.start() => started.ok(),
        };
        if let Some(runtime) = boot {
            up.send_replace(Some(runtime.clone()));
            life.died.notified().await;
            up.send_replace(None);
            runtime.shutdown().await;
        }
        faults.dawdle("downtime", 20 * SECOND).await;
    }
}

pub(super) struct Run {
    pub(super) rng: Rng,
    pub(super) world: World,
    agents: Agents,
    pub(super) machine: Machine,
    pub(super) github_clock: SimClock,
    pub(super) faults: Arc<Faults>,
    /// Those that the host under test started when it was made.
    hosts_tasks: usize,
}

impl Run {
    async fn storm(&mut self) {
        self.agents.node().await;
        for step in 0..self.faults.plan.steps {
            match self.rng.u8(..100) {
                _ if step < 5 => self.agents.start(&self.world, &mut self.rng),
                0..15 => self.agents.start(&self.world, &mut self.rng),
                15..35 => self.agents.direct(self.faults.plan.halts, &mut self.rng),
                35..40 => self.end_a_wait(),
                _ => self.world.stir(&mut self.rng),
            }
            if self.faults.strikes("upheaval", self.faults.plan.lasting_fault) {
                self.lasting_fault();
            }
            if self.faults.plan.long_outage_at == Some(step) {
                self.long_outage().await;
            }
            self.pause().await;
        }
        // What the last steps set going still meets the faults.
        pass(3 * MINUTE).await;
    }

    /// Ends a long command or a process, or sends a signal, if one is waited for.
    fn end_a_wait(&mut self) {
        let builds = &self.machine.builds;
        let fact = match self.rng.u8(..4) {
            0 => return self.agents.signal(),
            1 => builds.end_a_process(&mut self.rng),
            _ => builds.end_a_build(&mut self.rng),
        };
        if let Some(fact) = fact {
            self.faults.history.note(fact);
        }
    }

    /// Many steps come close together, which is where the races are.
    async fn pause(&mut self) {
        pass([0, 1, 30, 1000, 15_000, 60_000][self.rng.usize(..6)] * SECOND / 1000).await;
    }

    async fn recover(&mut self) {
        self.mend();
        self.faults.heal();
        if self.faults.plan.keeps_a_bad_target {
            self.world.spoil(&mut self.rng);
        }
        for thread in 0..THREADS {
            self.agents.order(thread, vec![Order::Turn(Turn::Idle)]);
        }
        self.agents.finish().await;
        pass(TIME_TO_RECOVER).await;
    }

    async fn calm(&mut self) {
        self.faults.history.note(Fact::Calm);
        for _ in 0..self.faults.plan.steps / STEPS_PER_CALM_STEP {
            match self.rng.u8(..8) {
                0 => self.agents.start(&self.world, &mut self.rng),
                1 => self.end_a_wait(),
                _ => self.world.stir(&mut self.rng),
            }
            self.pause().await;
        }
        self.agents.finish().await;
        pass(TIME_TO_TELL).await;
        self.faults.history.note(Fact::Settled(self.threads().await));
    }

    async fn idle(&mut self) {
        let before = self.machine.disk.stats().commits;
        pass(2 * LONGEST_INTERVAL).await;
        self.faults
            .history
            .note(Fact::Idled(self.machine.disk.stats().commits - before));
    }

    async fn wind_up(&mut self, host: &dyn HostUnderTest) {
        self.mend();
        for pull in 0..PULLS {
            self.world.merge(pull);
        }
        pass(5 * MINUTE).await;
        // Polling through the hours that are left would show nothing more.
        for clock in [&self.machine.clock, &self.github_clock] {
            clock.jump((2 * LONGEST_DEADLINE).try_into().unwrap());
        }
        pass(5 * MINUTE).await;
        let (threads, received) = (
            self.threads().await,
            (0..THREADS).map(|thread| host.received(&thread_id(thread))).collect(),
        );
        let running = (0..THREADS).map(|thread| self.machine.builds.running(thread, usize::MAX));
        let builds = running.sum();
        for thread in 0..THREADS {
            self.agents.order(thread, vec![Order::Act(ThreadAction::Stop)]);
        }
        self.agents.finish().await;
        // A thread with a long history keeps its actor for ten minutes.
        pass(11 * MINUTE).await;
        self.faults.history.note(Fact::Ended {
            threads,
            received,
            builds,
            tasks: live_tasks().saturating_sub(self.hosts_tasks),
        });
    }

    async fn threads(&self) -> Vec<ThreadView> {
        let node = self.agents.node().await;
        let views = (0..THREADS).map(|thread| {
            let node = &node;
            async move { node.thread(&thread_id(thread)).await.expect("a healed node answers") }
        });
        futures::future::join_all(views).await
    }
}
