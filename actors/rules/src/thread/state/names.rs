//! What people know a thread by: its name and its project.

use std::path::Path;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{ThreadUpdate, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::thread) struct Names {
    /// A person's, which outranks the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Box<str>>,
    /// Its host's.
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<Box<str>>,
}

impl Names {
    pub(super) fn name(&self) -> Option<&str> {
        self.name.as_deref().or(self.title.as_deref())
    }

    pub(super) fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    pub(super) fn update(&mut self, update: &ThreadUpdate) {
        if let Some(name) = &update.name {
            self.name = tidy(name);
        }
        if let Some(title) = &update.title {
            self.title = tidy(title);
        }
    }

    /// Takes the directory of a start. An agent steps into subfolders, and a person may add a watch from anywhere, so
    /// a project changes only when the thread begins to wait somewhere else.
    pub(super) fn start_in(&mut self, directory: &str, was_waiting: bool) {
        let is_inside = |project: &str| Path::new(directory).starts_with(project);
        let stays = self.project().is_some_and(|project| was_waiting || is_inside(project));
        if !stays && !directory.is_empty() {
            self.project = Some(directory.into());
        }
    }
}

fn tidy(given: &str) -> Option<Box<str>> {
    let line = text::one_line(given, text::MAX_SNIPPET);
    (!line.is_empty()).then(|| line.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_persons_name_outranks_the_hosts_title_until_it_is_removed() {
        let mut names = Names::default();
        for (name, title, expected) in [
            (None, Some("Fix\nit"), "Fix it"),
            (Some(" mine "), None, "mine"),
            (None, Some("Later"), "mine"),
            (Some(""), None, "Later"),
        ] {
            let mut update = ThreadUpdate::default();
            update.name = name.map(Into::into);
            update.title = title.map(Into::into);
            names.update(&update);
            assert_eq!(names.name(), Some(expected));
        }
    }

    #[test]
    fn a_project_changes_only_when_the_thread_begins_to_wait_elsewhere() {
        let mut names = Names::default();
        for (directory, was_waiting, expected) in [
            ("/src/app", true, "/src/app"),
            ("/src/app/web", false, "/src/app"),
            ("/home", true, "/src/app"),
            ("/src/apple", false, "/src/apple"),
        ] {
            names.start_in(directory, was_waiting);
            assert_eq!(names.project(), Some(expected));
        }
    }
}
