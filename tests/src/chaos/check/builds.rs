//! A long command runs once, and its watch tells its true status.

use wakeful_protocol::EventKind;

use super::{Case, Verdict, Watch, ensure};
use crate::chaos::history::{Fact, Order, Subject};

pub(super) fn check(case: &Case<'_>, watch: &Watch<'_>) -> Verdict {
    let &Subject::Build(number) = watch.subject else {
        return Ok(());
    };
    let thread = watch.thread;
    let launch = Fact::Launched { thread, number };
    let launches = case.facts().filter(|(_, fact)| **fact == launch).count();
    let least = usize::from(watch.answered.is_some());
    ensure((least..=1).contains(&launches), thread, || {
        format!("{watch} ran its command {launches} times")
    })?;
    for (_, event) in &watch.told {
        if let EventKind::Finished(finished) = event {
            let code = finished.code;
            let is_true = case.facts().any(|(_, fact)| *fact == Fact::BuildEnded { number, code });
            // A loss of access kills at once. If a crash comes before that is stored, the watch finds its command killed.
            let restriction = Fact::Ordered(thread, Order::Restrict(true));
            let was_killed = finished.signal.is_some() && case.facts().any(|(_, fact)| *fact == restriction);
            ensure((is_true && code.is_some()) || was_killed, thread, || {
                format!("{watch} told {finished:?}, which is not how its command ended")
            })?;
        }
    }
    Ok(())
}
