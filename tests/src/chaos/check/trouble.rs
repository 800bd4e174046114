//! What a watch made of trouble: it gives up only for its own failures, and says when it has long been blind.

use std::{ops::Range, time::Duration};

use wakeful_protocol::{EventKind, GiveUp};

use super::{Case, Verdict, Watch, ensure};
use crate::{
    chaos::{
        history::{Fact, Order, Read, Subject},
        timing::{LONGEST_INTERVAL, MAX_BACKOFF, REREAD},
    },
    github::Fault,
};

const MAX_FAILURES: usize = 8;
const MAX_CRASHES: usize = 5;
const MAX_WAKES: usize = 10;

/// A scheduled look follows a failed one by more than this, unless the node was upset in between.
const SHORTEST_BACKOFF: Duration = Duration::from_secs(45);

pub(super) fn check<'a>(case: &Case<'a>, watch: &Watch<'a>) -> Verdict {
    let mut times_degraded = 0;
    for (index, &(place, event)) in watch.told.iter().enumerate() {
        let has_cause = match event {
            EventKind::Expired { .. } => case.deadline_reached(watch).is_some_and(|reached| reached <= place),
            EventKind::GaveUp { reason, .. } => may_give_up(case, watch, *reason, place),
            // A watch that ends on an incomplete read says so at once.
            EventKind::Degraded { .. }
                if watch
                    .told
                    .get(index + 1)
                    .is_some_and(|(_, next)| watch.fires_with(next)) =>
            {
                true
            }
            EventKind::Degraded { .. } => {
                times_degraded += 1;
                let gaps = case.gaps(watch, place).into_iter();
                times_degraded <= gaps.map(|gap| occasions_to_degrade(case, gap)).sum::<usize>()
            }
            _ => true,
        };
        ensure(has_cause, watch.thread, || {
            format!("{watch} had no cause for {event:?}")
        })?;
    }
    let is_silent = !watch.has_told(|event| matches!(event, EventKind::Degraded { .. }));
    ensure(!(is_silent && was_long_blind(case, watch)), watch.thread, || {
        format!("{watch} said nothing of a long outage")
    })
}

fn may_give_up<'a>(case: &Case<'a>, watch: &Watch<'a>, reason: GiveUp, told_at: usize) -> bool {
    let times = |since, wanted: Fact| {
        case.between(since..told_at)
            .filter(|entry| entry.fact == wanted)
            .count()
    };
    match (reason, watch.subject) {
        (GiveUp::Failures, _) if times(watch.asked, Fact::Panic("watch")) >= MAX_CRASHES && blames_crashes(watch) => {
            true
        }
        _ if watch.attached => false,
        (GiveUp::Failures, Subject::Pull(_) | Subject::Issue(_)) => case
            .gaps(watch, told_at)
            .into_iter()
            .any(|gap| failed_looks(case, watch.subject, gap) >= MAX_FAILURES),
        (GiveUp::Failures, Subject::Output(_)) => times(watch.asked, Fact::RunFailed(watch.number)) >= MAX_FAILURES,
        (GiveUp::WakeLimit, _) => {
            // Only bots edit here, and their edits do not count.
            let counts = |event: &EventKind| !matches!(event, EventKind::Remark(remark) if remark.edited);
            watch.told.iter().filter(|(_, event)| counts(event)).count() > MAX_WAKES
        }
        (GiveUp::Lost, Subject::Build(number)) => {
            let launch = Fact::Launched {
                thread: watch.thread,
                number: *number,
            };
            let loss = Fact::BuildEnded {
                number: *number,
                code: None,
            };
            // A start that is stored but not answered may never have let its command begin.
            times(0, loss) > 0 || (times(0, launch) == 0 && watch.answered.is_none())
        }
        (GiveUp::AccessLost, _) => times(0, Fact::Ordered(watch.thread, Order::Restrict(true))) > 0,
        _ => false,
    }
}

fn blames_crashes(watch: &Watch<'_>) -> bool {
    watch.has_told(|event| matches!(event, EventKind::GaveUp { cause, .. } if cause.contains("crashed")))
}

/// The most scheduled looks at a target that can have failed through its own fault.
fn failed_looks(case: &Case<'_>, target: &Subject, gap: Range<usize>) -> usize {
    let mut count = 0;
    let mut is_hidden = false;
    let mut others_succeed = true;
    let mut next_look = Duration::ZERO;
    for (place, entry) in case.between(0..gap.end).enumerate() {
        match &entry.fact {
            Fact::Spoiled(subject, poison) if subject == target => is_hidden = poison.is_none(),
            Fact::Mended => is_hidden = false,
            fact if fact.upsets_the_node() => next_look = Duration::ZERO,
            Fact::Read(read) if gap.contains(&place) => {
                let is_missing =
                    read.subjects.contains(target) && read.fault.map_or(is_hidden, |fault| fault == Fault::Saml);
                let is_own = is_missing || (others_succeed && fails_alone(case, read, target));
                if is_own && entry.elapsed >= next_look {
                    count += 1;
                    others_succeed = false;
                    next_look = entry.elapsed + SHORTEST_BACKOFF;
                }
                others_succeed |= read.fault.is_none() && read.subjects.iter().any(|subject| subject != target);
            }
            _ => {}
        }
    }
    count
}

fn fails_alone(case: &Case<'_>, read: &Read, target: &Subject) -> bool {
    let is_part = |subject: &Subject| match (subject, target) {
        (Subject::Commit(sha), &Subject::Pull(pull)) => {
            let pushed = Fact::Pushed {
                pull,
                head: sha.clone(),
            };
            case.facts().any(|(_, fact)| *fact == pushed)
        }
        _ => subject == target,
    };
    read.fault.is_some_and(may_be_a_targets) && !read.subjects.is_empty() && read.subjects.iter().all(is_part)
}

/// Whether one target could bring this fault on a request, as opposed to the network, the token or the quota.
fn may_be_a_targets(fault: Fault) -> bool {
    use Fault::*;
    matches!(
        fault,
        ServerError | BadGateway | Timeout | SlowTimeout | ResourceLimits | Garbage | CutOff | Dropped | Hang
    )
}

fn is_a_pause(fault: Fault) -> bool {
    matches!(
        fault,
        Fault::RateLimit { .. } | Fault::SecondaryLimit { .. } | Fault::Unavailable { .. }
    )
}

/// How often a watch may tell `degraded` in one stretch with no clear read.
fn occasions_to_degrade(case: &Case<'_>, gap: Range<usize>) -> usize {
    let facts = || case.between(gap.clone()).map(|entry| &entry.fact);
    let reads = || facts().filter_map(|fact| if let Fact::Read(read) = fact { Some(read) } else { None });
    let is_trouble = |read: &Read| read.is_partial || read.fault.is_some_and(|fault| !is_a_pause(fault));
    let has_trouble = reads().any(is_trouble) || facts().any(|fact| *fact == Fact::NoToken);
    // The node allows a hundredth for the drift between its two clocks.
    if !has_trouble || !case.may_have_passed(REREAD.mul_f64(0.99), gap.start, gap.end) {
        return 0;
    }
    // Once the trouble has begun, only a good read makes it news again.
    1 + reads()
        .skip_while(|read| read.is_flawless())
        .filter(|read| read.fault.is_none())
        .count()
}

/// Whether a watch lived through an outage of which it had to tell.
fn was_long_blind(case: &Case<'_>, watch: &Watch<'_>) -> bool {
    let reads_github = matches!(
        watch.subject,
        Subject::Pull(_) | Subject::Commit(_) | Subject::Issue(_) | Subject::Shipment(..)
    );
    let Some((answered, _)) = watch
        .answered
        .filter(|_| reads_github && case.lasted(watch, case.settled))
    else {
        return false;
    };
    let enough = REREAD + LONGEST_INTERVAL + 3 * MAX_BACKOFF;
    let is_break = |fact: &Fact| fact.upsets_the_node() || matches!(fact, Fact::Mended | Fact::Outage(_));
    case.facts().skip(answered).any(|(place, fact)| {
        let Fact::Outage(outage) = fact else { return false };
        let end = case
            .between(place + 1..case.settled)
            .find(|entry| is_break(&entry.fact));
        !is_a_pause(outage.fault()) && end.is_some_and(|end| end.elapsed >= case.elapsed(place) + enough)
    })
}
