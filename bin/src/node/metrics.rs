//! `GET /metrics`: this node's own [`Status`], in OpenMetrics.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, text},
    metrics::MetricType::{self, Counter, Gauge},
    registry::Registry,
};
use wakeful_protocol::{GitHubStatus, Status};

use super::cluster::{Front, Peers};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A name, a type, its help, and how to read it.
type Metric<T> = (&'static str, MetricType, &'static str, fn(&T) -> Option<f64>);

const OF_THE_NODE: &[Metric<Status>] = &[
    ("threads", Gauge, "Threads with a record or a subscriber", |node| {
        Some(node.threads as f64)
    }),
    ("watches", Gauge, "Pending watches", |node| Some(node.watches as f64)),
    ("wakes", Counter, "Wakes accepted", |node| Some(node.wakes as f64)),
    (
        "wake_wait_seconds",
        Counter,
        "Time from news to its wake's acceptance",
        |node| Some(node.wake_wait_seconds),
    ),
    ("restarts", Counter, "Actors restarted after a crash", |node| {
        Some(node.restarts as f64)
    }),
    ("store_writes", Counter, "Durable writes", |node| {
        Some(node.store_writes as f64)
    }),
    ("store_write_seconds", Counter, "Time spent in durable writes", |node| {
        Some(node.store_write_seconds)
    }),
    ("store_failing", Gauge, "1 while the store cannot write", |node| {
        Some(node.store_error.is_some().into())
    }),
    ("damaged_records", Gauge, "Records that were set aside", |node| {
        Some(node.damaged_records as f64)
    }),
];

const OF_EACH_HOST: &[Metric<GitHubStatus>] = &[
    ("github_requests", Counter, "Requests sent", |host| {
        Some(host.requests as f64)
    }),
    ("github_points", Counter, "Points spent", |host| {
        Some(host.points as f64)
    }),
    ("github_remaining", Gauge, "The token's points left this hour", |host| {
        host.remaining.map(f64::from)
    }),
    ("github_budget", Gauge, "The most points spent in an hour", |host| {
        host.budget.map(f64::from)
    }),
    ("github_paused", Gauge, "1 while rate limited", |host| {
        Some(host.paused_until.is_some().into())
    }),
    (
        "github_slowed_to_seconds",
        Gauge,
        "The longest interval while points are short, else 0",
        |host| Some(host.slowed_to_seconds.unwrap_or(0).into()),
    ),
];

const OF_A_CLUSTER: &[Metric<Peers>] = &[
    ("cluster_shards", Gauge, "Shards that run on this node", |peers| {
        Some(peers.membership.held().shards().count() as f64)
    }),
    ("cluster_peers", Gauge, "Other nodes with a lease", |peers| {
        Some(peers.membership.others().len() as f64)
    }),
    ("cluster_lease_held", Gauge, "1 while this node has a lease", |peers| {
        Some(peers.membership.is_member().into())
    }),
    (
        "cluster_lease_lapses",
        Counter,
        "Leases that this node has lost",
        |peers| Some(peers.membership.lapses() as f64),
    ),
    ("cluster_forwarded", Counter, "Calls sent to other nodes", |peers| {
        Some(peers.forwarded.load(Relaxed) as f64)
    }),
    ("cluster_unanswered", Counter, "Those that got no answer", |peers| {
        Some(peers.unanswered.load(Relaxed) as f64)
    }),
];

pub(super) fn routes(front: &Front) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state(front.clone())
}

async fn scrape(State(front): State<Front>) -> Result<impl IntoResponse, (StatusCode, String)> {
    let status = front
        .local
        .runtime
        .status()
        .await
        .map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, error.message))?;
    let mut registry = Registry::with_prefix("wakeful");
    let mut body = String::new();
    registry.register_collector(Box::new(StatusCollector(status, front.peers)));
    text::encode(&mut body, &registry).expect("a string takes any text");
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], body))
}

struct StatusCollector(Status, Option<Arc<Peers>>);

impl fmt::Debug for StatusCollector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Collector for StatusCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let hosts: Vec<_> = self.0.github.iter().map(|host| (labels(host), host)).collect();
        encode(&mut encoder, OF_THE_NODE, &[(Vec::new(), &self.0)])?;
        if let Some(peers) = &self.1 {
            encode(&mut encoder, OF_A_CLUSTER, &[(Vec::new(), &**peers)])?;
        }
        encode(&mut encoder, OF_EACH_HOST, &hosts)
    }
}

type Labels<'a> = Vec<(&'a str, &'a str)>;

fn labels(host: &GitHubStatus) -> Labels<'_> {
    let mut labels = vec![("host", host.host.as_str())];
    labels.extend(host.identity.as_deref().map(|identity| ("identity", identity)));
    labels
}

fn encode<T>(encoder: &mut DescriptorEncoder, metrics: &[Metric<T>], subjects: &[(Labels, &T)]) -> fmt::Result {
    for &(name, kind, help, read) in metrics {
        let mut family = encoder.encode_descriptor(name, help, None, kind)?;
        for (labels, value) in subjects
            .iter()
            .filter_map(|(labels, subject)| Some((labels, read(subject)?)))
        {
            match (kind, labels.is_empty()) {
                (Counter, true) => family.encode_counter::<Labels, _, u64>(&value, None)?,
                (Counter, false) => family
                    .encode_family(labels)?
                    .encode_counter::<Labels, _, u64>(&value, None)?,
                (_, true) => family.encode_gauge(&value)?,
                (_, false) => family.encode_family(labels)?.encode_gauge(&value)?,
            }
        }
    }
    Ok(())
}
