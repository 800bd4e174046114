//! The one trait that an embedder implements.

use futures::future::BoxFuture;
use wakeful_protocol::{Answer, Error, ThreadId, ThreadUpdate, Wake};

/// Something that can wake a thread's agent.
///
/// Each call has `delivery_timeout` to finish, and is dropped sooner if the thread is stopped. No call may block its
/// thread. A panic counts as a failed call.
pub trait Host: Send + Sync + 'static {
    /// Offers a wake. Until it is accepted it is offered again with the same id and text, so a host that remembers
    /// ids delivers each wake exactly once.
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer>;

    /// Says how a thread stands, if this host can be asked. It is asked before each offer, and again every
    /// `ask_again` while the thread is holding a wake.
    fn thread_state<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        _ = thread;
        Box::pin(async { None })
    }

    /// Says why a thread could not be woken, if it could not. This is asked at each start, which an error refuses.
    fn can_wake<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        _ = thread;
        Box::pin(async { Ok(()) })
    }

    /// Takes back a wake that was offered and is no longer wanted. `true` promises that the agent will not see it.
    fn withdraw<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, bool> {
        _ = wake;
        Box::pin(async { false })
    }
}
