//! A repeating timer tells no occurrence early or twice, and in the calm leaves none out.

use wakeful_protocol::EventKind;

use super::{Case, Verdict, Watch, ensure};
use crate::chaos::history::Subject;

pub(super) fn check(case: &Case<'_>, watch: &Watch<'_>) -> Verdict {
    let &Subject::Schedule(period) = watch.subject else {
        return Ok(());
    };
    let mut last = None;
    for &(place, event) in &watch.told {
        let &EventKind::Timer { due, .. } = event else {
            continue;
        };
        let has_come = (watch.asked..=place).any(|place| case.latest_time(place) >= due);
        ensure(has_come || case.clock_was_set(0), watch.thread, || {
            format!("{watch} told {due} before it had come")
        })?;
        ensure(last.is_none_or(|last| last + period <= due), watch.thread, || {
            format!("{watch} told {due} within a period of the one before")
        })?;
        last = Some(due);
    }
    let Some((answered, _)) = watch.answered.filter(|_| !case.clock_was_set(0)) else {
        return Ok(());
    };
    let from = answered.max(case.calm);
    let by = case.place_at(case.elapsed(from) + period + watch.every);
    let has_told = watch.told.iter().any(|(place, _)| (from..by).contains(place));
    let is_owed = by <= case.idled && case.lasted(watch, by);
    ensure(has_told || !is_owed, watch.thread, || {
        format!("{watch} let a whole period pass in the calm")
    })
}
