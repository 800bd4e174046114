//! [`Output`]: results go to standard output, as words or as JSON. Nothing here panics on a closed pipe, and no words
//! reach a terminal with control characters in them.

use std::io::{self, Write};

use serde::Serialize;
use wakeful_protocol::{Error, text};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Refused(#[from] Error),
    #[error("cannot write to standard output: {0}")]
    Unwritten(#[from] io::Error),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub(super) json: bool,
}

impl Output {
    /// Prints one result: `value` for a program, or `words` for a person.
    pub(super) fn print(self, value: &impl Serialize, words: impl FnOnce() -> String) -> io::Result<()> {
        if self.json {
            write_line(&serde_json::to_string(value)?)
        } else {
            self.say(&words())
        }
    }

    /// Prints something that only a person needs.
    pub(super) fn say(self, words: &str) -> io::Result<()> {
        if self.json {
            Ok(())
        } else {
            write_line(text::printable(words).trim_end())
        }
    }

    /// Prints a command's output, with its own line breaks.
    pub(super) fn copy(self, output: &str) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(text::printable(output).as_bytes())?;
        stdout.flush()
    }

    /// Tells a person, on standard error, what a program learns from the exit status.
    pub(super) fn remark(self, words: &str) {
        if !self.json {
            warn(words);
        }
    }

    pub(super) fn fail(self, failure: &Failure) {
        match failure {
            Failure::Refused(error) if self.json => {
                let printed = self.print(&serde_json::json!({"error": error}), String::new);
                if printed.is_err() {
                    warn(&failure.to_string());
                }
            }
            // The reader has all that it wanted, as with `| head`.
            Failure::Unwritten(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {}
            _ => warn(&failure.to_string()),
        }
    }
}

pub(super) fn warn(words: &str) {
    writeln!(io::stderr(), "wakeful: {}", text::printable(words)).ok();
}

fn write_line(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(format!("{line}\n").as_bytes())?;
    stdout.flush()
}
