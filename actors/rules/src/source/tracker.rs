//! A watch's hold on a forge's target: its node, the fingerprint last recorded, and whether reads are complete.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Incomplete, Known, Marks, Node, Reading, Target};
use wakeful_protocol::EventKind;

use super::{Interest, StepContext};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    target: Arc<Target>,
    node: Option<Arc<Node>>,
    marks: Marks,
    checks_gap: Option<Incomplete>,
    remarks_gap: Option<Incomplete>,
    degraded: Option<Degraded>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Degraded {
    Since(Timestamp),
    Told,
}

impl Tracker {
    pub fn new(target: Target) -> Self {
        let target = Arc::new(target);
        Self {
            target,
            node: None,
            marks: Marks::default(),
            checks_gap: None,
            remarks_gap: None,
            degraded: None,
        }
    }

    pub fn target(&self) -> &Arc<Target> {
        &self.target
    }

    /// Names the same target in its canonical way.
    pub(crate) fn respell(&mut self, target: Target) {
        if *self.target != target {
            self.target = Arc::new(target);
        }
    }

    /// The forge's own spelling, once it has been read.
    pub fn url(&self) -> Option<&str> {
        self.node.as_ref().map(|node| node.url.as_str())
    }

    /// Whether both have one target, by spelling or, after a rename, by node.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.target == other.target
            || self
                .node
                .as_ref()
                .zip(other.node.as_ref())
                .is_some_and(|(a, b)| a.id == b.id)
    }

    /// Adds what it knows to what its watch knows. `head` is the commit whose checks were last asked for.
    pub fn interest(&self, known: Known, head: Option<&str>) -> Interest {
        let marks = Marks {
            remarks: self.marks.remarks.filter(|_| self.remarks_gap.is_none()),
            ..self.marks
        };
        let checks_too_long = head.filter(|_| self.checks_are_too_long()).map(String::from);
        Interest {
            target: self.target.clone(),
            node: self.node.clone(),
            head: head.map(Into::into),
            known: Known {
                marks,
                checks_too_long,
                ..known
            },
            ticket_as_given: None,
        }
    }

    /// Records a fingerprint, together with whether the reads that it caused were complete.
    pub fn record(&mut self, reading: &Reading) {
        if self.node.as_deref() != Some(&reading.node) {
            self.node = Some(Arc::new(reading.node.clone()));
        }
        // Webhooks know a repository only by its present name, and its old one may be given to another.
        if !reading.node.is_in(self.target.repository()) {
            self.respell(self.target.moved_to(reading.node.repository(self.target.repository())));
        }
        self.marks = self.marks.then(reading.marks);
        if let Some(checks) = &reading.checks {
            self.checks_gap = checks.gap.clone();
        }
        if let Some(remarks) = &reading.remarks {
            self.remarks_gap = remarks.as_ref().err().cloned();
        }
    }

    /// Has the next look read the detail again.
    pub(crate) fn distrust_status(&mut self) {
        self.marks.status = None;
    }

    /// Has the next look that shows a merge state read the detail again.
    pub(crate) fn distrust_merge_state(&mut self) {
        self.marks.merge_state = None;
    }

    /// Whether a read shows anything but the fingerprint that was last recorded.
    pub(crate) fn has_moved(&self, reading: &Reading) -> bool {
        (reading.marks.status, reading.marks.remarks) != (self.marks.status, self.marks.remarks)
    }

    /// Records why a gate could not be judged, which may lie in its rules or on another commit.
    pub(crate) fn record_gap(&mut self, gap: Option<&Incomplete>) {
        self.checks_gap = gap.cloned();
    }

    pub(crate) fn checks_are_too_long(&self) -> bool {
        self.checks_gap == Some(Incomplete::TooLong)
    }

    /// Whether the checks are incomplete, and the next read will do no better.
    pub(crate) fn checks_stay_incomplete(&self) -> bool {
        matches!(self.checks_gap, Some(Incomplete::TooLong | Incomplete::Denied(_)))
    }

    pub(crate) fn checks_are_incomplete(&self) -> bool {
        self.checks_gap.is_some()
    }

    /// Why remarks may be missing, unless that has been told.
    pub(crate) fn missing_remarks(&self) -> Option<String> {
        self.trouble()
            .filter(|_| self.remarks_gap.is_some() && self.degraded != Some(Degraded::Told))
    }

    pub(crate) fn trouble(&self) -> Option<String> {
        let gaps = [("checks", &self.checks_gap), ("remarks", &self.remarks_gap)];
        let causes = gaps
            .iter()
            .filter_map(|(list, gap)| Some(format!("the list of {list} is incomplete: {}", gap.as_ref()?)));
        causes.reduce(|first, second| format!("{first}; {second}"))
    }

    /// Says that reads are failing, unless it has said so since the last complete one.
    pub(crate) fn degrade(&mut self, cause: String) -> Option<EventKind> {
        let before = self.degraded.replace(Degraded::Told);
        (before != Some(Degraded::Told)).then_some(EventKind::Degraded { cause })
    }

    /// Says so, once, when reads have been incomplete for `reread`.
    pub(crate) fn degraded(&mut self, step: StepContext<'_>) -> Option<EventKind> {
        let Some(cause) = self.trouble() else {
            self.degraded = None;
            return None;
        };
        match *self.degraded.get_or_insert(Degraded::Since(step.now)) {
            Degraded::Since(since) if since + step.timing.reread <= step.now => self.degrade(cause),
            _ => None,
        }
    }
}

/// When the watch started by the forge's clock, whose times are whole seconds.
pub(crate) fn start_by_forge(reading: &Reading, step: StepContext<'_>) -> Timestamp {
    Timestamp::from_second(step.started_at.as_second() + reading.skew.as_secs()).unwrap_or(step.started_at)
}

/// Whether something that the forge dates `at` happened after the watch started.
pub(crate) fn is_since_start(at: Timestamp, reading: &Reading, step: StepContext<'_>) -> bool {
    at >= start_by_forge(reading, step)
}
