//! The parameters that several tools share, and how each is read.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use wakeful_protocol::{
    CommandLine, Deadline, Error, EventType, Item, RemarkOptions, Repository, Spec, WatchOptions, WatchRequest, text,
};

use super::{Arguments, Parameter, ToolCall, Type};
use crate::time::{MINUTE, SECOND};

pub(crate) const NOTE: &[Parameter] = &[Parameter("note", Type::Text, "What to do when woken.")];
const GIVE_UP: Parameter = Parameter("deadlineMinutes", Type::Number, "When to give up.");
pub(crate) const DEADLINE: &[Parameter] = &[GIVE_UP];
pub(crate) const PACE: &[Parameter] = &[GIVE_UP, Parameter("intervalSeconds", Type::Number, "Between looks.")];
const NEVER: Parameter = Parameter("noDeadline", Type::Flag, "Never expire.");
pub(crate) const NO_DEADLINE: &[Parameter] = &[NEVER];
pub(crate) const ITEM: &[Parameter] = &[
    Parameter("url", Type::Text, "Its URL, or owner/repo#7."),
    Parameter("repository", Type::Text, "owner/repo, if no `url`."),
    Parameter("number", Type::Integer, "With `repository`."),
];
pub(crate) const CONVERSATION: &[Parameter] = &[
    NEVER,
    Parameter("ignoreAuthors", Type::List(&Type::Text), "Logins not to wake for."),
    Parameter(
        "quote",
        Type::OneOf(&["trusted", "all", "none"]),
        "Whose words a wake may hold. Default trusted.",
    ),
    Parameter(
        "own",
        Type::OneOf(&["account", "marked"]),
        "marked if the user shares your login.",
    ),
    Parameter("lingerSeconds", Type::Integer, "How long minor news waits."),
];
pub(crate) const IGNORE_CHECKS: &[Parameter] =
    &[Parameter("ignoreChecks", Type::List(&Type::Text), "Such as codecov/*.")];
/// What only an edit takes, or takes in another sense.
pub(crate) const EDITS: &[Parameter] = &[
    Parameter("on", Type::List(&Type::Text), "A pull request's events."),
    Parameter("ignore", Type::List(&Type::Text), "The same, to turn off."),
    Parameter("unignoreAuthors", Type::List(&Type::Text), "Logins to hear again."),
    Parameter("unignoreChecks", Type::List(&Type::Text), "Patterns to drop."),
    Parameter("failFast", Type::Flag, "For watch_ci."),
    Parameter("label", Type::Text, "For a command."),
];
pub(crate) const COMMAND: &[Parameter] = &[
    Parameter("command", Type::Text, "A shell command."),
    Parameter("directory", Type::Text, "A folder inside yours."),
    Parameter("env", Type::Variables, "More variables. No secrets."),
];
pub(crate) const WATCH_ID: &[Parameter] = &[Parameter("watchId", Type::Text, "The id that its start gave.")];

/// Adds the options that every start has.
pub(crate) fn request(spec: Spec, arguments: &Arguments, call: &ToolCall) -> Result<WatchRequest, Error> {
    let mut request = WatchRequest::new(spec);
    request.every = interval(arguments)?;
    request.deadline = deadline(arguments)?;
    request.note = arguments.optional("note")?;
    request.linger = arguments.duration("lingerSeconds", SECOND)?;
    request.environment.clone_from(&call.environment);
    request.project = call.directory.as_ref().map(|directory| directory.display().to_string());
    request.caller = call.caller;
    request.generation = call.generation;
    request.assume_access = call.assume_access;
    Ok(request)
}

/// The options that an edit names.
pub(crate) fn edits(arguments: &Arguments) -> Result<WatchOptions, Error> {
    let mut options = WatchOptions::default();
    options.note = arguments.optional("note")?;
    options.every = interval(arguments)?;
    options.deadline = deadline(arguments)?;
    options.linger = arguments.duration("lingerSeconds", SECOND)?;
    options.on = events(arguments, "on")?;
    options.ignore = events(arguments, "ignore")?;
    options.remarks = remarks(arguments)?;
    options.unignore_authors = arguments.list("unignoreAuthors")?;
    options.ignore_checks = arguments.list("ignoreChecks")?;
    options.unignore_checks = arguments.list("unignoreChecks")?;
    options.fail_fast = arguments.optional("failFast")?;
    options.label = arguments.optional("label")?;
    Ok(options)
}

/// Events to turn on or off.
pub(crate) fn events(arguments: &Arguments, name: &str) -> Result<BTreeSet<EventType>, Error> {
    let words = arguments.list::<String, Vec<_>>(name)?;
    let read =
        |word: &String| EventType::read_switch(word).map_err(|cause| Error::invalid(format!("`{name}`: {cause}")));
    words.iter().map(read).collect()
}

fn interval(arguments: &Arguments) -> Result<Option<Duration>, Error> {
    let seconds = arguments.duration("intervalSeconds", SECOND)?;
    let minutes = arguments.duration("everyMinutes", MINUTE)?;
    match (seconds, minutes) {
        (Some(one), Some(other)) if one != other => {
            Err(Error::invalid("give `everyMinutes` or `intervalSeconds`, not both"))
        }
        (one, other) => Ok(one.or(other)),
    }
}

fn deadline(arguments: &Arguments) -> Result<Deadline, Error> {
    match (arguments.optional("deadlineMinutes")?, arguments.flag("noDeadline")?) {
        (Some(_), true) => Err(Error::invalid("give `deadlineMinutes` or `noDeadline`, not both")),
        (None, true) => Ok(Deadline::Never),
        (deadline, false) => Ok(deadline.unwrap_or_default()),
    }
}

pub(crate) fn item(arguments: &Arguments) -> Result<Item, Error> {
    let number = arguments.optional::<String>("number")?;
    let repository = match arguments.optional("url") {
        Ok(Some(item)) => return Ok(item),
        Ok(None) => arguments.optional::<Repository>("repository")?,
        // A repository's URL will do, with a number.
        Err(error) => Some(
            arguments
                .required("url")
                .ok()
                .filter(|_| number.is_some())
                .ok_or(error)?,
        ),
    };
    match (repository, number) {
        (Some(repository), Some(number)) => format!("{repository}#{}", number.trim_start_matches('#')).parse(),
        _ => Err(Error::invalid("give `url`, or both `repository` and `number`")),
    }
}

pub(crate) fn remarks(arguments: &Arguments) -> Result<RemarkOptions, Error> {
    let mut options = RemarkOptions::default();
    options.ignore_authors = arguments.list("ignoreAuthors")?;
    options.quote = arguments.optional("quote")?;
    options.own = arguments.optional("own")?;
    Ok(options)
}

pub(crate) fn command(arguments: &Arguments, call: &ToolCall) -> Result<CommandLine, Error> {
    let directory = call
        .directory
        .as_ref()
        .ok_or_else(|| Error::invalid("the host has given no directory to run commands in"))?;
    let directory = match arguments.optional::<String>("directory")? {
        Some(given) => inside(directory, &given)?,
        None => directory.clone(),
    };
    let mut command = CommandLine::new([arguments.required::<String>("command")?], directory);
    command.path.clone_from(&call.path);
    for variable in arguments.list::<String, Vec<_>>("env")? {
        let (name, value) = variable
            .split_once('=')
            .ok_or_else(|| Error::invalid("`env` is an object of names and values"))?;
        command.variables.insert(name.into(), value.into());
    }
    Ok(command)
}

/// The folder that `given` names, unless its spelling leads out of `own`.
fn inside(own: &Path, given: &str) -> Result<PathBuf, Error> {
    let mut folder = PathBuf::new();
    for part in own.join(text::trim(given)).components() {
        if part == Component::ParentDir {
            folder.pop();
        } else {
            folder.push(part);
        }
    }
    if folder.starts_with(own) {
        return Ok(folder);
    }
    let given = text::excerpt(given);
    Err(Error::invalid(format!(
        "`directory` must be inside your own, and {given} is not"
    )))
}
