//! A repeating timer. Occurrences that could not be told one by one become one event.

mod recurrence;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use recurrence::Recurrence;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, EventKind, GiveUp, Kind, Schedule, Spec, duration, text};

use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, summarised},
    settings::Timing,
    source::{Clock, SourceState, StepContext},
    time,
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleWatch {
    recurrence: Recurrence,
    due: Timestamp,
    /// The earlier occurrences that its latest event stands for too.
    missed: u32,
    /// The same of the event before, if the last fold made a new one, which then takes the place of any unsent one.
    #[serde(skip)]
    missed_before: Option<u32>,
}

impl ScheduleWatch {
    fn new(recurrence: Recurrence, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        let periods = timing.min_output_interval..=timing.max_long_deadline;
        if matches!(recurrence, Recurrence::Every(period) if !periods.contains(&period)) {
            let [least, most] = [*periods.start(), *periods.end()].map(duration::format);
            return Err(Error::invalid(format!(
                "a timer cannot repeat {}; use {least} to {most}",
                recurrence.words()
            )));
        }
        let never = || Error::invalid(format!("{} never comes", text::excerpt(&recurrence.words())));
        Ok(Self {
            due: recurrence.after(now)?.ok_or_else(never)?,
            recurrence,
            missed: 0,
            missed_before: None,
        })
    }

    /// Gives the latest occurrence, and moves on to the next.
    fn advance(&mut self, now: Timestamp) -> Result<Timestamp, Error> {
        let (last, missed) = self.recurrence.last_since(self.due, now)?;
        let next = self.recurrence.after(last)?;
        self.due = next.ok_or_else(|| Error::invalid("its schedule has no further time"))?;
        self.missed_before = Some(self.missed);
        self.missed = missed;
        Ok(last)
    }
}

impl WatchKind for ScheduleWatch {
    type Source = Clock;
    /// The timer's tool starts these too.
    const TOOLS: &[ToolEntry] = &[];

    fn from_spec(spec: &Spec, timing: &Timing, now: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Schedule(spec) = spec else { return None };
        let recurrence = match &spec.schedule {
            Schedule::Every(period) => Recurrence::Every(*period),
            Schedule::Cron(expression) => Recurrence::Cron {
                expression: text::one_line(expression, usize::MAX),
                zone: spec.zone.as_deref().map(|zone| text::trim(zone).into()),
            },
            _ => return None,
        };
        Some(time::zone(spec.zone.as_deref()).and_then(|_| Self::new(recurrence, timing, now)))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Timestamp {
        self.due
    }

    fn fold(&mut self, now: &Timestamp, _: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        self.missed_before = None;
        if self.due <= *now {
            match self.advance(*now) {
                Ok(due) => findings.events.push(EventKind::Timer {
                    due,
                    late_seconds: time::between(due, *now).as_secs(),
                }),
                Err(error) => findings = Findings::gave_up(GiveUp::Failures, error.message),
            }
        }
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let mut summary = format!("it is next due at {:.0}", self.due);
        if self.missed > 0 {
            let missed = text::count(self.missed as usize, "earlier occurrence");
            summary += &format!("; its latest wake stands for {missed} too");
        }
        let mut current = summarised(summary);
        current.missed = Some(self.missed);
        Description::new(
            Kind::Timer,
            self.recurrence.words(),
            "a repeating timer".into(),
            current,
        )
    }

    fn duplicate_of(&self, _: &Self, _: &Spec) -> Option<IgnoredOptions> {
        None
    }

    fn event_rule(&self, _: &EventKind) -> EventRule {
        EventRule::PLAIN
    }

    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        let (EventKind::Timer { .. }, Some(missed_before)) = (&event, self.missed_before) else {
            return Some(event);
        };
        self.missed = self.missed.saturating_add(missed_before).saturating_add(1);
        self.missed_before = Some(0);
        None
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Nothing
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: None,
        deadline: Some((timing.max_long_deadline, timing.max_long_deadline)),
        may_be_endless: true,
    }
}
