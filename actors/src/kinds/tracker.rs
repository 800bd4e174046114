//! A watch's hold on a GitHub target: its node, the fingerprint last recorded, and whether reads are complete.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::Incomplete;
use wakeful_forge::Known;
use wakeful_forge::Marks;
use wakeful_forge::Node;
use wakeful_forge::Reading;
use wakeful_forge::Target;
use wakeful_protocol::EventKind;

use super::checks::Standing;
use crate::{coalescer::Interest, watch::Moment};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tracker {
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
    pub(super) fn new(target: Target) -> Self {
        let target = Arc::new(target);
        Self { target, node: None, marks: Marks::default(), checks_gap: None, remarks_gap: None, degraded: None }
    }

    pub(super) fn target(&self) -> &Arc<Target> {
        &self.target
    }

    /// Names the same target in its canonical way.
    pub(super) fn respell(&mut self, target: Target) {
        if *self.target != target {
            self.target = Arc::new(target);
        }
    }

    /// GitHub's own spelling, once it has been read.
    pub(crate) fn url(&self) -> Option<&str> {
        self.node.as_ref().map(|node| node.url.as_str())
    }

    /// Whether both have one target, by spelling or, after a rename, by node.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.target == other.target || self.node.as_ref().zip(other.node.as_ref()).is_some_and(|(a, b)| a.id == b.id)
    }

    /// Adds what it knows to what its watch knows. `head` is the commit whose checks were last asked for.
    pub(super) fn interest(&self, known: Known, head: Option<&str>) -> Interest {
        let mut marks = self.marks;
        marks.remarks.take_if(|_| self.remarks_gap.is_some());
        let known =
            Known { marks, checks_too_long: head.filter(|_| self.checks_are_too_long()).map(String::from), ..known };
        Interest { target: self.target.clone(), node: self.node.clone(), head: head.map(Into::into), known }
    }

    /// Records a fingerprint, together with whether the reads that it caused were complete.
    pub(super) fn record(&mut self, reading: &Reading) {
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
    pub(super) fn distrust_status(&mut self) {
        self.marks.status = None;
    }

    /// Records why a gate could not be judged, which may lie in its rules or on another commit.
    pub(super) fn record_gap(&mut self, gap: Option<&Incomplete>) {
        self.checks_gap = gap.cloned();
    }

    pub(super) fn checks_are_too_long(&self) -> bool {
        self.checks_gap == Some(Incomplete::TooLong)
    }

    /// Whether each look has to read the checks. A list that is too long is not read again.
    pub(super) fn follows(&self, standing: Option<&Standing>) -> bool {
        standing.is_some_and(Standing::is_in_flight) && !self.checks_are_too_long()
    }

    /// Whether the checks are incomplete, and the next read will do no better.
    pub(super) fn checks_stay_incomplete(&self) -> bool {
        matches!(self.checks_gap, Some(Incomplete::TooLong | Incomplete::Denied(_)))
    }

    /// The standing, unless the last read could not confirm it.
    pub(super) fn confirmed<'a>(&self, standing: Option<&'a Standing>) -> Option<&'a Standing> {
        standing.filter(|standing| self.checks_gap.is_none() || standing.is_partial())
    }

    pub(super) fn checks_are_incomplete(&self) -> bool {
        self.checks_gap.is_some()
    }

    /// Why remarks may be missing, unless that has been told.
    pub(super) fn missing_remarks(&self) -> Option<String> {
        self.trouble().filter(|_| self.remarks_gap.is_some() && self.degraded != Some(Degraded::Told))
    }

    pub(super) fn trouble(&self) -> Option<String> {
        let gaps = [("checks", &self.checks_gap), ("remarks", &self.remarks_gap)];
        let causes =
            gaps.iter().filter_map(|(list, gap)| Some(format!("the list of {list} is incomplete: {}", gap.as_ref()?)));
        causes.reduce(|first, second| format!("{first}; {second}"))
    }

    /// Says that reads are failing, unless it has said so since the last complete one.
    pub(crate) fn degrade(&mut self, cause: String) -> Option<EventKind> {
        let before = self.degraded.replace(Degraded::Told);
        (before != Some(Degraded::Told)).then_some(EventKind::Degraded { cause })
    }

    /// Says so, once, when reads have been incomplete for `reread`.
    pub(super) fn degraded(&mut self, moment: Moment<'_>) -> Option<EventKind> {
        let Some(cause) = self.trouble() else {
            self.degraded = None;
            return None;
        };
        match *self.degraded.get_or_insert(Degraded::Since(moment.now)) {
            Degraded::Since(since) if since + moment.timing.reread <= moment.now => self.degrade(cause),
            _ => None,
        }
    }
}

/// When the watch started by GitHub's clock, whose times are whole seconds.
pub(super) fn start_by_github(reading: &Reading, moment: Moment<'_>) -> Timestamp {
    Timestamp::from_second(moment.started_at.as_second() + reading.skew.as_secs()).unwrap_or(moment.started_at)
}

/// Whether something that GitHub dates `at` happened after the watch started.
pub(super) fn is_since_start(at: Timestamp, reading: &Reading, moment: Moment<'_>) -> bool {
    at >= start_by_github(reading, moment)
}
