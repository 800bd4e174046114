//! The load. An agent has one short [`Conversation`] after another, each in a new thread with its own pull request:
//! it starts watches and makes news, usually collects all that it is owed, and then stops the thread.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use tokio::time::sleep;
use wakeful_protocol::grpc::v1::{self, start_watch_request::Spec};

use super::{
    PATIENCE, RETENTION, Subject,
    builds::Build,
    load::Scene,
    processes::Behaviour,
    record::{News, OnTheWire, Record},
    subscriber::Subscriber,
};
use crate::github::Pull;

/// Fewer than the wakes that trip the loop guard.
const MAX_STEPS: u32 = 9;

/// News that no life is long enough to tell would leave the rest of the run proving nothing.
const MAX_LIVES_WAITED: u32 = 100;

const INTERVAL: Duration = Duration::from_millis(100);

/// Works until the kills are over.
pub(super) async fn work(scene: Arc<Scene>, agent: usize, mut rng: Rng) -> Result<()> {
    let scene = &*scene;
    for number in 0_u64.. {
        if scene.link.life().await?.calm().is_some() {
            break;
        }
        let (thread, record) = (&format!("agent{agent}-{number}"), &Mutex::default());
        let subscriber = Subscriber {
            scene,
            thread,
            record,
            rng: rng.fork(),
        };
        let conversation = Conversation {
            scene,
            thread,
            record,
            rng: rng.fork(),
            started: Vec::new(),
            checked_in: 0,
            builds: Vec::new(),
        };
        let outcome = tokio::select! {
            outcome = conversation.hold() => outcome,
            Err(violation) = subscriber.listen() => Err(violation),
        };
        outcome.with_context(|| format!("thread {thread}"))?;
    }
    Ok(())
}

struct Conversation<'a> {
    scene: &'a Scene,
    thread: &'a str,
    record: &'a Mutex<Record>,
    rng: Rng,
    /// The watch of each start that was answered, and when it was asked for.
    started: Vec<(String, Instant)>,
    /// The life in which they were last looked for.
    checked_in: u32,
    /// One for each attempt to start its long command.
    builds: Vec<Build>,
}

impl Conversation<'_> {
    async fn hold(mut self) -> Result<()> {
        // A cluster refuses commands, since they belong to one machine.
        let has_commands = self.scene.subject == Subject::Node;
        let command = if has_commands && self.rng.u8(..5) < 2 {
            Some(self.watch_command().await?)
        } else {
            None
        };
        let build = if has_commands && self.rng.bool() {
            Some(self.run_build().await?)
        } else {
            None
        };
        let pull = self.scene.repo.open_pull("Fix");
        self.start(Spec::PullRequest(v1::PullRequestSpec {
            target: pull.url(),
            ..Default::default()
        }))
        .await?;
        for step in 0..self.rng.u32(3..=MAX_STEPS) {
            self.make_news(&pull, step).await?;
            sleep(INTERVAL.mul_f64(self.rng.f64())).await;
            self.find_watches().await?;
        }
        let cut_short = self.rng.u8(..3) == 0 && self.scene.link.life().await?.calm().is_none();
        if !cut_short {
            if let Some(watch) = command {
                self.owe(News::Exit(watch));
                self.scene.processes.set_behaviour(self.thread, Behaviour::Succeed)?;
            }
            if let Some((watch, build)) = build.zip(self.builds.last()) {
                let code = self.rng.i32(0..3);
                self.owe(News::Finished(watch, Some(code)));
                build.end_with(code)?;
                self.scene.count(|tally| &mut tally.builds_told);
            }
            self.collect().await?;
        }
        self.stop(&pull).await
    }

    fn owe(&self, news: News) {
        self.record.lock().unwrap().owe(news);
    }

    async fn watch_command(&mut self) -> Result<String> {
        let command = Some(self.scene.processes.command(self.thread));
        let watch = self
            .start(Spec::Cmd(v1::CmdSpec {
                command,
                exit_codes: Vec::new(),
            }))
            .await?;
        self.scene.processes.set_behaviour(self.thread, Behaviour::Hang)?;
        Ok(watch)
    }

    /// Each start is a new run, so one whose answer is lost is followed by another command, and left for Stop.
    async fn run_build(&mut self) -> Result<String> {
        let asked = Instant::now();
        let answer = self.scene.link.call(|mut client| {
            let build = Build::new(&self.scene.folder, format!("{}-{}", self.thread, self.builds.len()));
            let request = v1::StartWatchRequest {
                thread: self.thread.into(),
                spec: Some(Spec::Run(build.spec())),
                assume_access: v1::Access::Full.into(),
                ..Default::default()
            };
            self.builds.push(build);
            async move { client.start_watch(request).await }
        });
        let started = answer.await?;
        self.note_start(started.watch, asked)
    }

    async fn make_news(&mut self, pull: &Pull, step: u32) -> Result<()> {
        let name = format!("{}-{step}", self.thread);
        match self.rng.u8(..5) {
            0 | 1 => {
                let after = Duration::from_millis(self.rng.u64(1..300)).try_into()?;
                let watch = self.start(Spec::Timer(v1::TimerSpec {
                    due: Some(v1::timer_spec::Due::After(after)),
                }));
                let news = News::Timer(watch.await?);
                self.owe(news);
            }
            2 | 3 => {
                self.owe(News::Remark(name.clone()));
                pull.comment("bob", &name);
            }
            _ => {
                self.owe(News::FailedCheck(name.clone()));
                pull.head().check(&name).fail();
            }
        }
        Ok(())
    }

    async fn start(&mut self, spec: Spec) -> Result<String> {
        let every = if matches!(spec, Spec::Timer(_)) {
            None
        } else {
            Some(INTERVAL.try_into()?)
        };
        let request = &v1::StartWatchRequest {
            thread: self.thread.into(),
            every,
            spec: Some(spec),
            assume_access: v1::Access::Full.into(),
            ..Default::default()
        };
        let asked = Instant::now();
        let answer = self
            .scene
            .link
            .call(|mut client| async move { client.start_watch(request.clone()).await });
        let started = answer.await?;
        self.note_start(started.watch, asked)
    }

    fn note_start(&mut self, watch: Option<v1::Watch>, asked: Instant) -> Result<String> {
        let watch = watch.context("a start was answered with no watch")?.id;
        self.started.push((watch.clone(), asked));
        self.scene.count(|tally| &mut tally.starts);
        Ok(watch)
    }

    async fn listing(&self) -> Result<Vec<v1::Watch>> {
        let request = &v1::GetThreadRequest {
            thread: self.thread.into(),
        };
        Ok(self
            .scene
            .link
            .call(|mut client| async move { client.get_thread(request.clone()).await })
            .await?
            .watches)
    }

    /// Once in each life, checks that every start that was answered is listed.
    async fn find_watches(&mut self) -> Result<()> {
        let life = self.scene.link.life().await?.number;
        if self.checked_in != life {
            self.checked_in = life;
            let listing = self.listing().await?;
            for (id, _) in self.started.iter().filter(|(_, asked)| asked.elapsed() < RETENTION) {
                ensure!(
                    listing.iter().any(|watch| watch.id == *id),
                    "watch {id} is gone, though its start was answered"
                );
            }
        }
        Ok(())
    }

    /// Waits for all that is owed, and then for a restart, which must repeat none of it.
    async fn collect(&mut self) -> Result<()> {
        let first_life = self.scene.link.life().await?.number;
        loop {
            let (life, missing) = (self.scene.link.life().await?, self.record.lock().unwrap().missing());
            if missing.is_empty() {
                self.outlive(life.number).await?;
                return self.find_watches().await;
            }
            if life.calm().is_some_and(|calm| calm > PATIENCE) || life.number > first_life + MAX_LIVES_WAITED {
                let listing = self.listing().await?;
                bail!("{missing:?} never arrived. The node lists: {listing:#?}");
            }
            self.find_watches().await?;
            sleep(INTERVAL / 5).await;
        }
    }

    /// Stops the thread, and checks that it stays stopped through fresh news and a restart.
    async fn stop(&mut self, pull: &Pull) -> Result<()> {
        let request = &v1::ActOnThreadRequest {
            thread: self.thread.into(),
            action: v1::ThreadAction::Stop.into(),
        };
        if self.running_build()?.is_some() {
            self.scene.count(|tally| &mut tally.builds_stopped);
        }
        let mut attempts = 0;
        let answer = self.scene.link.call(|mut client| {
            attempts += 1;
            async move { client.act_on_thread(request.clone()).await }
        });
        let named = answer.await?.recalled.map(|recall| recall.wake);
        self.record.lock().unwrap().stopped(if attempts == 1 {
            OnTheWire::Named(named)
        } else {
            OnTheWire::Unknown
        });
        self.scene.count(|tally| &mut tally.stops);

        self.check_builds()?;
        let runs = self.scene.processes.runs(self.thread)?;
        pull.comment("bob", "after Stop");
        self.outlive(self.scene.link.life().await?.number).await?;
        let pending = self
            .listing()
            .await?
            .into_iter()
            .find(|watch| watch.state() == v1::WatchState::Pending);
        ensure!(
            pending.is_none(),
            "a watch is pending after Stop had returned: {pending:?}"
        );
        ensure!(
            self.scene.processes.runs(self.thread)? == runs,
            "its command ran after Stop had returned"
        );
        self.check_builds()
    }

    fn running_build(&self) -> Result<Option<&str>> {
        for build in &self.builds {
            if build.is_running()? {
                return Ok(Some(build.name()));
            }
        }
        Ok(None)
    }

    /// After Stop, none may be running, and none may have run twice.
    fn check_builds(&self) -> Result<()> {
        if let Some(name) = self.running_build()? {
            bail!("long command {name} is running after Stop had returned");
        }
        for build in &self.builds {
            let times = build.starts()?.len();
            ensure!(times <= 1, "long command {} ran {times} times", build.name());
        }
        Ok(())
    }

    /// Gives the node's next life the time for a look, while the subscriber listens for what must not come.
    async fn outlive(&self, life: u32) -> Result<()> {
        self.scene.link.after(life).await?;
        sleep(INTERVAL * 3 / 2).await;
        Ok(())
    }
}
