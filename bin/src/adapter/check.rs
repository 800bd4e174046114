//! A line of `wakeful doctor`.

use std::fmt::Display;

/// One check, and its result. An error says how to mend it.
pub(crate) struct DoctorCheck {
    pub(crate) name: String,
    pub(crate) outcome: Result<String, String>,
}

impl DoctorCheck {
    pub(crate) fn new(name: impl Into<String>, outcome: Result<String, impl Display>) -> Self {
        Self {
            name: name.into(),
            outcome: outcome.map_err(|error| error.to_string()),
        }
    }
}
