//! Turns each kind's arguments into the [`Spec`]s that [`watch`] starts.

use std::env::{self, VarError};

use wakeful_protocol::{
    CmdSpec, CommandLine, DeploySpec, Error, OutputSpec, PullRequestSpec, ReleaseSpec, RunSpec, ScheduleSpec,
    SignalSpec, Spec, TicketSpec, WorkflowRunSpec, text,
};

use super::{
    args::{Ci, Cmd, CommandOutput, Deploy, Program, PullRequest, Release, Run, Start, Ticket, Timer},
    checkout::Target,
    commit,
    exit::Exit,
    flag::remark_options,
    output::{Failure, Output},
    target,
    watch::{self, Plan, advise},
};
use crate::client::{Autostart, Client};

pub(super) async fn timer(args: Timer, out: Output) -> Result<Exit, Failure> {
    let names_zone = args.tz.is_some();
    let zone = args.tz.or_else(ScheduleSpec::local_zone);
    let spec = Spec::read_timer(args.when.as_deref(), args.repeat.as_deref(), zone)?;
    if names_zone && matches!(spec, Spec::Timer(_)) {
        return Err(Error::invalid("--tz is for a time of day, or for --repeat; leave it out").into());
    }
    watch::start(vec![spec], args.start, out).await
}

pub(super) async fn signal(name: String, start: Start, out: Output) -> Result<Exit, Failure> {
    watch::start(vec![Spec::Signal(SignalSpec::new(name))], start, out).await
}

pub(super) async fn pid(given: &str, start: Start, out: Output) -> Result<Exit, Failure> {
    watch::start(vec![Spec::Pid(given.parse()?)], start, out).await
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
    let given = args.commit.sha.as_deref();
    let ignore_checks = args.checks.ignore_check.into_iter().collect();
    let spec = if let Some(url) = given.filter(|url| url.to_ascii_lowercase().contains("/actions/")) {
        if args.workflow.is_some() {
            return Err(Error::invalid("a run is of one workflow already; leave out --workflow").into());
        }
        let mut spec: WorkflowRunSpec = url.parse()?;
        spec.fail_fast = args.fail_fast;
        spec.ignore_checks = ignore_checks;
        Spec::WorkflowRun(spec)
    } else {
        let mut spec = commit::read(given, args.commit.owner.as_deref(), args.commit.repo.as_deref())?;
        spec.workflow = args.workflow;
        spec.fail_fast = args.fail_fast;
        spec.ignore_checks = ignore_checks;
        Spec::Ci(spec)
    };
    watch::start(vec![spec], args.start, out).await
}

pub(super) async fn deploy(args: Deploy, out: Output) -> Result<Exit, Failure> {
    let given = &args.commit;
    let commit = commit::read(given.sha.as_deref(), given.owner.as_deref(), given.repo.as_deref())?;
    let spec = DeploySpec::new(commit.repository, commit.sha, args.environment);
    watch::start(vec![Spec::Deploy(spec)], args.start, out).await
}

pub(super) async fn release(args: Release, out: Output) -> Result<Exit, Failure> {
    let mut spec = ReleaseSpec::new(target::repository(&args.repository)?);
    spec.tag = args.tag;
    spec.prereleases = args.prereleases;
    watch::start(vec![Spec::Release(spec)], args.start, out).await
}

pub(super) async fn run(args: Run, out: Output) -> Result<Exit, Failure> {
    let mut spec = RunSpec::new(here(&args.run)?);
    spec.pattern = args.pattern;
    spec.label = args.label;
    watch::start(vec![Spec::Run(spec)], args.run.start, out).await
}

pub(super) async fn cmd(args: Cmd, out: Output) -> Result<Exit, Failure> {
    let mut spec = CmdSpec::new(here(&args.run)?);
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
    let mut spec = OutputSpec::new(here(&args.run)?);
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
fn here(program: &Program) -> Result<CommandLine, Error> {
    let unusable = |why: String| {
        Error::invalid(format!(
            "a command cannot run in this directory: {why}; change to another"
        ))
    };
    let directory = env::current_dir().map_err(|cause| unusable(cause.to_string()))?;
    let directory = directory
        .to_str()
        .ok_or_else(|| unusable("its path is not UTF-8".into()))?;
    let mut command = CommandLine::new(&program.command, directory);
    command.variables = program
        .env
        .iter()
        .map(|given| variable(given))
        .collect::<Result<_, _>>()?;
    command.path = match env::var("PATH") {
        Err(VarError::NotUnicode(_)) => {
            return Err(Error::invalid("PATH is not UTF-8; leave out the folder that is not"));
        }
        path => path.ok(),
    };
    Ok(command)
}

fn variable(given: &str) -> Result<(String, String), Error> {
    if let Some((name, value)) = given.split_once('=') {
        return Ok((name.into(), value.into()));
    }
    let value = env::var(given).map_err(|_| {
        let name = text::excerpt(given);
        Error::invalid(format!(
            "--env: {name} is not set here, or is not UTF-8; give it as NAME=VALUE"
        ))
    })?;
    Ok((given.into(), value))
}
