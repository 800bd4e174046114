//! The wire format of streamed chat completions, which several programs speak.

use serde_json::{Value, json};

use super::model::Message;

/// A request's conversation. One that has no tools, as for a title, gives `None`.
pub(super) fn messages(body: &Value) -> Option<Vec<Message>> {
    body.get("tools")?;
    let messages = body["messages"].as_array()?.iter().filter_map(|message| {
        let content = &message["content"];
        let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
        let texts = parts.chain([content]).filter_map(Value::as_str);
        let words = texts.filter(|text| !text.starts_with("<system-reminder>")).collect();
        match message["role"].as_str()? {
            "user" => Some(Message::User(words)),
            "assistant" => Some(Message::Assistant(words)),
            "tool" => Some(Message::ToolResult(words)),
            _ => None,
        }
    });
    Some(messages.collect())
}

pub(super) fn say(text: &str) -> String {
    events(&json!({ "content": text }), "stop")
}

pub(super) fn call(tool: &str, arguments: &Value) -> String {
    let function = json!({ "name": tool, "arguments": arguments.to_string() });
    let call = json!({ "index": 0, "id": fastrand::u64(..).to_string(), "type": "function", "function": function });
    events(&json!({ "tool_calls": [call] }), "tool_calls")
}

fn events(delta: &Value, finish: &str) -> String {
    let chunk = json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}
