//! Turns a tool's arguments into a request for a watch.

use wakeful_protocol::{
    CiSpec, CmdSpec, CommandLine, Deadline, Error, Item, Kind, OutputSpec, PullRequestSpec, RemarkOptions, Repository,
    Spec, TicketSpec, WatchRequest,
};

use super::{ToolCall, arguments::Arguments};
use crate::time::{MINUTE, SECOND};

pub(super) fn start(kind: Kind, arguments: &Arguments, call: &ToolCall) -> Result<WatchRequest, Error> {
    let mut request = WatchRequest::new(spec(kind, arguments, call)?);
    request.every = match (arguments.duration("intervalSeconds", SECOND)?, arguments.duration("everyMinutes", MINUTE)?)
    {
        (Some(one), Some(other)) if one != other => {
            return Err(Error::invalid("give `everyMinutes` or `intervalSeconds`, not both"));
        }
        (one, other) => one.or(other),
    };
    request.deadline = match (arguments.optional("deadlineMinutes")?, arguments.flag("noDeadline")?) {
        (Some(_), true) => return Err(Error::invalid("give `deadlineMinutes` or `noDeadline`, not both")),
        (None, true) => Deadline::Never,
        (deadline, false) => deadline.unwrap_or_default(),
    };
    request.note = arguments.optional("note")?;
    request.environment.clone_from(&call.environment);
    (request.caller, request.generation, request.assume_access) = (call.caller, call.generation, call.assume_access);
    Ok(request)
}

fn spec(kind: Kind, arguments: &Arguments, call: &ToolCall) -> Result<Spec, Error> {
    Ok(match kind {
        Kind::PullRequest => {
            let mut spec = PullRequestSpec::new(item(arguments)?);
            (spec.on, spec.ignore, spec.remarks) =
                (arguments.list("on")?, arguments.list("ignore")?, remarks(arguments)?);
            Spec::PullRequest(spec)
        }
        Kind::Ci => {
            let mut spec = CiSpec::new(arguments.required("repository")?, arguments.required::<String>("sha")?);
            spec.fail_fast = arguments.flag("failFast")?;
            Spec::Ci(spec)
        }
        Kind::Ticket => {
            let mut spec = TicketSpec::new(item(arguments)?);
            spec.remarks = remarks(arguments)?;
            Spec::Ticket(spec)
        }
        Kind::Cmd => {
            let mut spec = CmdSpec::new(command(arguments, call)?);
            spec.exit_codes = arguments.list("exitCodes")?;
            Spec::Cmd(spec)
        }
        Kind::Output => {
            let mut spec = OutputSpec::new(command(arguments, call)?);
            (spec.label, spec.added_lines) = (arguments.optional("label")?, arguments.flag("addedLines")?);
            Spec::Output(spec)
        }
        Kind::Timer => Spec::Timer(arguments.required("duration")?),
        _ => return Err(Error::invalid(format!("no tool starts a watch of kind {kind}"))),
    })
}

pub(super) fn item(arguments: &Arguments) -> Result<Item, Error> {
    let number = arguments.optional::<String>("number")?;
    let repository = match arguments.optional("url") {
        Ok(Some(item)) => return Ok(item),
        Ok(None) => arguments.optional::<Repository>("repository")?,
        // A repository's URL will do, with a number.
        Err(error) => Some(arguments.required("url").ok().filter(|_| number.is_some()).ok_or(error)?),
    };
    match (repository, number) {
        (Some(repository), Some(number)) => format!("{repository}#{}", number.trim_start_matches('#')).parse(),
        _ => Err(Error::invalid("give `url`, or both `repository` and `number`")),
    }
}

fn remarks(arguments: &Arguments) -> Result<RemarkOptions, Error> {
    let mut options = RemarkOptions::default();
    options.ignore_authors = arguments.list("ignoreAuthors")?;
    (options.quote, options.own) = (arguments.optional("quote")?, arguments.optional("own")?);
    Ok(options)
}

fn command(arguments: &Arguments, call: &ToolCall) -> Result<CommandLine, Error> {
    let directory =
        call.directory.as_ref().ok_or_else(|| Error::invalid("the host has given no directory to run commands in"))?;
    let mut command = CommandLine::new([arguments.required::<String>("command")?], directory);
    command.path.clone_from(&call.path);
    Ok(command)
}
