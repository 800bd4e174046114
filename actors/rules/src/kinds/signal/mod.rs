//! A `signal` watch fires when its thread is sent its name.

#[cfg(test)]
mod tests;
mod tool;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, EventKind, Kind, Signalled, Spec};

use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, summarised},
    settings::Timing,
    source::{Awaited, Signals, SourceState, StepContext, signal_name},
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignalWatch {
    name: String,
    /// The hash of its URL's secret.
    secret: Option<String>,
    #[serde(skip)]
    has_come: bool,
}

impl WatchKind for SignalWatch {
    type Source = Signals;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Signal(spec) = spec else { return None };
        Some(signal_name(&spec.name).map(|name| Self {
            name,
            secret: None,
            has_come: false,
        }))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Awaited {
        Awaited {
            name: self.name.clone(),
            secret: self.secret.clone(),
        }
    }

    fn fold(&mut self, signal: &Signalled, _: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        self.has_come = true;
        findings.fire(EventKind::Signalled(signal.clone()), "the signal came");
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let summary = if self.has_come {
            "it has come"
        } else {
            "it has not come"
        };
        let label = format!("the signal {}", self.name);
        Description::new(Kind::Signal, self.name.clone(), label, summarised(summary.into()))
    }

    fn duplicate_of(&self, other: &Self, _: &Spec) -> Option<IgnoredOptions> {
        (self.name == other.name).then(Vec::new)
    }

    fn event_rule(&self, _: &EventKind) -> EventRule {
        EventRule::PLAIN
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Signal(&mut self.secret)
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: None,
        deadline: Some((timing.wait_deadline, timing.max_long_deadline)),
        may_be_endless: false,
    }
}
