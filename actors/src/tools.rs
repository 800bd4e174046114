//! The agent's tools, with no transport.
//!
//! Give the model [`INSTRUCTIONS`] and [`definitions`] before its first turn, and pass each call that it makes to
//! [`Runtime::call_tool`]. The thread comes from the host, in a [`ToolCall`]: no tool lets the model name one.

use wakeful_protocol::{Error, ThreadId};
use wakeful_rules::{calls, calls::ToolRequest};
pub use wakeful_rules::{
    calls::definitions,
    tool::{Effect, INSTRUCTIONS, Tool, ToolCall, ToolResult},
};

use crate::runtime::Runtime;

impl Runtime {
    /// Carries out a tool call. The agent sees and cancels only the watches of its own `thread`.
    pub async fn call_tool(&self, thread: &ThreadId, call: ToolCall) -> Result<ToolResult, Error> {
        let watch = match calls::read(&call)? {
            ToolRequest::Start(request) => return Ok(calls::started(self.start(thread, *request).await?)),
            ToolRequest::List => return Ok(calls::listed(self.thread(thread).await?.watches)),
            ToolRequest::Cancel(watch) => watch,
            ToolRequest::CancelPicked(pick) => pick(&self.thread(thread).await?.watches)?,
        };
        Ok(calls::cancelled(&self.cancel(&watch, Some(thread)).await?))
    }
}
