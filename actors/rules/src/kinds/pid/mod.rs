//! A `pid` watch tells when a process that is already running ends. It never signals it.

#[cfg(test)]
mod tests;
mod tool;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, ErrorCode, EventKind, Finished, Kind, Spec, text};

use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, summarised},
    settings::Timing,
    source::{ProcessQuery, ProcessState, ProcessTable, SourceState, StepContext},
    time,
    tool::ToolEntry,
};

const MAX_NAME: usize = 60;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PidWatch {
    pid: u32,
    began: Option<String>,
    name: Option<String>,
    #[serde(skip)]
    has_ended: bool,
}

impl PidWatch {
    fn new(pid: u32) -> Result<Self, Error> {
        if pid == 0 || i32::try_from(pid).is_err() {
            return Err(Error::invalid(format!("{pid} is not a process id")));
        }
        Ok(Self {
            pid,
            began: None,
            name: None,
            has_ended: false,
        })
    }

    fn begin(&mut self, state: &ProcessState) -> Result<(), Error> {
        let pid = self.pid;
        match state {
            ProcessState::Running { began, name } => {
                self.began = Some(began.clone());
                self.name = Some(text::one_line(name, MAX_NAME));
                Ok(())
            }
            ProcessState::Zombie => Ok(()),
            ProcessState::Absent => Err(Error::new(
                ErrorCode::NotFound,
                format!("there is no process {pid}; it may have ended already, or be in another container"),
            )),
            ProcessState::Unreadable(cause) => Err(Error::unavailable(format!(
                "process {pid} cannot be looked at: {cause}"
            ))),
        }
    }
}

impl WatchKind for PidWatch {
    type Source = ProcessTable;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Pid(spec) = spec else { return None };
        Some(Self::new(spec.pid))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> ProcessQuery {
        ProcessQuery {
            pid: self.pid,
            began: self.began.clone(),
        }
    }

    fn fold(&mut self, state: &ProcessState, step: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        if step.is_baseline() {
            self.begin(state)?;
        }
        self.has_ended = self.request().has_ended(state);
        if self.has_ended {
            let mut finished = Finished::default();
            finished.seconds = time::between(step.started_at, step.now).as_secs();
            findings.fire(EventKind::Finished(finished), "the process ended");
        }
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let summary = if self.has_ended {
            "it has ended"
        } else {
            "it is running"
        };
        let name = self
            .name
            .as_ref()
            .map(|name| format!(" {}", text::quoted(name, MAX_NAME)));
        let label = format!("the process{}", name.unwrap_or_default());
        Description::new(Kind::Pid, self.pid.to_string(), label, summarised(summary.into()))
    }

    fn duplicate_of(&self, other: &Self, _: &Spec) -> Option<IgnoredOptions> {
        (self.pid == other.pid && self.began == other.began).then(Vec::new)
    }

    fn event_rule(&self, _: &EventKind) -> EventRule {
        EventRule::PLAIN
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Nothing
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: None,
        deadline: Some((timing.wait_deadline, timing.long_deadline)),
        may_be_endless: false,
    }
}
