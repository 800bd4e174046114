//! A member's [`Lease`], as its own steady clock times it.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{MemberId, link::Link};

pub(super) struct Lease {
    pub(super) member: MemberId,
    good_until: Mutex<Instant>,
}

/// The database's lease began after it was `asked` for. The last fifth is left for clocks that run at different rates.
fn good_until(asked: Instant, lease: Duration) -> Instant {
    asked + lease * 4 / 5
}

impl Lease {
    pub(super) fn new(member: MemberId, asked: Instant, length: Duration) -> Self {
        Self {
            member,
            good_until: Mutex::new(good_until(asked, length)),
        }
    }

    /// Whether no other node can yet have taken the member's shards.
    pub(super) fn is_good(&self) -> bool {
        Instant::now() < *self.good_until.lock()
    }

    /// Renews it five times in each length, and returns once it has lapsed.
    pub(super) async fn keep(&self, link: &Link) {
        let mut asked = Instant::now();
        loop {
            let end = *self.good_until.lock();
            let renewal = async {
                sleep_until(asked + link.lease / 5).await;
                asked = Instant::now();
                let spending = link.spending.lock().clone();
                let renewal = link.database.renew(self.member, link.lease, &spending);
                // A connection that hangs must leave time to try another.
                link.call_within(link.lease * 2 / 5, renewal).await
            };
            match timeout_at(end, renewal).await {
                _ if !self.is_good() => return,
                Ok(Ok(true)) => {
                    *self.good_until.lock() = good_until(asked, link.lease);
                    link.note_good_write();
                }
                Ok(Err(_)) => {}
                Ok(Ok(false)) | Err(_) => return,
            }
        }
    }
}
