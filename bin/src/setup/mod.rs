//! `wakeful setup`: shows what it would change in each host's configuration, and changes it or changes it back.
//!
//! Adapters and the login [`service`] describe [`Edit`]s. A [`Plan`] works out every [`Change`] before it makes any.

mod diff;
pub(crate) mod install;
pub(crate) mod json;
mod plan;
pub(crate) mod service;

use std::path::PathBuf;

pub(crate) use self::plan::{Change, Direction, Plan};

/// Rewrites a file's text, where `None` is a file that does not exist. An error names what is wrong with the file.
pub(crate) type Rewrite = Box<dyn Fn(Option<&str>) -> Result<Option<String>, String> + Send + Sync>;

/// A change to one file. Both directions can be repeated, and keep whatever else is in the file.
pub(crate) struct Edit {
    pub(crate) path: PathBuf,
    /// What it adds, in a few words.
    pub(crate) summary: String,
    pub(crate) apply: Rewrite,
    pub(crate) undo: Rewrite,
}

/// The edit for a file that is wholly ours: it is replaced, and undoing removes it.
pub(crate) fn owned_file(path: PathBuf, summary: &str, text: String) -> Edit {
    Edit {
        path,
        summary: summary.into(),
        apply: Box::new(move |_| Ok(Some(text.clone()))),
        undo: Box::new(|_| Ok(None)),
    }
}
