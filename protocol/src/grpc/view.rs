//! Watches, tickets and status on the wire.

use super::{
    event::{read_kind, send_kinds},
    scalar::{Numbered, number, read_optional_duration, read_time, send_duration, send_time, unknown},
    v1::{self, delivery},
};
use crate::{
    Blocker, ClusterNode, ClusterStatus, Current, Delivery, Error, Gate, GitHubStatus, Kind, Merge, Started, Status,
    TicketSnapshot, WatchView,
};

impl From<Current> for v1::Current {
    fn from(current: Current) -> Self {
        Self {
            summary: current.summary,
            checks: number(current.checks),
            counts: current.counts.map(Into::into),
            head: current.head,
            missing_variables: current.missing_variables,
            title: current.title,
            base: current.base,
            merge: number(current.merge),
            blockers: current.blockers.into_iter().flatten().map(Numbered::number).collect(),
            queue_checks: current.queue_checks.into_iter().map(Into::into).collect(),
            ignored_remarks: current.ignored_remarks.map(Into::into),
            workflows: current.workflows,
            missed: current.missed,
            directory: current.directory,
            failed: current.failed,
        }
    }
}

/// A gate or a merge state of a later release is `unknown`, and such a blocker is `other`.
impl From<v1::Current> for Current {
    fn from(current: v1::Current) -> Self {
        let merge = Merge::asked(current.merge, "merge").unwrap_or(Some(Merge::Unknown));
        let blocker = |number| Blocker::known(number).unwrap_or(Blocker::Other);
        let mut blockers: Vec<_> = current.blockers.into_iter().map(blocker).collect();
        blockers.dedup();
        Self {
            summary: current.summary,
            checks: Gate::asked(current.checks, "checks").unwrap_or(Some(Gate::Unknown)),
            counts: current.counts.map(Into::into),
            head: current.head,
            missing_variables: current.missing_variables,
            title: current.title,
            base: current.base,
            merge,
            blockers: merge.is_some().then_some(blockers),
            queue_checks: current.queue_checks.into_iter().map(Into::into).collect(),
            ignored_remarks: current.ignored_remarks.map(Into::into),
            workflows: current.workflows,
            missed: current.missed,
            directory: current.directory,
            failed: current.failed,
        }
    }
}

impl From<WatchView> for v1::Watch {
    fn from(watch: WatchView) -> Self {
        Self {
            id: watch.id.to_string(),
            thread: watch.thread.to_string(),
            kind: watch.kind.number(),
            target: watch.target,
            label: watch.label,
            attached: watch.attached,
            state: watch.state.number(),
            reason: watch.reason,
            note: watch.note,
            current: Some(watch.current.into()),
            interval: watch.interval.map(send_duration),
            started_at: Some(send_time(watch.started_at)),
            deadline: watch.deadline.map(send_time),
            ended_at: watch.ended_at.map(send_time),
            last_look: watch.last_look.map(send_time),
            next_look: watch.next_look.map(send_time),
            last_error: watch.last_error,
            delivery: watch.delivery.map(send_delivery),
            discarded: send_kinds(&watch.id, watch.discarded),
        }
    }
}

impl TryFrom<v1::Watch> for WatchView {
    type Error = Error;

    fn try_from(watch: v1::Watch) -> Result<Self, Error> {
        Ok(Self {
            id: watch.id.parse()?,
            thread: watch.thread.parse()?,
            kind: Kind::known(watch.kind).unwrap_or(Kind::Unknown),
            target: watch.target,
            label: watch.label,
            attached: watch.attached,
            state: Numbered::known(watch.state).ok_or_else(|| unknown("state"))?,
            reason: watch.reason,
            note: watch.note,
            current: watch.current.unwrap_or_default().into(),
            interval: read_optional_duration(watch.interval, "interval")?,
            started_at: watch
                .started_at
                .and_then(read_time)
                .ok_or_else(|| unknown("started_at"))?,
            deadline: watch.deadline.and_then(read_time),
            ended_at: watch.ended_at.and_then(read_time),
            last_look: watch.last_look.and_then(read_time),
            next_look: watch.next_look.and_then(read_time),
            last_error: watch.last_error,
            delivery: watch.delivery.and_then(read_delivery),
            discarded: watch.discarded.into_iter().map(read_kind).collect(),
        })
    }
}

pub(super) fn send_delivery(delivery: Delivery) -> v1::Delivery {
    let state = match delivery {
        Delivery::Held { why } => delivery::State::Held(why.number()),
        Delivery::Offered { error } => delivery::State::Offered(delivery::Offered { error }),
        Delivery::Accepted { at } => delivery::State::AcceptedAt(send_time(at)),
    };
    v1::Delivery { state: Some(state) }
}

pub(super) fn read_delivery(delivery: v1::Delivery) -> Option<Delivery> {
    Some(match delivery.state? {
        delivery::State::Held(why) => Delivery::Held {
            why: Numbered::known(why)?,
        },
        delivery::State::Offered(offered) => Delivery::Offered { error: offered.error },
        delivery::State::AcceptedAt(at) => Delivery::Accepted { at: read_time(at)? },
    })
}

impl From<Started> for v1::StartWatchResponse {
    fn from(
        Started {
            watch,
            existing,
            ignored_options,
            account,
            standing,
            signal_url,
            text,
        }: Started,
    ) -> Self {
        Self {
            standing: send_kinds(&watch.id, standing),
            signal_url,
            watch: Some(watch.into()),
            existing,
            ignored_options,
            account,
            text,
        }
    }
}

impl TryFrom<v1::StartWatchResponse> for Started {
    type Error = Error;

    fn try_from(response: v1::StartWatchResponse) -> Result<Self, Error> {
        let v1::StartWatchResponse {
            watch,
            existing,
            ignored_options,
            account,
            standing,
            signal_url,
            text,
        } = response;
        Ok(Self {
            watch: watch.ok_or_else(|| unknown("watch"))?.try_into()?,
            existing,
            ignored_options,
            account,
            standing: standing.into_iter().map(read_kind).collect(),
            signal_url,
            text,
        })
    }
}

impl From<TicketSnapshot> for v1::TicketSnapshot {
    fn from(
        TicketSnapshot {
            url,
            title,
            state,
            draft,
            answered,
            comments,
            read_at,
        }: TicketSnapshot,
    ) -> Self {
        Self {
            url,
            title,
            state: state.number(),
            draft,
            answered,
            comments,
            read_at: Some(send_time(read_at)),
        }
    }
}

impl TryFrom<v1::TicketSnapshot> for TicketSnapshot {
    type Error = Error;

    fn try_from(ticket: v1::TicketSnapshot) -> Result<Self, Error> {
        let v1::TicketSnapshot {
            url,
            title,
            state,
            draft,
            answered,
            comments,
            read_at,
        } = ticket;
        let state = Numbered::known(state).ok_or_else(|| unknown("state"))?;
        let read_at = read_at.and_then(read_time).ok_or_else(|| unknown("read_at"))?;
        Ok(Self {
            url,
            title,
            state,
            draft,
            answered,
            comments,
            read_at,
        })
    }
}

impl From<ClusterStatus> for v1::ClusterStatus {
    fn from(cluster: ClusterStatus) -> Self {
        let send = |ClusterNode { address, shards, error }| v1::ClusterNode { address, shards, error };
        Self {
            nodes: cluster.nodes.into_iter().map(send).collect(),
        }
    }
}

impl From<v1::ClusterStatus> for ClusterStatus {
    fn from(cluster: v1::ClusterStatus) -> Self {
        let read = |v1::ClusterNode { address, shards, error }| ClusterNode { address, shards, error };
        Self {
            nodes: cluster.nodes.into_iter().map(read).collect(),
        }
    }
}

/// The two forms of a status have the same fields, and differ only in their times.
macro_rules! status {
    ($from:ty => $to:ty, $from_host:ty => $to_host:ty, $time:expr) => {
        impl From<$from_host> for $to_host {
            fn from(host: $from_host) -> Self {
                Self {
                    host: host.host,
                    identity: host.identity,
                    account: host.account,
                    token_source: host.token_source,
                    limit: host.limit,
                    remaining: host.remaining,
                    resets_at: host.resets_at.and_then($time),
                    requests: host.requests,
                    points: host.points,
                    budget: host.budget,
                    slowed_to_seconds: host.slowed_to_seconds,
                    paused_until: host.paused_until.and_then($time),
                    fallbacks: host.fallbacks,
                    last_error: host.last_error,
                }
            }
        }

        impl From<$from> for $to {
            fn from(status: $from) -> Self {
                Self {
                    threads: status.threads,
                    watches: status.watches,
                    wakes: status.wakes,
                    wake_wait_seconds: status.wake_wait_seconds,
                    store_write_seconds: status.store_write_seconds,
                    restarts: status.restarts,
                    store_writes: status.store_writes,
                    store_error: status.store_error,
                    damaged_records: status.damaged_records,
                    github: status.github.into_iter().map(Into::into).collect(),
                    cluster: status.cluster.map(Into::into),
                }
            }
        }
    };
}

status!(Status => v1::Status, GitHubStatus => v1::GitHubStatus, |time| Some(send_time(time)));
status!(v1::Status => Status, v1::GitHubStatus => GitHubStatus, read_time);
