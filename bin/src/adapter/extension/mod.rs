//! The adapter for any host that runs a JavaScript [`Extension`] in each session.
//!
//! The host's own script turns its events into calls of `link.mjs`. That starts a [`bridge`], which is the thread's
//! subscriber, and calls tools through `wakeful mcp`. A shell knows only its session's id, and finds the rest in the
//! session's [`notes`].

pub(crate) mod bridge;
mod notes;

use std::{fs, path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wakeful_actors::Host;
use wakeful_protocol::{Error, Route, ThreadId, ThreadUpdate};

use self::notes::Notes;
use super::{Adapter, DoctorCheck, Identity, Install, NodeHandle};
use crate::{
    edit::{Edit, owned_file},
    environment,
    home::Home,
};

const LINK: &str = include_str!("link.mjs");
/// The key of a [`Stamp`] in a tool call's `_meta`, where the model cannot write.
const STAMP: &str = "wakeful/extension";
/// The address of a session that has no bridge. The node refuses it, and so the start, while `--wait` still works.
const UNLOADED: &str = "unloaded";

/// All that sets one such host apart.
pub(crate) struct Extension {
    pub(crate) name: &'static str,
    /// The variable that moves its folder of settings, and where that otherwise is in the user's home.
    pub(crate) folder: (&'static str, &'static str),
    /// The name and the text of the script that it loads.
    pub(crate) script: (&'static str, &'static str),
    /// What setup says of that script.
    pub(crate) summary: &'static str,
    /// The variable that names the session in its shells.
    pub(crate) session_variable: &'static str,
    /// A setting in its `settings.json` that must be true before it loads any extension.
    pub(crate) switch: Option<&'static str>,
}

/// Who makes a tool call.
#[derive(Deserialize)]
struct Stamp {
    host: String,
    session: ThreadId,
    subagent: Option<String>,
}

impl Extension {
    fn folder(&self) -> Result<PathBuf, Error> {
        environment::folder(self.folder.0, self.folder.1)
    }

    /// Each file that setup writes: its path, a summary and its text.
    fn files(&self, install: &Install) -> Result<[(PathBuf, &str, String); 3], Error> {
        let folder = self.folder()?.join("extensions/wakeful");
        let paths = json!({"program": install.program.to_string_lossy(), "home": install.home.to_string()});
        Ok([
            (folder.join(self.script.0), self.summary, self.script.1.into()),
            (folder.join("link.mjs"), "its link to the node", LINK.into()),
            (folder.join("install.json"), "where wakeful is", format!("{paths:#}\n")),
        ])
    }

    fn identity(&self, session: ThreadId) -> Result<Identity, Error> {
        let notes = Notes::of(&Home::locate()?, self.name, &session);
        let mut update = ThreadUpdate::default();
        update.route = Some(Route::new(self.name, UNLOADED));
        if notes.has_bridge() {
            // That Stop would end a watch that began now.
            if notes.owes_stop() {
                return Err(Error::unavailable(
                    "the user's interrupt has not reached wakeful's node yet; try again, or run `wakeful doctor`",
                ));
            }
            notes.set_used()?;
            update.route = Some(Route::new(self.name, ""));
            update.access = Some(notes.access());
        }
        Ok(Identity {
            thread: session,
            update,
            directory: None,
        })
    }

    fn checks(&self, install: &Install) -> Vec<DoctorCheck> {
        let files = self.files(install).into_iter().flatten();
        let files: Vec<_> = files.map(|(path, _, text)| (path, text)).collect();
        if !files.iter().any(|(path, _)| path.exists()) {
            return Vec::new();
        }
        let is_current = |(path, text): &&(PathBuf, String)| fs::read_to_string(path).is_ok_and(|found| found == *text);
        if let Some((path, _)) = files.iter().find(|file| !is_current(file)) {
            let why = format!(
                "{} is missing, or for another version, path or home of wakeful; run `wakeful setup {}`",
                path.display(),
                self.name
            );
            return vec![DoctorCheck::new("extension", Err(why))];
        }
        let sessions = match (
            notes::count_bridges(&install.home, self.name),
            self.switch_that_is_off(),
        ) {
            (0, Some(switch)) => Err(format!(
                "none loads extensions; set \"{switch}\": true in its settings.json, and restart it"
            )),
            (0, None) => Ok("none has the extension loaded, so wakes wait; restart any that is open".into()),
            (count, _) => Ok(format!("{count} with the extension loaded")),
        };
        vec![
            DoctorCheck::new("extension", Ok::<_, Error>(files[0].0.display().to_string())),
            DoctorCheck::new("open sessions", sessions),
        ]
    }

    fn switch_that_is_off(&self) -> Option<&str> {
        let switch = self.switch?;
        let settings = crate::edit::json::read_file(&self.folder().ok()?.join("settings.json"));
        (!settings.is_ok_and(|settings| settings[switch] == true)).then_some(switch)
    }
}

impl Adapter for Extension {
    fn name(&self) -> &'static str {
        self.name
    }

    fn host(&self, address: &str, _: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        if address != UNLOADED {
            return Ok(None);
        }
        Err(Error::unavailable(format!(
            "wakeful's extension is not running in this session, so nothing could wake it; run `wakeful setup {}` \
             and `wakeful doctor`, and restart the agent; or wait in a shell with `wakeful watch … --wait`",
            self.name
        )))
    }

    fn identify_call(&self, meta: &Map<String, Value>, _: &mut Map<String, Value>) -> Option<Result<Identity, Error>> {
        let stamp = Stamp::deserialize(meta.get(STAMP)?).ok()?;
        if stamp.host != self.name {
            return None;
        }
        let Some(subagent) = stamp.subagent else {
            return Some(self.identity(stamp.session));
        };
        // A subagent shares its parent's session, and the parent must stay free to watch.
        let mut update = ThreadUpdate::default();
        update.subagent = Some(true);
        Some(format!("{}/{subagent}", stamp.session).parse().map(|thread| Identity {
            thread,
            update,
            directory: None,
        }))
    }

    fn identify_shell(&self) -> Option<Result<Identity, Error>> {
        let session = environment::variable(self.session_variable)?;
        Some(session.parse().and_then(|session| self.identity(session)))
    }

    fn is_installed(&self) -> bool {
        self.folder().is_ok_and(|folder| folder.is_dir())
    }

    fn setup(&self, install: &Install) -> Result<Vec<Edit>, Error> {
        let files = self.files(install)?;
        Ok(files
            .map(|(path, summary, text)| owned_file(path, summary, text))
            .into())
    }

    fn auto_watch(&self, _: &Install) -> Result<Option<Vec<Edit>>, Error> {
        Ok(Some(Vec::new()))
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        Box::pin(async { self.checks(install) })
    }
}
