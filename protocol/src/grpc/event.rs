//! Events on the wire.

use super::{
    scalar::{Numbered, read_time, send_time},
    v1::{self, event::Kind},
};
use crate::{Check, Error, Event, EventKind, GiveUp, WatchId};

impl From<Event> for v1::Event {
    fn from(Event { watch, kind }: Event) -> Self {
        Self {
            watch: watch.to_string(),
            kind: send(kind),
        }
    }
}

impl TryFrom<v1::Event> for Event {
    type Error = Error;

    fn try_from(event: v1::Event) -> Result<Self, Error> {
        Ok(Self::new(event.watch.parse()?, read_kind(event)))
    }
}

/// The findings of one watch.
pub(super) fn send_kinds(watch: &WatchId, kinds: Vec<EventKind>) -> Vec<v1::Event> {
    let events = kinds.into_iter().map(|kind| Event::new(watch.clone(), kind));
    events.map(Into::into).collect()
}

pub(super) fn read_kind(event: v1::Event) -> EventKind {
    event.kind.and_then(read).unwrap_or(EventKind::Unknown)
}

fn send(event: EventKind) -> Option<Kind> {
    let listed = |head, checks: Vec<Check>| v1::Checks {
        head,
        checks: checks.into_iter().map(Into::into).collect(),
    };
    Some(match event {
        EventKind::ChecksFailed { head, checks } => Kind::ChecksFailed(listed(head, checks)),
        EventKind::ChecksPassed { head } => Kind::ChecksPassed(v1::Head { head }),
        EventKind::CheckFinished { head, checks } => Kind::CheckFinished(listed(head, checks)),
        EventKind::NoChecks { head, missing } => Kind::NoChecks(v1::NoChecks { head, missing }),
        EventKind::ApprovalNeeded { head } => Kind::ApprovalNeeded(v1::Head { head }),
        EventKind::HeadChanged { head } => Kind::HeadChanged(v1::Head { head }),
        EventKind::Remark(remark) => Kind::Remark(remark.into()),
        EventKind::MoreRemarks { count } => Kind::MoreRemarks(v1::MoreRemarks { count }),
        EventKind::Conflict { base } => Kind::Conflict(v1::Base { base }),
        EventKind::Behind { base } => Kind::Behind(v1::Base { base }),
        EventKind::QueueRemoved { cause, url } => Kind::QueueRemoved(v1::QueueRemoved { cause, url }),
        EventKind::Degraded { cause } => Kind::Degraded(v1::Degraded { cause }),
        EventKind::Merged(change) => Kind::Merged(change.into()),
        EventKind::Closed(change) => Kind::Closed(change.into()),
        EventKind::Reopened(change) => Kind::Reopened(change.into()),
        EventKind::ReadyForReview(change) => Kind::ReadyForReview(change.into()),
        EventKind::TitleChanged(change) => Kind::TitleChanged(change.into()),
        EventKind::BodyEdited(change) => Kind::BodyEdited(change.into()),
        EventKind::Answered(change) => Kind::Answered(change.into()),
        EventKind::Output { text } => Kind::Output(v1::Output { text }),
        EventKind::Exited { code, text } => Kind::Exited(v1::Exited { code, text }),
        EventKind::Timer { due, late_seconds } => Kind::Timer(v1::Timer {
            due: Some(send_time(due)),
            late_seconds,
        }),
        EventKind::Expired { last_seen } => Kind::Expired(v1::Expired { last_seen }),
        EventKind::GaveUp { reason, cause } => Kind::GaveUp(v1::GaveUp {
            reason: reason.number(),
            cause,
        }),
        EventKind::Stalled { head, checks } => Kind::Stalled(listed(head, checks)),
        EventKind::Ready { head } => Kind::Ready(v1::Head { head }),
        EventKind::Reaction(reaction) => Kind::Reaction(reaction.into()),
        EventKind::Finished(finished) => Kind::Finished(finished.into()),
        EventKind::Deployed(deployment) => Kind::Deployed(deployment.into()),
        EventKind::Released(release) => Kind::Released(release.into()),
        EventKind::Signalled(signal) => Kind::Signalled(signal.into()),
        EventKind::Unknown => return None,
    })
}

fn read(event: Kind) -> Option<EventKind> {
    let listed = |checks: Vec<v1::Check>| checks.into_iter().map(Into::into).collect();
    Some(match event {
        Kind::ChecksFailed(e) => EventKind::ChecksFailed {
            head: e.head,
            checks: listed(e.checks),
        },
        Kind::ChecksPassed(e) => EventKind::ChecksPassed { head: e.head },
        Kind::CheckFinished(e) => EventKind::CheckFinished {
            head: e.head,
            checks: listed(e.checks),
        },
        Kind::Stalled(e) => EventKind::Stalled {
            head: e.head,
            checks: listed(e.checks),
        },
        Kind::NoChecks(e) => EventKind::NoChecks {
            head: e.head,
            missing: e.missing,
        },
        Kind::ApprovalNeeded(e) => EventKind::ApprovalNeeded { head: e.head },
        Kind::HeadChanged(e) => EventKind::HeadChanged { head: e.head },
        Kind::Remark(e) => EventKind::Remark(e.into()),
        Kind::MoreRemarks(e) => EventKind::MoreRemarks { count: e.count },
        Kind::Conflict(e) => EventKind::Conflict { base: e.base },
        Kind::Behind(e) => EventKind::Behind { base: e.base },
        Kind::QueueRemoved(e) => EventKind::QueueRemoved {
            cause: e.cause,
            url: e.url,
        },
        Kind::Degraded(e) => EventKind::Degraded { cause: e.cause },
        Kind::Merged(e) => EventKind::Merged(e.into()),
        Kind::Closed(e) => EventKind::Closed(e.into()),
        Kind::Reopened(e) => EventKind::Reopened(e.into()),
        Kind::ReadyForReview(e) => EventKind::ReadyForReview(e.into()),
        Kind::TitleChanged(e) => EventKind::TitleChanged(e.into()),
        Kind::BodyEdited(e) => EventKind::BodyEdited(e.into()),
        Kind::Answered(e) => EventKind::Answered(e.into()),
        Kind::Output(e) => EventKind::Output { text: e.text },
        Kind::Exited(e) => EventKind::Exited {
            code: e.code,
            text: e.text,
        },
        Kind::Timer(e) => EventKind::Timer {
            due: read_time(e.due?)?,
            late_seconds: e.late_seconds,
        },
        Kind::Ready(e) => EventKind::Ready { head: e.head },
        Kind::Reaction(e) => EventKind::Reaction(e.into()),
        Kind::Finished(e) => EventKind::Finished(e.into()),
        Kind::Deployed(e) => EventKind::Deployed(e.into()),
        Kind::Released(e) => EventKind::Released(e.into()),
        Kind::Signalled(e) => EventKind::Signalled(e.into()),
        Kind::Expired(e) => EventKind::Expired { last_seen: e.last_seen },
        Kind::GaveUp(e) => EventKind::GaveUp {
            reason: GiveUp::known(e.reason)?,
            cause: e.cause,
        },
    })
}
