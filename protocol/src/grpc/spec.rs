//! What a start asks to watch, on the wire.

use std::collections::BTreeSet;

use super::{
    scalar::{Numbered, number, read_duration, read_time, send_duration, send_time, unknown},
    v1::{self, schedule_spec::Schedule as When, start_watch_request::Spec as Wire, timer_spec::Due},
};
use crate::{
    CiSpec, CmdSpec, CommandLine, DeploySpec, Error, EventType, OutputSpec, PidSpec, PullRequestSpec, ReleaseSpec,
    RemarkOptions, RunSpec, Schedule, ScheduleSpec, SignalSpec, Spec, TicketSpec, TimerSpec, WorkflowRunSpec,
};

pub(super) fn send(spec: Spec) -> Wire {
    match spec {
        Spec::PullRequest(PullRequestSpec {
            target,
            on,
            ignore,
            remarks,
            ignore_checks,
        }) => Wire::PullRequest(v1::PullRequestSpec {
            target: target.to_string(),
            on: on.into_iter().map(Numbered::number).collect(),
            ignore: ignore.into_iter().map(Numbered::number).collect(),
            remarks: Some(send_remarks(remarks)),
            ignore_checks: ignore_checks.into_iter().collect(),
        }),
        Spec::Timer(timer) => Wire::Timer(v1::TimerSpec {
            due: Some(match timer {
                TimerSpec::After(after) => Due::After(send_duration(after)),
                TimerSpec::At(at) => Due::At(send_time(at)),
            }),
        }),
        Spec::Ci(CiSpec {
            repository,
            sha,
            fail_fast,
            workflow,
            ignore_checks,
        }) => Wire::Ci(v1::CiSpec {
            repository: repository.to_string(),
            sha,
            fail_fast,
            workflow,
            ignore_checks: ignore_checks.into_iter().collect(),
        }),
        Spec::Cmd(CmdSpec { command, exit_codes }) => Wire::Cmd(v1::CmdSpec {
            command: Some(send_command(command)),
            exit_codes: exit_codes.into_iter().map(Into::into).collect(),
        }),
        Spec::Output(OutputSpec {
            command,
            label,
            added_lines,
        }) => Wire::Output(v1::OutputSpec {
            command: Some(send_command(command)),
            label,
            added_lines,
        }),
        Spec::Ticket(TicketSpec {
            target,
            attach,
            remarks,
        }) => Wire::Ticket(v1::TicketSpec {
            target: target.to_string(),
            attach,
            remarks: Some(send_remarks(remarks)),
        }),
        Spec::Run(run) => Wire::Run(v1::RunSpec {
            command: Some(send_command(run.command)),
            pattern: run.pattern,
            label: run.label,
        }),
        Spec::Pid(PidSpec { pid }) => Wire::Pid(v1::PidSpec { pid }),
        Spec::WorkflowRun(run) => Wire::WorkflowRun(v1::WorkflowRunSpec {
            repository: run.repository.to_string(),
            id: run.id,
            fail_fast: run.fail_fast,
            ignore_checks: run.ignore_checks.into_iter().collect(),
        }),
        Spec::Deploy(deploy) => Wire::Deploy(v1::DeploySpec {
            repository: deploy.repository.to_string(),
            sha: deploy.sha,
            environment: deploy.environment,
        }),
        Spec::Release(release) => Wire::Release(v1::ReleaseSpec {
            repository: release.repository.to_string(),
            tag: release.tag,
            prereleases: release.prereleases,
        }),
        Spec::Signal(SignalSpec { name }) => Wire::Signal(v1::SignalSpec { name }),
        Spec::Schedule(ScheduleSpec { schedule, zone }) => Wire::Schedule(v1::ScheduleSpec {
            schedule: Some(match schedule {
                Schedule::TimeOfDay(time) => When::TimeOfDay(send_duration(time)),
                Schedule::Cron(expression) => When::Cron(expression),
                Schedule::Every(period) => When::Every(send_duration(period)),
            }),
            zone,
        }),
    }
}

pub(super) fn read(spec: Wire) -> Result<Spec, Error> {
    Ok(match spec {
        Wire::PullRequest(pull) => Spec::PullRequest(PullRequestSpec {
            target: pull.target.parse()?,
            on: read_events(pull.on, "on")?,
            ignore: read_events(pull.ignore, "ignore")?,
            remarks: read_remarks(pull.remarks)?,
            ignore_checks: pull.ignore_checks.into_iter().collect(),
        }),
        Wire::Timer(timer) => Spec::Timer(match timer.due.ok_or_else(|| unknown("timer.due"))? {
            Due::After(after) => TimerSpec::After(read_duration(after, "after")?),
            Due::At(at) => TimerSpec::At(read_time(at).ok_or_else(|| Error::invalid("`at` is not a valid time"))?),
        }),
        Wire::Ci(v1::CiSpec {
            repository,
            sha,
            fail_fast,
            workflow,
            ignore_checks,
        }) => Spec::Ci(CiSpec {
            repository: repository.parse()?,
            sha,
            fail_fast,
            workflow,
            ignore_checks: ignore_checks.into_iter().collect(),
        }),
        Wire::Cmd(cmd) => Spec::Cmd(CmdSpec {
            command: read_command(cmd.command)?,
            exit_codes: cmd
                .exit_codes
                .into_iter()
                .map(read_exit_code)
                .collect::<Result<_, _>>()?,
        }),
        Wire::Output(v1::OutputSpec {
            command,
            label,
            added_lines,
        }) => Spec::Output(OutputSpec {
            command: read_command(command)?,
            label,
            added_lines,
        }),
        Wire::Ticket(v1::TicketSpec {
            target,
            attach,
            remarks,
        }) => Spec::Ticket(TicketSpec {
            target: target.parse()?,
            attach,
            remarks: read_remarks(remarks)?,
        }),
        Wire::Run(run) => Spec::Run(RunSpec {
            command: read_command(run.command)?,
            pattern: run.pattern,
            label: run.label,
        }),
        Wire::Pid(v1::PidSpec { pid }) => Spec::Pid(PidSpec { pid }),
        Wire::WorkflowRun(run) => Spec::WorkflowRun(WorkflowRunSpec {
            repository: run.repository.parse()?,
            id: run.id,
            fail_fast: run.fail_fast,
            ignore_checks: run.ignore_checks.into_iter().collect(),
        }),
        Wire::Deploy(deploy) => Spec::Deploy(DeploySpec {
            repository: deploy.repository.parse()?,
            sha: deploy.sha,
            environment: deploy.environment,
        }),
        Wire::Release(release) => Spec::Release(ReleaseSpec {
            repository: release.repository.parse()?,
            tag: release.tag,
            prereleases: release.prereleases,
        }),
        Wire::Signal(v1::SignalSpec { name }) => Spec::Signal(SignalSpec { name }),
        Wire::Schedule(v1::ScheduleSpec { schedule, zone }) => Spec::Schedule(ScheduleSpec {
            schedule: match schedule.ok_or_else(|| unknown("schedule"))? {
                When::TimeOfDay(time) => Schedule::TimeOfDay(read_duration(time, "time_of_day")?),
                When::Cron(expression) => Schedule::Cron(expression),
                When::Every(period) => Schedule::Every(read_duration(period, "every")?),
            },
            zone,
        }),
    })
}

pub(super) fn send_remarks(
    RemarkOptions {
        ignore_authors,
        quote,
        own,
        as_login,
    }: RemarkOptions,
) -> v1::RemarkOptions {
    v1::RemarkOptions {
        ignore_authors: ignore_authors.into_iter().collect(),
        quote: number(quote),
        own: number(own),
        as_login,
    }
}

pub(super) fn read_remarks(remarks: Option<v1::RemarkOptions>) -> Result<RemarkOptions, Error> {
    let v1::RemarkOptions {
        ignore_authors,
        quote,
        own,
        as_login,
    } = remarks.unwrap_or_default();
    Ok(RemarkOptions {
        ignore_authors: ignore_authors.into_iter().collect(),
        quote: Numbered::asked(quote, "quote")?,
        own: Numbered::asked(own, "own")?,
        as_login,
    })
}

/// A directory that is not UTF-8 goes as none, which is refused: a lossy spelling could name another one.
fn send_command(
    CommandLine {
        arguments,
        directory,
        path,
        variables,
    }: CommandLine,
) -> v1::CommandLine {
    v1::CommandLine {
        arguments,
        directory: directory.into_os_string().into_string().unwrap_or_default(),
        path,
        variables: variables.into_iter().collect(),
    }
}

fn read_command(command: Option<v1::CommandLine>) -> Result<CommandLine, Error> {
    let v1::CommandLine {
        arguments,
        directory,
        path,
        variables,
    } = command.ok_or_else(|| unknown("command"))?;
    Ok(CommandLine {
        arguments,
        directory: directory.into(),
        variables: variables.into_iter().collect(),
        path,
    })
}

fn read_exit_code(code: u32) -> Result<u8, Error> {
    code.try_into()
        .map_err(|_| Error::invalid(format!("{code} is not an exit status; give one from 0 to 255")))
}

pub(super) fn read_events(numbers: Vec<i32>, field: &str) -> Result<BTreeSet<EventType>, Error> {
    numbers
        .into_iter()
        .map(|number| EventType::known(number).ok_or_else(|| unknown(field)))
        .collect()
}
