//! The latest read of each ticket that some watch holds, which a host can have without a request.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use wakeful_forge::Target;
use wakeful_protocol::TicketSnapshot;

#[derive(Default)]
pub(super) struct Snapshots(Mutex<BTreeMap<Arc<Target>, Claimed>>);

#[derive(Default)]
struct Claimed {
    claims: u32,
    latest: Option<TicketSnapshot>,
}

impl Snapshots {
    pub(super) fn get(&self, target: &Target) -> Option<TicketSnapshot> {
        self.0.lock().get(target)?.latest.clone()
    }
}

/// A watch's claim on a ticket's snapshot, which goes with the last claim.
pub(super) struct Claim {
    snapshots: Arc<Snapshots>,
    target: Arc<Target>,
}

impl Claim {
    pub(super) fn new(snapshots: &Arc<Snapshots>, target: &Arc<Target>) -> Self {
        snapshots.0.lock().entry(target.clone()).or_default().claims += 1;
        Self {
            snapshots: snapshots.clone(),
            target: target.clone(),
        }
    }

    pub(super) fn is_on(&self, target: &Target) -> bool {
        *self.target == *target
    }

    pub(super) fn update(&self, snapshot: &TicketSnapshot) {
        if let Some(claimed) = self.snapshots.0.lock().get_mut(&self.target) {
            claimed.latest = Some(snapshot.clone());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut snapshots = self.snapshots.0.lock();
        if let Some(claimed) = snapshots.get_mut(&self.target) {
            claimed.claims -= 1;
            if claimed.claims == 0 {
                snapshots.remove(&self.target);
            }
        }
    }
}
