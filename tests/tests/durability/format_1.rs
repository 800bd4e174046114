//! A store file of format 1, which every later release must open and resume.
//!
//! `format-1.redb.gz` is the file, and `format-1.wake.json` the wake that is frozen in it. The *scene* is the GitHub
//! that it was written against, which a reader builds again. The file holds the simulator's ids and times.

use std::{fs, io, path::Path};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use tokio::time::{Instant, sleep_until};
use wakeful_actors::Runtime;
use wakeful_protocol::{
    Access, CiSpec, CmdSpec, CommandLine, Deadline, Delivery, ErrorCode, EventKind, EventType, Generation, Kind,
    Lifecycle, OutputSpec, Own, Quote, Spec, ThreadAction, TicketSpec, Turn, Wake, WatchRequest, WatchState,
};
use wakeful_storage::RedbStore;
use wakeful_tests::{
    github::{Association, Author, Comment, Commit, Job, Mergeable, Pull, Ticket},
    sim::*,
};

use crate::world::{World, id};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/durability/format-1.redb.gz");
const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/durability/format-1.wake.json");

struct Scene {
    world: World,
    began: Instant,
    pull: Pull,
    comment: Comment,
    commit: Commit,
    build: Job,
    issue: Ticket,
    discussion: Ticket,
}

impl Scene {
    /// As it was when the watches started.
    fn new() -> Self {
        let world = World::new();
        let repo = world.github.repo("acme/app");
        let (pull, commit) = (repo.open_pull("A change"), repo.push("main"));
        let build = commit.check("build");
        commit.check("never ends");
        let comment = pull.comment("bob", "in the baseline");
        world.commands.set("log", exit(0, "one", ""));
        let (issue, discussion) = (
            repo.open_issue("alice", "A bug"),
            repo.open_discussion("alice", "A question"),
        );
        Self {
            world,
            began: Instant::now(),
            pull,
            comment,
            commit,
            build,
            issue,
            discussion,
        }
    }

    async fn at_minute(&self, minute: u32) {
        sleep_until(self.began + minute * MINUTE).await;
    }

    /// What was told before the file was closed.
    async fn make_old_news(&self) {
        self.at_minute(1).await;
        self.pull.head().check("lint").fail();
        for ticket in [&*self.pull, &self.issue, &self.discussion] {
            ticket.comment("bob", "told already");
        }
        self.world.commands.set("log", exit(0, "one\ntwo", ""));
        self.at_minute(10).await;
    }

    /// Every kind of watch, with options that are not the defaults.
    fn requests(&self) -> [WatchRequest; 7] {
        let mut pull = pr_with(&self.pull, |spec| {
            spec.on.insert(EventType::HeadChanged);
            spec.ignore.extend([EventType::Conflict, EventType::NoChecks]);
            spec.remarks.ignore_authors.insert("noisy".into());
            spec.remarks.quote = Some(Quote::All);
            spec.remarks.own = Some(Own::Marked);
        });
        pull.every = Some(2 * MINUTE);
        pull.deadline = Deadline::Never;
        pull.note = Some("then tag it".into());
        let mut ci = CiSpec::new("acme/app".parse().unwrap(), self.commit.sha());
        ci.fail_fast = true;
        let mut cmd = CmdSpec::new(CommandLine::new(["probe", "--quiet"], "/project"));
        cmd.exit_codes.insert(3);
        let mut output = OutputSpec::new(CommandLine::new(["log"], "/project"));
        output.label = Some("the deploy log".into());
        output.added_lines = true;
        let [mut issue, mut discussion] =
            [&self.issue, &self.discussion].map(|ticket| TicketSpec::new(ticket.url().parse().unwrap()));
        issue.remarks.quote = Some(Quote::None);
        discussion.attach = true;
        let [ci, cmd, output, issue] =
            [Spec::Ci(ci), Spec::Cmd(cmd), Spec::Output(output), Spec::Ticket(issue)].map(patient);
        [
            pull,
            ci,
            cmd,
            output,
            issue,
            WatchRequest::new(Spec::Ticket(discussion)),
            timer("3h"),
        ]
    }

    /// The events that `time` brings.
    async fn events_in(&self, time: std::time::Duration) -> Vec<EventKind> {
        pass(time).await;
        self.world
            .host
            .take_accepted()
            .into_iter()
            .flat_map(|wake| wake.events)
            .map(|event| event.kind)
            .collect()
    }

    async fn news(&self) -> Vec<&'static str> {
        types(&self.events_in(4 * MINUTE).await)
    }

    /// The snippet of the one remark to come.
    async fn remark(&self) -> Option<String> {
        match &self.events_in(4 * MINUTE).await[..] {
            [EventKind::Remark(remark)] => remark.snippet.clone(),
            other => panic!("expected one remark: {other:?}"),
        }
    }
}

fn patient(spec: Spec) -> WatchRequest {
    let mut request = WatchRequest::new(spec);
    request.every = Some(3 * MINUTE);
    request.deadline = Deadline::After(DAY);
    request.assume_access = Access::Full;
    request
}

/// Once a release has used format 1, its file must never be rewritten: it stands for the files that users have. If it
/// no longer opens or resumes, mend the reader. A new format gets a new file beside it.
#[tokio::test(start_paused = true)]
#[ignore = "it wrote the committed file, and refuses to replace it"]
async fn write_the_file() {
    assert!(!Path::new(FILE).exists(), "{FILE} must not be rewritten");
    let (scene, home) = (Scene::new(), tempfile::tempdir().unwrap());
    let path = home.path().join("store");
    let runtime = scene.world.boot(RedbStore::open(&path).unwrap(), 0).await;
    for request in scene.requests().into_iter().chain([timer("1m")]) {
        runtime.start(&id("waiting"), request).await.unwrap();
    }
    for (thread, action) in [("settled", ThreadAction::Settle), ("stopped", ThreadAction::Stop)] {
        runtime.start(&id(thread), timer("1h")).await.unwrap();
        runtime.act(&id(thread), action).await.unwrap();
    }
    runtime
        .update(&id("restricted"), Access::Restricted.into())
        .await
        .unwrap();
    runtime.update(&id("held"), Turn::Blocked.into()).await.unwrap();
    runtime.start(&id("held"), pr(&scene.pull)).await.unwrap();
    scene.make_old_news().await;
    let mut told = scene.news().await;
    told.sort_unstable();
    assert_eq!(told, ["checks_failed", "output", "remark", "remark", "remark", "timer"]);

    scene.world.refuse_wakes();
    runtime.start(&id("frozen"), timer("1s")).await.unwrap();
    scene.at_minute(15).await;
    runtime.shutdown().await;
    let frozen = scene.world.host.offered().pop().unwrap();
    fs::write(FROZEN, serde_json::to_string_pretty(&frozen).unwrap() + "\n").unwrap();
    let mut packed = GzEncoder::new(fs::File::create(FILE).unwrap(), Compression::best());
    io::copy(&mut fs::File::open(path).unwrap(), &mut packed).unwrap();
    packed.finish().unwrap();
}

fn format_of(path: &Path) -> u64 {
    let database = Database::open(path).unwrap();
    let meta = database
        .begin_read()
        .unwrap()
        .open_table(TableDefinition::<&str, u64>::new("meta"))
        .unwrap();
    meta.get("format").unwrap().unwrap().value()
}

fn unpack_to(path: &Path) {
    io::copy(
        &mut GzDecoder::new(fs::File::open(FILE).unwrap()),
        &mut fs::File::create(path).unwrap(),
    )
    .unwrap();
}

/// Opens a copy, and checks that the frozen wake is all that there is to tell.
async fn resume() -> (Scene, Runtime, tempfile::TempDir) {
    let (scene, home) = (Scene::new(), tempfile::tempdir().unwrap());
    scene.make_old_news().await;
    scene.at_minute(20).await;
    let path = home.path().join("store");
    unpack_to(&path);
    let runtime = scene.world.boot(RedbStore::open(&path).unwrap(), 1).await;
    // Long enough for a full reread, which no stored fingerprint spares.
    pass(35 * MINUTE).await;
    let frozen: Wake = serde_json::from_slice(&fs::read(FROZEN).unwrap()).unwrap();
    assert_eq!(scene.world.host.offered(), scene.world.host.take_accepted());
    assert_eq!(scene.world.host.offered(), [frozen]);
    assert_eq!(runtime.status().await.unwrap().damaged_records, 0);
    (scene, runtime, home)
}

#[tokio::test(start_paused = true)]
async fn the_file_is_of_format_1_and_resuming_upgrades_it() {
    let (_scene, runtime, home) = resume().await;
    runtime.shutdown().await;
    assert_eq!(format_of(&home.path().join("store")), 2);

    let original = home.path().join("original");
    unpack_to(&original);
    assert_eq!(format_of(&original), 1);
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_watch_resumes_with_its_options_and_retells_nothing() {
    let (scene, runtime, _home) = resume().await;
    let view = runtime.thread(&id("waiting")).await.unwrap();
    let of_kind = |kind| view.watches.iter().find(|watch| watch.kind == kind).unwrap();
    let pull = of_kind(Kind::PullRequest);
    assert_eq!(
        (pull.interval, pull.deadline, pull.note.as_deref()),
        (Some(2 * MINUTE), None, Some("then tag it"))
    );
    assert_eq!(of_kind(Kind::Ci).deadline, Some(of_kind(Kind::Ci).started_at + DAY));
    assert_eq!(of_kind(Kind::Output).label, "the deploy log");
    let count = |state| view.watches.iter().filter(|watch| watch.state == state).count();
    assert_eq!((count(WatchState::Pending), count(WatchState::Fired)), (7, 1));
    assert_eq!(view.watches.iter().filter(|watch| watch.attached).count(), 1);
    assert!(
        view.wakes.len() > 1
            && view
                .wakes
                .iter()
                .all(|wake| matches!(wake.delivery, Delivery::Accepted { .. }))
    );

    scene.pull.set_mergeable(Mergeable::Conflicting);
    scene.pull.comment("noisy", "ignored");
    scene
        .pull
        .comment(Author::user("stranger", Association::None), "quoted");
    assert_eq!(scene.remark().await.as_deref(), Some("quoted"));
    scene.pull.comment(Author::viewer(), "not marked");
    assert_eq!(scene.remark().await.as_deref(), Some("not marked"));
    scene.pull.push();
    assert_eq!(scene.news().await, ["head_changed"]);
    scene.build.fail();
    assert_eq!(scene.news().await, ["checks_failed"]);
    scene.issue.comment("bob", "not quoted");
    assert_eq!(scene.remark().await, None);
    scene.discussion.edit_title("alice", "A better question");
    assert_eq!(scene.news().await, ["title_changed"]);
    scene.world.commands.set("probe --quiet", exit(3, "", ""));
    assert_eq!(scene.news().await, ["exited"]);
    scene.world.commands.set("log", exit(0, "one\ntwo\nthree", ""));
    assert_eq!(
        scene.events_in(4 * MINUTE).await,
        [EventKind::Output { text: "three".into() }]
    );
    scene.at_minute(178).await;
    assert_eq!(scene.world.host.take_accepted(), []);
    assert_eq!(scene.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn resumed_remarks_and_descriptions_are_compared_by_their_visible_text() {
    let (scene, _runtime, _home) = resume().await;
    scene.comment.edit("in the baseline <!-- hidden -->");
    scene.issue.edit_body("bob", "<!-- hidden -->");
    assert_eq!(scene.events_in(4 * MINUTE).await, []);
    scene.comment.edit("shown");
    assert_eq!(scene.remark().await.as_deref(), Some("shown"));
    scene.issue.edit_body("bob", "shown");
    assert_eq!(scene.news().await, ["body_edited"]);
}

#[tokio::test(start_paused = true)]
async fn threads_keep_their_held_news_and_their_refusals() {
    let (scene, runtime, _home) = resume().await;
    runtime.update(&id("held"), Turn::Idle.into()).await.unwrap();
    assert_eq!(scene.news().await, ["checks_failed", "remark"]);

    assert_eq!(runtime.thread(&id("settled")).await.unwrap().state, Lifecycle::Settled);
    let command = patient(Spec::Cmd(CmdSpec::new(CommandLine::new(["true"], "/project"))));
    assert_eq!(
        runtime.start(&id("restricted"), command).await.unwrap_err().code,
        ErrorCode::NotPermitted
    );

    let stopped = runtime.thread(&id("stopped")).await.unwrap();
    assert_eq!(stopped.watches[0].state, WatchState::Cancelled);
    let mut request = timer("1h");
    request.generation = Some(Generation(stopped.generation.0 - 1));
    assert_eq!(
        runtime.start(&id("stopped"), request.clone()).await.unwrap_err().code,
        ErrorCode::Stopped
    );
    request.generation = Some(stopped.generation);
    runtime.start(&id("stopped"), request).await.unwrap();
}
