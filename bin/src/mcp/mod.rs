//! `wakeful mcp`: the agent's tools, over MCP on standard input and output.
//!
//! The [`Server`] keeps nothing. It reaches the node afresh at each call, so either may restart under the other.

use std::env;

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::{Map, Value, json};
use wakeful_actors::tools::{self, Effect};
use wakeful_protocol::{Error, ScheduleSpec, ThreadId, grpc::v1};

use crate::{
    VERSION,
    adapter::identity::named_thread,
    client::{Autostart, Client},
    hosts::caller,
};

const NO_THREAD: &str = "\
wakeful cannot tell which conversation this is, so it could not wake you. Ask the user to run `wakeful setup` and \
restart this agent, or to start the server as `wakeful mcp --thread NAME`";

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The thread of every call [default: WAKEFUL_THREAD, or the agent's session]
    #[arg(long)]
    thread: Option<String>,
    /// Let the agent start command watches, unless its host reports restricted access
    #[arg(long)]
    allow_commands: bool,
}

struct Server {
    thread: Option<ThreadId>,
    assume_access: v1::Access,
}

/// Serves one client, until it closes standard input.
pub(crate) async fn serve(options: Options) -> Result<(), Error> {
    let server = Server {
        thread: named_thread(options.thread.as_deref())?,
        assume_access: if options.allow_commands {
            v1::Access::Full
        } else {
            v1::Access::Restricted
        },
    };
    match server.serve(rmcp::transport::stdio()).await {
        Ok(session) => session
            .waiting()
            .await
            .map(drop)
            .map_err(|cause| Error::unavailable(format!("MCP has failed: {cause}"))),
        // A client may only probe.
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(Error::invalid(format!(
            "the MCP client did not begin properly: {cause}"
        ))),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("wakeful", VERSION))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: tools::Tool| {
            Tool::new(tool.name, tool.description, tool.input_schema).with_annotations(annotations(tool.effect))
        };
        Ok(ListToolsResult::with_all_items(
            tools::definitions().into_iter().map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // Dropping the call makes the node drop a start that is still taking its first look.
        let outcome = context
            .ct
            .run_until_cancelled(self.call(request, &context.meta.0.0))
            .await;
        let outcome = outcome.unwrap_or_else(|| Err(Error::unavailable("the call was cancelled")));
        Ok(outcome.unwrap_or_else(refusal).into())
    }
}

impl Server {
    async fn call(&self, request: CallToolRequestParams, meta: &Map<String, Value>) -> Result<CallToolResult, Error> {
        let mut arguments = request.arguments.unwrap_or_default();
        let identity = caller::of_call(self.thread.clone(), meta, &mut arguments)?;
        let identity = identity.ok_or_else(|| Error::invalid(NO_THREAD))?;
        let client = Client::connect(Autostart::Allowed).await?;
        identity.report(&client).await?;
        let directory = identity.directory.or_else(|| env::current_dir().ok());
        let is_command = |tool: &tools::Tool| tool.name == request.name && tool.effect == Effect::RunsCommands;
        let environment = client
            .environment()
            .filter(|_| tools::definitions().iter().any(is_command));
        let call = v1::CallToolRequest {
            thread: identity.thread.to_string(),
            name: request.name.into(),
            arguments_json: Value::Object(arguments).to_string(),
            assume_access: self.assume_access.into(),
            directory: directory.and_then(|directory| directory.into_os_string().into_string().ok()),
            path: env::var("PATH").ok(),
            zone: ScheduleSpec::local_zone(),
            environment: environment.map(Into::into),
            ..Default::default()
        };
        let answer = client.call_tool(call).await?;
        let mut result = CallToolResult::success(vec![ContentBlock::text(answer.text)]);
        result.structured_content = serde_json::from_str(&answer.structured_json).ok();
        Ok(result)
    }
}

/// A tool error, since hosts hide a protocol error from the model.
fn refusal(error: Error) -> CallToolResult {
    let mut result = CallToolResult::error(vec![ContentBlock::text(error.message.clone())]);
    result.structured_content = Some(json!({"error": error}));
    result
}

/// Hosts decide from these whether to ask the user, so none may flatter.
fn annotations(effect: Effect) -> ToolAnnotations {
    let hints = ToolAnnotations::new().read_only(effect == Effect::Lists);
    match effect {
        Effect::Lists | Effect::Cancels => hints.destructive(false).idempotent(true).open_world(false),
        Effect::Watches | Effect::Signals => hints.destructive(false).idempotent(false).open_world(true),
        _ => hints.destructive(true).idempotent(false).open_world(true),
    }
}
