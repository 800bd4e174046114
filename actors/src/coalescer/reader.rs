//! What outlives a coalescer that crashes: the client with any pause, and the budget.

use std::sync::Mutex;

use jiff::Timestamp;
use wakeful_forge::Forge;
use wakeful_github::{Client, ClientOptions};
use wakeful_protocol::GitHubStatus;

use super::Budget;
use crate::context::{Context, lock};

/// One GitHub host and its token.
pub(crate) struct Reader {
    pub(crate) client: Client,
    pub(crate) budget: Mutex<Budget>,
}

impl Reader {
    pub(crate) fn new(host: &str, cx: &Context) -> Self {
        let client = Client::new(ClientOptions {
            host: host.into(),
            access: cx.access.clone(),
            transport: cx.transport.clone(),
            now: cx.clock.clone(),
            rate_limit_pause: cx.timing.rate_limit_pause,
            max_backoff: cx.timing.max_backoff,
            reread: cx.timing.reread,
        });
        Self { client, budget: Mutex::new(Budget::new(cx.limits.quota_percent, cx.origin)) }
    }

    pub(crate) fn status(&self, now: Timestamp) -> GitHubStatus {
        let (mut status, budget) = (self.client.status(), lock(&self.budget));
        status.budget = budget.hourly();
        status.slowed_to_seconds = budget.shortage.slowed_to(now).map(|time| time.as_secs() as u32);
        status
    }
}
