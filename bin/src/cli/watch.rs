//! Starting watches. Everything is checked before the first one starts, so a typing mistake leaves none behind.

use std::time::Duration;

use futures::StreamExt;
use wakeful_protocol::{
    Access, Deadline, Error, ErrorCode, Mode, Spec, ThreadAction, ThreadId, ThreadUpdate, WatchRequest,
};

use super::{
    args::Start,
    exit::Exit,
    flag::{deadline, seconds},
    output::{Failure, Output},
    show,
    wait::{Waiter, interruptible},
};
use crate::{
    adapter::Identity,
    client::{Autostart, Client},
    hosts::caller,
};

const STARTS_AT_ONCE: usize = 8;
/// How long an ending command tries to stop its private thread. Failing that, the node stops it.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// Starts watches that need nothing of the node to be spelt out.
pub(super) async fn start(specs: Vec<Spec>, start: Start, out: Output) -> Result<Exit, Failure> {
    let plan = Plan::new(start)?;
    plan.run(Client::connect(Autostart::Allowed).await?, specs, out).await
}

/// The options of every watch, checked.
pub(super) struct Plan {
    /// `None` asks for a private thread.
    caller: Option<Identity>,
    every: Option<Duration>,
    deadline: Deadline,
    linger: Option<Duration>,
    note: Option<String>,
    wait: bool,
    timeout: Option<Duration>,
}

impl Plan {
    pub(super) fn new(start: Start) -> Result<Self, Error> {
        let plan = Self {
            caller: caller::of_shell(start.thread.as_deref())?,
            every: seconds("--every", start.every.as_deref())?,
            deadline: deadline(start.deadline.as_deref())?,
            linger: None,
            note: start.note,
            wait: start.wait,
            timeout: seconds("--timeout", start.timeout.as_deref())?,
        };
        if plan.caller.is_none() && !plan.wait {
            return Err(Error::invalid(
                "there is no thread to wake; add --wait to wait here, or name one with --thread or WAKEFUL_THREAD",
            ));
        }
        Ok(plan)
    }

    pub(super) fn with_linger(mut self, given: Option<&str>) -> Result<Self, Error> {
        self.linger = seconds("--linger", given)?;
        Ok(self)
    }

    pub(super) async fn run(&self, client: Client, specs: Vec<Spec>, out: Output) -> Result<Exit, Failure> {
        let thread = match &self.caller {
            Some(caller) => caller.thread.clone(),
            None => client.private_thread()?,
        };
        let mut waiter = Waiter::new(client, thread, Some(Mode::Steer));
        let exit = interruptible(self.start_and_wait(&mut waiter, specs, out)).await;
        if self.caller.is_none() {
            tokio::time::timeout(STOP_TIMEOUT, waiter.client.act(&waiter.thread, ThreadAction::Stop))
                .await
                .ok();
        }
        exit
    }

    async fn start_and_wait(&self, waiter: &mut Waiter, specs: Vec<Spec>, out: Output) -> Result<Exit, Failure> {
        let client = &waiter.client;
        let thread = &waiter.thread;
        // A private thread is stopped when it has no subscriber, and first looks can be slow.
        let mut _subscription = None;
        match &self.caller {
            None => {
                let mut update = ThreadUpdate::default();
                update.private = Some(true);
                client.update(thread, update).await?;
                _subscription = Some(client.subscribe(thread, Some(Mode::Steer)).await?);
            }
            // The wake comes here, so it needs no route, and nothing would report the end of the turn.
            Some(caller) if self.wait => {
                let update = caller.update.access.map(ThreadUpdate::from).unwrap_or_default();
                Identity {
                    update,
                    ..caller.clone()
                }
                .report(client)
                .await?;
                // Or a wake that is ready at once would go to the thread's host.
                let known = client.thread(thread).await?;
                if known.listening && !known.subscribed {
                    _subscription = Some(client.subscribe(thread, Some(Mode::Steer)).await?);
                }
            }
            Some(caller) => caller.report(client).await?,
        }
        match self.start_all(client, thread, specs, out).await? {
            Exit::Done if self.wait => waiter.deliver(self.timeout, true, out).await,
            exit => Ok(exit),
        }
    }

    fn project(&self) -> Option<String> {
        let of_host = self.caller.as_ref().and_then(|caller| caller.directory.clone());
        let directory = of_host.or_else(|| std::env::current_dir().ok())?;
        Some(directory.display().to_string())
    }

    /// One refusal does not keep the others from starting. Answers are printed in the order asked.
    async fn start_all(
        &self,
        client: &Client,
        thread: &ThreadId,
        specs: Vec<Spec>,
        out: Output,
    ) -> Result<Exit, Failure> {
        // Starts that wait their turn here were issued now, so a Stop must refuse them too.
        let generation = if specs.len() > 1 {
            Some(client.thread(thread).await?.generation)
        } else {
            None
        };
        let project = self.project();
        let start = |spec| {
            let mut request = WatchRequest::new(spec);
            request.generation = generation;
            request.environment = client.environment().filter(|_| request.spec.kind().runs_commands());
            // Whoever can run this could run the command itself.
            request.assume_access = Access::Full;
            request.every = self.every;
            request.deadline = self.deadline;
            request.linger = self.linger;
            request.note = self.note.clone();
            request.project.clone_from(&project);
            client.start(thread, request)
        };
        let mut answers = futures::stream::iter(specs).map(start).buffered(STARTS_AT_ONCE);
        let mut exit = Exit::Done;
        let mut printed = Ok(());
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(started) => {
                    // The node's own answer tells an agent to end its turn, which is wrong while we wait.
                    let words = || {
                        if self.wait {
                            show::watching(&started)
                        } else {
                            started.text.clone()
                        }
                    };
                    let outcome = out.print(&started, words);
                    printed = printed.and(outcome);
                }
                Err(error) => {
                    out.fail(&advise(client, error).into());
                    exit = Exit::Failed;
                }
            }
        }
        printed?;
        Ok(exit)
    }
}

/// A token that is changed after the node started with one never reaches it, which nobody would guess.
pub(super) fn advise(client: &Client, error: Error) -> Error {
    if error.code != ErrorCode::Unauthenticated || !client.node.autostarted {
        return error;
    }
    let advice = "A node that started with a token keeps it: after changing that variable, run `wakeful restart`";
    Error::new(error.code, format!("{}. {advice}", error.message.trim_end_matches('.')))
}
