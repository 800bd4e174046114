//! How a command ends, and the status that says so.

use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Done,
    Failed,
    Usage,
    /// Has Claude Code wake its session.
    Rewake,
    NothingToWaitFor,
    TimedOut,
    Signalled(i32),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage | Exit::Rewake => 2,
            Exit::NothingToWaitFor => 3,
            Exit::TimedOut => 124,
            Exit::Signalled(signal) => 128 + signal as u8,
        })
    }
}
