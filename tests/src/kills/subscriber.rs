//! A thread's subscriber. It follows the node from life to life, and is careless until the kills are over: it
//! acknowledges late, hangs up on an offer, or sits on one until the node dies.

use std::{
    convert::Infallible,
    sync::{Mutex, atomic::Ordering::SeqCst},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use tonic::Status;
use wakeful_protocol::grpc::v1::{self, notice::Kind};

use super::{
    Subject,
    link::Life,
    load::Scene,
    record::{News, Record, Subscribed},
};

pub(super) struct Subscriber<'a> {
    pub(super) scene: &'a Scene,
    pub(super) thread: &'a str,
    pub(super) record: &'a Mutex<Record>,
    pub(super) rng: Rng,
}

impl Subscriber<'_> {
    /// Listens until it meets a violation.
    pub(super) async fn listen(mut self) -> Result<Infallible> {
        loop {
            let life = self.scene.link.life().await?;
            if let Err(error) = self.subscribe(life.clone()).await {
                self.scene.link.outlast(&life, error.downcast::<Status>()?).await?;
            }
        }
    }

    /// One subscription. A failed call is a [`Status`], and any other error is a violation.
    async fn subscribe(&mut self, life: Life) -> Result<()> {
        let after_stop = self.record.lock().unwrap().is_stopped();
        let pause_edges = self.scene.pause_edges.load(SeqCst);
        let request = v1::SubscribeRequest {
            thread: self.thread.into(),
            ..Default::default()
        };
        let mut notices = life.client().subscribe(request).await?.into_inner();
        while let Some(notice) = notices.message().await? {
            let Some(Kind::Wake(wake)) = notice.kind else { continue };
            let subscribed = if after_stop {
                Subscribed::AfterStop
            } else if pause_edges % 2 == 1 || pause_edges != self.scene.pause_edges.load(SeqCst) {
                Subscribed::ThroughPause
            } else {
                Subscribed::BeforeStop
            };
            self.check(&wake, subscribed)?;
            if self.scene.subject == Subject::Cluster && self.record.lock().unwrap().is_stopped() {
                self.expect_refusal(&wake).await?;
                continue;
            }
            // A subscription to a cluster can outlast many lives.
            let life = match self.scene.subject {
                Subject::Node => life.clone(),
                Subject::Cluster => self.scene.link.life().await?,
            };
            match self.rng.u8(..12) {
                _ if life.calm().is_some() => {}
                0 => return Ok(()),
                1 => return self.scene.link.after(life.number).await.map(drop),
                2..5 => tokio::time::sleep(Duration::from_millis(self.rng.u64(..100))).await,
                _ => {}
            }
            let request = v1::AcknowledgeRequest {
                wake: wake.id.clone(),
                ..Default::default()
            };
            match life.client().acknowledge(request).await {
                Ok(_) => self.record.lock().unwrap().accepted(&wake.id),
                // Stop may have withdrawn it. If it is lost instead, its news is told twice or the next never comes.
                Err(failure) if failure.code() == tonic::Code::NotFound => {}
                Err(failure) => return Err(failure.into()),
            }
        }
        Err(Status::unavailable("the subscription ended").into())
    }

    /// A wake that was on the wire at Stop must not be accepted after it.
    async fn expect_refusal(&self, wake: &v1::Wake) -> Result<()> {
        let request = v1::AcknowledgeRequest {
            wake: wake.id.clone(),
            ..Default::default()
        };
        let mut life = self.scene.link.life().await?;
        loop {
            match life.client().acknowledge(request.clone()).await {
                Ok(_) => bail!(
                    "wake {} came after Stop had returned, and was accepted:\n{}",
                    wake.id,
                    wake.text
                ),
                Err(failure) if failure.code() == tonic::Code::NotFound => break,
                Err(failure) => life = self.scene.link.outlast(&life, failure).await?,
            }
        }
        self.scene.count(|tally| &mut tally.stragglers);
        Ok(())
    }

    fn check(&self, wake: &v1::Wake, subscribed: Subscribed) -> Result<()> {
        ensure!(
            wake.thread == self.thread,
            "it was offered a wake of another thread: {wake:?}"
        );
        let news = self.record.lock().unwrap().offered(wake, subscribed)?;
        self.scene.count(|tally| {
            if news.is_some() {
                &mut tally.wakes
            } else {
                &mut tally.repeated_offers
            }
        });
        for _ in news.iter().flatten().filter(|news| matches!(news, News::Remark(_))) {
            self.scene.count(|tally| &mut tally.remarks);
        }
        Ok(())
    }
}
