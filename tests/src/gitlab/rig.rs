//! The real actors, reading the simulated GitLab on Tokio's paused clock.

use std::{ops::Deref, time::Duration};

use wakeful_actors::Runtime;
use wakeful_protocol::{Error, EventKind, PullRequestSpec, Spec, Started, ThreadId, Wake, WatchRequest, WatchView};

use super::{GitLabStage, Item};
use crate::{
    sim::{MINUTE, SECOND, ScriptedHost, pass, types},
    stage::Stage,
};

/// Long enough for two looks at the default interval.
const TWO_LOOKS: Duration = MINUTE.saturating_mul(2).saturating_add(SECOND);

/// A runtime with one thread, and its GitLab. It panics on a surprise.
pub struct GitLabRig {
    /// The runtime.
    pub runtime: Runtime,
    stage: GitLabStage,
    host: ScriptedHost,
    thread: ThreadId,
}

impl Deref for GitLabRig {
    type Target = GitLabStage;

    fn deref(&self) -> &GitLabStage {
        &self.stage
    }
}

impl GitLabRig {
    /// A rig with every default.
    pub async fn new() -> Self {
        let stage = GitLabStage::default();
        let host = ScriptedHost::default();
        let builder = stage.configure(Runtime::builder()).host(host.clone());
        Self {
            runtime: builder.start().await.unwrap(),
            stage,
            host,
            thread: "t".parse().unwrap(),
        }
    }

    /// Starts a watch, which may be refused.
    pub async fn try_start(&self, spec: Spec) -> Result<Started, Error> {
        self.runtime.start(&self.thread, WatchRequest::new(spec)).await
    }

    /// Starts a watch.
    pub async fn start(&self, spec: Spec) -> Started {
        self.try_start(spec).await.unwrap()
    }

    /// Watches a merge request.
    pub async fn watch(&self, item: &Item) -> Started {
        let spec = PullRequestSpec::new(item.url().parse().unwrap());
        self.start(Spec::PullRequest(spec)).await
    }

    /// Opens a merge request, and watches it.
    pub async fn watched(&self) -> Item {
        let item = self.project.open_merge_request("A change");
        self.watch(&item).await;
        item
    }

    /// The newest watch.
    pub async fn view(&self) -> WatchView {
        let mut thread = self.runtime.thread(&self.thread).await.unwrap();
        thread.watches.pop().expect("the thread has a watch")
    }

    /// The wakes accepted since this was last asked, once `time` has passed.
    pub async fn wakes_in(&self, time: Duration) -> Vec<Wake> {
        pass(time).await;
        self.host.take_accepted()
    }

    /// The one wake that two looks bring.
    pub async fn wake(&self) -> Wake {
        let mut wakes = self.wakes_in(TWO_LOOKS).await;
        assert_eq!(wakes.len(), 1, "{wakes:#?}");
        wakes.remove(0)
    }

    /// The events that two looks bring.
    pub async fn events(&self) -> Vec<EventKind> {
        let wakes = self.wakes_in(TWO_LOOKS).await.into_iter();
        wakes.flat_map(|wake| wake.events).map(|event| event.kind).collect()
    }

    /// The names of those events.
    pub async fn news(&self) -> Vec<&'static str> {
        types(&self.events().await)
    }

    /// Asserts that two looks bring nothing.
    pub async fn quiet(&self) {
        assert_eq!(self.events().await, []);
    }
}
