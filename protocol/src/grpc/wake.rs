//! Wakes on the wire.

use super::v1;
use crate::{Error, Wake};

impl From<Wake> for v1::Wake {
    fn from(wake: Wake) -> Self {
        Self {
            id: wake.id.to_string(),
            thread: wake.thread.to_string(),
            text: wake.text,
            events: wake.events.into_iter().map(Into::into).collect(),
            watches: wake.watches.into_iter().map(Into::into).collect(),
        }
    }
}

/// A watch in a state that this release has no word for is left out, so that the wake still arrives.
impl TryFrom<v1::Wake> for Wake {
    type Error = Error;

    fn try_from(wake: v1::Wake) -> Result<Self, Error> {
        let events = wake.events.into_iter().map(TryInto::try_into);
        let watches = wake.watches.into_iter().filter_map(|watch| watch.try_into().ok());
        Ok(Self {
            id: wake.id.parse()?,
            thread: wake.thread.parse()?,
            text: wake.text,
            events: events.collect::<Result<_, _>>()?,
            watches: watches.collect(),
        })
    }
}
