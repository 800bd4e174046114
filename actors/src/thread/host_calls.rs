//! A thread's calls to its host. Each is an owned task, so a Stop never waits behind one.

use std::time::Duration;

use ractor::ActorRef;
use wakeful_protocol::{Answer, ThreadUpdate};

use super::Message;
use crate::{
    task,
    task::{Task, unless_it_panics},
};

/// What a host said to the delivery's call.
pub(crate) enum HostReply {
    State(Option<ThreadUpdate>),
    Answer(Answer),
}

#[derive(Default)]
pub(super) struct HostCalls {
    /// The delivery's one call, which has the latest serial.
    current: Option<Task>,
    serial: u64,
    /// Checks for a start, and wakes that are being taken back.
    side_calls: Vec<Task>,
}

/// Calls a host, which may be slow or may panic.
pub(super) async fn patiently<T>(limit: Duration, call: impl Future<Output = T>) -> Option<T> {
    tokio::time::timeout(limit, unless_it_panics(call)).await.ok().flatten()
}

impl HostCalls {
    pub(super) fn call(&mut self, thread: &ActorRef<Message>, call: impl Future<Output = HostReply> + Send + 'static) {
        self.serial += 1;
        let serial = self.serial;
        let thread = thread.clone();
        self.current = Some(task::spawn(async move {
            _ = thread.cast(Message::HostReplied(serial, Box::new(call.await)))
        }));
    }

    pub(super) fn is_current(&self, serial: u64) -> bool {
        self.current.is_some() && self.serial == serial
    }

    /// Ends the delivery's call, and returns once it can do nothing more.
    pub(super) async fn end_current(&mut self) {
        if let Some(call) = self.current.take() {
            task::end(call).await;
        }
    }

    pub(super) fn side_call(&mut self, thread: &ActorRef<Message>, work: impl Future<Output = ()> + Send + 'static) {
        let thread = thread.clone();
        self.side_calls.push(task::spawn(async move {
            work.await;
            _ = thread.cast(Message::SideCallEnded(tokio::task::id()));
        }));
    }

    pub(super) fn forget_side_call(&mut self, id: tokio::task::Id) {
        self.side_calls.retain(|call| call.abort_handle().id() != id);
    }

    pub(super) fn has_side_calls(&self) -> bool {
        !self.side_calls.is_empty()
    }
}
