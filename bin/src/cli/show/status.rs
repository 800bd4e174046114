//! The [`Report`] of `wakeful status`: the node's process, and how its runtime stands.

use std::time::Duration;

use serde::Serialize;
use wakeful_protocol::{GitHubStatus, Status, Timestamp, duration};

use super::{count, table, until};

#[derive(Serialize)]
pub(in crate::cli) struct Report<'a> {
    pub(in crate::cli) version: &'a str,
    pub(in crate::cli) pid: u32,
    pub(in crate::cli) autostarted: bool,
    pub(in crate::cli) url: Option<&'a str>,
    pub(in crate::cli) home: Option<String>,
    pub(in crate::cli) socket: Option<String>,
    #[serde(flatten)]
    pub(in crate::cli) status: Status,
}

impl Report<'_> {
    pub(in crate::cli) fn words(&self, now: Timestamp) -> String {
        let status = &self.status;
        let by = if self.autostarted {
            "started by a command"
        } else {
            "started by `wakeful serve`"
        };
        let any = |number: u64, what: &str| (number > 0).then(|| format!("{number} {what}"));
        // A client is told nothing of the node's process, or of its totals.
        let is_operator = self.pid != 0;
        let mut node = format!("wakeful {}", self.version);
        if is_operator {
            node += &format!(", process {}, {by}", self.pid);
        }
        let mut facts = vec![
            ("node", Some(node)),
            ("home", self.home.clone()),
            ("port", self.url.map(Into::into)),
            (
                "watches",
                Some(format!(
                    "{} pending; {}",
                    status.watches,
                    count(status.threads, "thread", "threads")
                )),
            ),
            (
                "wakes",
                is_operator.then(|| format!("{} accepted since it started", status.wakes)),
            ),
            (
                "store",
                is_operator.then(|| count(status.store_writes, "write", "writes")),
            ),
            ("store error", status.store_error.clone()),
            ("damaged records", any(status.damaged_records, "set aside")),
            ("actors", any(status.restarts, "restarted after a crash")),
        ];
        let nodes = status.cluster.iter().flat_map(|cluster| &cluster.nodes);
        facts.extend(nodes.enumerate().map(|(at, node)| {
            let error = node
                .error
                .as_ref()
                .map(|error| format!("; {error}"))
                .unwrap_or_default();
            let shards = count(node.shards.into(), "shard", "shards");
            (
                if at == 0 { "cluster" } else { "" },
                Some(format!("{}: {shards}{error}", node.address)),
            )
        }));
        facts.extend(status.github.iter().flat_map(|host| github(host, now)));
        let rows: Vec<_> = facts
            .into_iter()
            .filter_map(|(name, fact)| Some(vec![name.to_owned(), fact?]))
            .collect();
        table::align(&rows).join("\n")
    }
}

fn github(host: &GitHubStatus, now: Timestamp) -> [(&str, Option<String>); 8] {
    let account = host.account.as_deref().unwrap_or("account unknown");
    let identity = host
        .identity
        .as_ref()
        .map(|name| format!("{name}: "))
        .unwrap_or_default();
    let token = host
        .token_source
        .as_ref()
        .map_or_else(|| "no token".into(), |source| format!("token from {source}"));
    let reset = host
        .resets_at
        .map(|at| format!(", resets {}", until(at, now)))
        .unwrap_or_default();
    [
        (&host.host, Some(format!("{identity}{account}, {token}"))),
        (
            "",
            Some(format!(
                "{}, {}",
                count(host.requests, "request", "requests"),
                count(host.points, "point", "points")
            )),
        ),
        (
            "",
            host.remaining
                .zip(host.limit)
                .map(|(left, limit)| format!("{left} of {limit} points left{reset}")),
        ),
        (
            "",
            host.budget
                .map(|budget| format!("spends at most {budget} points an hour")),
        ),
        (
            "",
            host.slowed_to_seconds.map(|seconds| {
                format!(
                    "short of points or time: quiet watches look every {} or more",
                    duration::approximate(Duration::from_secs(seconds.into()))
                )
            }),
        ),
        (
            "",
            host.paused_until
                .map(|at| format!("rate limited; reads resume {}", until(at, now))),
        ),
        (
            "",
            (!host.fallbacks.is_empty()).then(|| format!("the server lacks: {}", host.fallbacks.join(", "))),
        ),
        ("", host.last_error.as_ref().map(|error| format!("last error: {error}"))),
    ]
}
