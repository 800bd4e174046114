//! GitHub Copilot CLI, which runs `extension.mjs` as a child process, afresh for each session.

use crate::adapter::extension::Extension;

pub(super) const COPILOT: Extension = Extension {
    name: "copilot",
    folder: ("COPILOT_HOME", ".copilot"),
    script: ("extension.mjs", include_str!("extension.mjs")),
    summary: "the extension that wakes a session, once you have run `/settings experimental on` in Copilot",
    session_variable: "COPILOT_AGENT_SESSION_ID",
    switch: Some("experimental"),
};
