//! A timer fires once at a wall-clock instant: late if it must, and it never expires.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Current, Error, EventKind, Kind, TimerSpec, duration};

use super::{Rules, Source, Watch};
use crate::{
    Timing, time,
    watch::{Folded, Moment, Ranges},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TimerWatch {
    pub(super) due: Timestamp,
}

impl TimerWatch {
    pub(super) fn new(spec: TimerSpec, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        let most = timing.max_short_deadline;
        match spec {
            TimerSpec::After(wait) if wait <= most => Ok(Self { due: now + wait }),
            TimerSpec::At(due) if due <= now + most => Ok(Self { due }),
            _ => {
                Err(Error::invalid(format!("a timer runs for at most {}; set an earlier one", duration::format(most))))
            }
        }
    }

    pub(super) fn fold(&self, moment: Moment<'_>) -> Folded {
        let mut folded = Folded::default();
        if self.due <= moment.now {
            let late_seconds = time::between(self.due, moment.now).as_secs();
            folded.fire(EventKind::Timer { due: self.due, late_seconds }, "its time came");
        }
        folded
    }
}

impl Rules for TimerWatch {
    fn kind(&self) -> Kind {
        Kind::Timer
    }

    fn target(&self) -> String {
        format!("{:.0}", self.due)
    }

    fn label(&self) -> String {
        "a timer".into()
    }

    fn ranges(&self, _: &Timing) -> Option<Ranges> {
        None
    }

    fn source(&self) -> Source {
        Source::Clock(self.due)
    }

    fn current(&self) -> Current {
        let mut current = Current::default();
        current.summary = format!("set for {}", self.target());
        current
    }

    fn is_same(&self, _: &Watch) -> bool {
        false
    }
}
