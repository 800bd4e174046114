//! Signals to a thread. One fires the watch on its name, or is kept for the next.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, ErrorCode, Sender, Signal, SignalReceipt, Signalled, WatchId};

use super::{ThreadState, header::Status};
use crate::{
    settings::{Limits, Timing},
    source::{LookReason, Observation, StepContext, hash_secret, signal_name, signal_text},
    watch::{Progress, Step},
};

/// A signal that came before its watch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::thread) struct Kept {
    signal: Signalled,
    pub(super) until: Timestamp,
}

fn signalled(name: &str, text: &str, sender: Sender) -> Result<Signalled, Error> {
    let mut signal = Signalled::default();
    signal.name = signal_name(name)?;
    signal.text = signal_text(text)?;
    signal.from = sender.to_string();
    signal.sender = sender;
    Ok(signal)
}

impl ThreadState {
    pub fn signal(
        &mut self,
        sent: &Signal,
        timing: &Timing,
        limits: &Limits,
        now: Timestamp,
    ) -> Result<SignalReceipt, Error> {
        let mut signal = signalled(&sent.name, &sent.text, Sender::Operator)?;
        if let Some(from) = &sent.from {
            signal.from = from.to_string();
            signal.sender = Sender::Agent;
        }
        let mut receipt = SignalReceipt::default();
        receipt.watch = self.waiting_for(&signal.name);
        match &receipt.watch {
            Some(id) => self.fire(id, &signal, timing, now),
            None => {
                self.may_keep(sent, limits, now)?;
                let until = now + timing.keep_signals;
                Arc::make_mut(&mut self.signals).push(Kept { signal, until });
            }
        }
        Ok(receipt)
    }

    /// Fires a watch for whoever has the secret of its URL. Says whether there was such a watch.
    pub fn signal_by_url(
        &mut self,
        id: &WatchId,
        secret: &str,
        text: &str,
        timing: &Timing,
        now: Timestamp,
    ) -> Result<bool, Error> {
        let awaited = self.progress(id).and_then(|progress| progress.watch.awaited());
        let Some(awaited) = awaited.filter(|awaited| awaited.secret == Some(hash_secret(secret))) else {
            return Ok(false);
        };
        self.fire(id, &signalled(&awaited.name, text, Sender::Url)?, timing, now);
        Ok(true)
    }

    /// Fires a new watch with the oldest signal that was kept for it, if there is one.
    pub fn hand_over_signal(&mut self, id: &WatchId, timing: &Timing, now: Timestamp) {
        let Some(awaited) = self.progress(id).and_then(|progress| progress.watch.awaited()) else {
            return;
        };
        let is_for_it = |kept: &Kept| kept.signal.name == awaited.name && now < kept.until;
        if let Some(place) = self.signals.iter().position(is_for_it) {
            let kept = Arc::make_mut(&mut self.signals).remove(place);
            self.fire(id, &kept.signal, timing, now);
        }
    }

    fn waiting_for(&self, name: &str) -> Option<WatchId> {
        let mut pending = self.pending();
        let (id, _) = pending.find(|(_, watch)| watch.awaited().is_some_and(|awaited| awaited.name == name))?;
        Some(id.clone())
    }

    fn may_keep(&self, sent: &Signal, limits: &Limits, now: Timestamp) -> Result<(), Error> {
        let id = &self.id;
        let most = limits.thread_signals as usize;
        let (code, message) = if self.is_blank() {
            (
                ErrorCode::NotFound,
                format!("there is no thread {id}; it is known once it has started a watch"),
            )
        } else if sent.from.as_ref().is_some_and(|from| from != id) {
            (
                ErrorCode::NotPermitted,
                format!("thread {id} is not watching that signal, so an agent cannot send it"),
            )
        } else if self.header.status != Status::Active {
            (
                ErrorCode::ThreadInactive,
                format!("thread {id} is {}, and takes no signal", self.lifecycle()),
            )
        } else if self.signals.iter().filter(|kept| now < kept.until).count() >= most {
            (
                ErrorCode::Limit,
                format!("thread {id} keeps {most} signals already; watch for them, or stop it"),
            )
        } else {
            return Ok(());
        };
        Err(Error::new(code, message))
    }

    fn fire(&mut self, id: &WatchId, signal: &Signalled, timing: &Timing, now: Timestamp) {
        let Some((record, before)) = self.record(id).zip(self.progress(id)) else {
            return;
        };
        let step = StepContext {
            now,
            started_at: record.terms.started_at,
            reason: LookReason::Routine,
            every: record.terms.every.unwrap_or_default(),
            timing,
        };
        let mut progress = Progress::clone(before);
        if let Ok(findings) = progress.watch.fold(Observation::Signal(signal), step) {
            self.apply(id, Step { progress, findings }, now);
        }
    }
}
