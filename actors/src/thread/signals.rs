//! Signals to a thread. Each is stored before its sender is answered.

use jiff::Timestamp;
use ring::rand::{SecureRandom, SystemRandom};
use wakeful_protocol::{Error, Signal, SignalReceipt, WatchId};
use wakeful_rules::watch::Draft;

use super::Thread;

const SECRET_BYTES: usize = 24;

/// What a POST to a watch's URL brings.
pub(crate) struct Posted {
    pub(crate) watch: WatchId,
    pub(crate) secret: String,
    pub(crate) text: String,
}

impl Thread {
    pub(super) async fn signal(&mut self, signal: &Signal, now: Timestamp) -> Result<SignalReceipt, Error> {
        let env = &self.peers.env;
        let mut next = self.state.clone();
        let receipt = next.signal(signal, &env.timing, &env.limits, now)?;
        self.commit(next).await?;
        Ok(receipt)
    }

    /// Gives `None` unless the thread has that watch, and the secret is its.
    pub(super) async fn signal_by_url(&mut self, posted: &Posted, now: Timestamp) -> Result<Option<()>, Error> {
        let mut next = self.state.clone();
        if !next.signal_by_url(&posted.watch, &posted.secret, &posted.text, &self.peers.env.timing, now)? {
            return Ok(None);
        }
        self.commit(next).await.map(Some)
    }

    /// Gives a new `signal` watch a URL of its own, if the runtime has those.
    pub(super) fn give_url(&self, id: &WatchId, draft: &mut Draft) -> Option<String> {
        let base = self
            .peers
            .signal_urls
            .as_ref()
            .filter(|_| draft.watch.awaited().is_some())?;
        let mut secret = [0; SECRET_BYTES];
        SystemRandom::new().fill(&mut secret).ok()?;
        let secret = hex::encode(secret);
        draft.set_secret(&secret);
        Some(format!("{base}/{id}/{secret}"))
    }
}
