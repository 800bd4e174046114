//! The check. A [`Record`] holds what one thread was promised and what it was told, as seen from outside the node.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use wakeful_protocol::grpc::v1::{self, event::Kind};

/// Something that must be told in exactly one wake.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum News {
    /// By its watch's id.
    Timer(String),
    /// By its watch's id.
    Exit(String),
    /// By its text.
    Remark(String),
    /// By its name.
    FailedCheck(String),
    /// A long command, by its watch's id, with its status.
    Finished(String, Option<i32>),
    /// A long command that never began, by its watch's id.
    Lost(String),
}

/// Which wake may still be on the wire after Stop has returned, for a subscription from before it.
pub(super) enum OnTheWire {
    /// The one that Stop's answer named, if any.
    Named(Option<String>),
    /// A kill cost an earlier answer, which may have named one.
    Unknown,
}

/// When a subscription was open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subscribed {
    BeforeStop,
    /// Also while a node was paused, whose socket may have held a wake that the thread's new owner cannot name.
    ThroughPause,
    AfterStop,
}

#[derive(Default)]
pub(super) struct Record {
    owed: BTreeSet<News>,
    /// The id of the wake that told each.
    told: BTreeMap<News, String>,
    wakes: BTreeMap<String, v1::Wake>,
    accepted: BTreeSet<String>,
    stop: Option<OnTheWire>,
}

impl Record {
    pub(super) fn owe(&mut self, news: News) {
        self.owed.insert(news);
    }

    pub(super) fn missing(&self) -> Vec<News> {
        self.owed
            .iter()
            .filter(|news| !self.told.contains_key(news))
            .cloned()
            .collect()
    }

    pub(super) fn accepted(&mut self, wake: &str) {
        self.accepted.insert(wake.into());
    }

    pub(super) fn stopped(&mut self, on_the_wire: OnTheWire) {
        self.stop = Some(on_the_wire);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stop.is_some()
    }

    /// Checks an offer, and gives its news unless the id was offered before.
    pub(super) fn offered(&mut self, wake: &v1::Wake, subscribed: Subscribed) -> Result<Option<Vec<News>>> {
        let v1::Wake { id, text, .. } = wake;
        let in_time = match &self.stop {
            None => true,
            Some(_) if subscribed == Subscribed::AfterStop => false,
            Some(_) if subscribed == Subscribed::ThroughPause => true,
            Some(OnTheWire::Named(named)) => named.as_ref() == Some(id),
            Some(OnTheWire::Unknown) => true,
        };
        ensure!(in_time, "wake {id} was offered after Stop had returned:\n{text}");
        ensure!(
            !self.accepted.contains(id),
            "wake {id} was offered after its acknowledgement had returned:\n{text}"
        );
        if let Some(first) = self.wakes.insert(id.clone(), wake.clone()) {
            ensure!(first == *wake, "wake {id} changed from\n{first:?}\nto\n{wake:?}");
            return Ok(None);
        }
        let all = wake.events.iter().map(news_in).collect::<Result<Vec<_>>>()?.concat();
        ensure!(!all.is_empty(), "wake {id} has no news:\n{text}");
        for news in &all {
            // These can come of a start that was never answered. If it was, its status is still owed.
            let happened = matches!(news, News::Timer(_) | News::Lost(_)) || self.owed.contains(news);
            ensure!(happened, "wake {id} tells of {news:?}, which has not happened");
            if let Some(earlier) = self.told.insert(news.clone(), id.clone()) {
                bail!("{news:?} was told twice, in wakes {earlier} and {id}");
            }
        }
        Ok(Some(all))
    }
}

fn news_in(event: &v1::Event) -> Result<Vec<News>> {
    Ok(match &event.kind {
        Some(Kind::Timer(_)) => vec![News::Timer(event.watch.clone())],
        Some(Kind::Exited(_)) => vec![News::Exit(event.watch.clone())],
        Some(Kind::Finished(finished)) => vec![News::Finished(event.watch.clone(), finished.code)],
        Some(Kind::GaveUp(gave_up)) if gave_up.reason() == v1::GiveUp::Lost => vec![News::Lost(event.watch.clone())],
        Some(Kind::Remark(remark)) => vec![News::Remark(remark.snippet().into())],
        Some(Kind::ChecksFailed(failed)) => failed
            .checks
            .iter()
            .map(|c| News::FailedCheck(c.name.clone()))
            .collect(),
        _ => bail!("a wake tells of something that has not happened: {event:?}"),
    })
}
