//! Which of a pull request's events are on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, EventType};

const ON_BY_DEFAULT: &[EventType] = &[
    EventType::ChecksFailed,
    EventType::ChecksPassed,
    EventType::NoChecks,
    EventType::ApprovalNeeded,
    EventType::Stalled,
    EventType::Remark,
    EventType::Reaction,
    EventType::Conflict,
    EventType::Behind,
    EventType::Ready,
    EventType::QueueRemoved,
    EventType::Degraded,
    EventType::Merged,
    EventType::Closed,
    EventType::Expired,
    EventType::GaveUp,
];
const OFF_BY_DEFAULT: &[EventType] = &[EventType::HeadChanged, EventType::CheckFinished];

/// The events that are not at their default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Switches(BTreeSet<EventType>);

impl Switches {
    pub(super) fn set(&mut self, on: &BTreeSet<EventType>, off: &BTreeSet<EventType>) -> Result<(), Error> {
        let known = [ON_BY_DEFAULT, OFF_BY_DEFAULT].concat();
        if let Some(event) = on.union(off).find(|event| !known.contains(event)) {
            let known = known.iter().map(|event| event.as_str()).collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!(
                "a pull request has no event `{event}`; use one of: {known}"
            )));
        }
        if let Some(event) = on.intersection(off).next() {
            return Err(Error::invalid(format!(
                "`{event}` is turned both on and off; choose one"
            )));
        }
        for event in on.union(off) {
            if on.contains(event) == ON_BY_DEFAULT.contains(event) {
                self.0.remove(event);
            } else {
                self.0.insert(*event);
            }
        }
        Ok(())
    }

    pub(super) fn is_on(&self, event: EventType) -> bool {
        OFF_BY_DEFAULT.contains(&event) == self.0.contains(&event)
    }
}
