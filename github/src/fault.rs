//! A request's [`Fault`].

use wakeful_forge::ReadError;

use crate::{TransportError, intake};

/// Why a request gave no data, by what can be done about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    /// No other request would do better.
    #[error(transparent)]
    Halt(ReadError),
    /// Ask in an older way.
    #[error("{0}")]
    Unsupported(String),
    /// Ask again, or for less.
    #[error("{0}")]
    Failed(String),
}

impl From<Fault> for ReadError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Halt(error) => error,
            Fault::Unsupported(cause) | Fault::Failed(cause) => Self::Unanswered(cause),
        }
    }
}

impl From<TransportError> for Fault {
    fn from(error: TransportError) -> Self {
        match error {
            TransportError::Offline(cause) => Self::Halt(ReadError::Offline(format!(
                "GitHub cannot be reached: {}",
                intake::message(&cause)
            ))),
            TransportError::TooLarge => Self::Failed("GitHub's answer is larger than any query asks for".into()),
            TransportError::Broken(cause) => {
                Self::Failed(format!("the connection to GitHub failed: {}", intake::message(&cause)))
            }
        }
    }
}

pub(crate) fn unauthenticated(message: &str) -> Fault {
    Fault::Halt(ReadError::Unauthenticated(intake::message(message)))
}
