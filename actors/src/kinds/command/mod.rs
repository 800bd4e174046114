//! A command watch: a command line, and the trigger that makes a run of it news.

mod output;
mod until;

use std::sync::Arc;

use output::Changed;
use serde::{Deserialize, Serialize};
use until::Until;
use wakeful_protocol::{
    CmdSpec, CommandLine, Current, Environment, Error, EventKind, Kind, OutputSpec, Spec, duration, text,
};

use super::{Rules, Source, Watch};
use crate::{
    Timing,
    runner::{Digest, Environments, Job, Keep, Ran},
    watch::{Folded, Moment, Ranges},
};

const MAX_COMMAND_BYTES: usize = 16 * 1024;
const MAX_PATH_BYTES: usize = 32 * 1024;
/// How much of a run's output a cause quotes.
const MAX_QUOTED_CHARS: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommandWatch {
    command: Arc<CommandLine>,
    label: Option<String>,
    trigger: Trigger,
    /// Its starter's environment, if the start carried one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) digest: Option<Arc<Digest>>,
    /// The variables of that which a restart has lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missing_variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Trigger {
    Until(Until),
    Changed(Changed),
}

impl CommandWatch {
    pub(super) fn until(spec: &CmdSpec) -> Result<Self, Error> {
        Self::new(&spec.command, None, Trigger::Until(Until::new(&spec.exit_codes)))
    }

    pub(super) fn output(spec: &OutputSpec) -> Result<Self, Error> {
        Self::new(&spec.command, spec.label.as_deref(), Trigger::Changed(Changed::new(spec.added_lines)))
    }

    fn new(command: &CommandLine, label: Option<&str>, trigger: Trigger) -> Result<Self, Error> {
        let (words, directory) = (&command.arguments, &command.directory);
        let problem = if words.first().is_none_or(|program| text::trim(program).is_empty()) {
            "there is no command; give one to run".into()
        } else if words.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES {
            format!("a command has at most {MAX_COMMAND_BYTES} bytes; put it in a script")
        } else if directory.as_os_str().len() + command.path.as_ref().map_or(0, String::len) > MAX_PATH_BYTES {
            format!("the directory and PATH have at most {MAX_PATH_BYTES} bytes; shorten PATH")
        } else if !directory.is_absolute() || directory.to_str().is_none() {
            format!(
                "{} is not an absolute path in UTF-8; give one to run in",
                text::excerpt(&directory.to_string_lossy())
            )
        } else if label.is_some_and(|label| label.chars().count() > text::MAX_SNIPPET) {
            format!("a label has at most {} characters; shorten it", text::MAX_SNIPPET)
        } else {
            let command = Arc::new(command.clone());
            return Ok(Self {
                command,
                label: tidy_label(label),
                trigger,
                digest: None,
                missing_variables: Vec::new(),
            });
        };
        Err(Error::invalid(problem))
    }

    /// Takes what may be stored of its starter's environment.
    pub(crate) fn inherit(
        &mut self,
        starter: &Environment,
        environments: &Environments,
        salt: u64,
    ) -> Result<(), Error> {
        let path = &mut Arc::make_mut(&mut self.command).path;
        if path.is_none() {
            *path = starter.get("PATH").and_then(|path| path.to_str()).map(String::from);
        }
        self.digest = Some(Arc::new(environments.digest(starter, path.is_some(), salt)?));
        Ok(())
    }

    /// Whether `asked`, whose starter has `environment`, would run with other variables.
    pub(crate) fn has_other_environment(&self, asked: &Self, environment: &Environment) -> bool {
        self.digest.as_ref().zip(asked.digest.as_ref()).is_some_and(|(own, other)| !own.is_like(other, environment))
    }

    pub(super) fn fold(&mut self, ran: &Ran, moment: Moment<'_>) -> Result<Folded, Error> {
        if let Some(reason) = ran.delay().filter(|_| moment.is_baseline() && self.kind() == Kind::Output) {
            return Err(Error::unavailable(format!(
                "the command's first run is its baseline, but {reason}; try again"
            )));
        }
        let folded = match &mut self.trigger {
            Trigger::Until(until) => until.fold(ran, self.command.arguments.len() == 1, moment),
            Trigger::Changed(changed) => changed.fold(ran, moment),
        };
        let gave_up = folded.events.iter().find_map(|event| match event {
            EventKind::GaveUp { cause, .. } => Some(cause),
            _ => None,
        });
        match folded.failure.as_ref().or(gave_up) {
            Some(cause) if moment.is_baseline() => {
                Err(Error::invalid(format!("the command's first run failed: {cause}")))
            }
            _ => Ok(folded),
        }
    }
}

fn tidy_label(label: Option<&str>) -> Option<String> {
    label.map(|label| text::one_line(label, text::MAX_SNIPPET)).filter(|label| !label.is_empty())
}

fn exit_words(code: i32, printed: &str) -> String {
    with_output(format!("exit status {code}"), printed)
}

fn timeout_words(printed: &str, timing: &Timing) -> String {
    with_output(format!("no exit within {}", duration::format(timing.command_timeout)), printed)
}

/// Adds the end of what was printed to how a run ended.
fn with_output(outcome: String, printed: &str) -> String {
    let printed = text::one_line(printed, usize::MAX);
    let end: String = printed.chars().skip(printed.chars().count().saturating_sub(MAX_QUOTED_CHARS)).collect();
    if end.is_empty() { outcome } else { format!("{outcome}, with {}", text::quoted(&end, MAX_QUOTED_CHARS)) }
}

impl Rules for CommandWatch {
    fn kind(&self) -> Kind {
        match self.trigger {
            Trigger::Until(_) => Kind::Cmd,
            Trigger::Changed(_) => Kind::Output,
        }
    }

    fn target(&self) -> String {
        self.command.to_string()
    }

    fn label(&self) -> String {
        match (&self.label, &self.trigger) {
            (Some(label), _) => label.clone(),
            (None, Trigger::Until(_)) => "a command".into(),
            (None, Trigger::Changed(_)) => "a command's output".into(),
        }
    }

    fn ranges(&self, timing: &Timing) -> Option<Ranges> {
        Some(match self.trigger {
            Trigger::Until(_) => Ranges::firing_once(timing),
            Trigger::Changed(_) => Ranges {
                every: timing.output_interval,
                intervals: timing.min_output_interval..=timing.max_output_interval,
                deadline: Some((timing.long_deadline, timing.long_deadline)),
                may_be_endless: false,
            },
        })
    }

    fn source(&self) -> Source {
        let keep = if self.pauses() { Keep::Whole } else { Keep::Tail };
        Source::Command(Job { command: self.command.clone(), digest: self.digest.clone(), keep })
    }

    fn current(&self) -> Current {
        let mut current = Current::default();
        current.summary = match &self.trigger {
            Trigger::Until(until) => until.summary(),
            Trigger::Changed(changed) => changed.summary(),
        };
        current.missing_variables.clone_from(&self.missing_variables);
        current
    }

    fn is_same(&self, other: &Watch) -> bool {
        let Watch::Command(other) = other else { return false };
        let same_trigger = match (&self.trigger, &other.trigger) {
            (Trigger::Until(mine), Trigger::Until(theirs)) => mine.codes == theirs.codes,
            (Trigger::Changed(_), Trigger::Changed(_)) => true,
            _ => false,
        };
        same_trigger && self.command.directory == other.command.directory && self.target() == other.target()
    }

    fn differs_from(&self, spec: &Spec) -> Vec<(&'static str, bool)> {
        let (Spec::Output(spec), Trigger::Changed(changed)) = (spec, &self.trigger) else { return Vec::new() };
        vec![
            ("label", spec.label.is_some() && tidy_label(spec.label.as_deref()) != self.label),
            ("added_lines", spec.added_lines != changed.added_lines),
        ]
    }

    fn may_loop(&self, event: &EventKind) -> bool {
        matches!(event, EventKind::Output { .. })
    }

    fn may_overrun(&self) -> bool {
        matches!(&self.trigger, Trigger::Until(until) if !until.has_exited())
    }

    fn pauses(&self) -> bool {
        matches!(self.trigger, Trigger::Changed(_))
    }
}
