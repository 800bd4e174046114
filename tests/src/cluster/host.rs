//! How wakes reach the agents from one node: through its [`Host`], or through a subscription.

use std::{future::pending, sync::Arc};

use wakeful_actors::{BoxFuture, Host, Notice, Runtime};
use wakeful_protocol::{Answer, ThreadId, Wake};

use super::{history::Fact, link::Link, node::runs, tally::Count};
use crate::sim::{SECOND, pass};

#[derive(Clone)]
pub(super) struct NodeHost(pub(super) Arc<Link>);

impl NodeHost {
    /// `None` is an answer that was lost.
    async fn answer(&self, wake: &Wake) -> Option<Answer> {
        let Link { node, world, .. } = &*self.0;
        world.note(Fact::Offered(*node, wake.clone()));
        if !world.strikes(world.odds().host) {
            self.take(wake);
            return Some(Answer::Accepted);
        }
        match world.draw(5) {
            0 => {
                world.count(Count::Deferral);
                Some(Answer::Busy)
            }
            1 | 2 => {
                world.count(Count::Deferral);
                self.0.may_pause(Count::PauseInRetry);
                Some(Answer::Retry("the host is down".into()))
            }
            3 => {
                self.take(wake);
                pass(world.up_to(SECOND)).await;
                Some(Answer::Accepted)
            }
            _ => {
                self.take(wake);
                None
            }
        }
    }

    /// Like any good host, it takes each id once.
    fn take(&self, wake: &Wake) {
        let world = &self.0.world;
        let mut inbox = world.inbox.lock().unwrap();
        if inbox.iter().all(|taken| taken.id != wake.id) {
            inbox.push(wake.clone());
            world.note(Fact::Took(wake.clone()));
        }
    }

    /// Subscribes to a thread whenever it runs on this node.
    pub(super) async fn follow(self, runtime: Runtime, thread: ThreadId) {
        loop {
            if runs(&runtime, &thread)
                && let Ok(mut subscription) = runtime.subscribe(&thread, None).await
            {
                while let Ok(notice) = subscription.next().await {
                    let Notice::Wake(wake) = notice else { continue };
                    self.0.world.count(Count::SubscribedOffer);
                    if let Some(answer) = self.answer(&wake).await {
                        _ = runtime.acknowledge(&wake.id, answer).await;
                    }
                }
            }
            pass(SECOND).await;
        }
    }
}

impl Host for NodeHost {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            match self.answer(wake).await {
                Some(answer) => answer,
                None => pending().await,
            }
        })
    }
}
