//! What a watch shares with its thread and with whoever looks for it, outside any mailbox.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use wakeful_rules::{reads::Waiter, source::Look, watch::LookStats};

use super::Release;
use crate::task::Sink;

/// One watch actor's right to act. The thread revokes it at once, where a kill only takes effect later.
#[derive(Default)]
pub(crate) struct WatchControl {
    revoked: AtomicBool,
    paused: AtomicBool,
    /// The serial of the one look that is wanted.
    look: AtomicU64,
    pub(crate) stats: Mutex<LookStats>,
    /// Its long command, while that is ready and has not begun. Few watches have one, so it is boxed once more.
    held: Mutex<Option<Box<Release>>>,
}

impl WatchControl {
    pub(crate) fn revoke(&self) {
        self.revoked.store(true, SeqCst);
    }

    /// Lets its long command begin, if it has one that is ready.
    pub(crate) fn release(&self) {
        if let Some(release) = self.held.lock().take() {
            release();
        }
    }

    /// Holds back routine runs, or lets them go on.
    pub(crate) fn set_paused(&self, paused: bool) {
        self.paused.store(paused, SeqCst);
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.paused.load(SeqCst)
    }

    /// Disowns the look under way, so that an older read is never folded after a newer one. Gives the next one's serial.
    pub(crate) fn supersede(&self) -> u64 {
        self.look.fetch_add(1, SeqCst) + 1
    }

    pub(crate) fn wants(&self, look: u64) -> bool {
        !self.revoked.load(SeqCst) && self.look.load(SeqCst) == look
    }
}

/// What became of the look with this serial.
pub(crate) struct Looked {
    pub(crate) serial: u64,
    /// `None` if it was lost.
    pub(crate) look: Option<Look>,
}

/// The way back for one look. Dropped unanswered, as in a crash, it tells the watch to ask again.
pub(crate) struct PendingLook {
    watch: Option<Sink<Looked>>,
    control: Arc<WatchControl>,
    serial: u64,
}

impl PendingLook {
    pub(crate) fn new(watch: Sink<Looked>, control: &Arc<WatchControl>) -> Self {
        Self {
            watch: Some(watch),
            control: control.clone(),
            serial: control.supersede(),
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.control.is_paused()
    }

    pub(super) fn hold(&self, release: Release) {
        *self.control.held.lock() = Some(Box::new(release));
    }

    pub(super) fn answer(mut self, look: Look) {
        self.send(Some(look));
    }

    fn send(&mut self, look: Option<Look>) {
        let watch = self.watch.take();
        if let Some(watch) = watch.filter(|_| self.is_wanted()) {
            watch(Looked {
                serial: self.serial,
                look,
            });
        }
    }
}

impl Waiter for PendingLook {
    fn is_wanted(&self) -> bool {
        self.control.wants(self.serial)
    }

    fn expect_at(&self, due: Timestamp) {
        self.control.stats.lock().next_look = Some(due);
    }
}

impl Drop for PendingLook {
    fn drop(&mut self) {
        self.send(None);
    }
}
