//! How a whole runtime stands.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Counts, quota and errors. Totals run from the runtime's start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Status {
    /// Threads with a record or a subscriber.
    pub threads: u64,
    /// Pending watches.
    pub watches: u64,
    /// Wakes accepted.
    pub wakes: u64,
    /// The seconds for which those wakes had waited, in all.
    pub wake_wait_seconds: f64,
    /// Actors restarted after a crash.
    pub restarts: u64,
    /// Durable writes to the store.
    pub store_writes: u64,
    /// The seconds that those writes took, in all.
    pub store_write_seconds: f64,
    /// Why the store cannot write, while that is so.
    pub store_error: Option<String>,
    /// Records that could not be decoded, and were set aside.
    pub damaged_records: u64,
    /// Each forge's host that has been read.
    pub github: Vec<GitHubStatus>,
    /// The nodes that share its database, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterStatus>,
}

/// The nodes that share a database.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClusterStatus {
    /// Those with a lease, oldest first.
    pub nodes: Vec<ClusterNode>,
}

/// One node of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClusterNode {
    /// Where the others reach it.
    pub address: String,
    /// How many of the 256 shards it holds.
    pub shards: u32,
    /// Why the node that was asked got no answer from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One GitHub host and its token.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct GitHubStatus {
    /// The host, such as `github.com`.
    pub host: String,
    /// Whose token it is, such as `client ann`, unless it is the runtime's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// The token's account.
    pub account: Option<String>,
    /// Where the token came from, such as `GH_TOKEN`.
    pub token_source: Option<String>,
    /// The token's points an hour.
    pub limit: Option<u32>,
    /// The points left, for everyone who shares the token.
    pub remaining: Option<u32>,
    /// When the points come back.
    pub resets_at: Option<Timestamp>,
    /// Requests sent.
    pub requests: u64,
    /// Points spent.
    pub points: u64,
    /// The most points that wakeful spends in an hour.
    pub budget: Option<u32>,
    /// The longest that a watch now goes between looks, while points are short.
    pub slowed_to_seconds: Option<u32>,
    /// When the present rate-limit pause ends.
    pub paused_until: Option<Timestamp>,
    /// What the server lacks, so that reads do without it, such as `merge queue`.
    pub fallbacks: Vec<String>,
    /// Why the last request failed, if it did.
    pub last_error: Option<String>,
}
