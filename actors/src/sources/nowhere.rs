//! What a cluster has in place of a machine. A watch that was copied from one node's store ends, and says why.

use std::{future::ready, io, sync::Arc};

use futures::future::BoxFuture;
use wakeful_protocol::{CommandLine, Environment, Error, OutputPart, WatchId};
use wakeful_rules::{
    commands::Mask,
    source::{CommandOutcome, ProcessState, RunState},
};

use super::{Launch, Launcher, Machine, Release, RunStatus};

const REASON: &str = "this watch belongs to one machine, and its thread has moved into a cluster";

pub(crate) struct Nowhere;

impl Launcher for Nowhere {
    fn launch<'a>(&'a self, _: Launch<'a>) -> BoxFuture<'a, CommandOutcome> {
        Box::pin(ready(CommandOutcome::NotStarted(REASON.into())))
    }
}

impl Machine for Nowhere {
    fn prepare<'a>(
        &'a self,
        _: &'a WatchId,
        _: &'a CommandLine,
        _: Environment,
    ) -> BoxFuture<'a, Result<Release, Error>> {
        Box::pin(ready(Err(Error::invalid(REASON))))
    }

    fn status<'a>(&'a self, _: &'a WatchId) -> BoxFuture<'a, io::Result<RunStatus>> {
        Box::pin(ready(Ok(RunStatus {
            state: RunState::Lost,
            length: 0,
            log: None,
        })))
    }

    fn read<'a>(&'a self, _: &'a WatchId, _: u64, _: Arc<Mask>) -> BoxFuture<'a, io::Result<OutputPart>> {
        Box::pin(ready(Err(io::Error::other(REASON))))
    }

    fn end<'a>(&'a self, _: &'a WatchId, _: Arc<Mask>) -> BoxFuture<'a, ()> {
        Box::pin(ready(()))
    }

    fn remove<'a>(&'a self, _: &'a WatchId) -> BoxFuture<'a, ()> {
        Box::pin(ready(()))
    }

    fn process(&self, _: u32) -> BoxFuture<'_, ProcessState> {
        Box::pin(ready(ProcessState::Unreadable(REASON.into())))
    }
}
