//! Claude Code's two [`Files`]: what setup puts in them, and whether it is still there.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value, json};
use wakeful_protocol::Error;

use super::waiter;
use crate::{
    adapter::{DoctorCheck, Install, install::is_stale},
    edit::{
        Edit,
        json::{self, ReadError},
        shell_word,
    },
    environment,
};

const EVENTS: [&str; 6] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "Stop",
    "StopFailure",
    "SessionEnd",
];
const AFTER_A_TOOL: &str = "PostToolUse";
pub(super) const SHELL_TOOL: &str = "Bash";
const SERVER: &[&str] = &["mcpServers", "wakeful"];
/// How Claude Code names the tools of that server.
pub(super) const TOOL_PREFIX: &str = "mcp__wakeful__";
/// How our hooks' commands end.
const SUBCOMMAND: &str = " hook claude-code";
/// For every hook but the waiters. It allows for the first read of a pull request.
const TIMEOUT_SECONDS: u64 = 20;
/// Tells the SessionStart hook that it is in the background. That of an earlier setup is not.
const MAY_WAIT: &str = "WAKEFUL_REWAKE";
const MEND: &str = "run `wakeful setup claude-code`, and restart Claude Code";

#[derive(Debug, thiserror::Error)]
enum SettingsError {
    #[error("{0}: {1}; mend that file")]
    Unreadable(PathBuf, ReadError),
    #[error("{0} sets disableAllHooks; remove that, and restart Claude Code")]
    HooksDisabled(PathBuf),
    #[error("{0} lacks wakeful's {1} hook; {MEND}")]
    MissingHook(PathBuf, &'static str),
    #[error("a hook runs `{0}`, which is another wakeful or another home; {MEND}")]
    OtherCommand(String),
    #[error("{0} has no MCP server for this wakeful and its home; {MEND}")]
    MissingServer(PathBuf),
}

pub(super) struct Files {
    /// Holds the hooks.
    settings: PathBuf,
    /// Holds the user's MCP servers.
    config: PathBuf,
}

impl Files {
    pub(super) fn locate() -> Result<Self, Error> {
        let folder = environment::folder("CLAUDE_CONFIG_DIR", ".claude")?;
        let beside = if environment::variable("CLAUDE_CONFIG_DIR").is_some() {
            &folder
        } else {
            &environment::user_home()?
        };
        Ok(Self {
            settings: folder.join("settings.json"),
            config: beside.join(".claude.json"),
        })
    }

    pub(super) fn exist(&self) -> bool {
        self.config.exists() || self.settings.parent().is_some_and(Path::exists)
    }

    /// Whether any trace of setup is left.
    pub(super) fn are_set_up(&self) -> bool {
        fs::read_to_string(&self.settings).is_ok_and(|text| text.contains(SUBCOMMAND))
            || read(&self.config).is_ok_and(|config| config[SERVER[0]][SERVER[1]].is_object())
    }

    fn hooks(&self, events: &'static [&str], summary: &str, install: &Install) -> Edit {
        let groups: Vec<_> = events.iter().map(|event| (*event, group(event, install))).collect();
        Edit {
            path: self.settings.clone(),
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
                    for event in events {
                        file.exclude(&["hooks", event], "hooks", is_ours)?;
                    }
                    Ok(())
                })
            }),
        }
    }

    pub(super) fn shell_hook(&self, install: &Install) -> Edit {
        self.hooks(&[AFTER_A_TOOL], "a hook after each shell command", install)
    }

    pub(super) fn edits(&self, install: &Install) -> Vec<Edit> {
        let hooks = self.hooks(&EVENTS, "hooks that report each turn and wake the session", install);
        let env: Map<_, _> = install
            .environment
            .iter()
            .map(|(name, value)| ((*name).into(), json!(value)))
            .collect();
        let server =
            json!({"type": "stdio", "command": install.program.to_string_lossy(), "args": ["mcp"], "env": env});
        let mut server = json::member(self.config.clone(), "the MCP server", SERVER, server);
        let merge = server.apply;
        let pinned = install.environment.clone();
        server.apply = Box::new(move |text| {
            let unwanted = |name: &str, value: &str| is_stale(name, value, &pinned);
            json::rewrite(merge(text)?.as_deref(), |file| {
                file.remove_strings(&[SERVER[0], SERVER[1], "env"], unwanted)
            })
        });
        vec![hooks, server]
    }

    /// Whether every hook is there and will run.
    pub(super) fn has_hooks(&self) -> bool {
        self.hook_commands().is_ok()
    }

    fn hook_commands(&self) -> Result<Vec<String>, SettingsError> {
        let settings = read(&self.settings)?;
        if settings["disableAllHooks"] == true {
            return Err(SettingsError::HooksDisabled(self.settings.clone()));
        }
        let mut commands = Vec::new();
        for event in EVENTS {
            let groups = settings["hooks"][event].as_array().into_iter().flatten();
            let hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
            let mut usable = hooks.filter(|hook| event != "Stop" || hook["asyncRewake"] == true);
            let Some(command) = usable.find_map(our_command) else {
                return Err(SettingsError::MissingHook(self.settings.clone(), event));
            };
            commands.push(command.to_owned());
        }
        Ok(commands)
    }

    pub(super) fn checks(&self, install: &Install) -> Vec<DoctorCheck> {
        let hooks = DoctorCheck::new("hooks", self.check_hooks(install));
        if hooks.outcome.is_err() {
            return vec![hooks];
        }
        vec![hooks, DoctorCheck::new("MCP server", self.check_server(install))]
    }

    fn check_hooks(&self, install: &Install) -> Result<String, SettingsError> {
        let expected = [false, true].map(|may_wait| command(install, may_wait));
        match self
            .hook_commands()?
            .into_iter()
            .find(|command| !expected.contains(command))
        {
            Some(other) => Err(SettingsError::OtherCommand(other)),
            None => Ok(format!("in {}", self.settings.display())),
        }
    }

    fn check_server(&self, install: &Install) -> Result<String, SettingsError> {
        let config = read(&self.config)?;
        let server = &config[SERVER[0]][SERVER[1]];
        if server["command"] != *install.program.to_string_lossy()
            || server["env"]["WAKEFUL_HOME"] != install.home.to_string()
        {
            return Err(SettingsError::MissingServer(self.config.clone()));
        }
        Ok(format!("in {}", self.config.display()))
    }
}

/// Hooks inherit Claude Code's environment, so only the home is pinned.
fn command(install: &Install, may_wait: bool) -> String {
    let home = shell_word(&install.home.to_string());
    let program = shell_word(&install.program.to_string_lossy());
    let mark = if may_wait {
        format!(" {MAY_WAIT}=1")
    } else {
        String::new()
    };
    format!("WAKEFUL_HOME={home}{mark} {program}{SUBCOMMAND}")
}

pub(super) fn may_wait_at_the_start() -> bool {
    environment::variable(MAY_WAIT).is_some()
}

fn group(event: &str, install: &Install) -> Value {
    let command = command(install, event == "SessionStart");
    let mut group = json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]});
    match event {
        "PreToolUse" => group["matcher"] = json!(format!("{TOOL_PREFIX}.*")),
        AFTER_A_TOOL => group["matcher"] = json!(SHELL_TOOL),
        "Stop" | "SessionStart" => {
            group["hooks"][0]["asyncRewake"] = json!(true);
            group["hooks"][0]["timeout"] = json!(waiter::TIMEOUT.as_secs());
        }
        _ => {}
    }
    group
}

fn our_command(hook: &Value) -> Option<&str> {
    hook["command"]
        .as_str()
        .filter(|command| command.starts_with("WAKEFUL_HOME=") && command.ends_with(SUBCOMMAND))
}

fn is_ours(hook: &Value) -> bool {
    our_command(hook).is_some()
}

/// A missing file holds nothing.
fn read(path: &Path) -> Result<Value, SettingsError> {
    match json::read_file(path) {
        Ok(value) => Ok(value),
        Err(ReadError::Io(cause)) if cause.kind() == io::ErrorKind::NotFound => Ok(Value::Null),
        Err(cause) => Err(SettingsError::Unreadable(path.into(), cause)),
    }
}
