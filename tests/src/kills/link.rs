//! The [`Link`] is the way to whichever [`Life`] of the node is the present one.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::sync::watch;
use tonic::{Response, Status, transport::Channel};
use wakeful_protocol::grpc::{CODE_TRAILER, v1::wakeful_client::WakefulClient};

pub(super) type Client = WakefulClient<Channel>;

/// One run of the node's process.
#[derive(Clone)]
pub(super) struct Life {
    /// It rises from 1.
    pub(super) number: u32,
    pub(super) client: Client,
    /// When it began, if no kill will end it.
    calm_since: Option<Instant>,
}

impl Life {
    pub(super) fn new(number: u32, client: Client, last: bool) -> Self {
        Self {
            number,
            client,
            calm_since: last.then(Instant::now),
        }
    }

    /// For how long the kills have been over, if they are.
    pub(super) fn calm(&self) -> Option<Duration> {
        self.calm_since.map(|since| since.elapsed())
    }
}

pub(super) struct Link(watch::Receiver<Option<Life>>);

impl Link {
    pub(super) fn new() -> (watch::Sender<Option<Life>>, Self) {
        let (sender, receiver) = watch::channel(None);
        (sender, Self(receiver))
    }

    /// The present life, once there is one.
    pub(super) async fn life(&self) -> Result<Life> {
        self.after(0).await
    }

    /// Waits for a later life than `number`, or the last.
    pub(super) async fn after(&self, number: u32) -> Result<Life> {
        let mut lives = self.0.clone();
        let wanted = |life: &Life| life.number > number || life.calm_since.is_some();
        let life = lives.wait_for(|life| life.as_ref().is_some_and(wanted)).await?;
        Ok(life.clone().expect("a life was waited for"))
    }

    /// Waits out the kill that explains a failed call. No kill explains a refusal, or a failure in the last life.
    pub(super) async fn outlast(&self, life: &Life, failure: Status) -> Result<Life> {
        if failure.metadata().contains_key(CODE_TRAILER) || life.calm_since.is_some() {
            bail!("a call failed, and not because of a kill: {failure}");
        }
        self.after(life.number).await
    }

    /// Makes a call in each life until one answers it.
    pub(super) async fn call<T, F>(&self, mut call: impl FnMut(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut life = self.life().await?;
        loop {
            match call(life.client.clone()).await {
                Ok(answer) => return Ok(answer.into_inner()),
                Err(failure) => life = self.outlast(&life, failure).await?,
            }
        }
    }
}
