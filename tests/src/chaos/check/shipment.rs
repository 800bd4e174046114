//! What a watch on a shipment tells, and when a release is news to it.

use wakeful_protocol::{DeploymentState, EventKind};

use super::{
    Case, Watch,
    truth::{Item, Truth},
};
use crate::chaos::{history::Subject, shipment::Step};

/// The result that an event tells, if its watch is on a shipment.
pub(super) fn item(watch: &Watch<'_>, event: &EventKind) -> Option<Item> {
    let Subject::Shipment(..) = watch.subject else {
        return None;
    };
    Some(Item::Shipped(match event {
        EventKind::ChecksPassed { .. } => true,
        EventKind::ChecksFailed { .. } | EventKind::NoChecks { .. } => false,
        EventKind::Deployed(deployment) => deployment.state == DeploymentState::Success,
        EventKind::Released(release) => release.tag == "v1.1",
        _ => return None,
    }))
}

/// A release that a pattern's first look saw is no news. One that it may have seen is neither wrong nor owed.
pub(super) fn apply_baseline(case: &Case<'_>, watch: &Watch<'_>, truths: &mut Vec<Truth>) {
    let Subject::Shipment(number, Step::NextRelease) = *watch.subject else {
        return;
    };
    let (answered, read) = watch.answered.unwrap_or((case.ended, false));
    truths.retain(|truth| !(read && truth.place < watch.asked));
    // With no first look it goes by times. A promotion has none, and a clock may have been set.
    let has_true_time = number.is_multiple_of(2) && !case.clock_was_set(0);
    for truth in truths {
        truth.doubtful = truth.place < answered || !(read || has_true_time || truth.place > case.calm);
    }
}
