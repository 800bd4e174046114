//! A [`Plan`]: every [`Change`] that setup would make, worked out before the first is made.

use std::{
    fmt::Display,
    fs,
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, symlink},
    path::{Path, PathBuf},
};

use wakeful_protocol::Error;

use super::diff;
use crate::edit::Edit;

/// Some hosts keep their history beside their settings.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Where Linux gives up too.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Apply,
    Undo,
}

#[derive(Default)]
pub(crate) struct Plan(Vec<Change>);

/// One path, as it is and as it will be. `None` is one that does not exist.
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) summary: String,
    form: Form,
    before: Option<String>,
    after: Option<String>,
}

#[derive(Clone, Copy)]
enum Form {
    File,
    /// A symbolic link, whose text is its target.
    Link,
}

impl Plan {
    /// Adds an edit, on top of any earlier one of the same file.
    pub(crate) fn edit(&mut self, edit: &Edit, direction: Direction) -> Result<(), Error> {
        let rewrite = if direction == Direction::Apply {
            &edit.apply
        } else {
            &edit.undo
        };
        let change = self.open(&edit.path, &edit.summary, Form::File)?;
        let rewrite = |text: Option<&str>| rewrite(text).map_err(|problem| unusable(&edit.path, problem));
        change.after = rewrite(change.after.as_deref())?;
        // A linked file is emptied, and stays linked. One that is wholly ours goes even when it is empty.
        if change.after.is_none() && change.before.is_some() && edit.path.is_symlink() {
            change.after = rewrite(Some(""))?;
        }
        Ok(())
    }

    /// Adds a symbolic link to `target`, or its removal.
    pub(super) fn link(&mut self, path: &Path, summary: &str, target: Option<String>) -> Result<(), Error> {
        self.open(path, summary, Form::Link)?.after = target;
        Ok(())
    }

    fn open(&mut self, path: &Path, summary: &str, form: Form) -> Result<&mut Change, Error> {
        if let Some(at) = self.0.iter().position(|change| change.path == path) {
            self.0[at].summary += &format!("; {summary}");
            return Ok(&mut self.0[at]);
        }
        let before = form.read(path).map_err(|cause| unusable(path, cause))?;
        Ok(self.0.push_mut(Change {
            path: path.into(),
            summary: summary.into(),
            form,
            after: before.clone(),
            before,
        }))
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.0.iter().filter(|change| change.before != change.after)
    }

    pub(crate) fn carry_out(&self) -> Result<(), Error> {
        // A running host may have saved its settings while the question was open.
        if let Some(moved) = self.changes().find(|change| !change.is_current()) {
            let path = moved.path.display();
            return Err(Error::unavailable(format!(
                "{path} has just been changed, so nothing was written; run this again"
            )));
        }
        for change in self.changes() {
            change.make().map_err(|cause| {
                let path = change.path.display();
                Error::unavailable(format!(
                    "cannot write {path}: {cause}; mend that, and run this again to finish"
                ))
            })?;
        }
        Ok(())
    }
}

impl Change {
    pub(crate) fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "change",
        }
    }

    pub(crate) fn diff(&self) -> String {
        diff::render(
            self.before.as_deref().unwrap_or_default(),
            self.after.as_deref().unwrap_or_default(),
        )
    }

    /// Whether the path is still as it was when the plan was made.
    fn is_current(&self) -> bool {
        self.form.read(&self.path).is_ok_and(|now| now == self.before)
    }

    fn make(&self) -> io::Result<()> {
        let Some(text) = &self.after else {
            return fs::remove_file(&self.path);
        };
        match self.form {
            Form::File => replace(&through_links(&self.path)?, text),
            Form::Link => {
                make_folder(&self.path)?;
                if self.before.is_some() {
                    fs::remove_file(&self.path)?;
                }
                symlink(text, &self.path)
            }
        }
    }
}

impl Form {
    fn read(self, path: &Path) -> io::Result<Option<String>> {
        let text = match self {
            Self::File => read_text(path),
            Self::Link => fs::read_link(path).map(|target| target.display().to_string()),
        };
        match text {
            Ok(text) => Ok(Some(text)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let found = fs::metadata(path)?;
    if !found.is_file() || found.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is not a file of at most {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    let mut text = String::new();
    fs::File::open(path)?.read_to_string(&mut text)?;
    Ok(text)
}

/// Dotfile managers link settings into place, and the link must survive. Its target need not exist yet.
fn through_links(path: &Path) -> io::Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let mut steps = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS);
    steps
        .find(|step| !step.is_symlink())
        .ok_or_else(|| io::Error::other("its links go round in a circle"))
}

/// A reader sees the old file or the new one. A new file is for its owner alone; an old one keeps its mode.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(make_folder(path)?)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

fn make_folder(file: &Path) -> io::Result<&Path> {
    let folder = file.parent().unwrap_or(file);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    Ok(folder)
}

fn unusable(path: &Path, problem: impl Display) -> Error {
    Error::invalid(format!(
        "{}: {problem}; nothing was changed, so mend that and run this again",
        path.display()
    ))
}
