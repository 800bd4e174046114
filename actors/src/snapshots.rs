//! The latest read of each ticket that some watch holds, which a host can have without a request.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use wakeful_forge::Target;
use wakeful_protocol::TicketSnapshot;

use crate::context::{Context, lock};

#[derive(Default)]
pub(crate) struct Snapshots(Mutex<BTreeMap<Arc<Target>, Shelved>>);

#[derive(Default)]
struct Shelved {
    holders: u32,
    latest: Option<TicketSnapshot>,
}

impl Snapshots {
    pub(crate) fn get(&self, target: &Target) -> Option<TicketSnapshot> {
        lock(&self.0).get(target)?.latest.clone()
    }
}

/// A watch's claim on a ticket's snapshot, which goes with the last claim.
pub(crate) struct Claim {
    cx: Arc<Context>,
    target: Arc<Target>,
}

impl Claim {
    pub(crate) fn new(cx: &Arc<Context>, target: &Arc<Target>) -> Self {
        lock(&cx.snapshots.0).entry(target.clone()).or_default().holders += 1;
        Self { cx: cx.clone(), target: target.clone() }
    }

    pub(crate) fn is_on(&self, target: &Target) -> bool {
        *self.target == *target
    }

    pub(crate) fn update(&self, snapshot: &TicketSnapshot) {
        if let Some(shelved) = lock(&self.cx.snapshots.0).get_mut(&self.target) {
            shelved.latest = Some(snapshot.clone());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut snapshots = lock(&self.cx.snapshots.0);
        if let Some(shelved) = snapshots.get_mut(&self.target) {
            shelved.holders -= 1;
            if shelved.holders == 0 {
                snapshots.remove(&self.target);
            }
        }
    }
}
