//! One node's way to the world, on which calls to the database fail, hang, lose their replies or arrive late.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use wakeful_storage::StoreError;

use super::{history::Fact, nodes::TICK, tally::Count, world::World};
use crate::sim::pass;

/// How a call with no answer looks to its caller.
#[derive(Clone, Copy, Debug)]
pub(super) enum Silence {
    Fails,
    Hangs,
}

pub(super) const SILENCES: [Silence; 3] = [Silence::Fails, Silence::Fails, Silence::Hangs];

impl Silence {
    async fn meet<T>(self) -> Result<T, StoreError> {
        match self {
            Self::Fails => Err(StoreError::Io {
                operation: "reach the database",
                cause: "the connection was reset".into(),
            }),
            Self::Hangs => pending().await,
        }
    }
}

pub(super) struct Link {
    pub(super) node: usize,
    pub(super) world: Arc<World>,
    paused_until: Mutex<Duration>,
    cut_until: Mutex<(Duration, Silence)>,
}

impl Link {
    pub(super) fn new(node: usize, world: &Arc<World>) -> Self {
        Self {
            node,
            world: world.clone(),
            paused_until: Mutex::default(),
            cut_until: Mutex::new((Duration::ZERO, Silence::Fails)),
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.world.now() < *self.paused_until.lock().unwrap()
    }

    pub(super) fn is_cut(&self) -> bool {
        self.world.now() < self.cut_until.lock().unwrap().0
    }

    /// Stops the node from the next tick, for up to two and a half leases.
    pub(super) fn pause(&self) {
        let Self { node, world, .. } = self;
        if self.is_paused() {
            return;
        }
        let length = 2 * TICK + world.up_to(world.timing.lease * 5 / 2);
        *self.paused_until.lock().unwrap() = world.now() + length;
        let count = if length > world.timing.lease {
            Count::LongPause
        } else {
            Count::ShortPause
        };
        world.fault(count, format!("n{node} is PAUSED for {length:.1?}"));
    }

    /// Pauses the node at a moment that matters, if the seed has it so.
    pub(super) fn may_pause(&self, moment: Count) {
        if !self.is_paused() && self.world.strikes(self.world.odds().aimed_pause) {
            self.world.count(moment);
            self.pause();
        }
    }

    pub(super) fn cut(&self, length: Duration, silence: Silence) {
        *self.cut_until.lock().unwrap() = (self.world.now() + length, silence);
    }

    /// Takes a call to the database, where `work` carries it out.
    pub(super) async fn carry<T: Send>(
        &self,
        name: &'static str,
        work: impl FnOnce(&World) -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let Self { node, world, .. } = self;
        if self.is_cut() {
            let (_, silence) = *self.cut_until.lock().unwrap();
            return silence.meet().await;
        }
        let (chance, lost, late) = match name {
            "write" => (world.odds().commit, Count::LostCommitReply, Count::LateCommit),
            // These come many times a second, or by the hundred.
            "members" | "scan" => (world.odds().other_call / 30.0, Count::LostReply, Count::LateCall),
            _ => (world.odds().other_call, Count::LostReply, Count::LateCall),
        };
        if !world.strikes(chance) {
            return Ok(work(world));
        }
        let silence = world.pick(&SILENCES);
        match world.draw(3) {
            0 => {
                let answer = work(world);
                pass(world.up_to(world.timing.lease / 2)).await;
                return Ok(answer);
            }
            1 => {
                world.fault(lost, format!("n{node} loses the reply to a {name}, which {silence:?}"));
                work(world);
            }
            _ => {
                world.note(Fact::Fault(format!("a {name} of n{node} is held up, and {silence:?}")));
                let arrival = format!("the {name} that n{node} sent at {:.1?} ARRIVES", world.now());
                let at = world.now() + world.up_to(world.timing.lease * world.pick(&[1, 3]));
                let land = move |world: &World| {
                    world.fault(late, arrival);
                    work(world);
                };
                world.late_calls.lock().unwrap().push((at, Box::new(land)));
            }
        }
        silence.meet().await
    }
}
