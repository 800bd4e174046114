//! How deeply each target of a read is read.
//!
//! A pull request's merge state takes most of GitHub's time. So while that is short, a pass asks it of only a few, in
//! turn, and of any whose fingerprint has moved. Their rereads wait for that turn too.

use std::time::Duration;

use jiff::Timestamp;
use wakeful_forge::{Target, Want};

use super::{
    ask::{Asks, QueuedAsk, target_of},
    queue::Lane,
};
use crate::time;

/// While time is short, one pull request in this many has its merge state read.
const TURNS: usize = 6;

/// What a read has to save on.
#[derive(Clone, Copy)]
pub(super) struct Savings {
    /// How far a reread is put off for each interval that its look is late. Else rereads alone would use the budget.
    pub(super) reread_stretch: Duration,
    pub(super) time_is_short: bool,
}

pub(super) fn wants<W>(targets: &[Asks<W>], savings: Savings, now: Timestamp) -> Vec<Want> {
    let mut wants: Vec<_> = targets.iter().map(|asks| want(asks, savings, now)).collect();
    if savings.time_is_short {
        let can_wait = |at: &usize| targets[*at].iter().all(|queued| queued.lane != Lane::Urgent);
        let is_pull = |at: &usize| matches!(wants[*at].target, Target::Pull(_));
        let mut pulls: Vec<_> = (0..wants.len()).filter(is_pull).filter(can_wait).collect();
        pulls.sort_by_key(|at| {
            targets[*at]
                .iter()
                .map(|queued| queued.ask.order.last_thorough_read)
                .min()
        });
        for at in &pulls[pulls.len().div_ceil(TURNS)..] {
            wants[*at].thrifty = true;
            wants[*at].afresh = false;
        }
    }
    wants
}

fn want<W>(asks: &Asks<W>, savings: Savings, now: Timestamp) -> Want {
    let interests = || asks.iter().map(|queued| &queued.ask.order.interest);
    Want {
        target: Target::clone(target_of(asks)),
        node: interests().find_map(|interest| interest.node.as_deref().cloned()),
        known: interests().map(|interest| interest.known.clone()).collect(),
        afresh: asks.iter().any(|queued| is_due_a_reread(queued, savings, now)),
        thrifty: false,
    }
}

fn is_due_a_reread<W>(queued: &QueuedAsk<W>, savings: Savings, now: Timestamp) -> bool {
    let order = &queued.ask.order;
    let intervals_late = time::between(queued.due, now).div_duration_f64(order.every);
    let stretch = savings.reread_stretch.as_secs_f64() * intervals_late;
    order.reread_at <= now && time::between(order.reread_at, now).as_secs_f64() >= stretch
}
