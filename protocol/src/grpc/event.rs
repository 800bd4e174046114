//! Wakes and their events on the wire.

use super::{
    scalar::{Numbered, number, read_time, send_time},
    v1::{self, event::Kind},
};
use crate::{Change, Check, Error, Event, EventKind, GiveUp, Remark, Verdict, Wake};

impl From<Wake> for v1::Wake {
    fn from(
        Wake {
            id,
            thread,
            text,
            events,
        }: Wake,
    ) -> Self {
        let events = events
            .into_iter()
            .map(|e| v1::Event {
                watch: e.watch.to_string(),
                kind: send(e.kind),
            })
            .collect();
        Self {
            id: id.to_string(),
            thread: thread.to_string(),
            text,
            events,
        }
    }
}

impl TryFrom<v1::Wake> for Wake {
    type Error = Error;

    fn try_from(
        v1::Wake {
            id,
            thread,
            text,
            events,
        }: v1::Wake,
    ) -> Result<Self, Error> {
        let event = |e: v1::Event| {
            Ok(Event::new(
                e.watch.parse()?,
                e.kind.and_then(read).unwrap_or(EventKind::Unknown),
            ))
        };
        let events = events.into_iter().map(event).collect::<Result<_, Error>>()?;
        Ok(Self {
            id: id.parse()?,
            thread: thread.parse()?,
            text,
            events,
        })
    }
}

fn send(event: EventKind) -> Option<Kind> {
    let listed = |head, checks: Vec<Check>| {
        let check = |Check { name, url, conclusion }| v1::Check { name, url, conclusion };
        v1::Checks {
            head,
            checks: checks.into_iter().map(check).collect(),
        }
    };
    let changed = |Change {
                       actor,
                       url,
                       title,
                       reason,
                       snippet,
                   }| v1::Change {
        actor,
        url,
        title,
        reason,
        snippet,
    };
    Some(match event {
        EventKind::ChecksFailed { head, checks } => Kind::ChecksFailed(listed(head, checks)),
        EventKind::ChecksPassed { head } => Kind::ChecksPassed(v1::Head { head }),
        EventKind::CheckFinished { head, checks } => Kind::CheckFinished(listed(head, checks)),
        EventKind::NoChecks { head, missing } => Kind::NoChecks(v1::NoChecks { head, missing }),
        EventKind::ApprovalNeeded { head } => Kind::ApprovalNeeded(v1::Head { head }),
        EventKind::HeadChanged { head } => Kind::HeadChanged(v1::Head { head }),
        EventKind::Remark(Remark {
            author,
            url,
            edited,
            snippet,
            path,
            review,
            bot,
        }) => Kind::Remark(v1::Remark {
            author,
            url,
            edited,
            snippet,
            path,
            review: number(review),
            bot,
        }),
        EventKind::MoreRemarks { count } => Kind::MoreRemarks(v1::MoreRemarks { count }),
        EventKind::Conflict { base } => Kind::Conflict(v1::Base { base }),
        EventKind::Behind { base } => Kind::Behind(v1::Base { base }),
        EventKind::QueueRemoved { cause, url } => Kind::QueueRemoved(v1::QueueRemoved { cause, url }),
        EventKind::Degraded { cause } => Kind::Degraded(v1::Degraded { cause }),
        EventKind::Merged(change) => Kind::Merged(changed(change)),
        EventKind::Closed(change) => Kind::Closed(changed(change)),
        EventKind::Reopened(change) => Kind::Reopened(changed(change)),
        EventKind::ReadyForReview(change) => Kind::ReadyForReview(changed(change)),
        EventKind::TitleChanged(change) => Kind::TitleChanged(changed(change)),
        EventKind::BodyEdited(change) => Kind::BodyEdited(changed(change)),
        EventKind::Answered(change) => Kind::Answered(changed(change)),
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
        EventKind::Unknown => return None,
    })
}

fn read(event: Kind) -> Option<EventKind> {
    let listed = |checks: Vec<v1::Check>| {
        checks
            .into_iter()
            .map(|c| Check::new(c.name, c.url, c.conclusion))
            .collect()
    };
    let changed = |v1::Change {
                       actor,
                       url,
                       title,
                       reason,
                       snippet,
                   }| Change {
        actor,
        url,
        title,
        reason,
        snippet,
    };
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
        Kind::Remark(v1::Remark {
            author,
            url,
            edited,
            snippet,
            path,
            review,
            bot,
        }) => EventKind::Remark(Remark {
            author,
            url,
            edited,
            snippet,
            path,
            review: Verdict::known(review),
            bot,
        }),
        Kind::MoreRemarks(e) => EventKind::MoreRemarks { count: e.count },
        Kind::Conflict(e) => EventKind::Conflict { base: e.base },
        Kind::Behind(e) => EventKind::Behind { base: e.base },
        Kind::QueueRemoved(e) => EventKind::QueueRemoved {
            cause: e.cause,
            url: e.url,
        },
        Kind::Degraded(e) => EventKind::Degraded { cause: e.cause },
        Kind::Merged(e) => EventKind::Merged(changed(e)),
        Kind::Closed(e) => EventKind::Closed(changed(e)),
        Kind::Reopened(e) => EventKind::Reopened(changed(e)),
        Kind::ReadyForReview(e) => EventKind::ReadyForReview(changed(e)),
        Kind::TitleChanged(e) => EventKind::TitleChanged(changed(e)),
        Kind::BodyEdited(e) => EventKind::BodyEdited(changed(e)),
        Kind::Answered(e) => EventKind::Answered(changed(e)),
        Kind::Output(e) => EventKind::Output { text: e.text },
        Kind::Exited(e) => EventKind::Exited {
            code: e.code,
            text: e.text,
        },
        Kind::Timer(e) => EventKind::Timer {
            due: read_time(e.due?)?,
            late_seconds: e.late_seconds,
        },
        Kind::Expired(e) => EventKind::Expired { last_seen: e.last_seen },
        Kind::GaveUp(e) => EventKind::GaveUp {
            reason: GiveUp::known(e.reason)?,
            cause: e.cause,
        },
    })
}
