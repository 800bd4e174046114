//! The real Copilot CLI, in its terminal interface. `copilot.mjs` reads its state and gives it prompts.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::Duration,
};

use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Agent, Dialect, Scenario, chat, extension,
    model::{self, Message, ModelRequest, Reply},
    sandbox,
    scenarios::{self, Fixture, is_wake},
    terminal::Terminal,
};
use crate::node::{Node, Running, until};

const SESSION: &str = "11111111-2222-4333-8444-555555555555";
const ALLOW_ALL: &str = "COPILOT_ALLOW_ALL";
/// Two presses of Esc that come closer are read as one key, and a dialog takes no key at first.
const BETWEEN_KEYS: Duration = Duration::from_millis(500);

pub(super) struct Copilot {
    terminal: Option<Terminal>,
    home: PathBuf,
}

impl Agent for Copilot {
    const NAME: &str = "copilot";
    const DIALECT: Dialect = Dialect {
        read_request,
        write_reply,
    };

    fn configure(node: &mut Node, base_url: &str) {
        let folder = Path::new(&node.env["HOME"]).join(".copilot");
        fs::create_dir_all(folder.join("extensions/user")).unwrap();
        for (name, text) in [
            ("extensions/user/extension.mjs", include_str!("copilot.mjs").into()),
            ("settings.json", json!({ "experimental": true }).to_string()),
            ("config.json", json!({ "trustedFolders": [node.work()] }).to_string()),
        ] {
            fs::write(folder.join(name), text).unwrap();
        }
        node.env.extend([
            ("COPILOT_OFFLINE", "true".into()),
            ("COPILOT_AUTO_UPDATE", "false".into()),
            ("COPILOT_MODEL", "scripted".into()),
            ("COPILOT_PROVIDER_BASE_URL", base_url.into()),
            // It would otherwise unpack itself into each home.
            ("COPILOT_PKG_CACHE_HOME", sandbox::cache().display().to_string()),
            (ALLOW_ALL, "true".into()),
            (extension::ALLOW_COMMANDS, "1".into()),
        ]);
    }

    fn start(node: &Node) -> Self {
        Self::start_with(node, &[])
    }

    fn open_thread(&mut self) -> String {
        SESSION.into()
    }

    fn prompt(&mut self, _: &str, text: &str) {
        let draft = self.home.join("draft");
        fs::write(&draft, text).unwrap();
        fs::rename(draft, self.home.join("prompt")).unwrap();
    }

    fn is_idle(&mut self, _: &str) -> bool {
        self.is("idle")
    }

    fn interrupt(&mut self, _: &str) {
        // It takes two in quick succession, and on a busy machine Copilot can miss one.
        until("Copilot takes the interrupt", || {
            sleep(BETWEEN_KEYS / 2);
            let is_idle = self.is("idle");
            if !is_idle {
                self.press("\x1b");
            }
            is_idle
        });
    }

    fn quit(&mut self) {
        self.terminal = None;
        let open = self.home.join(format!("home/copilot/{SESSION}.open"));
        until("wakeful's extension has ended", || {
            !fs::File::open(&open).is_ok_and(|file| file.try_lock().is_err())
        });
    }

    fn resume(&mut self, node: &Node, _: &str) {
        *self = Self::start(node);
    }

    fn own_scenarios() -> Vec<Scenario> {
        let mut own = extension::scenarios::<Self>();
        own.extend::<[Scenario; 4]>([
            ("a_plan_session_stays_one", a_plan_session_stays_one),
            (
                "a_failed_run_wakes_across_a_restart",
                scenarios::a_failed_run_wakes_across_a_restart::<Self>,
            ),
            ("a_dialog_holds_the_wake", a_dialog_holds_the_wake),
            ("a_printing_run_takes_no_wake", a_printing_run_takes_no_wake),
        ]);
        own
    }
}

impl Copilot {
    fn start_with(node: &Node, flags: &[&str]) -> Self {
        let home = PathBuf::from(&node.env["HOME"]);
        fs::write(home.join("state"), "starting").unwrap();
        let terminal = Some(Terminal::open(node, copilot(node).args(flags)));
        let copilot = Self { terminal, home };
        until("Copilot has loaded its extensions", || !copilot.is("starting"));
        copilot
    }

    fn is(&self, state: &str) -> bool {
        fs::read_to_string(self.home.join("state")).unwrap() == state
    }

    fn await_dialog(&self, words: &str) {
        let screen = || fs::read(self.home.join("screen")).unwrap();
        until("Copilot asks the user", || {
            String::from_utf8_lossy(&screen()).contains(words)
        });
        sleep(BETWEEN_KEYS);
    }

    fn press(&mut self, keys: &str) {
        self.terminal.as_mut().expect("Copilot is running").press(keys);
    }
}

fn copilot(node: &Node) -> Command {
    let mut command = node.program(sandbox::program("copilot"));
    command.args(["--session-id", SESSION]);
    if node.env.contains_key(ALLOW_ALL) {
        command.arg("--allow-all");
    }
    command
}

fn a_plan_session_stays_one() {
    let mut fixture = Fixture::<Copilot>::new();
    let fail = fixture.watch();
    assert_eq!(fixture.view()["access"], "full");
    fixture.agent.quit();
    fixture.agent = Copilot::start_with(&fixture.node, &["--plan"]);
    until("the node hears of it", || fixture.view()["access"] == "restricted");
    fail();
    fixture.woken_once();
    assert_eq!(fixture.view()["access"], "restricted");
}

fn a_dialog_holds_the_wake() {
    let mut fixture = Fixture::<Copilot>::new();
    fixture.agent.quit();
    // A session that is resumed keeps its permissions.
    fs::remove_dir_all(fixture.agent.home.join(".copilot/session-state")).unwrap();
    fixture.node.env.remove(ALLOW_ALL);
    fixture.agent = Copilot::start(&fixture.node);
    let pull = fixture.node.github.repo("acme/app").open_pull("Fix");
    let lint = pull.head().check("lint");
    fixture.begin(&model::call("watch_pull_request", &json!({ "url": pull.url() })));
    fixture.agent.await_dialog("Run extension tool");
    assert!(fixture.node.ok(&["ls"]).is_empty(), "the user was not asked first");
    fixture.agent.press("\r");
    fixture.rest();
    assert_eq!(fixture.view()["access"], "restricted");

    fixture.begin(&model::shell("touch made"));
    fixture.agent.await_dialog("run this command");
    lint.fail();
    until("the wake is held", || {
        fixture.view()["wakes"][0]["delivery"]["state"] == "held"
    });
    assert!(!fixture.node.work().join("made").exists(), "the dialog was answered");
    fixture.agent.press("\r");
    assert_eq!(fixture.woken_once(), Message::Assistant(model::DONE.into()));
}

fn a_printing_run_takes_no_wake() {
    let mut fixture = Fixture::<Copilot>::new();
    let fail = fixture.watch();
    fixture.agent.quit();
    fail();
    until("the node has the wake", || fixture.view()["wakes"][0].is_object());
    let done = Running::new(copilot(&fixture.node).args(["-p", "Any news?"])).finish();
    assert_eq!(done.code, Some(0), "{done:?}");
    assert!(!fixture.received().iter().any(is_wake));
    fixture.agent.resume(&fixture.node, SESSION);
    fixture.woken_once();
}

fn read_request(_: &HeaderMap, body: &Value) -> Option<ModelRequest> {
    let mut request = extension::read_request(SESSION, body)?;
    for message in &mut request.messages {
        if let Message::User(text) = message {
            *text = unwrapped(text).into();
        }
    }
    Some(request)
}

/// Copilot puts the time and the mode before a prompt, and may put reminders after it.
fn unwrapped(text: &str) -> &str {
    let ends = ["</current_datetime>", "</mode_changed_notice>", "[[PLAN]]"];
    let text = ends
        .iter()
        .fold(text, |text, end| text.rsplit_once(end).map_or(text, |(_, rest)| rest));
    text.split_once("<system_reminder>")
        .map_or(text, |(words, _)| words)
        .trim()
}

fn write_reply(reply: Reply) -> String {
    match reply {
        Reply::Say(text) => chat::say(text),
        Reply::Call { tool, arguments } => chat::call(&format!("wakeful_{tool}"), &arguments),
        Reply::Shell(command) => chat::call("bash", &json!({ "command": command, "description": "A command" })),
    }
}
