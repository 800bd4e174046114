//! Claude Code's two [`Files`]: what setup puts in them, and whether it is still there.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value, json};
use wakeful_protocol::Error;

use super::{NAME, waiter};
use crate::{
    adapter::{DoctorCheck, Install, hook_file, install::is_stale},
    edit::{
        Edit,
        json::{self, ReadError},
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
const SERVER: &[&str] = &["mcpServers", "wakeful"];
/// How Claude Code names the tools of that server.
pub(super) const TOOL_PREFIX: &str = "mcp__wakeful__";
/// How our hooks' commands end.
const SUBCOMMAND: &str = " hook claude-code";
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

    pub(super) fn shell_hook(&self, install: &Install) -> Edit {
        hook_file::after_a_command(self.settings.clone(), "a hook after each shell command", NAME, install)
    }

    pub(super) fn edits(&self, install: &Install) -> Vec<Edit> {
        let groups = EVENTS.map(|event| (event, group(event, install))).into();
        let summary = "hooks that report each turn and wake the session";
        let hooks = hook_file::edit(self.settings.clone(), summary, groups);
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
            let Some(command) = usable.find_map(hook_file::our_command) else {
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

fn command(install: &Install, may_wait: bool) -> String {
    let mark = if may_wait {
        format!("{MAY_WAIT}=1 ")
    } else {
        String::new()
    };
    hook_file::command(install, &mark, NAME)
}

pub(super) fn may_wait_at_the_start() -> bool {
    environment::variable(MAY_WAIT).is_some()
}

fn group(event: &str, install: &Install) -> Value {
    let mut group = hook_file::group(&command(install, event == "SessionStart"));
    match event {
        "PreToolUse" => group["matcher"] = json!(format!("{TOOL_PREFIX}.*")),
        "Stop" | "SessionStart" => {
            group["hooks"][0]["asyncRewake"] = json!(true);
            group["hooks"][0]["timeout"] = json!(waiter::TIMEOUT.as_secs());
        }
        _ => {}
    }
    group
}

/// A missing file holds nothing.
fn read(path: &Path) -> Result<Value, SettingsError> {
    match json::read_file(path) {
        Ok(value) => Ok(value),
        Err(ReadError::Io(cause)) if cause.kind() == io::ErrorKind::NotFound => Ok(Value::Null),
        Err(cause) => Err(SettingsError::Unreadable(path.into(), cause)),
    }
}
