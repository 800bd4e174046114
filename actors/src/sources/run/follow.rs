//! One look at a long command, which lasts until there is something to tell.

use std::{io, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use wakeful_forge::{LogPicker, mask_tokens};
use wakeful_protocol::{OutputPart, WatchId};
use wakeful_rules::{
    commands::Mask,
    source::{Matcher, RunReport, RunState, last_lines},
};

use super::{Machine, RunStatus};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How much of the end is read for a command that did not fail. Most of it may be a progress bar's frames.
const LAST_BYTES: u64 = 1 << 20;
/// How much of the end is searched for the cause of a failure.
const PICKED_BYTES: u64 = 16 << 20;

/// A line that is this long is not waited for to end.
const LONGEST_LINE: usize = 64 << 10;

pub(super) struct Follower {
    pub(super) machine: Arc<dyn Machine>,
    pub(super) run: WatchId,
    pub(super) mask: Arc<Mask>,
    pub(super) search: Option<Search>,
}

/// What gathers lines, and how far it has read.
pub(super) struct Search {
    matcher: Matcher,
    offset: u64,
    /// A line that matches and is still being written. It is read again until it is told, since it may grow.
    unfinished: Option<OutputPart>,
}

impl Search {
    pub(super) fn new(matcher: Matcher, offset: u64) -> Self {
        let unfinished = None;
        Self {
            matcher,
            offset,
            unfinished,
        }
    }

    async fn read(&mut self, reading: Reading<'_>, end: u64) -> io::Result<()> {
        self.unfinished = None;
        while let Some(part) = reading.next(self.offset, end).await? {
            let is_whole = part.text.ends_with('\n') || part.text.len() >= LONGEST_LINE;
            if !is_whole && !part.is_last && part.next_offset >= end {
                self.unfinished = Some(part).filter(|part| self.matcher.matches(&part.text));
                break;
            }
            self.take(&part);
        }
        Ok(())
    }

    fn take(&mut self, part: &OutputPart) {
        self.matcher.push(&part.text);
        self.offset = part.next_offset;
    }

    fn has_lines(&self) -> bool {
        self.matcher.has_lines() || self.unfinished.is_some()
    }

    /// The lines, and the offset from which to go on.
    fn finish(mut self) -> (String, u64) {
        if let Some(part) = self.unfinished.take() {
            self.take(&part);
        }
        (mask_tokens(&self.matcher.text()), self.offset)
    }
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
            if self.search.as_ref().is_some_and(Search::has_lines) {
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
        if let Some(search) = &mut self.search {
            let read = Reading {
                machine: &*self.machine,
                run: &self.run,
                mask: &self.mask,
            };
            // Output that cannot be read must not hide the end.
            _ = search.read(read, status.length).await;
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
        report.matched = self.search.filter(Search::has_lines).map(Search::finish);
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
            let offset = length.saturating_sub(PICKED_BYTES);
            _ = read.through(offset, length, |text| picker.push(text.as_bytes())).await;
            return picker.finish().trim_end().into();
        }
        let mut end = String::new();
        let offset = length.saturating_sub(LAST_BYTES);
        _ = read.through(offset, length, |text| end += text).await;
        last_lines(&mask_tokens(&end))
    }
}

struct Reading<'a> {
    machine: &'a dyn Machine,
    run: &'a WatchId,
    mask: &'a Arc<Mask>,
}

impl Reading<'_> {
    /// Gives `None` at `end`, or if there is no more.
    async fn next(&self, offset: u64, end: u64) -> io::Result<Option<OutputPart>> {
        if offset >= end {
            return Ok(None);
        }
        let part = self.machine.read(self.run, offset, self.mask.clone()).await?;
        Ok((part.next_offset != offset).then_some(part))
    }

    /// Hands over all from `offset` to `end`.
    async fn through(&self, mut offset: u64, end: u64, mut take: impl FnMut(&str)) -> io::Result<()> {
        while let Some(part) = self.next(offset, end).await? {
            take(&part.text);
            offset = part.next_offset;
        }
        Ok(())
    }
}
