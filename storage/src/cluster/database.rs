//! What the nodes of a cluster ask of the [`Database`] that they share.

use std::{collections::BTreeMap, time::Duration};

use futures::future::BoxFuture;
use wakeful_protocol::ThreadId;

use crate::{Commit, CommitError, Revision, StoreError, Stored};

/// The answer to a call. After an error, the call may have been carried out, or may yet be.
pub type Call<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// One stay of one node in the cluster. It is never given twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberId(pub u64);

/// One holding of one shard. The epoch rises each time that the shard is claimed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence {
    /// Which shard.
    pub shard: u8,
    /// Which holding of it.
    pub epoch: u64,
}

/// The points that a member has spent since it joined, by host and identity.
pub type Spending = BTreeMap<String, u64>;

/// A node, as the database lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its stay.
    pub id: MemberId,
    /// Where the others reach it.
    pub address: String,
    /// Whether its lease has run out, by the database's clock.
    pub is_expired: bool,
    /// The shards that it holds, in order.
    pub shards: Vec<Fence>,
    /// As it last reported.
    pub spending: Spending,
}

/// What a claim gained.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claimed {
    /// The shards, at their new epochs.
    pub fences: Vec<Fence>,
    /// The highest revision that any shard has had.
    pub sequence: u64,
}

/// Commits that share one transaction.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Who writes.
    pub member: MemberId,
    /// The batch is void if the member has since been [settled](Database::settle) at a higher one.
    pub ticket: u64,
    /// The commits that are applied get the revisions after this, with no gap.
    pub sequence: u64,
    /// In order. Several may be for one thread.
    pub commits: Vec<(Fence, Commit)>,
}

/// The storing, locking and electing of a cluster.
///
/// Each call is one transaction that needs nothing more from its caller, so a node that is paused holds no lock.
/// `claim`, `release`, `write`, `settle` and the removal of a member exclude each other for that member.
pub trait Database: Send + Sync + 'static {
    /// Adds a member, with a lease from now.
    fn join<'a>(&'a self, address: &'a str, lease: Duration) -> Call<'a, MemberId>;

    /// Gives a member a lease from now. `false` means that it has been removed.
    fn renew<'a>(&'a self, member: MemberId, lease: Duration, spending: &'a Spending) -> Call<'a, bool>;

    /// Removes a member, which frees its shards.
    fn leave(&self, member: MemberId) -> Call<'_, ()>;

    /// Removes the members whose leases have run out.
    fn reap(&self) -> Call<'_, ()>;

    /// The members, oldest first, as of one moment. This writes nothing.
    fn members(&self) -> Call<'_, Vec<Member>>;

    /// Gives a member those of `shards` that are free or its own already, each at a new epoch.
    fn claim<'a>(&'a self, member: MemberId, shards: &'a [u8]) -> Call<'a, Claimed>;

    /// Frees those of a member's shards that are still at these epochs.
    fn release<'a>(&'a self, member: MemberId, fences: &'a [Fence]) -> Call<'a, ()>;

    /// Applies each commit whose shard the member holds at that epoch, and whose thread is at the expected revision.
    /// The others are [`Fenced`](CommitError::Fenced), as is all of a void batch, or in [`Conflict`](CommitError::Conflict).
    fn write<'a>(&'a self, batch: &'a Batch) -> Call<'a, Vec<Result<Revision, CommitError>>>;

    /// Returns once no batch of the member with a lower ticket can be applied. Gives the highest revision of any shard.
    fn settle(&self, member: MemberId, ticket: u64) -> Call<'_, u64>;

    /// Reads each thread, as of one moment. One that is not stored is [`Stored::absent`].
    fn load<'a>(&'a self, threads: &'a [ThreadId]) -> Call<'a, Vec<Stored>>;

    /// Reads up to `limit` of a shard's threads whose ids follow `after`, in the order of their bytes.
    fn scan<'a>(&'a self, shard: u8, after: Option<&'a ThreadId>, limit: usize) -> Call<'a, Vec<Stored>>;
}
