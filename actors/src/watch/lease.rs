//! What a watch shares with its thread and with whoever looks for it, outside any mailbox.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use std::time::Duration;

use jiff::Timestamp;
use ractor::ActorRef;

use super::{Look, Message};
use crate::context::lock;

/// One watch actor's right to act. The thread revokes it at once, where a kill only takes effect later.
#[derive(Debug, Default)]
pub(crate) struct Lease {
    revoked: AtomicBool,
    paused: AtomicBool,
    backing_off: AtomicBool,
    /// The serial of the one look that is wanted.
    look: AtomicU64,
    gauge: Mutex<Gauge>,
}

/// What a listing shows and no disk keeps, so that a quiet look costs no write and no message to the thread.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gauge {
    pub(crate) last_look: Option<Timestamp>,
    pub(crate) next_look: Option<Timestamp>,
    /// The time between its last two reads.
    pub(crate) last_interval: Duration,
    /// Why the last look was put off.
    pub(crate) delay: Option<Box<str>>,
}

impl Lease {
    pub(crate) fn revoke(&self) {
        self.revoked.store(true, SeqCst);
    }

    /// Holds back routine runs, or lets them go on. Says whether this ends a pause.
    pub(crate) fn pause(&self, paused: bool) -> bool {
        self.paused.swap(paused, SeqCst) && !paused
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused.load(SeqCst)
    }

    /// Whether its last read failed, so that no read may be asked of it ahead of its time.
    pub(crate) fn is_backing_off(&self) -> bool {
        self.backing_off.load(SeqCst)
    }

    pub(super) fn back_off(&self, backing_off: bool) {
        self.backing_off.store(backing_off, SeqCst);
    }

    pub(crate) fn gauge(&self) -> std::sync::MutexGuard<'_, Gauge> {
        lock(&self.gauge)
    }

    pub(crate) fn has_looked(&self) -> bool {
        self.gauge().last_look.is_some()
    }

    /// Disowns the look under way, so that an older read is never folded after a newer one.
    pub(super) fn supersede(&self) -> u64 {
        self.look.fetch_add(1, SeqCst) + 1
    }

    pub(super) fn wants(&self, look: u64) -> bool {
        !self.revoked.load(SeqCst) && self.look.load(SeqCst) == look
    }
}

/// The way back for one look. Dropped unanswered, as in a crash, it tells the watch to ask again.
pub(crate) struct Errand {
    watch: Option<ActorRef<Message>>,
    lease: Arc<Lease>,
    serial: u64,
}

impl Errand {
    pub(super) fn new(watch: &ActorRef<Message>, lease: &Arc<Lease>) -> Self {
        Self { watch: Some(watch.clone()), lease: lease.clone(), serial: lease.supersede() }
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.lease.wants(self.serial)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.lease.is_paused()
    }

    pub(crate) fn expect_at(&self, due: Timestamp) {
        self.lease.gauge().next_look = Some(due);
    }

    pub(crate) fn answer(mut self, look: Look) {
        self.send(Some(look));
    }

    fn send(&mut self, look: Option<Look>) {
        if let Some(watch) = self.watch.take().filter(|_| self.is_wanted()) {
            _ = watch.cast(Message::Looked(self.serial, look));
        }
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        self.send(None);
    }
}
