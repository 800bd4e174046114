//! One forge as one identity reads it, and a watch's connection to that.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use wakeful_forge::{Forge, Identity, Reading, Target};
use wakeful_protocol::{GitHubStatus, Item, TicketSnapshot};
use wakeful_rules::{
    reads::{Ask, Budget, Hint, ReadInput, Shortage},
    source::{Explanation, Inquiry, Look, ReadOrder},
};

use super::{
    coalescer::{Message, ReadCoalescer},
    explainer::Explainer,
    snapshots::{Claim, Snapshots},
};
use crate::{alarm::Alarms, env::Env, service::Service, sources::PendingLook};

/// It outlives a coalescer that crashes, and so do the client with any pause, and the budget.
pub(crate) struct Reader {
    pub(crate) forge: Arc<dyn Forge>,
    /// `None` for the runtime's own login.
    pub(crate) identity: Option<String>,
    budget: Arc<Mutex<Budget>>,
    snapshots: Arc<Snapshots>,
    explainer: Explainer,
    coalescer: Service<Message>,
}

impl Reader {
    pub(super) fn start(env: &Arc<Env>, alarms: &Arc<Alarms>, identity: &Identity, forge: Arc<dyn Forge>) -> Self {
        let budget = Arc::new(Mutex::new(Budget::new(
            env.limits.quota_percent,
            forge.capabilities(),
            env.origin,
        )));
        let coalescer = ReadCoalescer {
            env: env.clone(),
            alarms: alarms.clone(),
            forge: forge.clone(),
            budget: budget.clone(),
        };
        Self {
            explainer: Explainer::new(forge.clone()),
            forge,
            identity: match identity {
                Identity::Own => None,
                Identity::Named(name) => Some(name.to_string()),
            },
            budget,
            snapshots: Arc::default(),
            coalescer: Service::start(env, coalescer),
        }
    }

    pub(crate) fn status(&self, now: Timestamp) -> GitHubStatus {
        let mut status = self.forge.status();
        status.identity.clone_from(&self.identity);
        status.budget = self.budget.lock().hourly();
        status.slowed_to_seconds = self.shortage().slowed_to(now).map(|time| time.as_secs() as u32);
        status
    }

    /// See [`Budget::share`].
    pub(super) fn share(&self, points: u64, others: usize, now: Timestamp) -> u64 {
        self.budget.lock().share(points, others, now)
    }

    pub(crate) fn shortage(&self) -> Shortage {
        self.budget.lock().shortage
    }

    /// The latest read of a ticket that some watch holds.
    pub(crate) fn snapshot(&self, ticket: &Item) -> Option<TicketSnapshot> {
        self.snapshots.get(&Target::ticket(ticket))
    }

    /// Returns once the hint has been taken, which bounds how many can be on their way.
    pub(crate) async fn hint(&self, hint: Hint) {
        let (taken, done) = oneshot::channel();
        self.coalescer.send(Message::Hint(Box::new(hint), taken));
        _ = done.await;
    }

    /// Ends the backoff of watches that are waiting out trouble with the host.
    pub(crate) fn retry(&self) {
        self.coalescer.send(Message::Input(ReadInput::Retry));
    }
}

/// One watch's use of a [`Reader`].
pub(crate) struct ForgeReader {
    reader: Arc<Reader>,
    /// The target that `reader` was chosen for.
    target: Arc<Target>,
    /// One for each name that its ticket has had.
    claims: Vec<Claim>,
}

impl ForgeReader {
    pub(crate) fn new(reader: Arc<Reader>, target: &Arc<Target>) -> Self {
        Self {
            reader,
            target: target.clone(),
            claims: Vec::new(),
        }
    }

    /// Chooses the reader again if the target has moved, since an App reads each owner as another identity.
    pub(crate) fn follow(&mut self, target: &Arc<Target>, choose: impl FnOnce() -> Arc<Reader>) {
        if self.target.repository() == target.repository() {
            return;
        }
        let reader = choose();
        if !Arc::ptr_eq(&reader, &self.reader) {
            self.forget(self.target.clone());
            self.claims.clear();
            self.reader = reader;
        }
        self.target = target.clone();
    }

    pub(crate) fn ask(&mut self, order: ReadOrder, waiter: PendingLook) {
        if let Some(as_given) = &order.interest.ticket_as_given {
            self.claim(as_given);
            self.claim(&order.interest.target);
        }
        self.reader
            .coalescer
            .send(Message::Input(ReadInput::Ask(Box::new(Ask { order, waiter }))));
    }

    pub(crate) fn explain(
        &self,
        inquiry: Box<Inquiry>,
        patience: Duration,
    ) -> impl Future<Output = Explanation> + use<> {
        let reader = self.reader.clone();
        async move { reader.explainer.explain(&inquiry, patience).await }
    }

    /// Keeps the snapshot in a look, if it has one.
    pub(crate) fn note(&self, look: &Look) {
        if let Look::Read(read) = look
            && let Ok(Reading {
                snapshot: Some(snapshot),
                ..
            }) = &read.result
        {
            for claim in &self.claims {
                claim.update(snapshot);
            }
        }
    }

    /// Says that the watch has ended.
    pub(crate) fn forget(&self, target: Arc<Target>) {
        self.reader.coalescer.send(Message::Input(ReadInput::Forget(target)));
    }

    fn claim(&mut self, target: &Arc<Target>) {
        if !self.claims.iter().any(|claim| claim.is_on(target)) {
            self.claims.push(Claim::new(&self.reader.snapshots, target));
        }
    }
}
