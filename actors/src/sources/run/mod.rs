//! Long commands, which outlive the runtime, and other people's processes.
//!
//! A run is made ready by its watch's first look, and begins only once the watch is stored. So no command runs that no
//! watch knows of, and since no later look can start one, none runs twice.

mod folder;
mod follow;
mod kill;
mod launch;
mod local;
mod machine;
mod output;
mod table;

use std::{sync::Arc, time::Duration};

use follow::{Follower, Search};
pub(crate) use local::LocalMachine;
pub use machine::{Machine, Release, RunStatus};
use wakeful_protocol::{Error, OutputPart, ThreadId, WatchId};
use wakeful_rules::{
    commands::Mask,
    source::{Look, Matcher, ProcessQuery, RunOrder, RunReport, RunState},
};

use super::{Environments, PendingLook};
use crate::{task, task::Task};

const PROBE_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Runs {
    pub(crate) machine: Arc<dyn Machine>,
    pub(crate) environments: Arc<Environments>,
}

impl Runs {
    /// Answers when the command ends, or when lines that match have gathered. With no time for that, it answers now.
    pub(crate) fn follow(
        &self,
        thread: &ThreadId,
        run: &WatchId,
        order: RunOrder,
        gathering: Option<Duration>,
        look: PendingLook,
    ) -> Task {
        let (environment, mask) = self.environments.for_run(thread, run, None);
        let search = order
            .search
            .and_then(|(pattern, offset)| Some(Search::new(Matcher::new(&pattern).ok()?, offset)));
        let follower = Follower {
            machine: self.machine.clone(),
            run: run.clone(),
            mask: Arc::new(mask),
            search,
        };
        task::spawn(async move {
            let report = match order.launch {
                Some(command) => match follower.machine.prepare(&follower.run, &command, environment).await {
                    Ok(release) => {
                        look.hold(release);
                        RunReport::bare(RunState::Running)
                    }
                    Err(refusal) => RunReport::bare(RunState::Refused(refusal)),
                },
                None => follower.follow(gathering).await,
            };
            look.answer(Look::Followed(Arc::new(report)));
        })
    }

    /// Answers when the process has ended, or now if it is `urgent`.
    pub(crate) fn probe(&self, query: ProcessQuery, urgent: bool, look: PendingLook) -> Task {
        let machine = self.machine.clone();
        task::spawn(async move {
            loop {
                let state = machine.process(query.pid).await;
                if urgent || query.has_ended(&state) {
                    return look.answer(Look::Probed(Arc::new(state)));
                }
                tokio::time::sleep(PROBE_EVERY).await;
            }
        })
    }

    /// Returns once nothing of the command is running.
    pub(crate) async fn end(&self, thread: &ThreadId, run: &WatchId) {
        self.machine.end(run, self.mask(thread, run)).await;
    }

    pub(crate) async fn read(&self, thread: &ThreadId, run: &WatchId, offset: u64) -> Result<OutputPart, Error> {
        let part = self.machine.read(run, offset, self.mask(thread, run)).await;
        part.map_err(|cause| Error::unavailable(format!("the output of {run} cannot be read: {cause}")))
    }

    fn mask(&self, thread: &ThreadId, run: &WatchId) -> Arc<Mask> {
        Arc::new(self.environments.for_run(thread, run, None).1)
    }
}
