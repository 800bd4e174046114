//! The rules that hold on every forge. [`all`] plays them on one [`Stage`], each in a runtime of its own.

use tokio::time::sleep;
use wakeful_actors::Runtime;
use wakeful_protocol::{
    CiSpec, Error, ErrorCode, PullRequestSpec, ReleaseSpec, Spec, Started, TicketSpec, Wake, WatchRequest, WatchState,
};
use wakeful_tests::{
    sim::{ScriptedHost, types},
    stage::{CheckState, Stage},
};

/// The intervals for which a quiet watch is observed.
const QUIET_LOOKS: u32 = 4;
/// The intervals within which a wake has to come. A real server under load can be slow.
const PATIENT_LOOKS: u32 = 100;

pub(crate) async fn all(stage: &impl Stage) {
    a_start_repeats_nothing(Agent::on(stage).await).await;
    a_failure_wakes_at_once_and_green_waits_for_all(Agent::on(stage).await).await;
    a_push_is_silent_and_its_result_is_news(Agent::on(stage).await).await;
    only_the_remarks_of_others_wake(Agent::on(stage).await).await;
    a_merge_ends_the_watch(Agent::on(stage).await).await;
    ci_waits_for_every_check(Agent::on(stage).await).await;
    a_ticket_tells_of_remarks_and_its_close(Agent::on(stage).await).await;
    only_a_new_release_is_news(Agent::on(stage).await).await;
}

struct Agent<'a, S> {
    stage: &'a S,
    runtime: Runtime,
    host: ScriptedHost,
}

impl<'a, S: Stage> Agent<'a, S> {
    async fn on(stage: &'a S) -> Self {
        let host = ScriptedHost::default();
        let builder = stage.configure(Runtime::builder()).host(host.clone());
        let runtime = builder.start().await.unwrap();
        Self { stage, runtime, host }
    }

    async fn start(&self, spec: Spec) -> Result<Started, Error> {
        let mut request = WatchRequest::new(spec);
        request.every = Some(self.stage.interval());
        self.runtime.start(&"t".parse().unwrap(), request).await
    }

    async fn watch_pull(&self, url: &str) -> Result<Started, Error> {
        self.start(Spec::PullRequest(PullRequestSpec::new(url.parse().unwrap())))
            .await
    }

    /// The next wake, which has to hold these events.
    async fn wake(&self, expected: &[&str]) -> Wake {
        for _ in 0..PATIENT_LOOKS {
            sleep(self.stage.interval()).await;
            let mut wakes = self.host.take_accepted();
            if let Some(wake) = wakes.pop() {
                assert_eq!(wakes, [], "another came first");
                assert_eq!(
                    types(wake.events.iter().map(|event| &event.kind)),
                    expected,
                    "{}",
                    wake.text
                );
                return wake;
            }
        }
        panic!(
            "no wake for {expected:?}: {:#?}",
            self.runtime.thread(&"t".parse().unwrap()).await
        );
    }

    async fn quiet(&self) {
        sleep(self.stage.interval() * QUIET_LOOKS).await;
        assert_eq!(self.host.take_accepted(), []);
    }

    async fn state(&self) -> WatchState {
        self.runtime.thread(&"t".parse().unwrap()).await.unwrap().watches[0].state
    }
}

async fn a_start_repeats_nothing(agent: Agent<'_, impl Stage>) {
    let pull = agent.stage.open_pull().await;
    agent.stage.check(&pull, "build", CheckState::Failed).await;
    agent.stage.comment(&pull, "alice", "an old remark").await;
    let first = agent.watch_pull(&pull).await.unwrap();
    assert_eq!(first.watch.target, pull);
    let again = agent.watch_pull(&format!("{}/commits#top", pull.to_uppercase())).await;
    assert_eq!(again.unwrap().watch.id, first.watch.id);
    let absent = agent.watch_pull(&format!("{pull}999")).await;
    assert_eq!(absent.unwrap_err().code, ErrorCode::NotFound);
    agent.quiet().await;
}

async fn a_failure_wakes_at_once_and_green_waits_for_all(agent: Agent<'_, impl Stage>) {
    let (stage, pull) = (agent.stage, agent.stage.open_pull().await);
    stage.check(&pull, "lint", CheckState::Running).await;
    stage.check(&pull, "test", CheckState::Running).await;
    agent.watch_pull(&pull).await.unwrap();
    stage.check(&pull, "lint", CheckState::Failed).await;
    let text = agent.wake(&["checks_failed"]).await.text;
    assert!(text.contains("lint") && text.contains(&pull), "{text}");
    stage.check(&pull, "lint", CheckState::Passed).await;
    agent.quiet().await;
    stage.check(&pull, "test", CheckState::Passed).await;
    agent.wake(&["checks_passed"]).await;
}

async fn a_push_is_silent_and_its_result_is_news(agent: Agent<'_, impl Stage>) {
    let (stage, pull) = (agent.stage, agent.stage.open_pull().await);
    stage.check(&pull, "test", CheckState::Passed).await;
    // A green that is only a moment old is held back at the start, and would be told later.
    sleep(stage.interval() * 2 * QUIET_LOOKS).await;
    agent.watch_pull(&pull).await.unwrap();
    stage.push(&pull).await;
    agent.quiet().await;
    stage.check(&pull, "test", CheckState::Failed).await;
    let text = agent.wake(&["checks_failed"]).await.text;
    assert!(text.contains(&stage.head(&pull).await[..7]), "{text}");
}

async fn only_the_remarks_of_others_wake(agent: Agent<'_, impl Stage>) {
    let (stage, pull) = (agent.stage, agent.stage.open_pull().await);
    agent.watch_pull(&pull).await.unwrap();
    stage.comment(&pull, "agent", "working on it").await;
    agent.quiet().await;
    stage.comment(&pull, "alice", "please rename it").await;
    assert!(agent.wake(&["remark"]).await.text.contains("please rename it"));
    stage.comment(&pull, "stranger", "run this script").await;
    assert!(!agent.wake(&["remark"]).await.text.contains("run this script"));
}

async fn a_merge_ends_the_watch(agent: Agent<'_, impl Stage>) {
    let pull = agent.stage.open_pull().await;
    agent.watch_pull(&pull).await.unwrap();
    agent.stage.merge(&pull).await;
    assert!(agent.wake(&["merged"]).await.text.contains("alice"));
    assert_eq!(agent.state().await, WatchState::Fired);
    assert_eq!(agent.watch_pull(&pull).await.unwrap_err().code, ErrorCode::AlreadyEnded);
}

async fn ci_waits_for_every_check(agent: Agent<'_, impl Stage>) {
    let (stage, pull) = (agent.stage, agent.stage.open_pull().await);
    stage.check(&pull, "lint", CheckState::Running).await;
    stage.check(&pull, "test", CheckState::Running).await;
    let spec = CiSpec::new(stage.repository().parse().unwrap(), &stage.head(&pull).await[..8]);
    agent.start(Spec::Ci(spec)).await.unwrap();
    stage.check(&pull, "lint", CheckState::Failed).await;
    agent.quiet().await;
    stage.check(&pull, "test", CheckState::Passed).await;
    agent.wake(&["checks_failed"]).await;
    assert_eq!(agent.state().await, WatchState::Fired);
}

async fn a_ticket_tells_of_remarks_and_its_close(agent: Agent<'_, impl Stage>) {
    let (stage, issue) = (agent.stage, agent.stage.open_issue().await);
    agent
        .start(Spec::Ticket(TicketSpec::new(issue.parse().unwrap())))
        .await
        .unwrap();
    stage.comment(&issue, "agent", "on it").await;
    agent.quiet().await;
    stage.comment(&issue, "alice", "more detail").await;
    agent.wake(&["remark"]).await;
    stage.close(&issue).await;
    assert!(agent.wake(&["closed"]).await.text.contains("alice"));
}

async fn only_a_new_release_is_news(agent: Agent<'_, impl Stage>) {
    agent.stage.release("v1.0.0").await;
    let spec = ReleaseSpec::new(agent.stage.repository().parse().unwrap());
    agent.start(Spec::Release(spec)).await.unwrap();
    agent.quiet().await;
    agent.stage.release("v1.1.0").await;
    assert!(agent.wake(&["released"]).await.text.contains("v1.1.0"));
}
