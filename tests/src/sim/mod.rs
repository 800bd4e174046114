//! The real actors on Tokio's paused clock. A [`Rig`] is a runtime with a simulated GitHub, a [`ScriptedHost`], a
//! [`FlakyStore`] and a [`SimClock`]. It needs `#[tokio::test(start_paused = true)]`, and panics on a surprise.

mod clock;
mod commands;
mod host;
mod machine;
mod shipping;
mod store;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

pub use clock::SimClock;
pub use commands::{SimCommands, exit};
pub use host::ScriptedHost;
pub use machine::SimMachine;
pub use shipping::{deploy, release, workflow, workflow_run};
pub use store::{FlakyStore, StoreFault, Traffic};
use wakeful_actors::{BoxFuture, Builder, GitHubAccess, Runtime, Seams, Token};
use wakeful_protocol::{
    CiSpec, Error, EventKind, PullRequestSpec, Spec, Started, ThreadAction, ThreadId, ThreadUpdate, ThreadView, Wake,
    WatchOptions, WatchRequest, WatchView,
};
use wakeful_storage::SoleOwner;

use crate::github::{Pull, Repo, SimGitHub, TOKEN};

/// One second.
pub const SECOND: Duration = Duration::from_secs(1);
/// One minute.
pub const MINUTE: Duration = Duration::from_secs(60);
/// One hour.
pub const HOUR: Duration = Duration::from_secs(3600);
/// One day.
pub const DAY: Duration = Duration::from_secs(86_400);

/// Lets simulated time pass.
pub async fn pass(time: Duration) {
    tokio::time::sleep(time).await;
}

/// Knows only the simulated GitHub, and holds a token that a test can change.
#[derive(Clone)]
pub struct SimLogin(pub Arc<Mutex<String>>);

impl Default for SimLogin {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(TOKEN.into())))
    }
}

impl GitHubAccess for SimLogin {
    fn api_url(&self, host: &str) -> Result<String, Error> {
        if host == "github.com" {
            Ok("http://127.0.0.1".into())
        } else {
            Err(Error::invalid("that host is unknown"))
        }
    }

    fn token<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async { Ok(Token::new(self.0.lock().unwrap().clone(), "the rig")) })
    }
}

/// Puts the simulated GitHub at an address that is not loopback, so that its time is rationed. Nothing is sent there.
pub struct RemoteLogin;

impl GitHubAccess for RemoteLogin {
    fn api_url(&self, _: &str) -> Result<String, Error> {
        Ok("https://github.invalid".into())
    }

    fn token<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async { Ok(Token::new(TOKEN, "the rig")) })
    }
}

/// Everything outside the runtime, which outlives a restart.
#[derive(Clone)]
pub struct Outside {
    /// The wall clock of the runtime and of GitHub.
    pub clock: SimClock,
    /// github.com.
    pub github: SimGitHub,
    /// Where the token comes from.
    pub login: SimLogin,
    /// Where wakes go.
    pub host: ScriptedHost,
    /// What commands do.
    pub commands: SimCommands,
    /// What long commands and other processes do.
    pub machine: SimMachine,
    /// The store.
    pub store: FlakyStore,
    /// The kinds of actor that are to panic at their next message, once for each entry.
    pub panics: Arc<Mutex<Vec<&'static str>>>,
}

impl Outside {
    fn builder(&self, seed: u64) -> Builder {
        let panics = self.panics.clone();
        let observer = move |actor| {
            let mut panics = panics.lock().unwrap();
            if let Some(at) = panics.iter().position(|doomed| *doomed == actor) {
                panics.remove(at);
                drop(panics);
                std::panic::resume_unwind(Box::new("an injected panic"));
            }
        };
        let seams = Seams {
            clock: Some(self.clock.reader()),
            seed: Some(seed),
            ownership: Some(Arc::new(SoleOwner(Arc::new(self.store.clone())))),
            transport: Some(Arc::new(self.github.clone())),
            cluster: None,
            connector: None,
            launcher: Some(Arc::new(self.commands.clone())),
            machine: Some(Arc::new(self.machine.clone())),
            observer: Some(Arc::new(observer)),
        };
        Runtime::builder()
            .seams(seams)
            .github(self.login.clone())
            .host(self.host.clone())
    }
}

/// A runtime and its world. Shorthands are for thread `t` and the repository `acme/app`.
pub struct Rig {
    /// The runtime.
    pub runtime: Runtime,
    /// `acme/app`.
    pub repo: Repo,
    /// `t`.
    pub thread: ThreadId,
    outside: Outside,
    configure: fn(Builder) -> Builder,
    boots: u64,
}

impl std::ops::Deref for Rig {
    type Target = Outside;

    fn deref(&self) -> &Outside {
        &self.outside
    }
}

/// A request to watch a pull request, with whatever `change` does to its options.
pub fn pr_with(pull: &Pull, change: impl FnOnce(&mut PullRequestSpec)) -> WatchRequest {
    let mut spec = PullRequestSpec::new(pull.url().parse().unwrap());
    change(&mut spec);
    WatchRequest::new(Spec::PullRequest(spec))
}

/// A request to watch a pull request.
pub fn pr(pull: &Pull) -> WatchRequest {
    pr_with(pull, |_| {})
}

/// A request to watch a commit of `acme/app`, with whatever `change` does to its options.
pub fn ci_with(sha: &str, change: impl FnOnce(&mut CiSpec)) -> WatchRequest {
    let mut spec = CiSpec::new("acme/app".parse().unwrap(), sha);
    change(&mut spec);
    WatchRequest::new(Spec::Ci(spec))
}

/// A request to watch a commit of `acme/app`.
pub fn ci(sha: &str) -> WatchRequest {
    ci_with(sha, |_| {})
}

/// A request for a timer, such as `5m`.
pub fn timer(when: &str) -> WatchRequest {
    WatchRequest::new(Spec::Timer(when.parse().unwrap()))
}

/// The name of each event.
pub fn types<'a>(events: impl IntoIterator<Item = &'a EventKind>) -> Vec<&'static str> {
    events
        .into_iter()
        .map(|event| event.event_type().expect("a known event").as_str())
        .collect()
}

impl Rig {
    /// A rig with every default.
    pub async fn new() -> Self {
        Self::with(|builder| builder).await
    }

    /// A rig whose runtime `configure` has a say in.
    pub async fn with(configure: fn(Builder) -> Builder) -> Self {
        let clock = SimClock::default();
        let outside = Outside {
            github: SimGitHub::new(clock.reader()),
            machine: SimMachine::new(clock.reader()),
            clock,
            login: SimLogin::default(),
            host: ScriptedHost::default(),
            commands: SimCommands::default(),
            store: FlakyStore::default(),
            panics: Arc::default(),
        };
        let runtime = configure(outside.builder(0)).start().await.unwrap();
        Self {
            runtime,
            repo: outside.github.repo("acme/app"),
            thread: "t".parse().unwrap(),
            outside,
            configure,
            boots: 0,
        }
    }

    /// Ends the runtime without warning, does `meanwhile`, lets `downtime` pass, and starts another on the same store.
    pub async fn restart_after(&mut self, downtime: Duration, meanwhile: impl FnOnce(&Self)) {
        self.runtime.shutdown().await;
        meanwhile(self);
        pass(downtime).await;
        self.boots += 1;
        self.runtime = (self.configure)(self.outside.builder(self.boots))
            .start()
            .await
            .unwrap();
    }

    /// Ends the runtime without warning, and starts another.
    pub async fn restart(&mut self) {
        self.restart_after(Duration::ZERO, |_| {}).await;
    }

    /// Starts a watch, which may be refused.
    pub async fn try_start(&self, request: WatchRequest) -> Result<Started, Error> {
        self.runtime.start(&self.thread, request).await
    }

    /// Starts a watch.
    pub async fn start(&self, request: WatchRequest) -> Started {
        self.try_start(request).await.unwrap()
    }

    /// Opens a pull request, and watches it.
    pub async fn watched_pull(&self) -> Pull {
        let pull = self.repo.open_pull("A change");
        self.start(pr(&pull)).await;
        pull
    }

    /// Changes the thread's newest watch, which may be refused.
    pub async fn edit(&self, change: impl FnOnce(&mut WatchOptions)) -> Result<WatchView, Error> {
        let mut options = WatchOptions::default();
        change(&mut options);
        self.runtime
            .edit(&self.watch().await.id, Some(&self.thread), options)
            .await
    }

    /// Reports on the thread.
    pub async fn set(&self, update: impl Into<ThreadUpdate>) {
        self.runtime.update(&self.thread, update.into()).await.unwrap();
    }

    /// Stops, settles or archives the thread.
    pub async fn act(&self, action: ThreadAction) -> wakeful_protocol::ActionReport {
        self.runtime.act(&self.thread, action).await.unwrap()
    }

    /// The thread.
    pub async fn view(&self) -> ThreadView {
        self.runtime.thread(&self.thread).await.unwrap()
    }

    /// The thread's newest watch.
    pub async fn watch(&self) -> WatchView {
        self.view().await.watches.pop().expect("the thread has a watch")
    }

    /// The wakes accepted since this was last asked, once `time` has passed.
    pub async fn wakes_in(&self, time: Duration) -> Vec<Wake> {
        pass(time).await;
        self.host.take_accepted()
    }

    /// The one wake that two default intervals bring.
    pub async fn wake(&self) -> Wake {
        let wakes = self.wakes_in(2 * MINUTE + SECOND).await;
        let [wake] = wakes
            .try_into()
            .unwrap_or_else(|wakes| panic!("expected one wake: {wakes:#?}"));
        wake
    }

    /// The events of the wakes that `time` brings.
    pub async fn events_in(&self, time: Duration) -> Vec<EventKind> {
        self.wakes_in(time)
            .await
            .into_iter()
            .flat_map(|wake| wake.events)
            .map(|event| event.kind)
            .collect()
    }

    /// The events that two default intervals bring.
    pub async fn events(&self) -> Vec<EventKind> {
        self.events_in(2 * MINUTE + SECOND).await
    }

    /// The names of those events.
    pub async fn news(&self) -> Vec<&'static str> {
        types(&self.events().await)
    }

    /// Asserts that two default intervals bring nothing.
    pub async fn quiet(&self) {
        assert_eq!(self.events().await, []);
    }
}
