//! The handle through which everything outside talks to the actors.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use tokio::sync::{Semaphore, oneshot};
use wakeful_forge::Forge;
use wakeful_forge::ReadError;
use wakeful_forge::Target;
use wakeful_protocol::{
    ActionReport, Answer, Error, ErrorCode, GitHubStatus, Item, Mode, Repository, Started, Status, ThreadAction,
    ThreadId, ThreadUpdate, ThreadView, TicketSnapshot, WakeId, WatchId, WatchRequest, WatchView,
};

use crate::{
    Builder, Changes, Hint, Subscription,
    coalescer::{self, Reader},
    context::{Context, lock},
    ids::Tag,
    kinds::Watch,
    registry::{self, Message},
    task::Task,
    thread::{self, Outline, Reply, Request},
    watch::{self, Draft},
};

/// The most threads in one page of a listing.
const MAX_PAGE: usize = 500;

/// A running set of watches. Clones share it, and it stops when the last is dropped.
#[derive(Clone)]
pub struct Runtime(Arc<Inner>);

struct Inner {
    cx: Arc<Context>,
    keeper: Mutex<Option<Task>>,
    /// Mailboxes are unbounded, so the bound is here.
    admission: Semaphore,
}

impl Runtime {
    /// Begins to build one.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) async fn run(cx: Context) -> Result<Self, Error> {
        let cx = Arc::new(cx);
        let keeper = Mutex::new(Some(registry::keep(cx.clone()).await?));
        Ok(Self(Arc::new(Inner { admission: Semaphore::new(cx.limits.requests as usize), cx, keeper })))
    }

    /// Starts a watch, after a first look at its target. If the thread has that watch already, gives it unchanged.
    ///
    /// Dropping the future during the first look ends that look, and leaves no watch.
    pub async fn start(&self, thread: &ThreadId, request: WatchRequest) -> Result<Started, Error> {
        let cx = &self.0.cx;
        let mut draft = Draft::new(request, &cx.timing, cx.now())?;
        if let (Watch::Command(watch), Some(starter)) = (&mut draft.watch, &draft.request.environment) {
            watch.inherit(starter, &cx.environments, cx.random())?;
        }
        if let Some(target) = draft.watch.on_github() {
            draft.check_pace(&cx.access.api_url(target.repository().host())?)?;
        }
        let mut caller = Starting { cx, thread: Some(thread) };
        let started = self.ask(thread, |reply| Request::Start(Box::new(draft), reply)).await;
        caller.thread.take();
        started
    }

    /// Ends a watch without a wake, and discards its unsent news. With `only_in`, another thread's is not found.
    pub async fn cancel(&self, watch: &WatchId, only_in: Option<&ThreadId>) -> Result<WatchView, Error> {
        let threads = match only_in {
            Some(thread) => vec![thread.clone()],
            None => self.threads_of(watch.as_str()).await?,
        };
        let found = self.ask_each(threads, |reply| Request::Cancel(watch.clone(), reply)).await?;
        found.ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("there is no watch {watch}; list them to see the ids"))
        })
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
        let (after, limit) = (after.cloned(), limit.clamp(1, MAX_PAGE));
        let ids = self.call(|reply| Message::List { after, limit, reply }).await?;
        Ok(futures::future::join_all(ids.iter().map(|thread| self.listed(thread))).await)
    }

    /// A thread as a listing has it: if it cannot answer, then as much as the store holds, and the cause.
    #[doc(hidden)]
    pub async fn listed(&self, thread: &ThreadId) -> ThreadView {
        let failure = match self.show(thread).await {
            Ok(view) => return view,
            Err(failure) => failure,
        };
        let (mut view, cause) = match thread::stored_view(thread, &self.0.cx).await {
            Ok(view) => (view, failure),
            Err(unreadable) => (ThreadView::new(thread.clone()), unreadable),
        };
        view.error = Some(cause.message);
        view
    }

    /// Reports a thread's turn, mode, access or route. If the report cannot be stored it still applies, and is an error.
    pub async fn update(&self, thread: &ThreadId, update: ThreadUpdate) -> Result<ThreadView, Error> {
        self.0.cx.host_on(update.route.as_ref())?;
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
        let (subscription, consumer) = Subscription::new(&self.0.cx, thread, mode);
        self.ask(thread, |reply| Request::Attach(consumer, reply)).await?;
        Ok(subscription)
    }

    /// Answers a wake that a subscription gave. Accepting one twice is harmless.
    pub async fn acknowledge(&self, wake: &WakeId, answer: Answer) -> Result<(), Error> {
        let threads = self.threads_of(wake.as_str()).await?;
        let found = self.ask_each(threads, |reply| Request::Answer(wake.clone(), answer.clone(), reply)).await?;
        found.ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("there is no wake {wake}; it may have been withdrawn"))
        })
    }

    /// Finds a branch's pull request. `head_owner` tells a fork's branch from another of the same name.
    #[doc(hidden)]
    pub async fn find_pull_request(
        &self,
        repository: &Repository,
        branch: &str,
        head_owner: Option<&str>,
    ) -> Result<Item, Error> {
        let (_permit, reader) = (self.admit()?, self.reader(repository.host())?);
        reader.client.find_pull_request(repository, branch, head_owner).await.map_err(read_error)
    }

    /// Tries a GitHub host's token with one request, and says whose it is and how its quota stands.
    #[doc(hidden)]
    pub async fn check_github(&self, host: &str) -> Result<GitHubStatus, Error> {
        let (_permit, reader) = (self.admit()?, self.reader(&host.to_ascii_lowercase())?);
        reader.client.check_login().await.map_err(read_error)
    }

    /// Ends the backoff of watches that are waiting out trouble with a host, as when there is a new token.
    #[doc(hidden)]
    pub fn retry_reads(&self) {
        let hosts: Vec<_> = lock(&self.0.cx.readers).keys().cloned().collect();
        for host in hosts {
            self.0.cx.tell_registry(Message::GitHub(coalescer::Message::Retry(host)));
        }
    }

    /// Gives the latest read of a ticket that some thread watches, without a request. `None` until there has been one.
    pub fn ticket(&self, ticket: &Item) -> Option<TicketSnapshot> {
        self.0.cx.snapshots.get(&Target::ticket(ticket))
    }

    /// Has the watches concerned look now. Bursts are merged, and polling remains the truth, so a hint that is lost,
    /// repeated or false changes no result.
    pub async fn hint(&self, hint: Hint) -> Result<(), Error> {
        let _permit = self.admit()?;
        if lock(&self.0.cx.readers).contains_key(hint.repository.host()) {
            let (taken, done) = oneshot::channel();
            self.0.cx.tell_registry(Message::GitHub(coalescer::Message::Hint(Box::new(hint), taken)));
            _ = done.await;
        }
        Ok(())
    }

    /// Follows changes from now on, for a UI. Take this before the first listing, so that nothing falls between.
    pub fn changes(&self) -> Changes {
        self.0.cx.changes.listen()
    }

    /// Gives counts, quota and errors.
    pub async fn status(&self) -> Result<Status, Error> {
        let cx = &self.0.cx;
        // Through the registry, so that a runtime that cannot answer does not look well.
        self.call(|reply| Message::List { after: None, limit: 0, reply }).await?;
        let store = cx.store.stats();
        let mut status = Status::default();
        status.threads = cx.counts.threads.load(Relaxed);
        status.watches = cx.counts.watches.load(Relaxed);
        status.wakes = cx.counts.wakes.load(Relaxed);
        status.restarts = cx.counts.restarts.load(Relaxed);
        status.store_writes = store.writes;
        status.store_write_seconds = store.write_time.as_secs_f64();
        status.wake_wait_seconds = cx.counts.wake_wait_millis.load(Relaxed) as f64 / 1000.0;
        status.store_error = store.last_error;
        status.damaged_records = lock(&cx.counts.damaged).len() as u64;
        status.github = lock(&cx.readers).values().map(|reader| reader.status(cx.now())).collect();
        Ok(status)
    }

    /// Ends every actor and closes the store. Watches resume when it is next opened.
    pub async fn shutdown(&self) {
        let keeper = lock(&self.0.keeper).take();
        if let Some(keeper) = keeper {
            keeper.end().await;
        }
        self.0.cx.actors.closed().await;
        self.0.cx.launcher.finish_kills().await;
        self.0.cx.store.close().await;
    }

    fn reader(&self, host: &str) -> Result<Arc<Reader>, Error> {
        self.0.cx.access.api_url(host).map(|_| self.0.cx.reader(host))
    }

    fn admit(&self) -> Result<tokio::sync::SemaphorePermit<'_>, Error> {
        self.0.admission.try_acquire().map_err(|_| {
            let most = self.0.cx.limits.requests;
            Error::new(ErrorCode::Limit, format!("{most} requests are in progress already; try again shortly"))
        })
    }

    async fn ask<T>(&self, thread: &ThreadId, request: impl FnOnce(Reply<T>) -> Request) -> Result<T, Error> {
        let _permit = self.admit()?;
        self.route(thread, request).await
    }

    async fn show(&self, thread: &ThreadId) -> Result<ThreadView, Error> {
        match self.route(thread, Request::Show).await? {
            Some(view) => Ok(view),
            None => thread::stored_view(thread, &self.0.cx).await,
        }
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

    async fn threads_of(&self, id: &str) -> Result<Vec<ThreadId>, Error> {
        let Some(tag) = Tag::in_id(id) else { return Ok(Vec::new()) };
        self.call(|reply| Message::Tagged(tag, reply)).await
    }

    async fn route<T>(&self, thread: &ThreadId, request: impl FnOnce(Reply<T>) -> Request) -> Result<T, Error> {
        self.call(|reply| Message::Route(thread.clone(), Box::new(request(reply)))).await?
    }

    async fn call<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        self.0.cx.tell_registry(message(reply));
        answer.await.map_err(|_| match self.0.cx.store.stats().last_error {
            Some(cause) => Error::unavailable(format!("the store is failing: {cause}")),
            None => Error::unavailable("wakeful stopped or restarted before it answered; try again"),
        })
    }
}

/// Tells the thread if a start is dropped before its answer.
struct Starting<'a> {
    cx: &'a Context,
    thread: Option<&'a ThreadId>,
}

impl Drop for Starting<'_> {
    fn drop(&mut self) {
        if let Some(thread) = self.thread {
            self.cx.tell_registry(Message::Route(thread.clone(), Box::new(Request::Abandon)));
        }
    }
}

fn read_error(error: ReadError) -> Error {
    watch::refusal(&error).unwrap_or_else(|| Error::unavailable(error.to_string()))
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
