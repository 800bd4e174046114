//! The callers, who start watches and stop threads, and the people who comment, merge and send signals.

use std::time::Duration;

use wakeful_actors::Runtime;
use wakeful_protocol::{
    Error, ErrorCode, Signal, SignalSpec, Spec, ThreadAction, ThreadId, TimerSpec, WatchId, WatchRequest,
};

use super::{
    Nodes,
    history::{Ask, Fact},
    world::World,
};
use crate::{
    github::{Pull, Repo},
    sim::{SECOND, pr},
};

const THREADS: usize = 6;
/// Reading them is the dearest part of a run.
const MOST_PULLS: usize = 2;
/// Too few for the guard against loops to end a watch.
const MOST_REMARKS: usize = 5;
/// A watch whose first read was cut short tells old remarks from new by the clock, in whole seconds.
const FIRST_REMARK_AFTER: Duration = Duration::from_secs(2);

pub(super) fn threads() -> Vec<ThreadId> {
    (0..THREADS).map(|it| format!("t{it}").parse().unwrap()).collect()
}

/// Something that a call asked to watch.
struct Watched<T> {
    thread: ThreadId,
    start: usize,
    subject: T,
}

pub(super) struct Agents {
    threads: Vec<ThreadId>,
    repo: Repo,
    calls: usize,
    remarks: usize,
    /// With the time of its first remark.
    pulls: Vec<Watched<(Pull, Duration)>>,
    /// With the latest call that sent the signal.
    signals: Vec<Watched<Option<usize>>>,
}

impl Agents {
    pub(super) fn new(world: &World) -> Self {
        Self {
            threads: threads(),
            repo: world.github.repo("acme/app"),
            calls: 0,
            remarks: 0,
            pulls: Vec::new(),
            signals: Vec::new(),
        }
    }

    /// Does one thing that the seed chooses.
    pub(super) fn act(&mut self, nodes: &Nodes) {
        let world = &nodes.world;
        let thread = self.threads[world.draw(THREADS)].clone();
        match world.draw(20) {
            0 | 1 => _ = self.ask(nodes, &thread, Ask::Stop, None),
            2 | 3 if self.pulls.len() < MOST_PULLS => self.watch_pull(nodes, thread),
            2..6 => self.remark(world),
            6..9 => self.watch_signal(nodes, thread),
            9..12 => self.send_signals(nodes),
            _ => self.watch_timer(nodes, &thread),
        }
    }

    /// Ends what the watches wait for, and starts one more on each thread to show that it still runs.
    pub(super) fn wind_up(&mut self, nodes: &Nodes) {
        for watched in &self.pulls {
            watched.subject.0.merge("alice");
        }
        for thread in threads() {
            self.watch_timer(nodes, &thread);
        }
    }

    /// Sends each signal whose watch was acknowledged, unless it is on its way or has been answered.
    pub(super) fn send_signals(&mut self, nodes: &Nodes) {
        for at in 0..self.signals.len() {
            let Watched { thread, start, subject } = &self.signals[at];
            let (thread, start) = (thread.clone(), *start);
            let is_unsent = subject.is_none_or(|call| has_failed(&nodes.world, call));
            if is_unsent && watch_of(&nodes.world, start).is_some() {
                self.signals[at].subject = self.ask(nodes, &thread, Ask::Signal(start), None);
            }
        }
    }

    fn watch_timer(&mut self, nodes: &Nodes, thread: &ThreadId) {
        // The call's number makes each differ, so that no start gives an existing watch.
        let wait = SECOND + nodes.world.up_to(5 * SECOND) + Duration::from_nanos(self.calls as u64);
        let spec = Spec::Timer(TimerSpec::At(nodes.world.clock.wall() + wait));
        self.ask(nodes, thread, Ask::WatchTimer, Some(WatchRequest::new(spec)));
    }

    fn watch_signal(&mut self, nodes: &Nodes, thread: ThreadId) {
        let request = WatchRequest::new(Spec::Signal(SignalSpec::new(signal_name(self.calls))));
        if let Some(start) = self.ask(nodes, &thread, Ask::WatchSignal, Some(request)) {
            let subject = None;
            self.signals.push(Watched { thread, start, subject });
        }
    }

    fn watch_pull(&mut self, nodes: &Nodes, thread: ThreadId) {
        let pull = self.repo.open_pull("A change");
        let mut request = pr(&pull);
        request.linger = Some(Duration::ZERO);
        if let Some(start) = self.ask(nodes, &thread, Ask::WatchPull, Some(request)) {
            let subject = (pull, nodes.world.now() + FIRST_REMARK_AFTER);
            self.pulls.push(Watched { thread, start, subject });
        }
    }

    fn remark(&mut self, world: &World) {
        let Some(watched) = self.pulls.get(world.draw(MOST_PULLS)) else {
            return;
        };
        let (pull, not_before) = &watched.subject;
        if let Some(watch) = watch_of(world, watched.start)
            && world.now() >= *not_before
            && self.remarks < MOST_REMARKS
        {
            self.remarks += 1;
            let author = format!("reviewer{}", self.remarks);
            pull.comment(author.as_str(), "Please look at this.");
            world.note(Fact::Remarked(watched.thread.clone(), watch, author));
        }
    }

    /// Calls a node that claims the thread, or any if none does. Gives the call's number, unless no node is up.
    fn ask(&mut self, nodes: &Nodes, thread: &ThreadId, ask: Ask, request: Option<WatchRequest>) -> Option<usize> {
        let serving = nodes.live.values().filter(|node| node.is_serving());
        let (claiming, others): (Vec<_>, Vec<_>) = serving.partition(|node| node.claims(thread));
        let choices = [claiming, others].into_iter().find(|it| !it.is_empty())?;
        let node = nodes.world.pick(&choices);
        let (world, thread, call) = (nodes.world.clone(), thread.clone(), self.calls);
        self.calls += 1;
        world.note(Fact::Asked {
            thread: thread.clone(),
            call,
            node: node.link.node,
            ask,
        });
        node.spawn(|runtime| async move {
            let outcome = carry_out(&runtime, &thread, ask, request).await;
            world.note(Fact::Answered(thread, call, outcome.map_err(|error| error.code)));
        });
        Some(call)
    }
}

fn signal_name(start: usize) -> String {
    format!("go-{start}")
}

fn watch_of(world: &World, start: usize) -> Option<WatchId> {
    world.history().checker.outcome(start)?.ok()?
}

/// Whether a call was unavailable, or its node ended first.
fn has_failed(world: &World, call: usize) -> bool {
    let checker = &world.history().checker;
    !checker.is_open(call) && matches!(checker.outcome(call), None | Some(Err(ErrorCode::Unavailable)))
}

async fn carry_out(
    runtime: &Runtime,
    thread: &ThreadId,
    ask: Ask,
    request: Option<WatchRequest>,
) -> Result<Option<WatchId>, Error> {
    match (request, ask) {
        (Some(request), _) => Ok(Some(runtime.start(thread, request).await?.watch.id)),
        (None, Ask::Signal(start)) => runtime
            .signal(thread, Signal::new(signal_name(start)))
            .await
            .map(|_| None),
        (None, _) => runtime.act(thread, ThreadAction::Stop).await.map(|_| None),
    }
}
