//! Every sort of record that the runtime stores, byte for byte.
//!
//! Users' stores hold these bytes, and a released binary must still read what a later one writes. So a change to the
//! snapshot is a change of format, unless it only rewords a text or adds a field that has a default. What is drawn at
//! random is shown as `<a placeholder>`.

use bytes::Bytes;
use ring::hmac;
use serde_json::Value;
use wakeful_protocol::{
    Access, Answer, CiSpec, CmdSpec, CommandLine, Deadline, EventType, Mode, OutputSpec, Own, Quote, RemarkOptions,
    Route, Spec, ThreadAction, ThreadUpdate, TicketSpec, Turn, WatchId, WatchRequest,
};
use wakeful_storage::{Commit, Revision, Store};
use wakeful_tests::{
    github::{Author, DeploymentStatus, Mergeable, Permission, StatusState, Ticket, Verdict},
    sim::*,
};

use crate::world::id;

/// The starter's environment. The test's own process has neither variable.
const VARIABLES: [(&str, &str); 2] = [("PINNED_CLUSTER", "staging"), ("PINNED_REGION", "north")];
/// `w-` and the hash of the thread.
const WATCH_ID_FIXED: usize = 8;
/// After `wake-`: the hash of the thread and the time, and then the random digits.
const WAKE_ID_FIXED: usize = 17;
const WAKE_ID_RANDOM: usize = 16;

struct Scenario {
    rig: Rig,
    /// In the order of their starts.
    watches: Vec<WatchId>,
}

impl Scenario {
    /// Each restart gives the runtime another seed.
    async fn after_restarts(restarts: usize) -> Self {
        let mut rig = Rig::with(|builder| builder.routes(|_| Ok(None))).await;
        for _ in 0..restarts {
            rig.restart().await;
        }
        Self {
            rig,
            watches: Vec::new(),
        }
    }

    async fn start(&mut self, thread: &str, request: WatchRequest) -> WatchId {
        let watch = self.rig.runtime.start(&id(thread), request).await.unwrap().watch.id;
        self.watches.push(watch.clone());
        watch
    }

    async fn update(&self, thread: &str, update: impl Into<ThreadUpdate>) {
        self.rig.runtime.update(&id(thread), update.into()).await.unwrap();
    }

    async fn act(&self, thread: &str, action: ThreadAction) {
        self.rig.runtime.act(&id(thread), action).await.unwrap();
    }

    /// Each record's thread, key, version byte and text.
    async fn records(&self) -> String {
        let mut records = Vec::new();
        for stored in self.rig.store.disk.scan(None, usize::MAX).await.unwrap() {
            for (key, bytes) in &stored.records {
                let (version, text) = bytes.split_first().unwrap();
                let text = without_digest(str::from_utf8(text).unwrap());
                let record = format!("{} {key} (version {version})\n{text}\n", stored.thread);
                records.push(without_wake_ids(&self.without_watch_ids(record)));
            }
        }
        records.sort();
        records.join("\n")
    }

    fn without_watch_ids(&self, mut text: String) -> String {
        for (number, watch) in self.watches.iter().enumerate() {
            let fixed = &watch.as_str()[..WATCH_ID_FIXED];
            text = text.replace(watch.as_str(), &format!("{fixed}<watch {number}>"));
        }
        text
    }
}

fn without_wake_ids(text: &str) -> String {
    let mut parts = text.split("\"wake-");
    let mut stable = parts.next().unwrap().to_owned();
    for part in parts {
        let (fixed, rest) = part.split_at(WAKE_ID_FIXED);
        stable += &format!("\"wake-{fixed}<random>{}", &rest[WAKE_ID_RANDOM..]);
    }
    stable
}

/// A hash is worked out anew to be found, so one that is made in another way stays in the text.
fn without_digest(text: &str) -> String {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    let Some(salt) = json["life"]["pending"]["watch"]["command"]["digest"]["salt"].as_str() else {
        return text.to_owned();
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes());
    let mut text = text.replace(salt, &format!("<{} digits>", salt.len()));
    for (name, value) in VARIABLES {
        let variable = format!("{name}={value}");
        let hash = hex::encode(&hmac::sign(&key, variable.as_bytes()).as_ref()[..16]);
        text = text.replace(&hash, &format!("<hash of {variable}>"));
    }
    text
}

fn with_options(spec: Spec) -> WatchRequest {
    let mut request = WatchRequest::new(spec);
    request.every = Some(2 * MINUTE);
    request.deadline = Deadline::After(DAY);
    request.note = Some("then “tag” it".into());
    request.assume_access = Access::Full;
    request
}

fn remark_options() -> RemarkOptions {
    let mut options = RemarkOptions::default();
    options.ignore_authors.insert("Noisy".into());
    options.quote = Some(Quote::All);
    options.own = Some(Own::Marked);
    options
}

fn ticket(ticket: &Ticket) -> TicketSpec {
    let mut spec = TicketSpec::new(ticket.url().parse().unwrap());
    spec.remarks = remark_options();
    spec
}

fn until(program: &str) -> WatchRequest {
    let mut command = CommandLine::new([program, "--quiet"], "/project");
    command.path = Some("/opt/bin".into());
    let mut spec = CmdSpec::new(command);
    spec.exit_codes.extend([0, 3]);
    with_options(Spec::Cmd(spec))
}

/// A pull request with a little of everything, whose news is told.
async fn pull_request(scenario: &mut Scenario) {
    let repo = scenario.rig.repo.clone();
    repo.require(&["lint", "build", "never reports"]);
    let pull = repo.open_pull("A change");
    pull.comment("bob", "in the baseline");
    let request = pr_with(&pull, |spec| {
        spec.on.insert(EventType::HeadChanged);
        spec.ignore.insert(EventType::NoChecks);
        spec.remarks = remark_options();
    });
    let mut request = with_options(request.spec);
    request.deadline = Deadline::Never;
    scenario.start("t", request).await;
    let head = pull.push();
    head.check("lint").fail();
    head.check("build").start();
    head.check("docs").pass();
    head.status("deploy", StatusState::Success);
    pull.review("alice", Verdict::ChangesRequested, "Not yet")
        .comment("src/a.rs", "why?");
    pull.set_mergeable(Mergeable::Conflicting);
    pass(3 * MINUTE).await;
    pull.comment(Author::bot("helper"), "a second wake");
    pass(2 * MINUTE).await;
}

async fn ci(scenario: &mut Scenario) {
    let commit = scenario.rig.repo.push("main");
    let lint = commit.check("lint");
    commit.check("build");
    let mut spec = CiSpec::new("acme/app".parse().unwrap(), commit.sha());
    spec.fail_fast = true;
    scenario.start("t", with_options(Spec::Ci(spec))).await;
    lint.pass();
    pass(3 * MINUTE).await;
}

/// The turn is blocked, so their news stays unfrozen.
async fn tickets(scenario: &mut Scenario) {
    scenario.update("t", Turn::Blocked).await;
    let issue = scenario.rig.repo.open_issue("alice", "A bug");
    let discussion = scenario.rig.repo.open_discussion("alice", "A question");
    scenario.start("t", with_options(Spec::Ticket(ticket(&issue)))).await;
    let mut attached = ticket(&discussion);
    attached.attach = true;
    scenario.start("t", WatchRequest::new(Spec::Ticket(attached))).await;
    pass(SECOND).await;
    discussion.comment("bob", "Like this").choose_as_answer("alice");
    pass(90 * SECOND).await;
    issue.edit_title("alice", "A worse bug");
    issue.edit_body("alice", "It crashes");
    issue.comment("bob", "Here too");
    pass(2 * MINUTE).await;
}

/// One watch whose reads are incomplete, and one whose reads fail.
async fn troubled(scenario: &mut Scenario) {
    let repo = scenario.rig.repo.clone();
    let pull = repo.open_pull("A change");
    pull.head().check("lint");
    let issue = repo.open_issue("alice", "A bug");
    repo.deny(Permission::Checks);
    scenario.start("incomplete", pr(&pull)).await;
    scenario
        .start("failing", with_options(Spec::Ticket(ticket(&issue))))
        .await;
    issue.hide();
    pass(3 * MINUTE).await;
}

async fn commands(scenario: &mut Scenario) {
    let commands = scenario.rig.commands.clone();
    commands.set("probe --quiet", exit(1, "not yet", "refused"));
    commands.set("log", exit(0, "one", ""));
    let mut request = until("probe");
    request.environment = Some(VARIABLES.into_iter().collect());
    scenario.start("cmd", request).await;
    let mut spec = OutputSpec::new(CommandLine::new(["log"], "/project"));
    spec.label = Some("the deploy log".into());
    spec.added_lines = true;
    scenario.start("output", with_options(Spec::Output(spec))).await;
    pass(SECOND).await;
    commands.set("log", exit(0, "one\ntwo", ""));
    pass(3 * MINUTE).await;
}

/// A restart loses a starter's variables, and finds a damaged record.
async fn restarted(scenario: &mut Scenario) {
    scenario.rig.commands.set("probe --quiet", exit(1, "", ""));
    let mut request = until("probe");
    request.environment = Some(VARIABLES.into_iter().collect());
    scenario.start("cmd", request).await;
    let put = vec![("watch/w-lost".into(), Bytes::from_static(b"\x01{\"terms\":"))];
    let damage = Commit {
        thread: id("damaged"),
        expected: Revision::ABSENT,
        put,
        delete: Vec::new(),
    };
    scenario.rig.store.disk.commit(damage).await.unwrap();
    scenario.rig.restart().await;
    pass(3 * MINUTE).await;
}

async fn ended(scenario: &mut Scenario) {
    let pull = scenario.rig.repo.open_pull("A change");
    pull.head().check("lint").pass();
    scenario.start("merged", pr(&pull)).await;
    pull.merge("alice");

    let mut request = with_options(Spec::Ticket(ticket(&scenario.rig.repo.open_issue("alice", "A bug"))));
    request.deadline = Deadline::After(5 * MINUTE);
    scenario.start("expired", request).await;

    scenario.start("exited", until("true")).await;
    scenario.rig.commands.set("false --quiet", exit(1, "", ""));
    scenario.start("access-lost", until("false")).await;
    scenario.update("access-lost", Access::Restricted).await;

    let cancelled = scenario.start("cancelled", timer("1h")).await;
    scenario.rig.runtime.cancel(&cancelled, None).await.unwrap();
    pass(10 * MINUTE).await;

    scenario.rig.host.will_answer([Some(Answer::Gone)]);
    scenario.start("gone", timer("1h")).await;
    scenario.start("gone", timer("1s")).await;
    pass(MINUTE).await;
}

async fn shipping(scenario: &mut Scenario) {
    let repo = scenario.rig.repo.clone();
    let commit = repo.push("main");
    let run = commit.dispatch("Release");
    run.job("publish").start();
    commit.start_deployment("production").report(DeploymentStatus::Waiting);
    repo.release("v1.0");
    repo.draft("v1.1");
    for request in [
        workflow(&commit, "Deploy"),
        workflow_run(&run),
        deploy(&commit.sha(), "production"),
        deploy(&commit.sha(), "staging"),
        release(&repo, Some("v1.*")),
        release(&repo, Some("v1.1")),
    ] {
        scenario.start("t", request).await;
    }
}

/// A frozen wake, with unfrozen news behind it.
async fn frozen(scenario: &mut Scenario) {
    scenario.rig.host.will_answer([None]);
    scenario.start("t", timer("1s")).await;
    scenario.start("t", timer("5s")).await;
    let mut pending = timer("2027-01-15T12:00:00.5Z");
    pending.note = Some("check the deploy".into());
    scenario.start("t", pending).await;
    pass(10 * SECOND).await;
}

async fn headers(scenario: &mut Scenario) {
    let mut update = ThreadUpdate::from(Turn::Running);
    update.mode = Some(Mode::Steer);
    update.access = Some(Access::Full);
    update.subagent = Some(true);
    update.route = Some(Route::new("exec", "notify"));
    scenario.update("reported", update).await;
    let mut update = ThreadUpdate::default();
    update.private = Some(true);
    scenario.update("private", update).await;

    scenario.start("settled", timer("1h")).await;
    scenario.act("settled", ThreadAction::Settle).await;
    scenario.act("stopped", ThreadAction::Stop).await;
    scenario.act("archived", ThreadAction::Archive).await;
    scenario.act("both", ThreadAction::Settle).await;
    scenario.act("both", ThreadAction::Archive).await;
}

/// Compares what `play` leaves in the store with its snapshot. That must not depend on the seed.
async fn pin(name: &str, play: impl AsyncFn(&mut Scenario)) {
    let mut runs = Vec::new();
    for restarts in 0..8 {
        let mut scenario = Scenario::after_restarts(restarts).await;
        play(&mut scenario).await;
        runs.push(scenario.records().await);
        scenario.rig.runtime.shutdown().await;
    }
    for run in &runs {
        assert_eq!(*run, runs[0], "the records of {name} depend on the seed");
    }
    insta::assert_snapshot!(name, runs[0]);
}

#[tokio::test(start_paused = true)]
async fn watches_of_github_are_stored_as_they_were_released() {
    pin("pull_request", pull_request).await;
    pin("ci", ci).await;
    pin("tickets", tickets).await;
    pin("troubled", troubled).await;
    pin("shipping", shipping).await;
}

#[tokio::test(start_paused = true)]
async fn commands_are_stored_as_they_were_released() {
    pin("commands", commands).await;
    pin("restarted", restarted).await;
}

#[tokio::test(start_paused = true)]
async fn endings_wakes_and_headers_are_stored_as_they_were_released() {
    pin("ended", ended).await;
    pin("frozen", frozen).await;
    pin("headers", headers).await;
}
