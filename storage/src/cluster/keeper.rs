//! The task that keeps a node in its cluster: it joins, takes and gives up shards, and joins again after a lapse.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use futures::channel::mpsc;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Fence, Member, MemberId, Roster, balance, holding::Holding, lease::Lease, link::Link, writer::Writer};
use crate::{Grant, StoreError};

/// The longest between two looks at the members. It bounds how long a freed shard waits.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// What the requests under way get, before their shard goes to another node.
const DRAIN: Duration = Duration::from_millis(100);
/// What a node that is stopping waits for the database. After that its lease is left to run out.
const LEAVE_WITHIN: Duration = Duration::from_secs(2);

pub(super) struct Keeper {
    pub(super) link: Arc<Link>,
    pub(super) address: String,
    pub(super) grants: mpsc::UnboundedSender<Grant>,
    pub(super) roster: watch::Sender<Arc<Roster>>,
}

/// All that a node has as one member.
pub(super) struct Stay {
    lease: Arc<Lease>,
    held: BTreeMap<Fence, Holding>,
    writer: Writer,
    _writing: AbortOnDropHandle<()>,
}

impl Keeper {
    pub(super) async fn join(&self) -> Result<Stay, StoreError> {
        let (link, asked) = (&self.link, Instant::now());
        let member = link.call(link.database.join(&self.address, link.lease)).await?;
        link.note_good_write();
        link.spending.lock().clear();
        let (writer, _writing) = Writer::start(link.clone(), member);
        Ok(Stay {
            lease: Arc::new(Lease::new(member, asked, link.lease)),
            held: BTreeMap::new(),
            writer,
            _writing,
        })
    }

    pub(super) async fn run(self, first: Stay, leaving: CancellationToken, left: CancellationToken) {
        let left = left.drop_guard();
        let mut next = Some(first);
        while let Some(mut stay) = next {
            let member = stay.lease.member;
            if leaving.run_until_cancelled(self.keep(&mut stay)).await.is_none() {
                _ = timeout(LEAVE_WITHIN, self.leave(stay)).await;
                break;
            }
            tracing::warn!(
                shards = stay.held.len(),
                "the lease has lapsed, and this node's threads have stopped here"
            );
            drop(stay);
            *self.link.lapses.lock() += 1;
            self.forget(member);
            next = leaving.run_until_cancelled(self.rejoin(member)).await;
        }
        drop(left);
        loop {
            if let Ok(members) = self.link.call(self.link.database.members()).await {
                self.publish(None, members);
            }
            self.rest().await;
        }
    }

    /// Returns once the node is no longer a member.
    async fn keep(&self, stay: &mut Stay) {
        let lease = stay.lease.clone();
        let balancing = async {
            while self.balance(stay).await != Ok(false) {
                self.rest().await;
            }
        };
        tokio::select! {
            biased;
            () = lease.keep(&self.link) => {}
            () = balancing => {}
        }
    }

    /// Moves towards an even share. Gives whether the node is still a member.
    async fn balance(&self, stay: &mut Stay) -> Result<bool, StoreError> {
        let (link, me) = (&self.link, stay.lease.member);
        let mut members = link.call(link.database.members()).await?;
        if members.iter().any(|member| member.is_expired) {
            link.call(link.database.reap()).await?;
            members = link.call(link.database.members()).await?;
        }
        let Some(own) = members.iter().find(|member| member.id == me) else {
            return Ok(false);
        };
        stay.held.retain(|fence, _| own.shards.binary_search(fence).is_ok());
        let moves = balance::moves(&members, me, |fence| stay.held.contains_key(&fence));
        self.publish(Some(me), members);
        if !moves.release.is_empty() {
            stay.let_go(&moves.release).await;
            link.call(link.database.release(me, &moves.release)).await?;
            tracing::info!(shards = moves.release.len(), "handed shards over");
        }
        if !moves.claim.is_empty() {
            self.claim(stay, &moves.claim).await?;
        }
        Ok(true)
    }

    async fn claim(&self, stay: &mut Stay, shards: &[u8]) -> Result<(), StoreError> {
        let link = &self.link;
        let claimed = link.call(link.database.claim(stay.lease.member, shards)).await?;
        link.sequence.fetch_max(claimed.sequence, SeqCst);
        tracing::info!(shards = claimed.fences.len(), "took shards");
        for fence in claimed.fences {
            let (holding, grant) = Holding::new(fence, link, &stay.lease, &stay.writer);
            stay.held.insert(fence, holding);
            _ = self.grants.unbounded_send(grant);
        }
        Ok(())
    }

    async fn leave(&self, mut stay: Stay) {
        let member = stay.lease.member;
        let all = Vec::from_iter(stay.held.keys().copied());
        stay.let_go(&all).await;
        stay.writer.flush().await;
        self.forget(member);
        _ = self.link.call(self.link.database.leave(member)).await;
    }

    /// Leaves first, so that the former member's shards are free at once.
    async fn rejoin(&self, former: MemberId) -> Stay {
        loop {
            if self.link.call(self.link.database.leave(former)).await.is_ok()
                && let Ok(stay) = self.join().await
            {
                return stay;
            }
            self.rest().await;
        }
    }

    fn forget(&self, me: MemberId) {
        let mut members = self.roster.borrow().members.clone();
        members.retain(|member| member.id != me);
        self.publish(None, members);
    }

    fn publish(&self, me: Option<MemberId>, members: Vec<Member>) {
        let roster = Roster { me, members };
        if **self.roster.borrow() != roster {
            self.roster.send_replace(Arc::new(roster));
        }
    }

    async fn rest(&self) {
        sleep(LOOK_EVERY.min(self.link.lease / 8)).await;
    }
}

impl Stay {
    /// Ends the grants of these shards, which must come before the database frees them.
    async fn let_go(&mut self, fences: &[Fence]) {
        let going = Vec::from_iter(fences.iter().filter_map(|fence| self.held.remove(fence)));
        going.iter().for_each(Holding::close);
        sleep(DRAIN).await;
    }
}
