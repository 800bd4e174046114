//! A thread as the daemon has it: its turn, its access, and how to load it with the sandbox that it had. Its
//! **rollout** is the file in which Codex records it.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};
use wakeful_protocol::{Access, ThreadId, ThreadUpdate, Turn};

use super::daemon::{Daemon, Failure};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    status: Status,
    pub(super) parent_thread_id: Option<String>,
    path: Option<PathBuf>,
    /// What the user has called it.
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Status {
    NotLoaded,
    Idle,
    Active {
        active_flags: Vec<Value>,
    },
    #[serde(other)]
    Errored,
}

impl Thread {
    pub(super) fn turn(&self) -> Turn {
        match &self.status {
            Status::NotLoaded | Status::Idle => Turn::Idle,
            Status::Active { active_flags } if active_flags.is_empty() => Turn::Running,
            Status::Active { .. } | Status::Errored => Turn::Blocked,
        }
    }

    fn is_loaded(&self) -> bool {
        !matches!(self.status, Status::NotLoaded)
    }
}

#[derive(Deserialize)]
struct Described {
    thread: Thread,
    #[serde(flatten)]
    settings: Value,
}

impl Described {
    fn access(&self) -> Access {
        let settings = &self.settings;
        let is_unrestricted =
            settings["sandbox"]["type"] == "dangerFullAccess" && settings["approvalPolicy"] == "never";
        if is_unrestricted && settings["collaborationMode"]["mode"] != "plan" {
            Access::Full
        } else {
            Access::Restricted
        }
    }

    fn update(&self) -> ThreadUpdate {
        let mut update = ThreadUpdate::from(self.thread.turn());
        update.access = Some(self.access());
        update.title.clone_from(&self.thread.name);
        update
    }
}

impl Daemon {
    pub(super) async fn read(&mut self, id: &ThreadId) -> Result<Thread, Failure> {
        Ok(self
            .call::<Described>("thread/read", json!({ "threadId": id }))
            .await?
            .thread)
    }

    /// Says how a thread stands, without loading it. One that is loaded stays so while this connection lasts.
    pub(super) async fn observe(&mut self, id: &ThreadId) -> Result<ThreadUpdate, Failure> {
        if self.read(id).await?.is_loaded() {
            self.resume(id, json!({})).await
        } else {
            Ok(Turn::Idle.into())
        }
    }

    /// Loads a thread if need be, and says how it stands.
    pub(super) async fn load(&mut self, id: &ThreadId) -> Result<ThreadUpdate, Failure> {
        let thread = self.read(id).await?;
        if thread.is_loaded() {
            return self.resume(id, json!({})).await;
        }
        let rollout = thread
            .path
            .ok_or_else(|| Failure::UnknownSandbox("Codex has no record of it".into()))?;
        let found = tokio::task::spawn_blocking(move || last_settings(&rollout)).await;
        let settings = found.map_err(io::Error::other).flatten();
        let settings = settings.map_err(|cause| Failure::UnknownSandbox(format!("its rollout: {cause}")))?;
        self.resume(id, same_sandbox(&settings)).await
    }

    async fn resume(&mut self, id: &ThreadId, mut params: Value) -> Result<ThreadUpdate, Failure> {
        params["threadId"] = json!(id);
        params["excludeTurns"] = true.into();
        Ok(self.call::<Described>("thread/resume", params).await?.update())
    }
}

fn last_settings(rollout: &Path) -> io::Result<Value> {
    let mut last = None;
    for line in BufReader::new(File::open(rollout)?).split(b'\n') {
        let line = line?;
        let Some(json) = str::from_utf8(&line)
            .ok()
            .filter(|json| json.contains("\"permission_profile\""))
        else {
            continue;
        };
        let Ok(mut record) = serde_json::from_str::<Value>(json) else {
            continue;
        };
        if record["type"] == "turn_context" {
            last = Some(record["payload"].take());
        } else if record["payload"]["type"] == "thread_settings_applied" {
            last = Some(record["payload"]["thread_settings"].take());
        }
    }
    last.ok_or_else(|| io::Error::other("it records no permissions"))
}

/// What a resume must ask for. Codex restores every setting but a `workspace-write` sandbox that no named profile
/// gave. For that it takes the default in `config.toml`, which may be no sandbox at all.
fn same_sandbox(settings: &Value) -> Value {
    let profile = &settings["permission_profile"];
    let entries = profile["file_system"]["entries"].as_array().into_iter().flatten();
    let writable: Vec<_> = entries
        .filter(|entry| entry["access"] == "write")
        .map(|entry| &entry["path"])
        .collect();
    if writable.is_empty() || !settings["active_permission_profile"].is_null() {
        return json!({});
    }
    let lacks = |kind: &str| !writable.iter().any(|place| place["value"]["kind"] == kind);
    let roots = writable
        .iter()
        .map(|place| &place["path"])
        .filter(|path| path.is_string() && **path != settings["cwd"]);
    let details = json!({
        "writable_roots": roots.collect::<Vec<_>>(),
        "network_access": profile["network"] == "enabled",
        "exclude_slash_tmp": lacks("slash_tmp"),
        "exclude_tmpdir_env_var": lacks("tmpdir"),
    });
    json!({ "sandbox": "workspace-write", "config": { "sandbox_workspace_write": details } })
}
