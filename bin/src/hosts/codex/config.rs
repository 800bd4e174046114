//! The **entry** for wakeful in Codex's `config.toml`: `[mcp_servers.wakeful]`.

use std::{fs, path::Path};

use toml_edit::{Array, Item, Table, Value};
use wakeful_actors::tools::{self, Effect};

use crate::{
    adapter::install::{Install, is_stale},
    edit::{
        Edit, EditError,
        toml::{keep_or_set, parse, rewrite, set, table},
    },
};

const FILE: &str = "config.toml";
const SERVERS: &str = "mcp_servers";
const ENTRY: &str = "wakeful";
/// Covers a node's start, its question to the daemon, and a command's first run of a minute.
const TOOL_TIMEOUT_SECONDS: i64 = 120;

pub(super) fn edit(home: &Path, install: &Install) -> Edit {
    let program = install.program.to_string_lossy().into_owned();
    let mut environment = install.environment.clone();
    environment.push(("CODEX_HOME", home.to_string_lossy().into_owned()));
    Edit {
        path: home.join(FILE),
        summary: "the MCP server, whose tools need no approval unless they run commands".into(),
        apply: Box::new(move |text| rewrite(text, |document| add(document, &program, &environment))),
        undo: Box::new(|text| rewrite(text, remove)),
    }
}

/// Says whether the entry would start this wakeful, on this home.
pub(super) fn check(home: &Path, install: &Install) -> Result<String, String> {
    let path = home.join(FILE);
    let fault = |what: &str| format!("{} {what}; run `wakeful setup codex`", path.display());
    let text = fs::read_to_string(&path).map_err(|cause| fault(&format!("cannot be read ({cause})")))?;
    let document = parse(&text).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let entry = document.get(SERVERS).and_then(|servers| servers.get(ENTRY));
    let entry = entry.ok_or_else(|| fault("has no entry for wakeful"))?;
    let program = entry
        .get("command")
        .and_then(Item::as_str)
        .and_then(|path| fs::canonicalize(path).ok());
    let pinned_home = entry.get("env").and_then(|env| env.get("WAKEFUL_HOME")?.as_str());
    if entry.get("enabled").and_then(Item::as_bool) == Some(false) {
        Err(format!(
            "{} turns wakeful off; remove its `enabled = false`",
            path.display()
        ))
    } else if program != fs::canonicalize(&install.program).ok() {
        Err(fault("starts another program than this wakeful"))
    } else if pinned_home.map(Path::new) != Some(install.home.path()) {
        Err(fault("names another WAKEFUL_HOME"))
    } else {
        Ok(format!("is in {}", path.display()))
    }
}

fn add(document: &mut Table, program: &str, environment: &[(&str, String)]) -> Result<(), EditError> {
    let entry = table(table(document, SERVERS)?, ENTRY)?;
    set(entry, "command", program.into());
    if entry.get("args").and_then(|args| args.get(0)?.as_str()) != Some("mcp") {
        set(entry, "args", Array::from_iter(["mcp"]).into());
    }
    keep_or_set(entry, "tool_timeout_sec", TOOL_TIMEOUT_SECONDS.into());
    let pinned = table(entry, "env")?;
    let stale = pinned
        .iter()
        .filter(|(name, old)| old.as_str().is_some_and(|old| is_stale(name, old, environment)));
    for name in stale.map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
        pinned.remove(&name);
    }
    for (name, value) in environment {
        set(pinned, name, value.into());
    }
    let approvals = table(entry, "tools")?;
    for tool in tools::definitions() {
        if matches!(tool.effect, Effect::Lists | Effect::Watches | Effect::Cancels) {
            let approved = Value::from_iter([("approval_mode", "approve")]);
            keep_or_set(approvals, tool.name, approved);
        }
    }
    Ok(())
}

fn remove(document: &mut Table) -> Result<(), EditError> {
    if document.contains_key(SERVERS) {
        table(document, SERVERS)?.remove(ENTRY);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(text: Option<&str>) -> Result<Option<String>, EditError> {
        rewrite(text, |document| {
            add(document, "/bin/wakeful", &[("CODEX_HOME", "/codex".into())])
        })
    }

    #[test]
    fn any_layout_gains_the_entry_once_and_is_restored() {
        for original in [
            None,
            Some("# mine\nmodel = 'x' # too\n\n[mcp_servers.other]\ncommand = 'o'\n# last\n"),
            Some("\u{feff}# mine\r\nmodel = 'x'\r\n"),
            Some("mcp_servers.other.command = 'o'\n"),
            Some("mcp_servers = {other = {command = 'o'}}\n"),
        ] {
            let applied = apply(original).unwrap();
            let document = parse(applied.as_deref().unwrap()).unwrap();
            assert_eq!(
                document[SERVERS][ENTRY]["env"]["CODEX_HOME"].as_str(),
                Some("/codex"),
                "{applied:?}"
            );
            assert_eq!(apply(applied.as_deref()).unwrap(), applied);
            assert_eq!(rewrite(applied.as_deref(), remove).unwrap().as_deref(), original);
        }
    }

    #[test]
    fn tools_that_run_commands_still_need_approval() {
        let text = apply(None).unwrap().unwrap();
        assert!(
            text.contains("watch_pull_request = { approval_mode = \"approve\" }"),
            "{text}"
        );
        assert!(
            !["\nwatch_command", "\nwatch_until", "default_tools"]
                .iter()
                .any(|key| text.contains(key)),
            "{text}"
        );
    }

    #[test]
    fn a_broken_file_is_refused_without_being_quoted() {
        let error = apply(Some("a = 1\ntoken = \"secret\n")).unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("secret"), "{error}");
    }
}
