//! A thread's subscriber. It follows the node from life to life, and is careless until the kills are over: it
//! acknowledges late, hangs up on an offer, or sits on one until the node dies.

use std::{convert::Infallible, sync::Mutex, time::Duration};

use anyhow::{Result, ensure};
use fastrand::Rng;
use tonic::Status;
use wakeful_protocol::grpc::v1::{self, notice::Kind};

use super::{
    Scene,
    link::Life,
    record::{News, Record},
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
    async fn subscribe(&mut self, mut life: Life) -> Result<()> {
        let after_stop = self.record.lock().unwrap().is_stopped();
        let request = v1::SubscribeRequest {
            thread: self.thread.into(),
            ..Default::default()
        };
        let mut notices = life.client.subscribe(request).await?.into_inner();
        while let Some(notice) = notices.message().await? {
            let Some(Kind::Wake(wake)) = notice.kind else { continue };
            self.check(&wake, after_stop)?;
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
            match life.client.acknowledge(request).await {
                Ok(_) => self.record.lock().unwrap().accepted(&wake.id),
                // Stop may have withdrawn it. If it is lost instead, its news is told twice or the next never comes.
                Err(failure) if failure.code() == tonic::Code::NotFound => {}
                Err(failure) => return Err(failure.into()),
            }
        }
        Err(Status::unavailable("the subscription ended").into())
    }

    fn check(&self, wake: &v1::Wake, after_stop: bool) -> Result<()> {
        ensure!(
            wake.thread == self.thread,
            "it was offered a wake of another thread: {wake:?}"
        );
        let news = self.record.lock().unwrap().offered(wake, after_stop)?;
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
