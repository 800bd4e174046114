//! What a listing shows of a watch's looks. No disk keeps it, so a quiet look costs no write.

use std::time::Duration;

use jiff::Timestamp;
use wakeful_protocol::WatchView;

#[derive(Clone, Debug, Default)]
pub struct LookStats {
    pub last_look: Option<Timestamp>,
    pub next_look: Option<Timestamp>,
    /// The time between its last two reads.
    pub last_interval: Duration,
    /// Why the last look was put off.
    pub delay: Option<Box<str>>,
    /// Whether its last read failed, so that no read may be asked of it ahead of its time.
    pub is_backing_off: bool,
}

impl LookStats {
    pub fn add_to(&self, view: &mut WatchView) {
        view.last_look = self.last_look;
        view.next_look = self.next_look;
        if let Some(delay) = &self.delay {
            view.last_error = Some(delay.to_string());
        }
    }
}
