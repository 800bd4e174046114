//! [`Output`]: results go to standard output, as words or as JSON. Nothing here panics on a closed pipe, and no words
//! reach a terminal with control characters in them.

use std::io::{self, Write};

use serde::Serialize;
use wakeful_protocol::{Error, text};

use crate::environment;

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

    /// Prints results that only a program needs.
    pub(super) fn print_each(self, values: &[impl Serialize]) -> io::Result<()> {
        if self.json {
            for value in values {
                write_line(&serde_json::to_string(value)?)?;
            }
        }
        Ok(())
    }

    /// The columns that a listing may fill. A pipe takes whole lines, unless `COLUMNS` is set.
    pub(super) fn width(self) -> usize {
        let of_terminal = rustix::termios::tcgetwinsize(io::stdout()).map(|size| usize::from(size.ws_col));
        let asked = environment::variable("COLUMNS").and_then(|columns| columns.parse().ok());
        let width = asked.or(of_terminal.ok());
        width.filter(|columns| *columns > 0).unwrap_or(usize::MAX)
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
