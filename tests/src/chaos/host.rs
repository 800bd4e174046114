//! The host under test, and the unreliable wire between it and the runtime.

use std::sync::{Arc, Mutex};

use wakeful_actors::{BoxFuture, Host};
use wakeful_protocol::{Answer, ThreadId, ThreadUpdate, Wake};

use super::{agent::thread_number, faults::Life, history::Fact};
use crate::sim::SECOND;

/// A [`Host`] that can say what its agents were given. It runs on paused time, so it should do no real I/O.
pub trait HostUnderTest: Host {
    /// The text of every message that reached the thread's agent, in order.
    fn received(&self, thread: &ThreadId) -> Vec<String>;
}

/// The smallest good host: it takes each wake id once.
#[derive(Default)]
pub struct Inbox(Mutex<Vec<Wake>>);

impl Host for Inbox {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        let mut wakes = self.0.lock().unwrap();
        if wakes.iter().all(|taken| taken.id != wake.id) {
            wakes.push(wake.clone());
        }
        Box::pin(async { Answer::Accepted })
    }
}

impl HostUnderTest for Inbox {
    fn received(&self, thread: &ThreadId) -> Vec<String> {
        self.0
            .lock()
            .unwrap()
            .iter()
            .filter(|wake| wake.thread == *thread)
            .map(|wake| wake.text.clone())
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trouble {
    Busy,
    Refuses,
    TimesOut,
    LosesTheReply,
}

pub(super) struct FaultyHost {
    pub(super) host: Arc<dyn HostUnderTest>,
    pub(super) life: Arc<Life>,
}

impl Host for FaultyHost {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        use Trouble::*;
        let (life, faults, thread) = (&self.life, &self.life.faults, thread_number(&wake.thread));
        Box::pin(async move {
            life.may_crash("before a send").await;
            faults.history.note(Fact::Offered(thread, wake.clone()));
            let trouble = if faults.host_is_busy() {
                Some(Busy)
            } else {
                faults.one_of(
                    "host",
                    faults.plan.host,
                    &[Busy, Busy, Refuses, TimesOut, LosesTheReply],
                )
            };
            let answer = match trouble {
                Some(Busy) => Answer::Busy,
                Some(Refuses | TimesOut) => Answer::Retry("the host is down".into()),
                Some(LosesTheReply) | None => self.host.deliver(wake).await,
            };
            let took = matches!(answer, Answer::Accepted | Answer::TurnStarted);
            if took {
                faults.history.note(Fact::Took(thread, wake.id.clone()));
            }
            life.may_crash("after a send").await;
            if matches!(trouble, Some(TimesOut | LosesTheReply)) {
                std::future::pending::<()>().await;
            }
            faults.dawdle("host", SECOND).await;
            life.may_crash("before an acknowledgement").await;
            if !took {
                return answer;
            }
            faults.history.note(Fact::Confirmed(thread, wake.id.clone()));
            // The simulated agents report their own turns.
            Answer::Accepted
        })
    }

    fn thread_state<'a>(&'a self, _: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        Box::pin(async {
            self.life.faults.dawdle("host", SECOND / 10).await;
            None
        })
    }
}
