//! Our entries in a file of hooks, in the form that Claude Code and Codex share.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Install;
use crate::edit::{Edit, json, shell_word};

pub(crate) const AFTER_A_TOOL: &str = "PostToolUse";
pub(crate) const SHELL_TOOL: &str = "Bash";
/// It allows for the first read of a pull request.
const TIMEOUT_SECONDS: u64 = 20;

/// Hooks inherit their host's environment, so only the home is pinned, and any `more` that ends in a space.
pub(crate) fn command(install: &Install, more: &str, host: &str) -> String {
    let home = shell_word(&install.home.to_string());
    let program = shell_word(&install.program.to_string_lossy());
    format!("WAKEFUL_HOME={home} {more}{program} hook {host}")
}

/// Gives a hook's command, if that is one of ours.
pub(crate) fn our_command(hook: &Value) -> Option<&str> {
    let command = hook["command"].as_str()?;
    (command.starts_with("WAKEFUL_HOME=") && command.rsplit(' ').nth(1) == Some("hook")).then_some(command)
}

pub(crate) fn group(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]})
}

/// Adds one group of hooks to each of some events.
pub(crate) fn edit(path: PathBuf, summary: &str, groups: Vec<(&'static str, Value)>) -> Edit {
    let is_ours = |hook: &Value| our_command(hook).is_some();
    let events: Vec<_> = groups.iter().map(|(event, _)| *event).collect();
    Edit {
        path,
        summary: summary.into(),
        apply: Box::new(move |text| {
            json::rewrite(text, |file| {
                for (event, group) in &groups {
                    file.include(&["hooks", event], "hooks", group, is_ours)?;
                }
                Ok(())
            })
        }),
        undo: Box::new(move |text| {
            json::rewrite(text, |file| {
                for event in &events {
                    file.exclude(&["hooks", event], "hooks", is_ours)?;
                }
                Ok(())
            })
        }),
    }
}

/// Adds the hook for auto-watch.
pub(crate) fn after_a_command(path: PathBuf, summary: &str, host: &str, install: &Install) -> Edit {
    let mut group = group(&command(install, "", host));
    group["matcher"] = json!(SHELL_TOOL);
    edit(path, summary, vec![(AFTER_A_TOOL, group)])
}

/// What that hook prints to have `text` given to the agent.
pub(crate) fn added_context(text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": AFTER_A_TOOL, "additionalContext": text}})
}
