//! The real binary, driven as people and programs drive it.

mod autostart;
mod ci_and_tickets;
mod claude_code;
mod clients;
mod cluster;
mod commands;
mod daily;
mod dashboard;
mod doctor;
mod environment;
mod exec;
mod extensions;
mod files;
mod grpc;
mod http;
mod input;
mod listing;
mod mcp;
mod opencode;
mod operation;
mod options;
mod pull_request;
mod remote;
mod removal;
mod runs;
mod serve;
mod setup;
mod signals;
mod store;
mod store_copy;
mod t3;
mod takeover;
mod tokens;
mod waiting;

use serde_json::Value;

/// The types of a wake's events.
fn types(wake: &Value) -> Vec<&str> {
    wake["events"]
        .as_array()
        .expect("it is a wake")
        .iter()
        .map(|event| text(&event["type"]))
        .collect()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().expect("it is a string")
}
