//! The world that is watched. It keeps its own account of what it has done, which is what the checker goes by.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use wakeful_actors::CommandOutcome;
use wakeful_protocol::CommandLine;

use super::{
    bot::Bot,
    directory::Directory,
    history::{Fact, Recorder, Subject},
    pipeline::{Pipeline, REQUIRED, WORKFLOW},
    seams::Machine,
    shipment::{SHIPMENTS, Shipment},
};
use crate::{
    github::{Author, Commit, Emoji, Fault, Mergeable, Permission, Pull, Repo, SimGitHub, Ticket, Verdict},
    sim::exit,
};

pub(super) const PULLS: usize = 3;
pub(super) const ISSUES: usize = 2;
pub(super) const COMMANDS: usize = 2;

/// What a bad target brings on each request that names it. With none, it is not found.
const POISONS: [Option<Fault>; 8] = [
    None,
    None,
    Some(Fault::Saml),
    Some(Fault::ServerError),
    Some(Fault::CutOff),
    Some(Fault::Dropped),
    Some(Fault::SlowTimeout),
    Some(Fault::Hang),
];

/// Whether a pull request's repository requires checks.
pub(super) fn has_rules(pull: usize) -> bool {
    pull % 2 == 1
}

struct Change {
    pull: Pull,
    /// That of its head.
    pipeline: Pipeline,
    bot: Bot,
    has_rules: bool,
    merged: bool,
}

struct Issue {
    ticket: Ticket,
    bot: Bot,
}

pub(super) struct World {
    github: SimGitHub,
    pub(super) repos: [Repo; 2],
    changes: Vec<Change>,
    issues: Vec<Issue>,
    pub(super) shipments: Vec<Shipment>,
    directory: Arc<Directory>,
    shell: Arc<Shell>,
    history: Recorder,
    words: u32,
}

impl World {
    pub(super) fn new(machine: &Machine, history: Recorder) -> Self {
        let Machine {
            github,
            directory,
            shell,
            ..
        } = machine.clone();
        let repos = [github.repo("acme/open"), github.repo("acme/gated")];
        repos[1].require(&REQUIRED);
        repos[0].tip().workflow(WORKFLOW).job("docs").fail();
        let change = |number: usize| {
            let pull = repos[number % 2].open_pull("A change");
            history.note(Fact::Pushed {
                pull: number,
                head: pull.head().sha(),
            });
            directory.add(pull.node_id(), Subject::Pull(number));
            directory.add(pull.reference(), Subject::Pull(number));
            add_commit(&directory, &pull.head());
            let has_rules = has_rules(number);
            let pipeline = Pipeline::new(pull.head(), has_rules, history.clone());
            let bot = Bot::new(Ticket::clone(&pull), Subject::Pull(number));
            Change {
                pull,
                pipeline,
                bot,
                has_rules,
                merged: false,
            }
        };
        let issue = |number: usize| {
            let ticket = repos[0].open_issue("alice", "A question");
            directory.add(ticket.node_id(), Subject::Issue(number));
            directory.add(ticket.reference(), Subject::Issue(number));
            Issue {
                bot: Bot::new(ticket.clone(), Subject::Issue(number)),
                ticket,
            }
        };
        let changes = (0..PULLS).map(change).collect();
        let issues = (0..ISSUES).map(issue).collect();
        let shipment = |number| Shipment::new(number, &github, &directory, history.clone());
        let shipments = (0..SHIPMENTS).map(shipment).collect();
        Self {
            github,
            repos,
            changes,
            issues,
            shipments,
            directory,
            shell,
            history,
            words: 0,
        }
    }

    pub(super) fn pull_url(&self, pull: usize) -> String {
        self.changes[pull].pull.url()
    }

    pub(super) fn head(&self, pull: usize) -> String {
        self.changes[pull].pipeline.sha()
    }

    pub(super) fn issue_url(&self, issue: usize) -> String {
        self.issues[issue].ticket.url()
    }

    /// Makes one thing happen.
    pub(super) fn stir(&mut self, rng: &mut Rng) {
        if rng.u8(..10) == 0 {
            return self.shipments[rng.usize(..SHIPMENTS)].advance(rng);
        }
        self.words += 1;
        let (text, own) = (format!("words {}", self.words), rng.u8(..5) == 0);
        let author = if own { Author::viewer() } else { "bob".into() };
        let (pull, issue, command) = (rng.usize(..PULLS), rng.usize(..ISSUES), rng.usize(..COMMANDS));
        let change = &mut self.changes[pull];
        let now = self.github.now();
        let fact = match rng.u8(..124) {
            0..70 | 100..112 | 116.. if change.merged => return,
            0..40 => return change.pipeline.advance(now, rng),
            40..45 => {
                let head = change.pull.push();
                add_commit(&self.directory, &head);
                change.pipeline = Pipeline::new(head, change.has_rules, self.history.clone());
                Fact::Pushed {
                    pull,
                    head: change.pipeline.sha(),
                }
            }
            45..63 => {
                match rng.u8(..3) {
                    0 => _ = change.pull.comment(author, &text),
                    1 => _ = change.pull.review(author, Verdict::Commented, &text),
                    _ => {
                        let review = change.pull.review(author, Verdict::Commented, "");
                        review.comment("src/a.rs", &text);
                        self.directory.add(review.node_id(), Subject::Pull(pull));
                    }
                }
                Fact::Remark {
                    on: Subject::Pull(pull),
                    text,
                    own,
                }
            }
            63..69 => {
                let conflicting = rng.bool();
                change.pull.set_mergeable(if conflicting {
                    Mergeable::Conflicting
                } else {
                    Mergeable::Mergeable
                });
                Fact::Conflicting(pull, conflicting)
            }
            69 => return self.merge(pull),
            70..80 => {
                self.issues[issue].ticket.comment(author, &text);
                Fact::Remark {
                    on: Subject::Issue(issue),
                    text,
                    own,
                }
            }
            80..85 => {
                self.issues[issue].ticket.edit_title("alice", &text);
                Fact::Retitled(issue, text)
            }
            85..97 => {
                self.shell.state.lock().unwrap().outputs[command].clone_from(&text);
                Fact::Printed(command, text)
            }
            97..100 => {
                self.shell.state.lock().unwrap().ready[command] = true;
                Fact::Ready(command)
            }
            116..121 => {
                let draft = rng.u8(..3) == 0;
                if draft {
                    change.pull.make_draft("alice");
                } else {
                    change.pull.make_ready("alice");
                }
                Fact::Draft(pull, draft)
            }
            121.. => {
                let bot = format!("reviewer-{}", self.words);
                change.pull.react(Author::bot(&bot), Emoji::ThumbsUp);
                Fact::Reacted(pull, bot)
            }
            lot => {
                let bot = if lot < 112 {
                    &mut change.bot
                } else {
                    &mut self.issues[issue].bot
                };
                let Some(fact) = bot.write(text, now, rng) else { return };
                fact
            }
        };
        self.history.note(fact);
    }

    pub(super) fn merge(&mut self, pull: usize) {
        if !self.changes[pull].merged {
            self.changes[pull].merged = true;
            self.changes[pull].pull.merge("alice");
            self.history.note(Fact::Merged(pull));
        }
    }

    /// Makes one pull request or issue a bad target.
    pub(super) fn spoil(&self, rng: &mut Rng) {
        let (subject, ticket) = rng.choice(self.tickets()).expect("the world has tickets");
        let poison = POISONS[rng.usize(..POISONS.len())];
        match poison {
            Some(fault) => ticket.poison_with(fault),
            None => ticket.hide(),
        }
        self.history.note(Fact::Spoiled(subject, poison));
    }

    /// Lets everything be read again.
    pub(super) fn mend(&self) {
        for (_, ticket) in self.tickets() {
            ticket.show();
        }
        for repo in &self.repos {
            repo.grant(Permission::Checks);
        }
    }

    fn tickets(&self) -> Vec<(Subject, &Ticket)> {
        let pulls = self
            .changes
            .iter()
            .enumerate()
            .map(|(number, change)| (Subject::Pull(number), &*change.pull));
        let issues = self
            .issues
            .iter()
            .enumerate()
            .map(|(number, issue)| (Subject::Issue(number), &issue.ticket));
        pulls.chain(issues).collect()
    }
}

fn add_commit(directory: &Directory, commit: &Commit) {
    directory.add(commit.node_id(), Subject::Commit(commit.sha()));
    directory.add(commit.sha(), Subject::Commit(commit.sha()));
}

/// What commands find. A command is `show|probe WHICH THREAD WATCH`.
#[derive(Default)]
pub(super) struct Shell {
    state: Mutex<ShellState>,
}

#[derive(Default)]
struct ShellState {
    outputs: [String; COMMANDS],
    ready: [bool; COMMANDS],
    /// The thread and watch of each command that is running.
    running: Vec<(usize, usize)>,
}

pub(super) struct Running<'a>(&'a Shell, (usize, usize));

impl Running<'_> {
    /// The number of the watch whose command it is.
    pub(super) fn watch(&self) -> usize {
        self.1.1
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let running = &mut self.0.state.lock().unwrap().running;
        running
            .iter()
            .position(|other| *other == self.1)
            .map(|at| running.remove(at));
    }
}

impl Shell {
    pub(super) fn run(&self, command: &CommandLine, history: &Recorder) -> (Running<'_>, CommandOutcome) {
        let [which, thread, number] = [1, 2, 3].map(|at| command.arguments[at].parse::<usize>().unwrap());
        history.note(Fact::Launched { thread, number });
        let mut state = self.state.lock().unwrap();
        state.running.push((thread, number));
        let ran = match &*command.arguments[0] {
            "show" => exit(0, &state.outputs[which], ""),
            _ => exit(i32::from(!state.ready[which]), "", ""),
        };
        (Running(self, (thread, number)), ran)
    }

    /// How many of a thread's watches from before `number` have a command running.
    pub(super) fn running(&self, thread: usize, number: usize) -> usize {
        self.state
            .lock()
            .unwrap()
            .running
            .iter()
            .filter(|(owner, watch)| *owner == thread && *watch < number)
            .count()
    }
}
