//! A list that was read only in part.

use serde::{Deserialize, Serialize};

/// Why a list cannot be trusted. This is not a failed read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Incomplete {
    /// It needs more than ten pages.
    #[error("it needs more than ten pages")]
    TooLong,
    /// Part of it came back as an error, or it changed while it was read.
    #[error("{0}")]
    Partial(String),
    /// The token may not read part of it.
    #[error("{0}")]
    Denied(String),
}

impl Incomplete {
    /// For a list whose pages do not agree.
    pub fn shifted() -> Self {
        Self::Partial("the list changed while it was read".into())
    }

    /// For a list with a hole that nothing explains.
    pub fn gap() -> Self {
        Self::Partial("the host left out part of the list".into())
    }
}
