//! The nodes of a cluster, stepped together.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::FutureExt;
use wakeful_actors::{Runtime, Timing};
use wakeful_protocol::{ThreadId, Wake};
use wakeful_storage::cluster::{Database, MemoryDatabase};

use super::{database::done, history::Fact, link::Silence, node::Node, world::World};
use crate::sim::MINUTE;

/// How far the time moves in one step.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// A cluster on simulated time. It builds Tokio runtimes of its own, so use it from a plain `#[test]`.
pub struct Nodes {
    pub(super) world: Arc<World>,
    pub(super) live: BTreeMap<usize, Node>,
    /// The threads that each node subscribes to while it runs them.
    subscribed: Vec<ThreadId>,
    started: usize,
}

/// No nodes yet, the default settings, and no faults but those that a test makes.
impl Default for Nodes {
    fn default() -> Self {
        Self::new(World::new(0, Timing::default()), Vec::new())
    }
}

impl Nodes {
    pub(super) fn new(world: World, subscribed: Vec<ThreadId>) -> Self {
        Self {
            world: Arc::new(world),
            live: BTreeMap::new(),
            subscribed,
            started: 0,
        }
    }

    /// Starts a node, and gives its number.
    pub fn add(&mut self) -> usize {
        let number = self.started;
        self.started += 1;
        self.live
            .insert(number, Node::start(number, &self.world, &self.subscribed));
        number
    }

    /// Ends a node without warning.
    pub fn kill(&mut self, node: usize) {
        self.live.remove(&node);
        self.world.note(Fact::Down(node));
    }

    /// Tells a node to stop.
    pub fn shut_down(&mut self, node: usize) {
        self.live.get_mut(&node).expect("the node is live").shut_down();
    }

    /// Has every call to the database fail, for so long.
    pub fn take_database_away(&self, length: Duration) {
        for node in self.live.values() {
            node.link.cut(length, Silence::Fails);
        }
    }

    pub(super) fn tick(&mut self) {
        self.world.clock.advance(TICK);
        self.world.land_late_calls();
        let mut running = Vec::from_iter(self.live.values().filter(|node| !node.link.is_paused()));
        while !running.is_empty() {
            running.swap_remove(self.world.draw(running.len())).step();
        }
        for (number, _) in self.live.extract_if(.., |_, node| node.has_stopped()) {
            self.world.note(Fact::Down(number));
        }
    }

    /// Lets time pass until something is so, and gives whether that took no more than `limit`.
    pub fn pass_until(&mut self, limit: Duration, is_so: impl Fn(&Self) -> bool) -> bool {
        let end = self.world.now() + limit;
        while !is_so(self) {
            if self.world.now() >= end {
                return false;
            }
            self.tick();
        }
        true
    }

    /// Lets time pass.
    pub fn pass(&mut self, time: Duration) {
        self.pass_until(time, |_| false);
    }

    /// Makes a call on a node, and lets time pass until it has returned.
    pub fn call<F>(&mut self, node: usize, call: impl FnOnce(Runtime) -> F) -> F::Output
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let task = self.live[&node].spawn(call);
        self.pass_until(MINUTE, |_| task.is_finished());
        task.now_or_never().expect("a call returns within a minute").unwrap()
    }

    /// The first node that takes a thread for its own.
    pub fn node_of(&self, thread: &ThreadId) -> Option<usize> {
        let found = self.live.iter().find(|(_, node)| node.claims(thread));
        found.map(|(number, _)| *number)
    }

    /// How many shards each node runs, oldest first.
    pub fn shares(&self) -> Vec<usize> {
        self.live.values().map(Node::share).collect()
    }

    /// Whether every shard runs, in even shares, and the database lists just those shares.
    pub(super) fn is_even(&self) -> bool {
        let mut shares = self.shares();
        let members = done(self.world.database.members());
        let mut listed = Vec::from_iter(members.iter().map(|member| member.shards.len()));
        shares.sort_unstable();
        listed.sort_unstable();
        shares == listed && shares.iter().sum::<usize>() == 256 && shares[shares.len() - 1] - shares[0] <= 1
    }

    /// The database itself, with no faults in the way.
    pub fn database(&self) -> &MemoryDatabase {
        &self.world.database
    }

    /// Every wake that the agents have taken.
    pub fn taken(&self) -> Vec<Wake> {
        self.world.inbox.lock().unwrap().clone()
    }
}
