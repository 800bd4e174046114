//! What one node knows of the others.

use std::collections::BTreeMap;

use super::{Member, MemberId, Spending};

/// The members, as of the latest look.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    /// This node, while it is a member.
    pub me: Option<MemberId>,
    /// Oldest first.
    pub members: Vec<Member>,
}

impl Roster {
    /// The members but for this node.
    pub fn others(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| Some(member.id) != self.me)
    }

    /// The other node that holds a shard.
    pub fn other_holder(&self, shard: u8) -> Option<&Member> {
        self.others()
            .find(|member| member.shards.binary_search_by_key(&shard, |fence| fence.shard).is_ok())
    }
}

/// Tells what the other nodes have spent between one roster and the next.
#[derive(Default)]
pub struct Ledger {
    /// `None` before the first roster, whose totals may be of any age.
    seen: Option<BTreeMap<MemberId, Spending>>,
}

impl Ledger {
    /// The points of the others that no earlier call has given.
    pub fn advance(&mut self, roster: &Roster) -> Spending {
        let mut spent = Spending::new();
        if roster.members.is_empty() {
            return spent;
        }
        let totals = roster.members.iter().map(|it| (it.id, it.spending.clone()));
        let Some(before) = self.seen.replace(totals.collect()) else {
            return spent;
        };
        for member in roster.others() {
            for (key, total) in &member.spending {
                let known = before.get(&member.id).and_then(|spending| spending.get(key));
                *spent.entry(key.clone()).or_default() += total.saturating_sub(known.copied().unwrap_or(0));
            }
        }
        spent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roster(totals: &[(u64, u64)]) -> Roster {
        let member = |&(id, points): &(u64, u64)| Member {
            id: MemberId(id),
            address: String::new(),
            is_expired: false,
            shards: Vec::new(),
            spending: [("host".into(), points)].into(),
        };
        Roster {
            me: Some(MemberId(1)),
            members: totals.iter().map(member).collect(),
        }
    }

    #[test]
    fn only_what_the_others_spend_from_now_on_counts_and_only_once() {
        let mut ledger = Ledger::default();
        let rosters: [&[_]; 4] = [
            &[(1, 0), (2, 900)],
            &[(1, 50), (2, 907), (3, 3)],
            &[(1, 50), (3, 3)],
            &[(3, 5)],
        ];
        let spent = rosters.map(|totals| ledger.advance(&roster(totals)).values().sum::<u64>());
        assert_eq!(spent, [0, 10, 0, 2]);
    }
}
