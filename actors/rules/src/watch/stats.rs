//! What a listing shows of a watch's looks. No disk keeps it, so a quiet look costs no write.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{EventType, Looks, WatchView, text};

use super::Step;

/// The most rows in a watch's history of looks.
const MAX_ROWS: usize = 8;
const MAX_CAUSE_CHARS: usize = 300;
const NOTHING_NEW: &str = "nothing new";

/// Every watch has one, so what a quiet watch does not need is boxed.
#[derive(Clone, Debug, Default)]
pub struct LookStats {
    pub last_look: Option<Timestamp>,
    pub next_look: Option<Timestamp>,
    last_interval_millis: u32,
    /// The latest looks in a row that found nothing new.
    quiet: u32,
    history: Option<Box<History>>,
}

#[derive(Clone, Debug, Default)]
struct History {
    /// The looks before the quiet ones, oldest first.
    rows: VecDeque<Looks>,
    /// Why the last look was put off.
    delay: Option<Box<str>>,
    is_backing_off: bool,
}

impl LookStats {
    pub fn add_to(&self, view: &mut WatchView) {
        view.last_look = self.last_look;
        view.next_look = self.next_look;
        if let Some(delay) = self.history.as_ref().and_then(|history| history.delay.as_ref()) {
            view.last_error = Some(delay.to_string());
        }
    }

    /// The time between its last two reads.
    pub fn last_interval(&self) -> Duration {
        Duration::from_millis(self.last_interval_millis.into())
    }

    /// Whether its last read failed, so that no read may be asked of it ahead of its time.
    pub fn is_backing_off(&self) -> bool {
        self.history.as_ref().is_some_and(|history| history.is_backing_off)
    }

    /// Its last looks, oldest first.
    pub fn looks(&self) -> Vec<Looks> {
        let rows = self.history.iter().flat_map(|history| &history.rows);
        rows.cloned().chain(self.quiet_row()).collect()
    }

    pub(super) fn set_last_interval(&mut self, interval: Duration) {
        self.last_interval_millis = interval.as_millis().try_into().unwrap_or(u32::MAX);
    }

    pub(super) fn set_trouble(&mut self, delay: Option<String>, is_backing_off: bool) {
        if delay.is_some() || is_backing_off || self.history.is_some() {
            let history = self.history.get_or_insert_default();
            history.delay = delay.map(Into::into);
            history.is_backing_off = is_backing_off;
        }
    }

    /// Adds a look, whose trouble has been set. It has no `step` if it is to be taken again, or refused a start.
    pub(super) fn add_look(&mut self, step: Option<&Step>, has_changed: bool, now: Timestamp) {
        match self.result(step, has_changed) {
            Some(result) => self.add_row(result, now),
            None => self.quiet = self.quiet.saturating_add(1),
        }
        self.last_look = Some(now);
    }

    /// What a look came to, unless it found nothing new.
    fn result(&self, step: Option<&Step>, has_changed: bool) -> Option<String> {
        let cause = |cause: &str| text::one_line(cause, MAX_CAUSE_CHARS);
        if let Some(delay) = self.history.as_ref().and_then(|history| history.delay.as_ref()) {
            return Some(format!("could not tell: {}", cause(delay)));
        }
        let Step { progress, findings } = step?;
        if let Some(error) = &progress.last_error {
            return Some(format!("failed: {}", cause(error)));
        }
        let found = listed(findings.events.iter().filter_map(|event| event.event_type()));
        let off = listed(findings.turned_off.iter().copied());
        match (found, off) {
            (Some(found), Some(off)) => Some(format!("found {found}; ignored as turned off: {off}")),
            (Some(found), None) => Some(format!("found {found}")),
            (None, Some(off)) => Some(format!("ignored as turned off: {off}")),
            (None, None) => has_changed.then(|| "saw a change that is no news".into()),
        }
    }

    fn add_row(&mut self, result: String, now: Timestamp) {
        let quiet = self.quiet_row();
        self.quiet = 0;
        let rows = &mut self.history.get_or_insert_default().rows;
        rows.extend(quiet);
        match rows.back_mut().filter(|last| last.result == result) {
            Some(last) => *last = Looks::new(now, last.count.saturating_add(1), result),
            None => rows.push_back(Looks::new(now, 1, result)),
        }
        rows.drain(..rows.len().saturating_sub(MAX_ROWS));
    }

    fn quiet_row(&self) -> Option<Looks> {
        let at = self.last_look.filter(|_| self.quiet > 0)?;
        Some(Looks::new(at, self.quiet, NOTHING_NEW.into()))
    }
}

fn listed(events: impl Iterator<Item = EventType>) -> Option<String> {
    let mut names: Vec<_> = events.map(EventType::as_str).collect();
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| names.join(", "))
}
