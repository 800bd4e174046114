//! A timer fires once at a wall-clock instant: late if it must, and it never expires.

#[cfg(test)]
mod tests;
mod tool;

use std::time::Duration;

use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, EventKind, Kind, Schedule, Spec, TimerSpec, duration};

use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, WatchKind, summarised},
    settings::Timing,
    source::{Clock, SourceState, StepContext},
    time,
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimerWatch {
    due: Timestamp,
}

impl TimerWatch {
    fn new(spec: TimerSpec, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        let most = timing.max_long_deadline.max(timing.max_short_deadline);
        match spec {
            TimerSpec::After(wait) if wait <= most => Ok(Self { due: now + wait }),
            TimerSpec::At(due) if due <= now + most => Ok(Self { due }),
            _ => Err(Error::invalid(format!(
                "a timer runs for at most {}; set an earlier one",
                duration::format(most)
            ))),
        }
    }
}

fn next_time_of_day(since_midnight: Duration, zone: Option<&str>, now: Timestamp) -> Result<Timestamp, Error> {
    let zone = time::zone(zone)?;
    let next = || {
        let clock = civil::Time::midnight().checked_add(since_midnight).ok()?;
        let today = zone.to_datetime(now).date();
        let times = [today, today.tomorrow().ok()?].map(|day| zone.to_timestamp(day.to_datetime(clock)).ok());
        times.into_iter().flatten().find(|time| *time > now)
    };
    next().ok_or_else(|| Error::invalid("a time of day is less than 24 hours past midnight"))
}

impl WatchKind for TimerWatch {
    type Source = Clock;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, timing: &Timing, now: Timestamp) -> Option<Result<Self, Error>> {
        if let Spec::Schedule(spec) = spec
            && let Schedule::TimeOfDay(since_midnight) = spec.schedule
        {
            return Some(next_time_of_day(since_midnight, spec.zone.as_deref(), now).map(|due| Self { due }));
        }
        let Spec::Timer(spec) = spec else { return None };
        Some(Self::new(*spec, timing, now))
    }

    fn policy(&self) -> Policy {
        Policy::PLAIN
    }

    fn request(&self) -> Timestamp {
        self.due
    }

    fn fold(&mut self, now: &Timestamp, _: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        if self.due <= *now {
            let late_seconds = time::between(self.due, *now).as_secs();
            findings.fire(
                EventKind::Timer {
                    due: self.due,
                    late_seconds,
                },
                "its time came",
            );
        }
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let due = format!("{:.0}", self.due);
        let current = summarised(format!("set for {due}"));
        Description::new(Kind::Timer, due, "a timer".into(), current)
    }

    fn duplicate_of(&self, _: &Self, _: &Spec) -> Option<IgnoredOptions> {
        None
    }

    fn event_rule(&self, _: &EventKind) -> EventRule {
        EventRule::PLAIN
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Nothing
    }
}
