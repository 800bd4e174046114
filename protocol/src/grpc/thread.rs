//! Threads, and what is reported of one, on the wire.

use super::{
    event::{read_kind, send_kinds},
    scalar::{Numbered, number, read_time, send_time, unknown},
    v1,
    view::{read_delivery, send_delivery},
};
use crate::{ActionReport, Diagnosis, Error, EventCount, Generation, Looks, Recall, Route, ThreadView, Turn, WakeView};

impl From<ThreadView> for v1::Thread {
    fn from(thread: ThreadView) -> Self {
        Self {
            id: thread.id.to_string(),
            name: thread.name,
            project: thread.project,
            listening: thread.listening,
            subscribed: thread.subscribed,
            turn: thread.turn.number(),
            waiting: thread.waiting,
            mode: thread.mode.number(),
            access: number(thread.access),
            state: thread.state.number(),
            subagent: thread.subagent,
            private: thread.private,
            route: thread.route.map(Into::into),
            generation: thread.generation.0,
            watches: thread.watches.into_iter().map(Into::into).collect(),
            wakes: thread.wakes.into_iter().map(send_wake).collect(),
            error: thread.error,
        }
    }
}

/// Watches and wakes in a state that this release has no word for are left out, so that the rest can be shown.
impl TryFrom<v1::Thread> for ThreadView {
    type Error = Error;

    fn try_from(thread: v1::Thread) -> Result<Self, Error> {
        Ok(Self {
            id: thread.id.parse()?,
            name: thread.name,
            project: thread.project,
            listening: thread.listening,
            subscribed: thread.subscribed,
            turn: Turn::known(thread.turn).unwrap_or(Turn::Blocked),
            waiting: thread.waiting,
            mode: Numbered::known(thread.mode).unwrap_or_default(),
            access: Numbered::known(thread.access),
            state: Numbered::known(thread.state).unwrap_or_default(),
            subagent: thread.subagent,
            private: thread.private,
            route: thread.route.map(Into::into),
            generation: Generation(thread.generation),
            watches: thread
                .watches
                .into_iter()
                .filter_map(|watch| watch.try_into().ok())
                .collect(),
            wakes: thread.wakes.into_iter().filter_map(read_wake).collect(),
            error: thread.error,
        })
    }
}

fn send_wake(wake: WakeView) -> v1::WakeView {
    let count = |counted: EventCount| v1::EventCount {
        watch: counted.watch.to_string(),
        r#type: counted.event.number(),
        count: counted.count,
    };
    v1::WakeView {
        id: wake.id.map(|id| id.to_string()),
        text: wake.text,
        delivery: Some(send_delivery(wake.delivery)),
        events: wake.events.into_iter().map(count).collect(),
    }
}

fn read_wake(wake: v1::WakeView) -> Option<WakeView> {
    let count = |counted: v1::EventCount| {
        Some(EventCount {
            watch: counted.watch.parse().ok()?,
            event: Numbered::known(counted.r#type)?,
            count: counted.count,
        })
    };
    Some(WakeView {
        id: wake.id.and_then(|id| id.parse().ok()),
        text: wake.text,
        delivery: read_delivery(wake.delivery?)?,
        events: wake.events.into_iter().filter_map(count).collect(),
    })
}

impl From<Diagnosis> for v1::Diagnosis {
    fn from(diagnosis: Diagnosis) -> Self {
        let looks = |Looks { at, count, result }| v1::Looks {
            at: Some(send_time(at)),
            count,
            result,
        };
        Self {
            unsent: send_kinds(&diagnosis.watch.id, diagnosis.unsent),
            watch: Some(diagnosis.watch.into()),
            thread: Some(diagnosis.thread.into()),
            looks: diagnosis.looks.into_iter().map(looks).collect(),
            ignores: diagnosis.ignores,
            lingers_until: diagnosis.lingers_until.map(send_time),
        }
    }
}

impl TryFrom<v1::Diagnosis> for Diagnosis {
    type Error = Error;

    fn try_from(diagnosis: v1::Diagnosis) -> Result<Self, Error> {
        let looks = |v1::Looks { at, count, result }| Some(Looks::new(read_time(at?)?, count, result));
        Ok(Self {
            watch: diagnosis.watch.ok_or_else(|| unknown("watch"))?.try_into()?,
            thread: diagnosis.thread.ok_or_else(|| unknown("thread"))?.try_into()?,
            looks: diagnosis.looks.into_iter().filter_map(looks).collect(),
            ignores: diagnosis.ignores,
            unsent: diagnosis.unsent.into_iter().map(read_kind).collect(),
            lingers_until: diagnosis.lingers_until.and_then(read_time),
        })
    }
}

impl From<Route> for v1::Route {
    fn from(Route { host, address }: Route) -> Self {
        Self { host, address }
    }
}

impl From<v1::Route> for Route {
    fn from(v1::Route { host, address }: v1::Route) -> Self {
        Self { host, address }
    }
}

impl From<ActionReport> for v1::ActOnThreadResponse {
    fn from(
        ActionReport {
            thread,
            cancelled,
            recalled,
            was_unknown,
        }: ActionReport,
    ) -> Self {
        Self {
            was_unknown,
            thread: Some(thread.into()),
            cancelled: cancelled.iter().map(ToString::to_string).collect(),
            recalled: recalled.map(|Recall { wake, withdrawn }| v1::Recall {
                wake: wake.to_string(),
                withdrawn,
            }),
        }
    }
}

impl TryFrom<v1::ActOnThreadResponse> for ActionReport {
    type Error = Error;

    fn try_from(response: v1::ActOnThreadResponse) -> Result<Self, Error> {
        let recall = |recall: v1::Recall| recall.wake.parse().map(|wake| Recall::new(wake, recall.withdrawn));
        Ok(Self {
            thread: response.thread.ok_or_else(|| unknown("thread"))?.try_into()?,
            cancelled: response
                .cancelled
                .iter()
                .map(|id| id.parse())
                .collect::<Result<_, _>>()?,
            recalled: response.recalled.map(recall).transpose()?,
            was_unknown: response.was_unknown,
        })
    }
}
