//! Turns each kind's arguments into the [`Spec`]s that [`watch`] starts.

use std::env::{self, VarError};

use wakeful_protocol::{CmdSpec, CommandLine, Error, OutputSpec, PullRequestSpec, Spec, TicketSpec, text};

use super::{
    args::{Ci, Cmd, CommandOutput, PullRequest, Start, Ticket},
    checkout::Target,
    commit,
    exit::Exit,
    flag::remark_options,
    output::{Failure, Output},
    target,
    watch::{self, Plan, advise},
};
use crate::client::{Autostart, Client};

pub(super) async fn timer(when: &str, start: Start, out: Output) -> Result<Exit, Failure> {
    watch::start(vec![Spec::Timer(when.parse()?)], start, out).await
}

pub(super) async fn pull_requests(args: PullRequest, out: Output) -> Result<Exit, Failure> {
    let targets = target::pull_requests(&args.targets)?;
    let plan = Plan::new(args.start)?.with_linger(args.remarks.linger.as_deref())?;
    let client = Client::connect(Autostart::Allowed).await?;
    let mut specs = Vec::new();
    for target in targets {
        let mut spec = PullRequestSpec::new(match target {
            Target::Item(item) => item,
            Target::Branch {
                repository,
                name,
                owner,
            } => client
                .find_pull_request(&repository, name, owner)
                .await
                .map_err(|error| advise(&client, error))?,
        });
        spec.on.extend(&args.events.on);
        spec.ignore.extend(&args.events.ignore);
        spec.ignore_checks.extend(args.checks.ignore_check.iter().cloned());
        spec.remarks = remark_options(&args.remarks);
        specs.push(Spec::PullRequest(spec));
    }
    plan.run(client, specs, out).await
}

pub(super) async fn ci(args: Ci, out: Output) -> Result<Exit, Failure> {
    let mut spec = commit::read(args.sha.as_deref(), args.owner.as_deref(), args.repo.as_deref())?;
    spec.fail_fast = args.fail_fast;
    spec.ignore_checks.extend(args.checks.ignore_check);
    watch::start(vec![Spec::Ci(spec)], args.start, out).await
}

pub(super) async fn cmd(args: Cmd, out: Output) -> Result<Exit, Failure> {
    let mut spec = CmdSpec::new(here(args.run.command)?);
    for given in &args.exit_code {
        let code = text::trim(given).parse().map_err(|_| {
            Error::invalid(format!(
                "--exit-code: {} is not an exit status; give one from 0 to 255",
                text::excerpt(given)
            ))
        })?;
        spec.exit_codes.insert(code);
    }
    watch::start(vec![Spec::Cmd(spec)], args.run.start, out).await
}

pub(super) async fn output(args: CommandOutput, out: Output) -> Result<Exit, Failure> {
    let mut spec = OutputSpec::new(here(args.run.command)?);
    spec.label = args.label;
    spec.added_lines = args.added_lines;
    watch::start(vec![Spec::Output(spec)], args.run.start, out).await
}

pub(super) async fn tickets(args: Ticket, out: Output) -> Result<Exit, Failure> {
    let spec = |item| {
        let mut spec = TicketSpec::new(item);
        spec.attach = args.attach;
        spec.remarks = remark_options(&args.remarks);
        Spec::Ticket(spec)
    };
    let specs = target::items(&args.targets)?.into_iter().map(spec).collect();
    let plan = Plan::new(args.start)?.with_linger(args.remarks.linger.as_deref())?;
    plan.run(Client::connect(Autostart::Allowed).await?, specs, out).await
}

/// A command that runs in this process's directory, with its `PATH`.
fn here(arguments: Vec<String>) -> Result<CommandLine, Error> {
    let unusable = |why: String| {
        Error::invalid(format!(
            "a command cannot run in this directory: {why}; change to another"
        ))
    };
    let directory = env::current_dir().map_err(|cause| unusable(cause.to_string()))?;
    let directory = directory
        .to_str()
        .ok_or_else(|| unusable("its path is not UTF-8".into()))?;
    let mut command = CommandLine::new(arguments, directory);
    command.path = match env::var("PATH") {
        Err(VarError::NotUnicode(_)) => {
            return Err(Error::invalid("PATH is not UTF-8; leave out the folder that is not"));
        }
        path => path.ok(),
    };
    Ok(command)
}
