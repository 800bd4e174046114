//! What a watch said about checks that do not come or do not move: only after the wait, and once for each commit.

use std::collections::BTreeSet;

use wakeful_protocol::EventKind;

use super::{Case, Verdict, Watch, ensure};
use crate::{
    chaos::{
        history::{Fact, Gate},
        timing::{NO_CHECKS_AFTER, STALLED_AFTER},
    },
    sim::SECOND,
};

pub(super) fn check(case: &Case<'_>, watch: &Watch<'_>) -> Verdict {
    let mut said = BTreeSet::new();
    for &(told_at, event) in &watch.told {
        let (what, head, has_cause) = match event {
            EventKind::NoChecks { head, .. } => ("no_checks", head, may_lack_checks(case, head, told_at)),
            EventKind::Stalled { head, .. } => ("stalled", head, may_have_stalled(case, head, told_at)),
            _ => continue,
        };
        ensure(has_cause, watch.thread, || {
            format!("{watch} told {what} of {head:?} with no cause")
        })?;
        let is_new = said.insert((what, head));
        ensure(is_new, watch.thread, || {
            format!("{watch} told {what} of {head:?} twice")
        })?;
    }
    Ok(())
}

fn may_lack_checks(case: &Case<'_>, commit: &str, told_at: usize) -> bool {
    case.facts().take(told_at).any(|(place, fact)| match fact {
        Fact::Pushed { head, .. } => head == commit && case.may_have_passed(NO_CHECKS_AFTER, place, told_at),
        Fact::Checks { head, checks, .. } => head == commit && checks.all == Gate::Skipped,
        _ => false,
    })
}

fn may_have_stalled(case: &Case<'_>, commit: &str, told_at: usize) -> bool {
    case.facts().take(told_at).any(|(place, fact)| match fact {
        Fact::Checks { head, checks, .. } if head == commit && checks.all == Gate::Pending => {
            // GitHub's times may round a second away.
            case.may_have_passed(STALLED_AFTER - SECOND, place, told_at)
        }
        _ => false,
    })
}
