//! What a hook tells Claude Code by its exit status.

/// How a hook ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Quiet,
    /// Standard error holds a message for the agent.
    Wake,
}
