//! A line of `wakeful doctor`.

/// One step of a route, and how it fared. An error says how to mend it.
pub(crate) struct Hop {
    pub(crate) name: String,
    pub(crate) outcome: Result<String, String>,
}
