//! Commands, and the ways of watching one or its process.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::{Error, text};

/// A command, and where it runs. The rest of its environment comes with the [request](crate::WatchRequest).
///
/// It displays as it would be typed in a shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommandLine {
    /// One argument runs through `/bin/sh`; several run as they are.
    pub arguments: Vec<String>,
    /// The absolute path to run in.
    pub directory: PathBuf,
    /// The starter's `PATH`, if not the runtime's.
    pub path: Option<String>,
    /// Variables that lie over the starter's. A `cmd` or `output` watch stores them, so they must hold no secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
}

impl CommandLine {
    /// A command that runs in `directory`.
    pub fn new(arguments: impl IntoIterator<Item: Into<String>>, directory: impl Into<PathBuf>) -> Self {
        Self {
            arguments: arguments.into_iter().map(Into::into).collect(),
            directory: directory.into(),
            path: None,
            variables: BTreeMap::new(),
        }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [script] = &self.arguments[..] {
            return f.write_str(script.trim());
        }
        let is_plain =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@%+,".contains(c));
        let typed = |word: &String| {
            if is_plain(word) {
                word.clone()
            } else {
                format!("'{}'", word.replace('\'', r"'\''"))
            }
        };
        f.write_str(&self.arguments.iter().map(typed).collect::<Vec<_>>().join(" "))
    }
}

/// A command that is run until it exits a certain way.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CmdSpec {
    /// The command.
    pub command: CommandLine,
    /// The exit statuses to wait for; 0 if there are none.
    pub exit_codes: BTreeSet<u8>,
}

impl CmdSpec {
    /// Waits for a command to succeed.
    pub fn new(command: CommandLine) -> Self {
        Self {
            command,
            exit_codes: BTreeSet::new(),
        }
    }
}

/// A command whose output is news when it changes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OutputSpec {
    /// The command.
    pub command: CommandLine,
    /// A few words for it, in listings and wakes.
    pub label: Option<String>,
    /// Whether to tell only the lines that the previous output lacked.
    pub added_lines: bool,
}

impl OutputSpec {
    /// Tells each new output whole.
    pub fn new(command: CommandLine) -> Self {
        Self {
            command,
            label: None,
            added_lines: false,
        }
    }
}

/// A long command, which runs once and outlives the runtime.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RunSpec {
    /// The command.
    pub command: CommandLine,
    /// A regular expression. Lines that match it are told while the command runs.
    pub pattern: Option<String>,
    /// A few words for it, in listings and wakes.
    pub label: Option<String>,
}

impl RunSpec {
    /// Tells only of the command's end.
    pub fn new(command: CommandLine) -> Self {
        Self {
            command,
            pattern: None,
            label: None,
        }
    }
}

/// A process on the runtime's machine whose end is waited for. It is never signalled.
///
/// Parses from its id.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PidSpec {
    /// Its id.
    pub pid: u32,
}

impl PidSpec {
    /// Waits for the process that has this id now.
    pub fn new(pid: u32) -> Self {
        Self { pid }
    }
}

impl FromStr for PidSpec {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        text::trim(given).parse().map(Self::new).map_err(|_| {
            let given = text::excerpt(given);
            Error::invalid(format!(
                "{given} is not a process id; give one number, as `$!` or `pgrep` does"
            ))
        })
    }
}

/// How a long command or a process ended. Of a process, neither `code` nor `signal` can be known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Finished {
    /// Its exit status, if it ended by itself.
    pub code: Option<i32>,
    /// The signal that killed it, if one did.
    pub signal: Option<i32>,
    /// The time from the watch's start to its end.
    pub seconds: u64,
    /// At most 4 KiB of its output: the end or, if it failed, the lines that explain that.
    pub text: String,
    /// The file, on the runtime's machine, that has the first 1 MiB and the last 64 MiB of its output.
    pub log: Option<String>,
}

/// The next part of a long command's output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputPart {
    /// Whole lines, without control characters or known secrets. It is empty if there is no more for now.
    pub text: String,
    /// The bytes just before `text` that were not kept.
    pub skipped: u64,
    /// The offset to ask for next.
    pub next_offset: u64,
    /// Whether the command has ended and nothing follows.
    pub is_last: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_displays_as_it_would_be_typed() {
        assert_eq!(CommandLine::new(["cat out | wc"], "/").to_string(), "cat out | wc");
        assert_eq!(
            CommandLine::new(["grep", "it's up", "", "a.log"], "/").to_string(),
            r"grep 'it'\''s up' '' a.log"
        );
    }
}
