//! The [`Link`] is the way to whichever [`Life`] of the node, or of the cluster, is the present one.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::{sync::watch, time::sleep};
use tonic::{Code, Response, Status};
use wakeful_protocol::grpc::CODE_TRAILER;

use super::{PATIENCE, Subject};
use crate::client::Client;

/// How soon a cluster is asked again.
const TRY_AGAIN: Duration = Duration::from_millis(25);

/// One run of a lone node's process, or a cluster's time from the end of one fault to the end of the next.
#[derive(Clone)]
pub(super) struct Life {
    /// It rises from 1.
    pub(super) number: u32,
    /// One for each node that takes new calls.
    pub(super) clients: Vec<Client>,
    /// When it began, if no fault will end it.
    calm_since: Option<Instant>,
}

impl Life {
    pub(super) fn new(number: u32, clients: Vec<Client>, last: bool) -> Self {
        Self {
            number,
            clients,
            calm_since: last.then(Instant::now),
        }
    }

    /// The client of any node.
    pub(super) fn client(&self) -> Client {
        self.clients[fastrand::usize(..self.clients.len())].clone()
    }

    /// For how long the faults have been over, if they are.
    pub(super) fn calm(&self) -> Option<Duration> {
        self.calm_since.map(|since| since.elapsed())
    }
}

pub(super) struct Link {
    subject: Subject,
    lives: watch::Receiver<Option<Life>>,
}

impl Link {
    pub(super) fn new(subject: Subject) -> (watch::Sender<Option<Life>>, Self) {
        let (sender, lives) = watch::channel(None);
        (sender, Self { subject, lives })
    }

    /// The present life, once there is one.
    pub(super) async fn life(&self) -> Result<Life> {
        self.after(0).await
    }

    /// Waits for a later life than `number`, or the last.
    pub(super) async fn after(&self, number: u32) -> Result<Life> {
        let mut lives = self.lives.clone();
        let wanted = |life: &Life| life.number > number || life.calm_since.is_some();
        let life = lives.wait_for(|life| life.as_ref().is_some_and(wanted)).await?;
        Ok(life.clone().expect("a life was waited for"))
    }

    /// Waits until a call that failed is worth making again, if a fault explains the failure.
    pub(super) async fn outlast(&self, life: &Life, failure: Status) -> Result<Life> {
        let is_refusal = failure.metadata().contains_key(CODE_TRAILER);
        match self.subject {
            Subject::Node if !is_refusal && life.calm().is_none() => self.after(life.number).await,
            // Shards are still moving for a while after the last fault.
            Subject::Cluster
                if (!is_refusal || failure.code() == Code::Unavailable)
                    && life.calm().is_none_or(|calm| calm < PATIENCE) =>
            {
                sleep(TRY_AGAIN).await;
                self.life().await
            }
            _ => bail!("a call failed, and not because of a fault: {failure}"),
        }
    }

    /// Makes a call until it is answered.
    pub(super) async fn call<T, F>(&self, mut call: impl FnMut(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut life = self.life().await?;
        loop {
            match call(life.client()).await {
                Ok(answer) => return Ok(answer.into_inner()),
                Err(failure) => life = self.outlast(&life, failure).await?,
            }
        }
    }
}
