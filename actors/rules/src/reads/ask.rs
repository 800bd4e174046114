//! A watch that is waiting for a read.

use std::sync::Arc;

use jiff::Timestamp;
use wakeful_forge::Target;

use super::queue::QueuedRead;
use crate::source::ReadOrder;

/// The watch's end of an [`Ask`].
pub trait Waiter {
    /// Whether the watch still wants this read.
    fn is_wanted(&self) -> bool;

    /// Tells it when the read is due, for listings.
    fn expect_at(&self, due: Timestamp);
}

pub struct Ask<W> {
    pub order: ReadOrder,
    pub waiter: W,
}

pub(super) type QueuedAsk<W> = QueuedRead<Box<Ask<W>>>;

/// The asks for one target, of which there is at least one.
pub(super) type Asks<W> = Vec<QueuedAsk<W>>;

pub(super) fn target_of<W>(asks: &Asks<W>) -> &Arc<Target> {
    &asks[0].ask.order.interest.target
}
