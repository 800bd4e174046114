//! The simulated GitHub as a [`Stage`]. Its own traps are tried by the `rules` tests.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc, time::Duration};

use wakeful_actors::{Builder, Seams};
use wakeful_tests::{
    github::{Association, Author, Pull, Repo, SimGitHub, StatusState, Ticket},
    sim::{MINUTE, SimClock, SimLogin},
    stage::{CheckState, Stage},
};

struct GitHub {
    clock: SimClock,
    github: SimGitHub,
    repo: Repo,
    pulls: RefCell<BTreeMap<String, Pull>>,
    tickets: RefCell<BTreeMap<String, Ticket>>,
}

impl GitHub {
    fn keep(&self, ticket: &Ticket) -> String {
        self.tickets.borrow_mut().insert(ticket.url(), ticket.clone());
        ticket.url()
    }
}

impl Stage for GitHub {
    fn configure(&self, builder: Builder) -> Builder {
        builder.github(SimLogin::default()).seams(Seams {
            clock: Some(self.clock.reader()),
            transport: Some(Arc::new(self.github.clone())),
            ..Seams::default()
        })
    }

    fn interval(&self) -> Duration {
        MINUTE
    }

    fn repository(&self) -> String {
        format!("https://github.com/{}", self.repo.name())
    }

    async fn open_pull(&self) -> String {
        let pull = self.repo.open_pull("A change");
        pull.set_author("alice");
        self.pulls.borrow_mut().insert(pull.url(), pull.clone());
        self.keep(&pull)
    }

    async fn open_issue(&self) -> String {
        self.keep(&self.repo.open_issue("alice", "A fault"))
    }

    async fn head(&self, pull: &str) -> String {
        self.pulls.borrow()[pull].head().sha()
    }

    async fn push(&self, pull: &str) {
        self.pulls.borrow()[pull].push();
    }

    async fn check(&self, pull: &str, name: &str, state: CheckState) {
        let state = match state {
            CheckState::Running => StatusState::Pending,
            CheckState::Passed => StatusState::Success,
            CheckState::Failed => StatusState::Failure,
        };
        self.pulls.borrow()[pull].head().status(name, state);
    }

    async fn comment(&self, item: &str, author: &str, body: &str) {
        let author = match author {
            "stranger" => Author::user(author, Association::None),
            member => member.into(),
        };
        self.tickets.borrow()[item].comment(author, body);
    }

    async fn merge(&self, pull: &str) {
        self.pulls.borrow()[pull].merge("alice");
    }

    async fn close(&self, item: &str) {
        self.tickets.borrow()[item].close("alice");
    }

    async fn release(&self, tag: &str) {
        self.repo.release(tag);
    }
}

#[tokio::test(start_paused = true)]
async fn the_scenarios_hold() {
    let clock = SimClock::default();
    let github = SimGitHub::new(clock.reader());
    let stage = GitHub {
        repo: github.repo("acme/app"),
        clock,
        github,
        pulls: RefCell::default(),
        tickets: RefCell::default(),
    };
    crate::scenarios::all(&stage).await;
}
