//! The handle through which everything outside talks to the actors.

mod forges;
mod scope;

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use wakeful_protocol::{
    ActionReport, Answer, Diagnosis, Error, ErrorCode, Kind, Mode, OutputPart, Signal, SignalReceipt, Started, Status,
    ThreadAction, ThreadId, ThreadUpdate, ThreadView, WakeId, WatchId, WatchOptions, WatchRequest, WatchView,
    shard::Tag,
};
use wakeful_rules::{
    watch::{Draft, check_pace},
    wording::Wording,
};
use wakeful_storage::{Ownership, cluster::Cluster};

use self::scope::Scope;
use crate::{
    changes::{ChangeSender, Changes},
    env::Env,
    membership::{Membership, Place},
    prefix_subscription::PrefixSubscription,
    router::Router,
    routes::Routes,
    sources::{Commands, Forges, Runs},
    subscription::Subscription,
    supervisor::RootSupervisor,
    task,
    task::Task,
    thread,
    thread::{Outline, Posted, Reply, Request, ThreadPeers},
};

/// The most threads in one page of a listing.
const MAX_PAGE: usize = 500;

/// A running set of watches. Clones share it, and it stops when the last is dropped.
#[derive(Clone)]
pub struct Runtime(Arc<Inner>, pub(crate) Scope);

struct Inner {
    env: Arc<Env>,
    router: Arc<Router>,
    ownership: Arc<dyn Ownership>,
    membership: Option<Membership>,
    forges: Arc<Forges>,
    commands: Arc<Commands>,
    runs: Arc<Runs>,
    changes: Arc<ChangeSender>,
    routes: Routes,
    wording: Wording,
    defaults: BTreeMap<Kind, WatchOptions>,
    root: Mutex<Option<Task>>,
    /// Mailboxes are unbounded, so the bound is here.
    admission: Semaphore,
}

impl Runtime {
    pub(crate) async fn run(
        threads: Arc<ThreadPeers>,
        ownership: Arc<dyn Ownership>,
        cluster: Option<Arc<Cluster>>,
        defaults: BTreeMap<Kind, WatchOptions>,
    ) -> Result<Self, Error> {
        let router = Arc::<Router>::default();
        let root = RootSupervisor {
            env: threads.env.clone(),
            alarms: threads.alarms.clone(),
            changes: threads.changes.clone(),
            router: router.clone(),
            threads: threads.clone(),
        };
        let root = root.start(&*ownership).await?;
        Ok(Self(
            Arc::new(Inner {
                env: threads.env.clone(),
                membership: cluster.map(|cluster| Membership::new(cluster, &router, &threads.forges)),
                router,
                ownership,
                forges: threads.forges.clone(),
                commands: threads.commands.clone(),
                runs: threads.runs.clone(),
                changes: threads.changes.clone(),
                routes: threads.routes.clone(),
                wording: threads.wording.clone(),
                defaults,
                root: Mutex::new(Some(root)),
                admission: Semaphore::new(threads.env.limits.requests as usize),
            }),
            Scope::default(),
        ))
    }

    /// Starts a watch, after a first look at its target. If the thread has that watch already, gives it unchanged.
    ///
    /// Dropping the future during the first look ends that look, and leaves no watch.
    pub async fn start(&self, thread: &ThreadId, request: WatchRequest) -> Result<Started, Error> {
        let Inner {
            env,
            router,
            forges,
            commands,
            ..
        } = &*self.0;
        let request = self.1.confine_start(thread, request)?;
        if self.0.membership.is_some() {
            Membership::admit(request.spec.kind())?;
        }
        let defaults = self.0.defaults.get(&request.spec.kind());
        let mut draft = Draft::new(request, defaults, &env.timing, env.now())?;
        draft.inherit(|name| commands.environments.withholds(name), || env.random());
        draft.check_variables(|name| commands.environments.is_secret(name))?;
        if let Some(interest) = draft.watch.interest() {
            let forge = forges.capabilities(interest.target.repository().host())?;
            forge.check(&interest.target)?;
            check_pace(draft.terms.every, &forge)?;
        }
        let mut caller = Starting {
            router,
            thread: Some(thread),
        };
        let started = self.ask(thread, |reply| Request::Start(Box::new(draft), reply)).await;
        caller.thread = None;
        started
    }

    /// Changes a pending watch in place, and keeps its unsent news. With `only_in`, another thread's is not found.
    pub async fn edit(
        &self,
        watch: &WatchId,
        only_in: Option<&ThreadId>,
        options: WatchOptions,
    ) -> Result<WatchView, Error> {
        let request = |reply| Request::Edit(watch.clone(), Box::new(options.clone()), reply);
        self.ask_about(watch, only_in, request).await
    }

    /// Ends a watch without a wake, and gives the unsent news that this [`discarded`](WatchView::discarded). With
    /// `only_in`, another thread's is not found.
    pub async fn cancel(&self, watch: &WatchId, only_in: Option<&ThreadId>) -> Result<WatchView, Error> {
        self.ask_about(watch, only_in, |reply| Request::Cancel(watch.clone(), reply))
            .await
    }

    /// Explains a watch's silence. With `only_in`, another thread's is not found.
    pub async fn diagnose(&self, watch: &WatchId, only_in: Option<&ThreadId>) -> Result<Diagnosis, Error> {
        self.ask_about(watch, only_in, |reply| Request::Diagnose(watch.clone(), reply))
            .await
    }

    /// Sends a signal, and returns once it is stored. It fires the thread's watch on its name, or is kept for the next.
    pub async fn signal(&self, thread: &ThreadId, mut signal: Signal) -> Result<SignalReceipt, Error> {
        if let Some(from) = &signal.from {
            self.1.check_thread(from)?;
        }
        signal.text = self.0.commands.environments.masked(&signal.text);
        self.ask(thread, |reply| Request::Signal(Box::new(signal), reply)).await
    }

    /// Signals the watch whose URL ends in `/WATCH/SECRET`. A wrong secret is not found, as an ended watch is.
    #[doc(hidden)]
    pub async fn signal_by_url(&self, watch: &WatchId, secret: &str, text: &str) -> Result<(), Error> {
        let posted = || Posted {
            watch: watch.clone(),
            secret: secret.into(),
            text: self.0.commands.environments.masked(text),
        };
        self.ask_about(watch, None, |reply| Request::SignalByUrl(Box::new(posted()), reply))
            .await
    }

    /// Gives the next part of a long command's output, without waiting for any. Begin at the `offset` 0.
    pub async fn output(&self, watch: &WatchId, only_in: Option<&ThreadId>, offset: u64) -> Result<OutputPart, Error> {
        let located = self.ask_about(watch, only_in, |reply| Request::Locate(watch.clone(), reply));
        let (thread, kind) = located.await?;
        if kind != Kind::Run {
            return Err(Error::invalid(format!(
                "only a `run` watch keeps output, and {watch} is of the kind `{kind}`"
            )));
        }
        let _permit = self.admit()?;
        self.0.runs.read(&thread, watch, offset).await
    }

    /// Says how a thread and its watches stand. One that nothing is known of is idle and empty.
    pub async fn thread(&self, thread: &ThreadId) -> Result<ThreadView, Error> {
        let _permit = self.admit()?;
        self.show(thread).await
    }

    /// Says where a thread's wakes go, and whether any may come.
    #[doc(hidden)]
    pub async fn outline(&self, thread: &ThreadId) -> Result<Outline, Error> {
        self.ask(thread, Request::Outline).await
    }

    /// Lists up to `limit` threads (at most 500) in the order of their ids. An empty page is the end.
    ///
    /// A thread that cannot be loaded or run is listed too, with an [`error`](ThreadView::error).
    pub async fn threads(&self, after: Option<&ThreadId>, limit: usize) -> Result<Vec<ThreadView>, Error> {
        let _permit = self.admit()?;
        let ids = self
            .0
            .router
            .list(self.1.prefix(), after, limit.clamp(1, MAX_PAGE))
            .await
            .map_err(|_| self.unanswered())?;
        Ok(futures::future::join_all(ids.iter().map(|thread| self.listed(thread))).await)
    }

    /// A thread as a listing has it: if it cannot answer, then as much as the store holds, and the cause.
    #[doc(hidden)]
    pub async fn listed(&self, thread: &ThreadId) -> ThreadView {
        let failure = match self.show(thread).await {
            Ok(view) => return view,
            Err(failure) => failure,
        };
        let (mut view, cause) = match self.stored_view(thread).await {
            Ok(view) => (view, failure),
            Err(unreadable) => (ThreadView::new(thread.clone()), unreadable),
        };
        view.error = Some(cause.message);
        view
    }

    /// Reports a thread's turn, mode, access, route or name. If the report cannot be stored it still applies, and is an error.
    pub async fn update(&self, thread: &ThreadId, update: ThreadUpdate) -> Result<ThreadView, Error> {
        self.1.check_update(&update)?;
        self.0.routes.resolve(update.route.as_ref())?;
        self.ask(thread, |reply| Request::Update(update, reply)).await
    }

    /// Stops, settles or archives a thread, or undoes one of the last two.
    ///
    /// Once a Stop has returned, nothing begun before it wakes the thread or keeps running. One that cannot be stored
    /// still kills, and is an error.
    pub async fn act(&self, thread: &ThreadId, action: ThreadAction) -> Result<ActionReport, Error> {
        self.route(thread, |reply| Request::Act(action, reply)).await
    }

    /// Becomes the thread's one consumer, in place of the host and of any older subscription.
    ///
    /// A `mode` overrides the thread's own for as long as the subscription lasts.
    pub async fn subscribe(&self, thread: &ThreadId, mode: Option<Mode>) -> Result<Subscription, Error> {
        // Even a subscription that was refused tells its thread when it is dropped.
        self.1.check_thread(thread)?;
        let (subscription, consumer) = Subscription::new(&self.0.env, &self.0.router, thread, mode);
        self.ask(thread, |reply| Request::Attach(consumer, reply)).await?;
        Ok(subscription)
    }

    /// Becomes the host of every thread whose id has a prefix, unless it has a route or a subscription of its own.
    #[doc(hidden)]
    pub fn subscribe_all(&self, prefix: &str) -> Result<PrefixSubscription, Error> {
        let Inner {
            router, routes, env, ..
        } = &*self.0;
        let client = self.1.client().map(|client| client.name.as_str());
        PrefixSubscription::new(router, &routes.prefixes, &env.stopping, self.1.narrow(prefix)?, client)
    }

    /// Answers a wake that a subscription gave. Accepting one twice is harmless.
    pub async fn acknowledge(&self, wake: &WakeId, answer: Answer) -> Result<(), Error> {
        let threads = self.threads_of(wake.as_str()).await?;
        let found = self
            .ask_each(threads, |reply| Request::Answer(wake.clone(), answer.clone(), reply))
            .await?;
        found.ok_or_else(|| {
            Error::new(
                ErrorCode::NotFound,
                format!("there is no wake {wake}; it may have been withdrawn"),
            )
        })
    }

    /// Follows changes from now on, for a UI. Take this before the first listing, so that nothing falls between.
    pub fn changes(&self) -> Changes {
        self.0.changes.listen(self.1.prefix().map_or("", ThreadId::as_str))
    }

    /// Follows the changes of the threads whose ids have a prefix.
    #[doc(hidden)]
    pub fn changes_under(&self, prefix: &str) -> Result<Changes, Error> {
        Ok(self.0.changes.listen(self.1.narrow(prefix)?))
    }

    /// Gives counts, quota and errors.
    pub async fn status(&self) -> Result<Status, Error> {
        if self.1.client().is_some() {
            return self.client_status().await;
        }
        let env = &self.0.env;
        let threads = match self.0.membership {
            // A shard that met a fault of the database is about to load again, which is when a status is wanted most.
            Some(_) => self.0.router.count_answering().await,
            // Through the shard actors, so that a runtime that cannot answer does not look well.
            None => self.0.router.count().await.map_err(|_| self.unanswered())?,
        };
        let store = self.0.ownership.stats();
        let mut status = Status::default();
        status.threads = threads as u64;
        status.watches = env.counts.watches.load(Relaxed);
        status.wakes = env.counts.wakes.load(Relaxed);
        status.restarts = env.counts.restarts.load(Relaxed);
        status.store_writes = store.writes;
        status.store_write_seconds = store.write_time.as_secs_f64();
        status.wake_wait_seconds = env.counts.wake_wait_millis.load(Relaxed) as f64 / 1000.0;
        status.store_error = store.last_error;
        status.damaged_records = env.counts.damaged.lock().len() as u64;
        status.cluster = self.0.membership.as_ref().map(Membership::status);
        status.github = self
            .0
            .forges
            .readers(|_| true)
            .iter()
            .map(|reader| reader.status(env.now()))
            .collect();
        Ok(status)
    }

    /// In a cluster, the address of the node that runs a thread, and takes the calls about it. `None` is this one.
    ///
    /// During a hand-over this waits for up to 3 s, and is then [`ErrorCode::Unavailable`].
    pub async fn node_of(&self, thread: &ThreadId) -> Result<Option<String>, Error> {
        let Some(membership) = &self.0.membership else {
            return Ok(None);
        };
        Ok(match membership.place(Tag::of(thread)).await? {
            Place::Here => None,
            Place::At(address) => Some(address),
        })
    }

    #[doc(hidden)]
    pub fn membership(&self) -> Option<&Membership> {
        self.0.membership.as_ref()
    }

    /// Ends every actor and closes the store. Watches resume when it is next opened, and long commands go on meanwhile.
    pub async fn shutdown(&self) {
        if self.1.client().is_some() {
            return;
        }
        let root = self.0.root.lock().take();
        if let Some(root) = root {
            task::end(root).await;
        }
        self.0.env.actors.wait().await;
        self.0.commands.finish_kills().await;
        self.0.runs.machine.close().await;
        self.0.ownership.close().await;
    }

    fn admit(&self) -> Result<tokio::sync::SemaphorePermit<'_>, Error> {
        self.0.admission.try_acquire().map_err(|_| {
            let most = self.0.env.limits.requests;
            Error::new(
                ErrorCode::Limit,
                format!("{most} requests are in progress already; try again shortly"),
            )
        })
    }

    async fn ask<T>(&self, thread: &ThreadId, request: impl FnOnce(Reply<T>) -> Request) -> Result<T, Error> {
        let _permit = self.admit()?;
        self.route(thread, request).await
    }

    async fn show(&self, thread: &ThreadId) -> Result<ThreadView, Error> {
        match self.route(thread, Request::Show).await? {
            Some(view) => Ok(view),
            None => self.stored_view(thread).await,
        }
    }

    /// Asks the thread that has a watch.
    async fn ask_about<T>(
        &self,
        watch: &WatchId,
        only_in: Option<&ThreadId>,
        request: impl Fn(Reply<Option<T>>) -> Request,
    ) -> Result<T, Error> {
        let threads = match only_in {
            Some(thread) => vec![thread.clone()],
            None => self.threads_of(watch.as_str()).await?,
        };
        self.ask_each(threads, request).await?.ok_or_else(|| {
            Error::new(
                ErrorCode::NotFound,
                format!("there is no watch {watch}; list them to see the ids"),
            )
        })
    }

    /// Asks each thread until one has what is looked for.
    async fn ask_each<T>(
        &self,
        threads: Vec<ThreadId>,
        request: impl Fn(Reply<Option<T>>) -> Request,
    ) -> Result<Option<T>, Error> {
        for thread in threads {
            if let Some(found) = self.ask(&thread, &request).await? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    async fn stored_view(&self, thread: &ThreadId) -> Result<ThreadView, Error> {
        self.1.check_thread(thread)?;
        let store = self.0.router.store_of(thread).map_err(|_| self.unanswered())?;
        thread::stored_view(thread, &*store, &self.0.routes, &self.0.wording, &self.0.env).await
    }

    async fn threads_of(&self, id: &str) -> Result<Vec<ThreadId>, Error> {
        if let (Some(membership), Some(tag)) = (&self.0.membership, Tag::in_id(id)) {
            membership.require(tag).await?;
        }
        let mut threads = self.0.router.threads_of(id).await.map_err(|_| self.unanswered())?;
        threads.retain(|thread| self.1.has_thread(thread));
        Ok(threads)
    }

    async fn route<T>(&self, thread: &ThreadId, request: impl FnOnce(Reply<T>) -> Request) -> Result<T, Error> {
        self.1.check_thread(thread)?;
        if let Some(membership) = &self.0.membership {
            membership.require(Tag::of(thread)).await?;
        }
        let (reply, answer) = oneshot::channel();
        self.0.router.send(thread, request(reply));
        answer.await.map_err(|_| self.unanswered())?
    }

    fn unanswered(&self) -> Error {
        match self.0.ownership.stats().last_error {
            Some(cause) => Error::unavailable(format!("the store is failing: {cause}")),
            None if self.0.membership.is_some() => {
                Error::unavailable("the thread moved or restarted before it answered; try again")
            }
            None => Error::unavailable("wakeful stopped or restarted before it answered; try again"),
        }
    }
}

/// Tells the thread if a start is dropped before its answer.
struct Starting<'a> {
    router: &'a Router,
    thread: Option<&'a ThreadId>,
}

impl Drop for Starting<'_> {
    fn drop(&mut self) {
        if let Some(thread) = self.thread {
            self.router.send(thread, Request::Abandon);
        }
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
