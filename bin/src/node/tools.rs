//! The agent's tools on the wire.

use serde_json::Value;
use wakeful_actors::tools::{self, Effect, Tool, ToolCall, ToolResult};
use wakeful_protocol::{Error, Generation, ThreadId, grpc::v1};

pub(super) fn list() -> v1::ListToolsResponse {
    let tools = tools::definitions().into_iter().map(send).collect();
    v1::ListToolsResponse {
        instructions: tools::INSTRUCTIONS.into(),
        tools,
    }
}

fn send(tool: Tool) -> v1::Tool {
    let effect = match tool.effect {
        Effect::Lists => v1::Effect::Lists,
        Effect::Watches => v1::Effect::Watches,
        Effect::Cancels => v1::Effect::Cancels,
        Effect::RunsCommands => v1::Effect::RunsCommands,
        Effect::Signals => v1::Effect::Signals,
        _ => v1::Effect::Unspecified,
    };
    v1::Tool {
        name: tool.name.into(),
        description: tool.description.into(),
        input_schema_json: Value::Object(tool.input_schema).to_string(),
        effect: effect.into(),
    }
}

pub(super) fn read(request: v1::CallToolRequest) -> Result<(ThreadId, ToolCall), Error> {
    let (caller, assume_access) = request.standing()?;
    let arguments = if request.arguments_json.is_empty() {
        "{}"
    } else {
        &request.arguments_json
    };
    let arguments = serde_json::from_str(arguments)
        .map_err(|cause| Error::invalid(format!("`arguments_json` is not JSON: {cause}")))?;
    let mut call = ToolCall::new(request.name, arguments);
    call.caller = caller;
    call.assume_access = assume_access;
    call.generation = request.generation.map(Generation);
    call.directory = request.directory.map(Into::into);
    call.path = request.path;
    call.zone = request.zone;
    call.environment = request.environment.map(Into::into);
    Ok((request.thread.parse()?, call))
}

/// The thread that a call acts on, unless the call is malformed.
pub(super) fn thread_concerned(request: &v1::CallToolRequest) -> Option<ThreadId> {
    let (caller, call) = read(request.clone()).ok()?;
    Some(tools::recipient(&call).unwrap_or(caller))
}

pub(super) fn runs_commands(call: &ToolCall) -> bool {
    tools::definitions()
        .iter()
        .any(|tool| tool.name == call.name && tool.effect == Effect::RunsCommands)
}

pub(super) fn watches_process(call: &ToolCall) -> bool {
    call.name == "watch_process"
}

pub(super) fn answer(result: ToolResult) -> v1::CallToolResponse {
    v1::CallToolResponse {
        text: result.text,
        structured_json: result.structured.to_string(),
    }
}
