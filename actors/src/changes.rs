//! Tells a host's UI when to look again.

use tokio::sync::broadcast::{self, error::RecvError};
use wakeful_protocol::ThreadId;

/// The changes that a reader may fall behind by, before it is told that it missed some.
const BACKLOG: usize = 1024;

/// What to look at again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Changed {
    /// This thread's state, watches or wakes. A look that found nothing new is no change.
    Thread(ThreadId),
    /// Anything, as the reader has fallen behind.
    Everything,
}

/// A stream of changes. A slow reader costs bounded memory, and delays nobody.
#[derive(Debug)]
pub struct Changes(Listener);

#[derive(Debug)]
struct Listener {
    receiver: broadcast::Receiver<Option<ThreadId>>,
    /// Threads without it are passed over.
    prefix: String,
}

impl Changes {
    /// Waits for the next change, and gives `None` once the runtime has stopped. This is cancel-safe.
    pub async fn next(&mut self) -> Option<Changed> {
        let Listener { receiver, prefix } = &mut self.0;
        loop {
            return match receiver.recv().await {
                Ok(Some(thread)) if !thread.as_str().starts_with(&*prefix) => continue,
                Ok(Some(thread)) => Some(Changed::Thread(thread)),
                Err(RecvError::Lagged(_)) => Some(Changed::Everything),
                Ok(None) | Err(RecvError::Closed) => {
                    // A channel with no sender, so that every later call gives `None` too.
                    *receiver = broadcast::channel(1).1;
                    None
                }
            };
        }
    }
}

pub(crate) struct ChangeSender(broadcast::Sender<Option<ThreadId>>);

impl Default for ChangeSender {
    fn default() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }
}

impl ChangeSender {
    pub(crate) fn listen(&self, prefix: &str) -> Changes {
        Changes(Listener {
            receiver: self.0.subscribe(),
            prefix: prefix.into(),
        })
    }

    pub(crate) fn changed(&self, thread: &ThreadId) {
        _ = self.0.send(Some(thread.clone()));
    }

    pub(crate) fn stopped(&self) {
        _ = self.0.send(None);
    }
}
