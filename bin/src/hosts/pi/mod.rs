//! Pi, which loads `index.ts` into its own process, afresh for each session.

use crate::adapter::extension::Extension;

pub(super) const PI: Extension = Extension {
    name: "pi",
    folder: ("PI_CODING_AGENT_DIR", ".pi/agent"),
    script: ("index.ts", include_str!("index.ts")),
    summary: "the extension that adds wakeful's tools and wakes a session",
    session_variable: "PI_SESSION_ID",
    switch: None,
};
