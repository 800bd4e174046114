//! The login service, which starts the node after a reboot: a systemd user unit, or a launchd agent on macOS.
//!
//! It is restarted only after a crash. A refusal, such as a bad configuration, would only be repeated.

use std::path::PathBuf;

use wakeful_protocol::Error;

use super::plan::{Direction, Plan};
use crate::{
    adapter::Install,
    edit::{owned_file, shell_word},
    environment,
};

const UNIT: &str = "wakeful.service";
const LABEL: &str = "wakeful.node";

/// The service manager, and the folder in which it looks.
pub(crate) enum Service {
    Systemd(PathBuf),
    Launchd(PathBuf),
}

impl Service {
    pub(crate) fn locate() -> Result<Self, Error> {
        Ok(if cfg!(target_os = "macos") {
            Self::Launchd(environment::user_home()?.join("Library/LaunchAgents"))
        } else {
            Self::Systemd(environment::folder("XDG_CONFIG_HOME", ".config")?.join("systemd/user"))
        })
    }

    pub(crate) fn is_installed(&self) -> bool {
        self.file().exists()
    }

    fn file(&self) -> PathBuf {
        match self {
            Self::Systemd(folder) => folder.join(UNIT),
            Self::Launchd(folder) => folder.join(format!("{LABEL}.plist")),
        }
    }

    pub(crate) fn plan(&self, install: &Install, direction: Direction, plan: &mut Plan) -> Result<(), Error> {
        let program = install.program.display().to_string();
        let text = match self {
            Self::Systemd(_) => unit(&program, &install.environment),
            Self::Launchd(_) => plist(&program, &install.environment),
        };
        plan.edit(&owned_file(self.file(), "the login service", text), direction)?;
        let Self::Systemd(folder) = self else { return Ok(()) };
        let target = (direction == Direction::Apply).then(|| self.file().display().to_string());
        plan.link(
            &folder.join("default.target.wants").join(UNIT),
            "the link that enables it",
            target,
        )
    }

    /// What to run so that the change holds now, and not only from the next login.
    pub(crate) fn advice(&self, direction: Direction) -> String {
        let file = shell_word(&self.file().display().to_string());
        let command = match (self, direction) {
            (Self::Systemd(_), Direction::Apply) => {
                format!("wakeful shutdown; systemctl --user daemon-reload && systemctl --user start {UNIT}")
            }
            (Self::Systemd(_), Direction::Undo) => {
                format!("systemctl --user stop {UNIT}; systemctl --user daemon-reload")
            }
            (Self::Launchd(_), Direction::Apply) => {
                format!("wakeful shutdown; launchctl bootstrap gui/$(id -u) {file}")
            }
            (Self::Launchd(_), Direction::Undo) => format!("launchctl bootout gui/$(id -u)/{LABEL}"),
        };
        let verb = if direction == Direction::Apply { "start" } else { "stop" };
        format!("To {verb} the login service now, run: {command}")
    }
}

fn unit(program: &str, environment: &[(&str, String)]) -> String {
    let quote = |word: &str| {
        let word = word
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
            .replace('\r', r"\r");
        format!("\"{}\"", word.replace('%', "%%"))
    };
    let environment: String = environment
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
        .collect();
    // The `:` turns off the expansion of `$`.
    let program = quote(&format!(":{program}"));
    format!(
        "# Written by `wakeful setup --service`, which replaces this file.\n\
         [Unit]\nDescription=wakeful node\nStartLimitIntervalSec=600\nStartLimitBurst=5\n\n\
         [Service]\nExecStart={program} serve --service\n{environment}Restart=on-abnormal\nRestartSec=10\n\
         # Long commands outlive the node.\nKillMode=process\n\n\
         [Install]\nWantedBy=default.target\n"
    )
}

fn plist(program: &str, environment: &[(&str, String)]) -> String {
    let string = |text: &str| {
        format!(
            "<string>{}</string>",
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        )
    };
    let environment: String = environment
        .iter()
        .map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value)))
        .collect();
    let program = string(program);
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>{program}<string>serve</string><string>--service</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>
  <key>ThrottleInterval</key><integer>60</integer>
</dict>
</plist>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_stay_text_in_a_unit_and_a_plist() {
        let environment = [("WAKEFUL_HOME", "/a \"b\"\\%h\n<&>".to_owned())];
        let unit = unit("/my $bin/wakeful", &environment);
        assert!(
            unit.contains("\nExecStart=\":/my $bin/wakeful\" serve --service\n"),
            "{unit}"
        );
        assert!(
            unit.contains(r#"Environment="WAKEFUL_HOME=/a \"b\"\\%%h\n<&>""#),
            "{unit}"
        );
        let plist = plist("/r&d/wakeful", &environment);
        assert!(plist.contains("<string>/r&amp;d/wakeful</string>") && plist.contains("\n&lt;&amp;&gt;</string>"));
    }
}
