//! The wakes of all threads whose ids have a prefix, for a caller that pulls them.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use wakeful_protocol::{Error, ErrorCode, Wake, shard::Tag, text};

use crate::{
    prefixes::{Offers, Prefixes},
    router::Router,
    subscription::stopped,
};

/// No thread's id is longer.
const MAX_PREFIX_BYTES: usize = 256;

/// Those wakes, for as long as this is held.
pub struct PrefixSubscription {
    router: Arc<Router>,
    prefixes: Arc<Prefixes>,
    stopping: CancellationToken,
    prefix: String,
    offers: Arc<Offers>,
}

impl PrefixSubscription {
    pub(crate) fn new(
        router: &Arc<Router>,
        prefixes: &Arc<Prefixes>,
        stopping: &CancellationToken,
        prefix: &str,
        client: Option<&str>,
    ) -> Result<Self, Error> {
        if prefix.len() > MAX_PREFIX_BYTES {
            return Err(Error::invalid(format!(
                "a prefix has at most {MAX_PREFIX_BYTES} bytes, as a thread's id does"
            )));
        }
        let offers = prefixes.claim(prefix, client)?;
        router.reroute(prefix);
        Ok(Self {
            router: router.clone(),
            prefixes: prefixes.clone(),
            stopping: stopping.clone(),
            prefix: prefix.into(),
            offers,
        })
    }

    /// Waits for the next offer, which comes again until it is acknowledged. This is cancel-safe.
    pub async fn next(&mut self) -> Result<Wake, Error> {
        tokio::select! {
            biased;
            () = self.offers.replaced.cancelled() => {
                let message = format!("a newer subscription took over the prefix {}", text::excerpt(&self.prefix));
                Err(Error::new(ErrorCode::Replaced, message))
            }
            () = self.stopping.cancelled() => Err(stopped()),
            wake = self.take() => Ok(wake),
        }
    }

    /// Passes over the offers of threads that have left this node, which may have been stopped since.
    async fn take(&self) -> Wake {
        loop {
            let wake = self.offers.take().await;
            if self.router.holds(Tag::of(&wake.thread)) {
                return wake;
            }
        }
    }
}

impl Drop for PrefixSubscription {
    fn drop(&mut self) {
        self.prefixes.release(&self.prefix, &self.offers);
        self.router.reroute(&self.prefix);
    }
}
