//! Keeps reads within a share of the quota, by the costs that the forge reports.
//!
//! While little has been spent in the past hour, nothing waits. Past that, **credit** accrues at the fastest steady
//! **pace** that keeps every hour within the budget, and each read draws on it. A lane reads only while credit is above
//! its floor, and quiet targets have the highest floor. So they are the first to wait, and for only as long as needed.
//!
//! The nodes of a cluster each keep the whole budget, charge it with what the others report, and save only their own
//! part of the credit. What the others spend is paid out of credit as it accrues, but never out of this node's even
//! share, so a node can use what the others leave and cannot be starved by them. Reports come late, so in a burst each
//! takes the others to have spent as much as it has since.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;
use wakeful_forge::Capabilities;
use wakeful_protocol::GitHubStatus;

use super::{Shortage, queue::Lane};
use crate::{
    time,
    time::{HOUR, MINUTE, SECOND},
};

/// The part of an hour's budget that may go in a burst.
const UNPACED: f64 = 0.40;
/// The parts of it that the pace aims at, and that can be saved as credit. The rest covers a read that costs more than
/// was left, which is known only afterwards.
const PACED: f64 = 0.88;
const SAVED: f64 = 0.10;
/// The most of it that is taken to have been spent before the node started.
const INHERITED: f64 = 0.60;
/// The part of the quota that is always left to the others who share the token.
const RESERVE: f64 = 0.10;
/// How many periods between reports a point is taken to be on its way. It waits for its node's report, for a renewal,
/// for another node's look at the members, and for that node's own report.
const PERIODS_UNHEARD: usize = 5;

#[derive(Clone, Copy)]
struct Quota {
    limit: f64,
    remaining: f64,
    resets_at: Timestamp,
}

pub struct Budget {
    share: f64,
    forge: Capabilities,
    /// `None` until an answer has shown it, and on a server that has none.
    quota: Option<Quota>,
    /// The points spent in each minute of the past hour, by that minute's end.
    spent: VecDeque<(Timestamp, f64)>,
    /// Points a second, or `None` if there is no need to pace.
    pace: Option<f64>,
    paced_at: Timestamp,
    credit: f64,
    as_of: Timestamp,
    /// The client's total of points when it was last seen.
    charged: u64,
    /// The other nodes that may be spending the same quota.
    others: f64,
    /// Its own points in this period between two reports, and in the last few.
    recent: [f64; PERIODS_UNHEARD],
    /// The points of the others that accruing credit has yet to pay for.
    owed: f64,
    pub shortage: Shortage,
}

impl Budget {
    pub fn new(percent: u32, forge: Capabilities, now: Timestamp) -> Self {
        Self {
            share: f64::from(percent) / 100.0,
            forge,
            quota: None,
            spent: VecDeque::new(),
            pace: None,
            paced_at: now,
            credit: 0.0,
            as_of: now,
            charged: 0,
            others: 0.0,
            recent: [0.0; PERIODS_UNHEARD],
            owed: 0.0,
            shortage: Shortage::default(),
        }
    }

    /// Charges what the client has spent since it was last seen.
    pub fn charge(&mut self, status: &GitHubStatus, now: Timestamp) {
        self.follow_clock(now);
        if let (Some(limit), Some(remaining), Some(resets_at)) = (status.limit, status.remaining, status.resets_at) {
            let resets_at = resets_at.min(now + HOUR);
            if self.quota.is_none() {
                // What has gone already may have been this node's, before a restart.
                let earlier = (f64::from(limit) - f64::from(remaining) - status.points as f64).max(0.0);
                self.spent
                    .push_front((resets_at - HOUR, earlier.min(INHERITED * f64::from(limit) * self.share)));
            }
            self.quota = Some(Quota {
                limit: limit.into(),
                remaining: remaining.into(),
                resets_at,
            });
        }
        let cost = (status.points - self.charged) as f64;
        self.charged = status.points;
        self.recent[0] += cost;
        self.spend(cost, now);
        self.credit -= cost;
    }

    /// Takes a report of the `points` that the other nodes have spent, and gives its own since the last.
    pub fn share(&mut self, points: u64, others: usize, now: Timestamp) -> u64 {
        self.others = others as f64;
        self.recent.rotate_right(1);
        self.recent[0] = 0.0;
        // Until then, the first answer will show what has gone.
        if self.quota.is_some() {
            self.spend(points as f64, now);
            // The pace answers for any more, as after a burst.
            self.owed = (self.owed + points as f64).min(SAVED * self.budget());
        }
        self.recent[1] as u64
    }

    /// What the others may have spent that no report has shown yet.
    fn unheard(&self) -> f64 {
        self.others * self.recent.iter().sum::<f64>()
    }

    /// The most credit that this node can save.
    fn most_credit(&self) -> f64 {
        SAVED * self.budget() / (self.others + 1.0)
    }

    fn spent_in_hour(&self) -> f64 {
        self.spent.iter().map(|(_, points)| points).sum()
    }

    fn spend(&mut self, cost: f64, now: Timestamp) {
        self.accrue(now);
        match self.spent.back_mut() {
            Some((end, points)) if now < *end => *points += cost,
            _ => self.spent.push_back((now + MINUTE, cost)),
        }
        self.set_pace(now);
    }

    /// Takes an earlier time for the reset, which the client gives once the clock has been set back.
    pub fn hasten_reset(&mut self, status: &GitHubStatus, now: Timestamp) {
        self.follow_clock(now);
        if let (Some(quota), Some(resets_at)) = (&mut self.quota, status.resets_at) {
            quota.resets_at = quota.resets_at.min(resets_at);
        }
    }

    /// How many targets a lane may read now, or when to ask again.
    pub(super) fn allowance(&mut self, lane: Lane, now: Timestamp) -> Result<usize, Timestamp> {
        self.accrue(now);
        let Some(quota) = self.quota else {
            // One batch shows how much is left, or that the server has no quota.
            return Ok(if self.spent.is_empty() {
                self.forge.batch
            } else {
                usize::MAX
            });
        };
        let spare = self.spare(now);
        if spare < self.forge.batch_cost.min(quota.limit * RESERVE) {
            return Err(quota.resets_at + SECOND);
        }
        let floor = match lane {
            // It may borrow, since a routine pass can overdraw, but not past the hour's budget.
            Lane::Urgent if self.spent_in_hour() + self.unheard() + self.forge.batch_cost < self.budget() => {
                -(0.5 * self.most_credit()).max(4.0 * self.forge.batch_cost)
            }
            Lane::Urgent => 0.0,
            Lane::Lively => 0.1 * self.most_credit(),
            Lane::Quiet => 0.5 * self.most_credit(),
        };
        match self.pace {
            Some(pace) if self.credit <= floor => {
                let wait = Duration::try_from_secs_f64((floor - self.credit) / pace).unwrap_or(MINUTE);
                Err(now + wait.min(MINUTE) + Duration::from_millis(10))
            }
            _ => Ok((self.credit.min(spare / (self.others + 1.0)) / self.forge.target_cost) as usize),
        }
    }

    /// The most points that it spends in an hour.
    pub fn hourly(&self) -> Option<u32> {
        self.quota.map(|_| self.budget() as u32)
    }

    fn budget(&self) -> f64 {
        self.quota.map_or(0.0, |quota| quota.limit * self.share)
    }

    /// The points above the reserve.
    fn spare(&self, now: Timestamp) -> f64 {
        self.quota.map_or(0.0, |quota| {
            let remaining = if now < quota.resets_at {
                quota.remaining
            } else {
                quota.limit
            };
            remaining - quota.limit * RESERVE
        })
    }

    /// Moves what it remembers back with a clock that is set back, which must put nothing off.
    fn follow_clock(&mut self, now: Timestamp) {
        let back = time::between(now, self.as_of);
        if !back.is_zero() {
            self.as_of = now;
            for (end, _) in &mut self.spent {
                *end -= back;
            }
            if let Some(quota) = &mut self.quota {
                quota.resets_at -= back;
            }
        }
    }

    fn accrue(&mut self, now: Timestamp) {
        self.follow_clock(now);
        let most = self.most_credit();
        if let Some(pace) = self.pace {
            let earned = pace * time::between(self.as_of, now).as_secs_f64();
            let kept = (earned / (self.others + 1.0)).min(most - self.credit).max(0.0);
            let paid = self.owed.min(earned - kept);
            self.owed -= paid;
            self.credit = (self.credit + earned - paid).min(most);
        } else {
            self.owed = 0.0;
            self.credit = most;
        }
        self.as_of = now;
        if now.duration_since(self.paced_at).unsigned_abs() >= MINUTE {
            self.set_pace(now);
        }
    }

    fn set_pace(&mut self, now: Timestamp) {
        self.spent.retain(|(end, _)| *end + HOUR > now);
        self.paced_at = now;
        let Some(quota) = self.quota else { return };
        let resets_at = quota.resets_at;
        let budget = self.budget();
        let over = |points: f64, until| points.max(0.0) / time::between(now, until).max(SECOND).as_secs_f64();
        // Each minute's points count until they are an hour old, and so do all that came after them.
        let mut since = 0.0;
        let mut pace = over(PACED * budget, now + HOUR);
        for (end, points) in self.spent.iter().rev() {
            since += points;
            pace = pace.min(over(PACED * budget - since, *end + HOUR));
        }
        // Others may have left too little to last until the reset.
        let spare = self.spare(now);
        let is_roomy = since + self.unheard() < UNPACED * budget && spare > UNPACED * budget;
        self.pace = (!is_roomy).then(|| pace.min(over(spare, resets_at)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{examples::FORGE, time::at};

    /// The points that a lane which always wants more gets in each minute, from a quota of 5,000.
    fn greedy(lane: Lane, minutes: usize) -> Vec<u64> {
        let (mut budget, mut status, mut spent) =
            (Budget::new(50, FORGE, at(0)), GitHubStatus::default(), vec![0; minutes]);
        status.limit = Some(5000);
        status.remaining = Some(5000);
        for second in 0..60 * minutes {
            let now = at(second as i64);
            status.resets_at = Some(now + HOUR);
            while budget.allowance(lane, now).is_ok() {
                status.points += 3;
                spent[second / 60] += 3;
                budget.charge(&status, now);
            }
        }
        spent
    }

    /// One of three nodes, which has seen a quota of 5,000 and may spend half.
    fn one_of_three() -> (Budget, GitHubStatus) {
        let mut budget = Budget::new(50, FORGE, at(0));
        let mut status = GitHubStatus::default();
        status.limit = Some(5000);
        status.remaining = Some(5000);
        status.resets_at = Some(at(3600));
        budget.share(0, 2, at(0));
        budget.charge(&status, at(0));
        (budget, status)
    }

    #[test]
    fn a_node_takes_only_its_part_of_a_burst_before_the_others_report() {
        let (mut budget, mut status) = one_of_three();
        while budget.allowance(Lane::Urgent, at(0)).is_ok() {
            status.points += 3;
            budget.charge(&status, at(0));
        }
        // A node on its own would stop at 55%. The last read can overdraw.
        assert!(
            (300..=2500 * 55 / 100 / 3 + 3).contains(&status.points),
            "{}",
            status.points
        );
    }

    #[test]
    fn a_node_gets_an_even_share_beside_busy_nodes_and_all_that_idle_ones_leave() {
        let second_hour = |theirs_a_minute: u64| {
            let (mut budget, mut status) = one_of_three();
            let mut before = 0;
            for second in 0..7200 {
                let now = at(second);
                status.resets_at = Some(now + HOUR);
                budget.share(if second % 60 == 0 { theirs_a_minute } else { 0 }, 2, now);
                while budget.allowance(Lane::Quiet, now).is_ok() {
                    status.points += 3;
                    budget.charge(&status, now);
                }
                if second == 3600 {
                    before = status.points;
                }
            }
            status.points - before
        };
        let (beside_busy, beside_idle) = (second_hour(24), second_hour(0));
        assert!((500..=2500 - 24 * 60).contains(&beside_busy), "{beside_busy}");
        assert!((1500..=2500).contains(&beside_idle), "{beside_idle}");
    }

    #[test]
    fn a_clock_that_is_set_back_does_not_put_off_the_reset() {
        let mut budget = Budget::new(50, FORGE, at(1000));
        let mut status = GitHubStatus::default();
        status.limit = Some(5000);
        status.remaining = Some(0);
        status.resets_at = Some(at(1060));
        budget.charge(&status, at(1000));
        assert_eq!(budget.allowance(Lane::Lively, at(100)), Err(at(161)));
        assert!(budget.allowance(Lane::Lively, at(161)).is_ok());
    }

    #[test]
    fn a_burst_is_allowed_no_hour_is_over_budget_and_no_minute_goes_without() {
        for lane in [Lane::Urgent, Lane::Lively, Lane::Quiet] {
            let spent = greedy(lane, 300);
            assert!(spent[0] > 1000, "{lane:?} {spent:?}");
            assert!(
                spent
                    .windows(60)
                    .all(|hour| (700..=2500).contains(&hour.iter().sum::<u64>())),
                "{spent:?}"
            );
            assert!(
                lane == Lane::Urgent || spent.iter().all(|minute| *minute >= 9),
                "{lane:?} {spent:?}"
            );
        }
    }
}
