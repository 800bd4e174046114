//! What a run of a command is asked, and how it ends.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeful_protocol::CommandLine;

use super::Digest;

/// The most of a command's standard output that is compared.
pub const MAX_OUTPUT_BYTES: usize = 4096;
/// The variable by which the processes of one run are recognised.
pub const MARK_VARIABLE: &str = "WAKEFUL_RUN";

/// What a watch runs each time.
pub struct Job {
    pub command: Arc<CommandLine>,
    /// Its starter's environment, if the start carried one.
    pub digest: Option<Arc<Digest>>,
    pub capture: CaptureMode,
}

/// What a watch stores of its starter's environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inherited {
    /// `None` if the start carried none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Arc<Digest>>,
    /// The variables that a restart has lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_variables: Vec<String>,
}

/// What to keep of a command's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    /// The end of both streams together, given as `stdout`.
    Tail,
    /// All of standard output, and the end of standard error.
    Whole,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommandOutcome {
    /// By itself. `code` is its exit status, or 128 more than the signal that killed it.
    Exited { code: i32, stdout: String, stderr: String },
    /// It was killed for printing more than could be kept whole.
    TooLong,
    /// It was killed at its time limit, having printed this last: on standard error, if that is kept apart.
    TimedOut(String),
    /// It could not be started, for this reason.
    NotStarted(String),
    /// There is no result yet, for this reason, which is no failure of the command's.
    Delayed(String),
}

impl CommandOutcome {
    pub fn delay(&self) -> Option<&str> {
        match self {
            Self::Delayed(reason) => Some(reason),
            _ => None,
        }
    }
}
