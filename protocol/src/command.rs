//! Commands, and the two ways of watching one.

use std::{collections::BTreeSet, fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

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
}

impl CommandLine {
    /// A command that runs in `directory`.
    pub fn new(arguments: impl IntoIterator<Item: Into<String>>, directory: impl Into<PathBuf>) -> Self {
        Self {
            arguments: arguments.into_iter().map(Into::into).collect(),
            directory: directory.into(),
            path: None,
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
