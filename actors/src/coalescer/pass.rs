//! Which routine looks make up the next pass, given what is due and what can be paid for. Pure: it is handed the time.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Ask, Bookings, Budget,
    agenda::{Agenda, BATCH, Lane},
};
use crate::time::{self, SECOND};

/// A large pass lets detail be batched too.
const PASS_TARGETS: usize = 500;
/// Where a pass can take many seconds it is smaller, since lively targets wait for its end.
const TIMED_PASS_TARGETS: usize = 100;

/// How things stand with the time that the host will work for a token.
#[derive(Clone, Copy)]
pub(super) struct HostTime {
    pub(super) is_limited: bool,
    pub(super) is_short: bool,
}

/// How far a lack of points or of time is holding looks back.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shortage {
    /// When the first look that waits for points falls due, and the soonest that it can go.
    held: Option<(Timestamp, Timestamp)>,
    /// The longest time between two looks in the last pass, if that was held back.
    slowest: Duration,
    /// Until when no routine look can be paid for.
    pub(crate) resumes: Option<Timestamp>,
}

impl Shortage {
    /// The longest that a watch now goes between looks, if that is longer than it asked for.
    pub(crate) fn slowed_to(&self, now: Timestamp) -> Option<Duration> {
        let wait = self.held.map(|(due, until)| time::between(due, until.max(now)));
        Some(self.slowest.max(wait.unwrap_or_default())).filter(|slowed| *slowed >= SECOND)
    }
}

/// Takes the next pass off the agenda, or says when to try again.
pub(super) fn take(
    agenda: &mut Agenda<Box<Ask>>,
    budget: &mut Budget,
    host_time: HostTime,
    now: Timestamp,
) -> Result<Vec<Bookings>, Option<Timestamp>> {
    let [lively, quiet] = [Lane::Lively, Lane::Quiet].map(|lane| budget.allows(lane, now));
    let most = if host_time.is_limited { TIMED_PASS_TARGETS } else { PASS_TARGETS };
    let room = |allowed: usize| allowed.clamp(BATCH, most) / BATCH * BATCH;
    // Three quarters at most, and quiet targets ride along in the rest, so that none starves.
    let first = lively.map_or(0, |allowed| room(allowed) * 3 / 4).next_multiple_of(BATCH);
    let mut targets = agenda.take(Lane::Lively, first, now);
    let full = quiet.map_or((targets.len() * 4 / 3).next_multiple_of(BATCH), room);
    for lane in [Lane::Quiet, Lane::Lively] {
        targets.extend(agenda.take(lane, full.saturating_sub(targets.len()), now));
    }

    let shortage = &mut budget.shortage;
    let was_short = shortage.held.is_some() || host_time.is_short;
    let waiting = [(Lane::Lively, lively), (Lane::Quiet, quiet)]
        .map(|(lane, allowed)| agenda.next_due(lane).map(|due| (due, allowed.err().unwrap_or(due).max(due))));
    let waiting = || waiting.into_iter().flatten();
    shortage.held = waiting().filter(|(due, until)| until > due || (was_short && *due <= now)).min();
    shortage.resumes = lively.err();
    let longest = targets.iter().flatten().map(|booking| time::between(booking.ask.last_read, now)).max();
    if longest.is_some() || waiting().next().is_none() {
        shortage.slowest = longest.filter(|_| was_short).unwrap_or_default();
    }
    if targets.is_empty() { Err(waiting().map(|(_, until)| until).min()) } else { Ok(targets) }
}
