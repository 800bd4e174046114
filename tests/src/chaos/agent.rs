//! The callers: agents that start watches, and their hosts, which report turns and stop threads.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use fastrand::Rng;
use tokio::{sync::watch, task::JoinSet};
use wakeful_actors::Runtime;
use wakeful_protocol::{
    Access, CiSpec, CmdSpec, CommandLine, Deadline, Error, ErrorCode, Generation, Mode, OutputSpec, PidSpec,
    PullRequestSpec, RunSpec, Schedule, ScheduleSpec, Signal, SignalSpec, Spec, ThreadAction, ThreadId, ThreadUpdate,
    TicketSpec, TimerSpec, Turn, WatchId, WatchOptions, WatchRequest,
};

use super::{
    builds,
    history::{Fact, Order, Recorder, Subject},
    seams::Machine,
    shipment::SHIPMENTS,
    timing::LONGEST_INTERVAL,
    world::{COMMANDS, ISSUES, PULLS, World},
};
use crate::sim::{HOUR, MINUTE, SECOND, pass};

pub(super) const THREADS: usize = 3;
/// No watch's deadline is later than this.
pub(super) const LONGEST_DEADLINE: std::time::Duration = HOUR.saturating_mul(3);

fn any_interval(rng: &mut Rng) -> std::time::Duration {
    if rng.bool() { MINUTE } else { LONGEST_INTERVAL }
}

/// Most are shorter than the default, so that they run out within the calm.
fn any_linger(rng: &mut Rng) -> Option<std::time::Duration> {
    [None, Some(0), Some(1), Some(1), Some(3)][rng.usize(..5)].map(|minutes| minutes * MINUTE)
}

fn signal_name(number: usize) -> String {
    format!("go-{number}")
}

pub(super) fn thread_id(thread: usize) -> ThreadId {
    format!("t{thread}").parse().unwrap()
}

pub(super) fn thread_number(thread: &ThreadId) -> usize {
    thread.as_str()[1..].parse().unwrap()
}

pub(super) struct Agents {
    shared: Arc<Shared>,
    calls: JoinSet<()>,
    /// The thread and number of each watch whose signal has not been sent.
    unsignalled: Vec<(usize, usize)>,
}

struct Shared {
    /// `None` while the node is down.
    node: watch::Receiver<Option<Runtime>>,
    /// Callers wait for the node in line, since a `watch` channel wakes its receivers in random order.
    line: tokio::sync::Mutex<()>,
    machine: Machine,
    history: Recorder,
    starts: AtomicUsize,
    watches: Mutex<Vec<(usize, WatchId)>>,
    /// A thread's host gives one order at a time.
    hosts: [tokio::sync::Mutex<()>; THREADS],
    /// The generation that each thread's queued call took, and when.
    queued: Mutex<[Option<(Generation, usize)>; THREADS]>,
}

impl Agents {
    pub(super) fn new(node: watch::Receiver<Option<Runtime>>, machine: Machine, history: Recorder) -> Self {
        let (line, starts, watches, hosts, queued) = Default::default();
        Self {
            shared: Arc::new(Shared {
                node,
                line,
                machine,
                history,
                starts,
                watches,
                hosts,
                queued,
            }),
            calls: JoinSet::new(),
            unsignalled: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, world: &World, rng: &mut Rng) {
        let (thread, number) = (rng.usize(..THREADS), self.shared.starts.fetch_add(1, SeqCst));
        let (pull, issue, which) = (rng.usize(..PULLS), rng.usize(..ISSUES), rng.usize(..COMMANDS));
        let command = |verb: &str| {
            CommandLine::new(
                [verb.into(), which.to_string(), thread.to_string(), number.to_string()],
                "/",
            )
        };
        let attached = rng.u8(..3) == 0;
        let (subject, spec) = match rng.u8(..10) {
            _ if rng.u8(..4) == 0 => self.local_wait(thread, number, rng),
            _ if rng.u8(..6) == 0 => world.shipments[rng.usize(..SHIPMENTS)].wait(rng),
            0..4 => (
                Subject::Pull(pull),
                Spec::PullRequest(PullRequestSpec::new(world.pull_url(pull).parse().unwrap())),
            ),
            4 => (
                Subject::Commit(world.head(pull)),
                Spec::Ci(CiSpec::new(world.pull_url(pull).parse().unwrap(), world.head(pull))),
            ),
            5 | 6 => {
                let mut spec = TicketSpec::new(world.issue_url(issue).parse().unwrap());
                spec.attach = attached;
                (Subject::Issue(issue), Spec::Ticket(spec))
            }
            7 => (Subject::Output(which), Spec::Output(OutputSpec::new(command("show")))),
            8 => (Subject::Probe(which), Spec::Cmd(CmdSpec::new(command("probe")))),
            _ => {
                let due = self.shared.machine.clock.now() + rng.u32(..600) * SECOND;
                (Subject::Time(due), Spec::Timer(TimerSpec::At(due)))
            }
        };
        let attached = attached && matches!(subject, Subject::Issue(_));
        let mut request = WatchRequest::new(spec);
        request.note = Some(number.to_string());
        request.assume_access = Access::Full;
        if !matches!(subject, Subject::Time(_)) {
            request.every = subject.is_polled().then(|| any_interval(rng));
            let brief = matches!(subject, Subject::Probe(_) | Subject::Schedule(_)) || rng.u8(..5) == 0;
            let deadline = if brief {
                rng.u32(5..900) * SECOND
            } else {
                LONGEST_DEADLINE
            };
            request.deadline = if attached {
                Deadline::Default
            } else {
                Deadline::After(deadline)
            };
        }
        if matches!(subject, Subject::Pull(_) | Subject::Issue(_)) {
            request.linger = any_linger(rng);
        }
        let shared = self.shared.clone();
        self.calls
            .spawn(async move { shared.start(thread, number, subject, request).await });
    }

    fn local_wait(&mut self, thread: usize, number: usize, rng: &mut Rng) -> (Subject, Spec) {
        match rng.u8(..6) {
            0 => {
                let pid = self.shared.machine.builds.spawn_process(number);
                (Subject::Process(number), Spec::Pid(PidSpec::new(pid)))
            }
            1 => {
                self.unsignalled.push((thread, number));
                let spec = SignalSpec::new(signal_name(number));
                (Subject::Signal(number), Spec::Signal(spec))
            }
            2 => {
                let period = rng.u32(1..4) * MINUTE;
                let spec = ScheduleSpec::new(Schedule::Every(period));
                (Subject::Schedule(period), Spec::Schedule(spec))
            }
            _ => {
                let spec = RunSpec::new(builds::command(thread, number));
                (Subject::Build(number), Spec::Run(spec))
            }
        }
    }

    /// Signals the newest watch that waits for one. Its start may not have been answered yet.
    pub(super) fn signal(&mut self) {
        if let Some((thread, number)) = self.unsignalled.pop() {
            let shared = self.shared.clone();
            self.calls.spawn(async move { shared.signal(thread, number).await });
        }
    }

    /// Has a thread's host do something.
    pub(super) fn direct(&mut self, halts: bool, rng: &mut Rng) {
        use ThreadAction::*;
        let thread = rng.usize(..THREADS);
        let orders = match rng.u8(..108) {
            0..30 => vec![Order::Turn(Turn::Running)],
            30..35 => vec![Order::Turn(Turn::Blocked)],
            35..70 => vec![Order::Turn(Turn::Idle)],
            70..75 => vec![Order::Mode(if rng.u8(..3) == 0 { Mode::Steer } else { Mode::Queue })],
            75..83 if !halts => return,
            75..81 => vec![Order::Act(Stop)],
            81 => vec![Order::Act(Settle), Order::Act(Unsettle)],
            82 => vec![Order::Act(Archive), Order::Act(Unarchive)],
            83..85 => vec![Order::Restrict(true), Order::Restrict(false)],
            85..90 => {
                let chosen = rng.choice(self.shared.watches.lock().unwrap().iter()).cloned();
                if let Some((thread, watch)) = chosen {
                    self.order(thread, vec![Order::Cancel(watch)]);
                }
                return;
            }
            100.. => {
                let chosen = rng.choice(self.shared.watches.lock().unwrap().iter()).cloned();
                if let Some((thread, watch)) = chosen {
                    let every = rng.bool().then(|| any_interval(rng));
                    let linger = any_linger(rng);
                    self.order(thread, vec![Order::Edit { watch, every, linger }]);
                }
                return;
            }
            _ => {
                let shared = self.shared.clone();
                self.calls.spawn(async move { shared.queue_a_call(thread).await });
                return;
            }
        };
        self.order(thread, orders);
    }

    pub(super) fn order(&mut self, thread: usize, orders: Vec<Order>) {
        let shared = self.shared.clone();
        self.calls.spawn(async move {
            let _one_at_a_time = shared.hosts[thread].lock().await;
            for order in orders {
                shared.insist(thread, order).await;
                pass(3 * SECOND).await;
            }
        });
    }

    /// Waits for every call to return.
    pub(super) async fn finish(&mut self) {
        while let Some(call) = self.calls.join_next().await {
            call.unwrap();
        }
    }

    /// The node, once it is up.
    pub(super) async fn node(&self) -> Runtime {
        self.shared.node().await
    }
}

impl Shared {
    async fn node(&self) -> Runtime {
        let _first_in_line = self.line.lock().await;
        self.node
            .clone()
            .wait_for(Option::is_some)
            .await
            .unwrap()
            .clone()
            .unwrap()
    }

    async fn queue_a_call(&self, thread: usize) {
        let (node, id, mut lives) = (self.node().await, thread_id(thread), self.node.clone());
        // A resting thread is read in the caller's own task, which a real crash would end.
        let shown = tokio::select! {
            biased;
            shown = node.thread(&id) => shown,
            _ = lives.wait_for(Option::is_none) => return,
        };
        if let Ok(view) = shown {
            self.queued.lock().unwrap()[thread] = Some((view.generation, self.history.place()));
        }
    }

    async fn start(&self, thread: usize, number: usize, subject: Subject, mut request: WatchRequest) {
        let Some(node) = self.node.borrow().clone() else { return };
        let (generation, generation_from) = self.queued.lock().unwrap()[thread].take().unzip();
        request.generation = generation;
        let deadline = if let Deadline::After(wait) = request.deadline {
            Some(self.machine.clock.now() + wait)
        } else {
            None
        };
        let is_process = matches!(subject, Subject::Process(_));
        let attached = matches!(&request.spec, Spec::Ticket(spec) if spec.attach);
        self.history.note(Fact::Start {
            thread,
            number,
            subject,
            every: request.every,
            linger: request.linger,
            deadline,
            attached,
            generation_from,
        });
        self.history.note(match node.start(&thread_id(thread), request).await {
            Ok(started) => {
                let view = started.watch;
                self.watches.lock().unwrap().push((thread, view.id.clone()));
                if is_process {
                    self.machine.builds.process_was_seen(number);
                }
                let read = view.last_error.is_none();
                Fact::Started {
                    thread,
                    number,
                    watch: view.id,
                    existing: started.existing,
                    read,
                }
            }
            Err(error) => Fact::Refused {
                thread,
                number,
                code: error.code,
            },
        });
    }

    async fn signal(&self, thread: usize, number: usize) {
        loop {
            let node = self.node().await;
            self.history.note(Fact::Signalling(number));
            match node.signal(&thread_id(thread), Signal::new(signal_name(number))).await {
                Ok(_) => return self.history.note(Fact::Signalled(number)),
                Err(error) if error.code == ErrorCode::Unavailable => pass(SECOND).await,
                Err(_) => return,
            }
        }
    }

    async fn insist(&self, thread: usize, order: Order) {
        loop {
            let node = self.node().await;
            self.history.note(Fact::Ordered(thread, order.clone()));
            let earlier_starts = self.starts.load(SeqCst);
            match carry_out(&node, &thread_id(thread), &order).await {
                Err(error) if error.code == ErrorCode::Unavailable => pass(SECOND).await,
                _ => {
                    let Machine { shell, builds, .. } = &self.machine;
                    let running = shell.running(thread, earlier_starts) + builds.running(thread, earlier_starts);
                    return self.history.note(Fact::Obeyed(thread, order, running));
                }
            }
        }
    }
}

async fn carry_out(node: &Runtime, thread: &ThreadId, order: &Order) -> Result<(), Error> {
    let mut update = ThreadUpdate::default();
    match order {
        Order::Turn(turn) => update.turn = Some(*turn),
        Order::Mode(mode) => update.mode = Some(*mode),
        Order::Restrict(restricted) => {
            update.access = Some(if *restricted { Access::Restricted } else { Access::Full })
        }
        Order::Act(action) => return node.act(thread, *action).await.map(drop),
        Order::Cancel(watch) => return node.cancel(watch, None).await.map(drop),
        Order::Edit { watch, every, linger } => {
            let mut options = WatchOptions::default();
            options.every = *every;
            options.linger = *linger;
            return node.edit(watch, Some(thread), options).await.map(drop);
        }
    }
    node.update(thread, update).await.map(drop)
}
