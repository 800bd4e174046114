//! One busy pull request from its start to its merge, with the defaults: every wake that it costs, as the agent reads it.

use std::time::Duration;

use wakeful_tests::github::{Comment, Commit, Emoji, Job, Pull};

use crate::prelude::*;

const MOST_WAKES: usize = 10;

const TEST_OUTPUT: &str = "\
running 3 tests
test upload::resumes ... ok
test upload::gives_up_after_five_tries ... FAILED
test upload::small_file ... ok

failures:

---- upload::gives_up_after_five_tries stdout ----
thread 'upload::gives_up_after_five_tries' panicked at src/upload.rs:88:9:
assertion `left == right` failed
  left: 6
 right: 5

test result: FAILED. 2 passed; 1 failed; 0 ignored";

const FLAKY_OUTPUT: &str = "\
Starting the storage emulator
Waiting for port 9000
Error: the storage emulator did not start within 30 s";

struct Story {
    rig: Rig,
    pull: Pull,
    /// The comments that three bots keep up to date.
    sticky: Vec<Comment>,
    wakes: Vec<String>,
    minutes: u64,
}

/// The jobs of one head.
struct Jobs {
    lint: Job,
    matrix: Vec<Job>,
    end_to_end: Job,
}

impl Story {
    /// Lets time pass. The agent's turns take none.
    async fn wait(&mut self, minutes: u64) {
        for _ in 0..minutes {
            self.minutes += 1;
            for wake in self.rig.wakes_in(Duration::from_secs(60)).await {
                self.wakes
                    .push(format!("======== minute {}\n{}", self.minutes, wake.text));
            }
        }
    }

    fn bots_say(&mut self, state: &str) {
        let head = self.pull.head().sha();
        for (index, bot) in ["coverage", "preview", "bundle-size"].into_iter().enumerate() {
            let body = format!("<!-- {bot} -->\n### Report of {bot}\n{state} for {}", &head[..7]);
            match self.sticky.get(index) {
                Some(comment) => comment.edit(&body),
                None => self.sticky.push(self.pull.comment(Author::bot(bot), &body)),
            }
        }
    }

    /// Starts CI on a head, and lets the bots and the quickest job report.
    async fn build(&mut self, head: &Commit) -> Jobs {
        let run = head.workflow("CI");
        let systems = ["linux", "macos", "windows"];
        let names = systems
            .iter()
            .flat_map(|system| (1..=10).map(move |shard| format!("test ({system}, {shard})")));
        let jobs = Jobs {
            lint: run.job("lint"),
            matrix: names.map(|name| run.job(&name)).collect(),
            end_to_end: head.workflow("E2E").job("e2e"),
        };
        self.bots_say("Working");
        self.wait(2).await;
        jobs.lint.pass();
        self.bots_say("Done");
        self.wait(2).await;
        jobs
    }

    async fn pass_slowly(&mut self, jobs: &[Job]) {
        for some in jobs.chunks(10) {
            for job in some {
                job.pass();
            }
            self.wait(1).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_pull_request_costs_at_most_ten_wakes_and_each_can_be_acted_on() {
    let rig = Rig::new().await;
    rig.repo.require_approvals(1);
    let pull = rig.repo.open_pull("Retry failed uploads");
    pull.request_review("alice");
    let mut request = pr(&pull);
    request.note = Some("tag the release once this is merged".into());
    let started = rig.start(request).await;
    pass(SECOND).await;
    let mut story = Story {
        rig,
        pull: pull.clone(),
        sticky: Vec::new(),
        wakes: Vec::new(),
        minutes: 0,
    };

    // The whole matrix fails on one test, a few jobs at a time.
    let jobs = story.build(&pull.head()).await;
    for some in jobs.matrix.chunks(6) {
        for job in some {
            job.fail_in("cargo test", TEST_OUTPUT);
        }
        story.wait(1).await;
    }
    jobs.end_to_end.pass();
    story.wait(2).await;

    // The fix passes, but a flaky job needs a rerun.
    let jobs = story.build(&pull.push()).await;
    story.pass_slowly(&jobs.matrix).await;
    jobs.end_to_end.fail_in("./e2e.sh", FLAKY_OUTPUT);
    story.wait(2).await;
    jobs.end_to_end.rerun();
    story.wait(3).await;
    jobs.end_to_end.pass();
    story.wait(20).await;

    let review = pull.start_review("alice");
    let threads = [
        review.comment_on_line(
            "src/upload.rs",
            40,
            "This retries a 403 too.\nOnly retry what can succeed.",
        ),
        review.comment_on_line("docs/uploads.md", 12, "Say what the limit is."),
    ];
    review.submit(Verdict::ChangesRequested, "Nearly there.");
    story.wait(5).await;

    let head = pull.push();
    for thread in threads {
        thread.reply(Author::viewer(), "Done.").set_resolved(true);
    }
    pull.react(Author::bot("reviewer"), Emoji::Eyes);
    let jobs = story.build(&head).await;
    story.pass_slowly(&jobs.matrix).await;
    jobs.end_to_end.pass();
    story.wait(5).await;
    pull.unreact(Emoji::Eyes);
    story.wait(25).await;

    pull.review("alice", Verdict::Approved, "Thank you!");
    story.wait(3).await;
    pull.merge("alice");
    story.bots_say("Cleaned up");
    story.wait(60).await;

    let transcript = format!("{}\n\n{}", started.text, story.wakes.join("\n\n"));
    assert!(story.wakes.len() <= MOST_WAKES, "{transcript}");
    assert_eq!(story.rig.watch().await.state, WatchState::Fired);
    insta::assert_snapshot!(transcript);
}
