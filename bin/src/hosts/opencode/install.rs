//! What setup puts in OpenCode's configuration folder, the plugin and the MCP entry, and how doctor checks them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use wakeful_protocol::Error;

use super::{
    MEND, SERVER_VARIABLE,
    link::{self, Reply, Request},
    project::failure,
};
use crate::{
    adapter::{DoctorCheck, Install},
    edit::{Edit, json, owned_file},
    environment,
};

const PLUGIN: &str = include_str!("wakeful.ts");
/// The plugin's line that setup fills in.
const BLANK: &str = "declare const INSTALL: Install;";
/// A socket's address holds 103 bytes on macOS and 107 on Linux, of which the plugin's own name takes 25.
const MAX_FOLDER_BYTES: usize = if cfg!(target_os = "macos") { 78 } else { 82 };

pub(super) fn folder() -> Result<PathBuf, Error> {
    Ok(environment::folder("XDG_CONFIG_HOME", ".config")?.join("opencode"))
}

fn plugin_path() -> Result<PathBuf, Error> {
    Ok(folder()?.join("plugins/wakeful.ts"))
}

/// The file that has our entry already, or else the one whose settings win.
fn config_path() -> Result<PathBuf, Error> {
    let commented = folder()?.join("opencode.jsonc");
    let plain = folder()?.join("opencode.json");
    let plain_has_entry = || entry_in(&plain).is_ok_and(|entry| entry.is_object());
    Ok(if commented.exists() && !plain_has_entry() {
        commented
    } else {
        plain
    })
}

fn entry_in(path: &Path) -> Result<Value, json::ReadError> {
    let config = json::read_file(path)?;
    Ok(config["mcp"]["wakeful"].clone())
}

/// OpenCode hands on its whole environment, so only the home is pinned.
fn environment(install: &Install) -> BTreeMap<&'static str, String> {
    BTreeMap::from([("WAKEFUL_HOME", install.home.to_string())])
}

fn plugin(install: &Install) -> String {
    let settings = json!({
        "program": install.program.to_string_lossy(),
        "folder": link::folder(&install.home).to_string_lossy(),
        "environment": environment(install),
    });
    PLUGIN.replacen(BLANK, &format!("const INSTALL: Install = {settings:#};"), 1)
}

fn command(install: &Install) -> Value {
    json!([install.program.to_string_lossy(), "mcp"])
}

pub(super) fn edits(install: &Install) -> Result<Vec<Edit>, Error> {
    if link::folder(&install.home).as_os_str().len() > MAX_FOLDER_BYTES {
        let home = &install.home;
        return Err(Error::invalid(format!(
            "{home} is too deep for OpenCode's socket; set a shorter WAKEFUL_HOME"
        )));
    }
    let mut environment = environment(install);
    environment.insert(SERVER_VARIABLE, "1".into());
    let entry = json!({"type": "local", "command": command(install), "environment": environment});
    Ok(vec![
        owned_file(plugin_path()?, "the plugin that wakes a session", plugin(install)),
        json::member(config_path()?, "wakeful's MCP server", &["mcp", "wakeful"], entry),
    ])
}

pub(super) async fn checks(install: &Install) -> Vec<DoctorCheck> {
    let check = |name: &str, outcome| DoctorCheck {
        name: name.into(),
        outcome,
    };
    let mut checks = Vec::new();
    for (name, run) in [("plugin", check_plugin as fn(_) -> _), ("MCP entry", check_entry)] {
        let outcome = run(install).map_err(|why| format!("{why}; run `wakeful setup opencode`"));
        let failed = outcome.is_err();
        checks.push(check(name, outcome));
        if failed {
            return checks;
        }
    }
    let running = link::ask_all(&install.home, "", &Request::default()).await;
    if running.is_empty() {
        let waits = "none has the plugin loaded, so wakes wait; start OpenCode, or restart it if it is open";
        checks.push(check("running OpenCode", Ok(waits.into())));
    }
    checks.extend(
        running
            .into_iter()
            .map(|(_, reply)| check("running OpenCode", check_running(reply))),
    );
    checks
}

fn check_plugin(install: &Install) -> Result<String, String> {
    let path = plugin_path().map_err(|error| error.message)?;
    match fs::read_to_string(&path) {
        Ok(text) if text == plugin(install) => Ok(path.display().to_string()),
        Ok(_) => Err(format!(
            "{} is for another version, path or home of wakeful",
            path.display()
        )),
        Err(cause) => Err(format!("cannot read {}: {cause}", path.display())),
    }
}

fn check_entry(install: &Install) -> Result<String, String> {
    let path = config_path().map_err(|error| error.message)?;
    let entry = entry_in(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    if entry["enabled"] == false {
        return Err(format!(
            "{} turns wakeful off; remove its `\"enabled\": false`",
            path.display()
        ));
    }
    if entry["command"][0] == command(install)[0] && entry["environment"][SERVER_VARIABLE].is_string() {
        return Ok(path.display().to_string());
    }
    Err(format!(
        "mcp.wakeful in {} is missing, disabled or out of date",
        path.display()
    ))
}

fn check_running(reply: Reply) -> Result<String, String> {
    match reply {
        Reply::Here { directory, tools } if tools == "connected" => Ok(format!("answers in {directory}")),
        Reply::Here { directory, tools } => Err(format!("in {directory} wakeful's MCP server is {tools}; {MEND}")),
        other => Err(failure(other)),
    }
}
