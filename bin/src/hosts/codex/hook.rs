//! `wakeful hook codex`, which Codex runs after each shell command, for auto-watch.

use serde::Deserialize;
use serde_json::Value;
use wakeful_protocol::Error;

use super::caller;
use crate::adapter::{auto_watch, hook_file, hook_input};

#[derive(Deserialize)]
struct Input {
    session_id: String,
    agent_id: Option<String>,
    tool_input: Value,
    /// The command's output, with no status.
    tool_response: Value,
}

/// Gives the answer for Codex, if there is one.
pub(crate) async fn run() -> Result<Option<Value>, Error> {
    let input: Input = hook_input::read("a Codex hook's JSON")?;
    let [command, output] =
        [&input.tool_input["command"], &input.tool_response].map(|text| text.as_str().unwrap_or_default());
    let Some(pull) = auto_watch::created(command, output).filter(|_| input.agent_id.is_none()) else {
        return Ok(None);
    };
    let told = auto_watch::start(&caller::of_shell(&input.session_id)?, pull).await?;
    Ok(told.as_deref().map(hook_file::added_context))
}
