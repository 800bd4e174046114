//! A host that answers as a test tells it to, and remembers what it was offered.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
};

use wakeful_actors::{BoxFuture, Host};
use wakeful_protocol::{Answer, Error, ThreadId, ThreadUpdate, Wake, WakeId};

/// Accepts every wake, until it is given a script. Clones share it.
#[derive(Clone, Default)]
pub struct ScriptedHost(Arc<Mutex<Script>>);

#[derive(Default)]
struct Script {
    answers: VecDeque<Option<Answer>>,
    state: Option<ThreadUpdate>,
    objection: Option<Error>,
    offered: Vec<Wake>,
    accepted: Vec<Wake>,
    known: BTreeSet<WakeId>,
    withdrawn: Vec<WakeId>,
}

impl ScriptedHost {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }

    /// Sets its next answers. `None` never answers.
    pub fn will_answer(&self, answers: impl IntoIterator<Item = Option<Answer>>) {
        self.script().answers = answers.into_iter().collect();
    }

    /// Sets what it says when it is asked about a thread.
    pub fn will_report(&self, state: impl Into<ThreadUpdate>) {
        self.script().state = Some(state.into());
    }

    /// Has it say that it cannot wake any thread, for this reason.
    pub fn will_object(&self, reason: &str) {
        self.script().objection = Some(Error::unavailable(reason));
    }

    /// Every offer so far.
    pub fn offered(&self) -> Vec<Wake> {
        self.offered_after(0)
    }

    /// Every offer but the first `count`.
    pub fn offered_after(&self, count: usize) -> Vec<Wake> {
        self.script().offered[count..].to_vec()
    }

    /// The wakes that it has accepted since this was last asked. Like a good host, it takes each id once.
    pub fn take_accepted(&self) -> Vec<Wake> {
        std::mem::take(&mut self.script().accepted)
    }

    /// The wakes that it was asked to take back.
    pub fn withdrawn(&self) -> Vec<WakeId> {
        self.script().withdrawn.clone()
    }
}

impl Host for ScriptedHost {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        let mut script = self.script();
        script.offered.push(wake.clone());
        let Some(answer) = script.answers.pop_front().unwrap_or(Some(Answer::Accepted)) else {
            return Box::pin(std::future::pending());
        };
        if matches!(answer, Answer::Accepted | Answer::TurnStarted) && script.known.insert(wake.id.clone()) {
            script.accepted.push(wake.clone());
        }
        Box::pin(async { answer })
    }

    fn thread_state<'a>(&'a self, _: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        Box::pin(async { self.script().state.clone() })
    }

    fn can_wake<'a>(&'a self, _: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async { self.script().objection.clone().map_or(Ok(()), Err) })
    }

    fn withdraw<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, bool> {
        self.script().withdrawn.push(wake.id.clone());
        Box::pin(async { true })
    }
}
