//! Which routine looks make up the next pass, given what is due and what can be paid for.

use jiff::Timestamp;
use wakeful_forge::Capabilities;

use super::{
    Ask, Budget,
    ask::Asks,
    queue::{Lane, ReadQueue},
};
use crate::time;

/// A large pass lets detail be batched too.
const PASS_TARGETS: usize = 500;
/// Where a pass can take many seconds it is smaller, since lively targets wait for its end.
const TIMED_PASS_TARGETS: usize = 100;

pub(super) enum NextPass<W> {
    Now(Vec<Asks<W>>),
    /// Nothing can go before this.
    At(Timestamp),
    NothingQueued,
}

/// Takes the next pass off the queue, and notes in the budget how far looks are held back.
pub(super) fn take<W>(
    queue: &mut ReadQueue<Box<Ask<W>>>,
    budget: &mut Budget,
    forge: &Capabilities,
    time_is_short: bool,
    now: Timestamp,
) -> NextPass<W> {
    let lively = budget.allowance(Lane::Lively, now);
    let quiet = budget.allowance(Lane::Quiet, now);
    let most = if forge.limits_time {
        TIMED_PASS_TARGETS
    } else {
        PASS_TARGETS
    };
    let whole_batches = |allowed: usize| allowed.min(most).max(forge.batch) / forge.batch * forge.batch;
    // Three quarters at most, and quiet targets ride along in the rest, so that none starves.
    let lively_share = lively
        .map_or(0, |allowed| whole_batches(allowed) * 3 / 4)
        .next_multiple_of(forge.batch);
    let mut targets = queue.take(Lane::Lively, lively_share, now);
    let size = quiet.map_or((targets.len() * 4 / 3).next_multiple_of(forge.batch), whole_batches);
    for lane in [Lane::Quiet, Lane::Lively] {
        targets.extend(queue.take(lane, size.saturating_sub(targets.len()), now));
    }

    // When each lane's first look is due, and the soonest that it can be paid for.
    let mut waiting = Vec::new();
    for (lane, allowance) in [(Lane::Lively, lively), (Lane::Quiet, quiet)] {
        if let Some(due) = queue.next_due(lane) {
            waiting.push((due, allowance.err().unwrap_or(due).max(due)));
        }
    }
    let shortage = &mut budget.shortage;
    let was_short = shortage.held.is_some() || time_is_short;
    shortage.held = waiting
        .iter()
        .copied()
        .filter(|(due, until)| until > due || (was_short && *due <= now))
        .min();
    shortage.resumes = lively.err();
    let longest = targets
        .iter()
        .flatten()
        .map(|queued| time::between(queued.ask.order.last_read, now))
        .max();
    if longest.is_some() || waiting.is_empty() {
        shortage.slowest = longest.filter(|_| was_short).unwrap_or_default();
    }

    if !targets.is_empty() {
        return NextPass::Now(targets);
    }
    waiting
        .into_iter()
        .map(|(_, until)| until)
        .min()
        .map_or(NextPass::NothingQueued, NextPass::At)
}
