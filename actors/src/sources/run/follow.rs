//! One look at a long command, which lasts until there is something to tell.

use std::{io, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use wakeful_forge::{LogPicker, mask_tokens};
use wakeful_protocol::WatchId;
use wakeful_rules::{
    commands::Mask,
    source::{Matcher, RunReport, RunState, last_lines},
};

use super::{Machine, RunStatus};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How much of the end is read for a command that did not fail.
const LAST_BYTES: u64 = 32 << 10;
/// How much of the end is searched for the cause of a failure.
const PICKED_BYTES: u64 = 16 << 20;

pub(super) struct Follower {
    pub(super) machine: Arc<dyn Machine>,
    pub(super) run: WatchId,
    pub(super) mask: Arc<Mask>,
    /// What gathers lines, and how far it has read.
    pub(super) search: Option<(Matcher, u64)>,
}

impl Follower {
    /// Lines that match gather for `gathering`. With none, it answers at once.
    pub(super) async fn follow(mut self, gathering: Option<Duration>) -> RunReport {
        let Some(gathering) = gathering else {
            let status = self.look().await;
            return self.report(status.ok()).await;
        };
        let mut gathered_at = None;
        loop {
            let status = self.look().await.ok();
            if self.search.as_ref().is_some_and(|(matcher, _)| matcher.has_lines()) {
                gathered_at.get_or_insert(Instant::now() + gathering);
            }
            let has_ended = status.as_ref().is_some_and(|status| status.state != RunState::Running);
            if has_ended || gathered_at.is_some_and(|at| at <= Instant::now()) {
                return self.report(status).await;
            }
            sleep(LOOK_EVERY.min(gathering)).await;
        }
    }

    async fn look(&mut self) -> io::Result<RunStatus> {
        let mut status = self.machine.status(&self.run).await?;
        if status.state != RunState::Running {
            self.machine.end(&self.run, self.mask.clone()).await;
            status = self.machine.status(&self.run).await?;
        }
        if let Some((matcher, offset)) = &mut self.search {
            let read = Reading {
                machine: &*self.machine,
                run: &self.run,
                mask: &self.mask,
            };
            // Output that cannot be read must not hide the end.
            _ = read.through(offset, status.length, |text| matcher.push(text)).await;
        }
        Ok(status)
    }

    /// With no status, it is taken to be running.
    async fn report(self, status: Option<RunStatus>) -> RunReport {
        let mut report = RunReport::bare(RunState::Running);
        if let Some(status) = status {
            report.text = self.text(&status).await;
            report.state = status.state;
            report.log = status.log;
        }
        let search = self.search.filter(|(matcher, _)| matcher.has_lines());
        report.matched = search.map(|(matcher, offset)| (mask_tokens(&matcher.text()), offset));
        report
    }

    async fn text(&self, status: &RunStatus) -> String {
        let read = Reading {
            machine: &*self.machine,
            run: &self.run,
            mask: &self.mask,
        };
        let length = status.length;
        if matches!(
            status.state,
            RunState::Exited { code: 1.., .. } | RunState::Killed { .. }
        ) {
            let mut picker = LogPicker::default();
            let mut offset = length.saturating_sub(PICKED_BYTES);
            _ = read
                .through(&mut offset, length, |text| picker.push(text.as_bytes()))
                .await;
            return picker.finish().trim_end().into();
        }
        let mut end = String::new();
        let mut offset = length.saturating_sub(LAST_BYTES);
        _ = read.through(&mut offset, length, |text| end += text).await;
        last_lines(&mask_tokens(&end)).into()
    }
}

struct Reading<'a> {
    machine: &'a dyn Machine,
    run: &'a WatchId,
    mask: &'a Arc<Mask>,
}

impl Reading<'_> {
    /// Hands over whole lines, and moves `offset` on, until that reaches `end` or there are no more.
    async fn through(&self, offset: &mut u64, end: u64, mut take: impl FnMut(&str)) -> io::Result<()> {
        while *offset < end {
            let part = self.machine.read(self.run, *offset, self.mask.clone()).await?;
            if part.next_offset == *offset {
                break;
            }
            take(&part.text);
            *offset = part.next_offset;
        }
        Ok(())
    }
}
