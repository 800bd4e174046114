//! The kinds of watch. Each is a folder that implements [`WatchKind`](crate::kind::WatchKind), and a line in the list
//! below. `checks` and `remarks` hold rules that several of them share.

mod checks;
mod ci;
mod command;
#[macro_use]
mod list;
mod pull_request;
mod remarks;
mod ticket;
mod timer;

pub use checks::{compare_gate, failed_checks};

use crate::source::{Interest, Job, Request};

// Each with its name in the store. Tools are listed in this order.
watch_kinds! {
    "pr" => PullRequest(pull_request::PullRequestWatch),
    "ci" => Ci(ci::CiWatch),
    "ticket" => Ticket(ticket::TicketWatch),
    "timer" => Timer(timer::TimerWatch),
    "command" => Command(command::CommandWatch),
}

impl Watch {
    /// What it reads, if its source is a forge.
    pub fn interest(&self) -> Option<Interest> {
        match self.request() {
            Request::Read(interest) => Some(interest),
            Request::Run(_) | Request::Clock(_) => None,
        }
    }

    /// What it runs, if its source is a command.
    pub fn job(&self) -> Option<Job> {
        match self.request() {
            Request::Run(job) => Some(job),
            Request::Read(_) | Request::Clock(_) => None,
        }
    }
}
