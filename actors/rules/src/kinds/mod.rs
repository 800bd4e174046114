//! The kinds of watch. Each is a folder that implements [`WatchKind`](crate::kind::WatchKind), and a line in the list
//! below. `checks`, `command_line`, `names` and `remarks` hold rules that several of them share.

mod checks;
mod ci;
mod command;
mod command_line;
mod deploy;
#[macro_use]
mod list;
mod names;
mod pid;
mod pull_request;
mod release;
mod remarks;
mod run;
mod schedule;
mod signal;
mod ticket;
mod timer;

pub use checks::{compare_gate, failed_checks};

use crate::source::{Awaited, Interest, Job, Request};

// Each with its name in the store. Tools are listed in this order.
watch_kinds! {
    "pr" => PullRequest(pull_request::PullRequestWatch),
    "ci" => Ci(ci::CiWatch),
    "deploy" => Deploy(deploy::DeployWatch),
    "release" => Release(release::ReleaseWatch),
    "ticket" => Ticket(ticket::TicketWatch),
    "timer" => Timer(timer::TimerWatch),
    "schedule" => Schedule(schedule::ScheduleWatch),
    "signal" => Signal(signal::SignalWatch),
    "run" => Run(run::RunWatch),
    "pid" => Pid(pid::PidWatch),
    "command" => Command(command::CommandWatch),
}

impl Watch {
    /// What it reads, if its source is a forge.
    pub fn interest(&self) -> Option<Interest> {
        let Request::Read(interest) = self.request() else {
            return None;
        };
        Some(interest)
    }

    /// What it runs again and again, if its source is a quick command.
    pub fn job(&self) -> Option<Job> {
        let Request::Run(job) = self.request() else { return None };
        Some(job)
    }

    /// The signal that it waits for, if any.
    pub fn awaited(&self) -> Option<Awaited> {
        let Request::Await(awaited) = self.request() else {
            return None;
        };
        Some(awaited)
    }

    /// Whether it has a long command, which must be ended with it.
    pub fn is_run(&self) -> bool {
        self.needs_full_access() && matches!(self.request(), Request::Follow(_))
    }
}
