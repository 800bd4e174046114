//! Which shards a member should take or give up. Every node works it out alike, so none needs to lead.

use super::{Fence, Member, MemberId};

const SHARDS: usize = 256;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Moves {
    pub(super) claim: Vec<u8>,
    pub(super) release: Vec<Fence>,
}

/// `runs` says whether this node runs a shard that is listed as its own. It may not, if the answer to a claim was lost.
pub(super) fn moves(members: &[Member], me: MemberId, runs: impl Fn(Fence) -> bool) -> Moves {
    let Some(rank) = members.iter().position(|member| member.id == me) else {
        return Moves::default();
    };
    let share = |rank: usize| SHARDS / members.len() + usize::from(rank < SHARDS % members.len());
    let lack = |rank: usize| share(rank).saturating_sub(members[rank].shards.len());
    let mut is_held = [false; SHARDS];
    for fence in members.iter().flat_map(|member| &member.shards) {
        is_held[usize::from(fence.shard)] = true;
    }
    let free = (0..=u8::MAX).filter(|shard| !is_held[usize::from(*shard)]);
    // The older members take theirs from the front, so that two do not ask for the same.
    let gained = free.skip((0..rank).map(lack).sum()).take(lack(rank));
    let own = &members[rank].shards;
    let (kept, excess) = own.split_at(own.len().min(share(rank)));
    let idle = kept.iter().filter(|fence| !runs(**fence)).map(|fence| fence.shard);
    Moves {
        claim: idle.chain(gained).collect(),
        release: excess.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(id: u64, shards: impl IntoIterator<Item = u8>) -> Member {
        Member {
            id: MemberId(id),
            address: String::new(),
            is_expired: false,
            shards: shards.into_iter().map(|shard| Fence { shard, epoch: 1 }).collect(),
            spending: Default::default(),
        }
    }

    #[test]
    fn free_shards_are_shared_out_with_none_asked_for_twice() {
        let members = [member(1, 0..50), member(2, []), member(5, 50..60)];
        let claims = [1, 2, 5].map(|id| moves(&members, MemberId(id), |_| true).claim);
        assert_eq!(claims.each_ref().map(Vec::len), [36, 85, 75]);
        assert_eq!(claims.concat(), Vec::from_iter(60..=255));
    }

    #[test]
    fn only_the_excess_moves_to_a_newcomer_and_then_nothing_does() {
        let crowded = [member(1, 0..=255), member(2, [])];
        assert_eq!(
            moves(&crowded, MemberId(1), |_| true).release,
            member(1, 128..=255).shards
        );
        assert_eq!(moves(&crowded, MemberId(2), |_| true), Moves::default());
        let even = [member(1, 0..128), member(2, 128..=255)];
        assert_eq!(moves(&even, MemberId(1), |_| true), Moves::default());
    }

    #[test]
    fn a_shard_that_is_held_but_not_running_is_claimed_again() {
        assert_eq!(moves(&[member(1, 0..=255)], MemberId(1), |it| it.shard != 7).claim, [7]);
    }
}
