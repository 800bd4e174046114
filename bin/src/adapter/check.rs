//! A line of `wakeful doctor`.

/// One check, and its result. An error says how to mend it.
pub(crate) struct DoctorCheck {
    pub(crate) name: String,
    pub(crate) outcome: Result<String, String>,
}
