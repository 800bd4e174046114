//! The options that an operator gives to every start of a kind that does not name them.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{
    CiSpec, CmdSpec, CommandLine, Deadline, DeploySpec, Error, Item, Kind, OutputSpec, PidSpec, PullRequestSpec,
    ReleaseSpec, RemarkOptions, RunSpec, SignalSpec, Spec, TicketSpec, TimerSpec, WatchOptions, WatchRequest, text,
};

use super::{Draft, options};
use crate::settings::Timing;

/// Refuses defaults that would refuse every start of their kind. Internal.
pub fn check_defaults(kind: Kind, defaults: &WatchOptions, timing: &Timing) -> Result<(), Error> {
    let spec = example(kind).ok_or_else(|| Error::invalid(format!("a watch of the kind `{kind}` has no defaults")))?;
    let draft = Draft::new(WatchRequest::new(spec), Some(defaults), timing, Timestamp::UNIX_EPOCH)?;
    options::check_all_taken(&draft.watch, defaults)
}

fn example(kind: Kind) -> Option<Spec> {
    let item: Item = "owner/repo#1".parse().ok()?;
    let command = CommandLine::new(["true"], "/");
    Some(match kind {
        Kind::PullRequest => Spec::PullRequest(PullRequestSpec::new(item)),
        Kind::Ticket => Spec::Ticket(TicketSpec::new(item)),
        Kind::Ci => Spec::Ci(CiSpec::new(item.repository, "0000000")),
        Kind::Cmd => Spec::Cmd(CmdSpec::new(command)),
        Kind::Output => Spec::Output(OutputSpec::new(command)),
        Kind::Timer => Spec::Timer(TimerSpec::After(Duration::ZERO)),
        Kind::Run => Spec::Run(RunSpec::new(command)),
        Kind::Pid => Spec::Pid(PidSpec::new(1)),
        Kind::Deploy => Spec::Deploy(DeploySpec::new(item.repository, "0000000", "production")),
        Kind::Release => Spec::Release(ReleaseSpec::new(item.repository)),
        Kind::Signal => Spec::Signal(SignalSpec::new("name")),
        _ => return None,
    })
}

pub(super) fn fill(mut request: WatchRequest, defaults: &WatchOptions) -> WatchRequest {
    request.note = request.note.or_else(|| defaults.note.clone());
    request.every = request.every.or(defaults.every);
    request.linger = request.linger.or(defaults.linger);
    let is_attached = matches!(&request.spec, Spec::Ticket(spec) if spec.attach);
    if request.deadline == Deadline::Default && !is_attached {
        request.deadline = defaults.deadline;
    }
    match &mut request.spec {
        Spec::PullRequest(spec) => {
            let on = &defaults.on - &spec.ignore;
            let ignore = &defaults.ignore - &spec.on;
            fill_set(&mut spec.on, &on);
            fill_set(&mut spec.ignore, &ignore);
            fill_set(&mut spec.ignore_checks, &defaults.ignore_checks);
            fill_remarks(&mut spec.remarks, &defaults.remarks);
        }
        Spec::Ticket(spec) => fill_remarks(&mut spec.remarks, &defaults.remarks),
        Spec::Ci(spec) => {
            spec.fail_fast |= defaults.fail_fast.unwrap_or_default();
            fill_set(&mut spec.ignore_checks, &defaults.ignore_checks);
        }
        Spec::Output(spec) => spec.label = spec.label.take().or_else(|| defaults.label.clone()),
        Spec::WorkflowRun(spec) => {
            spec.fail_fast |= defaults.fail_fast.unwrap_or_default();
            fill_set(&mut spec.ignore_checks, &defaults.ignore_checks);
        }
        Spec::Run(spec) => spec.label = spec.label.take().or_else(|| defaults.label.clone()),
        _ => {}
    }
    request
}

fn fill_remarks(asked: &mut RemarkOptions, defaults: &RemarkOptions) {
    fill_set(&mut asked.ignore_authors, &defaults.ignore_authors);
    asked.quote = asked.quote.or(defaults.quote);
    asked.own = asked.own.or(defaults.own);
    let named = defaults.as_login.clone().filter(|name| !text::trim(name).is_empty());
    asked.as_login = asked.as_login.take().or(named);
}

fn fill_set<T: Clone>(asked: &mut BTreeSet<T>, default: &BTreeSet<T>) {
    if asked.is_empty() {
        asked.clone_from(default);
    }
}
