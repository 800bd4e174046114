//! Which of a pull request's events are on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, EventType};

const OFF_BY_DEFAULT: &[EventType] = &[EventType::HeadChanged, EventType::CheckFinished];

/// The events that are not at their default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Switches(BTreeSet<EventType>);

impl Switches {
    pub(super) fn set(&mut self, on: &BTreeSet<EventType>, off: &BTreeSet<EventType>) -> Result<(), Error> {
        if let Some(event) = on.union(off).find(|event| !EventType::SWITCHES.contains(event)) {
            return Err(EventType::no_switch(event.as_str()));
        }
        if let Some(event) = on.intersection(off).next() {
            return Err(Error::invalid(format!(
                "`{event}` is turned both on and off; choose one"
            )));
        }
        for event in on.union(off) {
            if on.contains(event) != OFF_BY_DEFAULT.contains(event) {
                self.0.remove(event);
            } else {
                self.0.insert(*event);
            }
        }
        Ok(())
    }

    /// Those that are off, in words.
    pub(super) fn in_words(&self) -> Option<String> {
        let off = EventType::SWITCHES.iter().filter(|event| !self.is_on(**event));
        let off: Vec<_> = off.map(|event| event.as_str()).collect();
        (!off.is_empty()).then(|| format!("the events that are off: {}", off.join(", ")))
    }

    pub(super) fn is_on(&self, event: EventType) -> bool {
        OFF_BY_DEFAULT.contains(&event) == self.0.contains(&event)
    }
}
