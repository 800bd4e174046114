//! The list of agent hosts that a node can wake. Each has an [`Adapter`], in a folder of its own.
//!
//! A host imports [`crate::adapter`] and what lies below it, and never this list or another host. [`caller`] and
//! [`route`] are not hosts: they put a question to the whole list.

pub(crate) mod caller;
pub(crate) mod claude_code;
pub(crate) mod codex;
mod copilot;
mod exec;
mod opencode;
mod pi;
pub(crate) mod route;
mod t3;

use wakeful_protocol::{Error, text};

use crate::adapter::Adapter;

/// Every adapter, in the order in which they are asked about a caller.
pub(crate) const ADAPTERS: &[&dyn Adapter] = &[
    &copilot::COPILOT,
    &pi::PI,
    &codex::Codex,
    &opencode::OpenCode,
    &claude_code::ClaudeCode,
    &t3::T3Code,
    &exec::Exec,
];

pub(crate) fn named(name: &str) -> Result<&'static dyn Adapter, Error> {
    let wanted = text::trim(name).to_ascii_lowercase().replace([' ', '_'], "-");
    let wanted = if wanted == "claude" { claude_code::NAME } else { &wanted };
    ADAPTERS
        .iter()
        .copied()
        .find(|adapter| adapter.name() == wanted)
        .ok_or_else(|| {
            let known = ADAPTERS
                .iter()
                .map(|adapter| adapter.name())
                .collect::<Vec<_>>()
                .join(", ");
            Error::invalid(format!("{} is not a host; use one of: {known}", text::excerpt(name)))
        })
}
