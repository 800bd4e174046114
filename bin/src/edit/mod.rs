//! An [`Edit`] describes a change to a host's file, and how to undo it. Nothing here writes a file.

pub(crate) mod json;
pub(crate) mod toml;

use std::path::PathBuf;

/// Rewrites a file's text, where `None` is a file that does not exist.
pub(crate) type Rewrite = Box<dyn Fn(Option<&str>) -> Result<Option<String>, EditError> + Send + Sync>;

/// What is wrong with a file. No variant holds one of its values, which could be a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error("line {line}, column {column}: {problem}")]
    JsonSyntax {
        line: usize,
        column: usize,
        problem: String,
    },
    #[error("line 1: it does not hold a JSON object")]
    NotAnObject,
    #[error("line {line}: `{path}` is not {wanted}")]
    WrongType {
        line: usize,
        path: String,
        wanted: &'static str,
    },
    #[error("no member is named")]
    NoKeys,
    #[error("line {line} is not valid TOML ({problem}); correct it")]
    TomlSyntax { line: usize, problem: String },
    #[error("`{0}` is not a table; correct it")]
    NotATable(String),
}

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

/// One word of a POSIX shell's command line.
pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-:,+@".contains(c));
    if is_plain {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
