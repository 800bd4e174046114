//! Refusals and failures, as every surface reports them.

use serde::{Deserialize, Serialize};

words! {
    /// What a caller can act on.
    ErrorCode, "an error code" {
        /// A bad target, duration, range or command.
        Invalid = "invalid",
        /// No such watch or target, or the token cannot see it.
        NotFound = "not_found",
        /// The pull request is merged or closed.
        AlreadyEnded = "already_ended",
        /// The start lost to Stop.
        Stopped = "stopped",
        /// The thread is settled or archived.
        ThreadInactive = "thread_inactive",
        /// This caller may not do that.
        NotPermitted = "not_permitted",
        /// Too many watches or requests.
        Limit = "limit",
        /// A token is missing, or was refused.
        Unauthenticated = "unauthenticated",
        /// A newer consumer took over the thread.
        Replaced = "replaced",
        /// No node answers, or its store cannot write.
        Unavailable = "unavailable",
    }
}

/// A refusal or a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The class of error, for programs.
    pub code: ErrorCode,
    /// What failed, why, and what to do, for people.
    pub message: String,
}

impl Error {
    /// An error of any class.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    /// An [`ErrorCode::Invalid`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    /// An [`ErrorCode::Unavailable`] error.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }
}
