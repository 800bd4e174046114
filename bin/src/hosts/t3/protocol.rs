//! The versions of T3 Code's orchestration protocol, and the command that carries a wake in each.

use std::fmt;

use serde_json::{Map, Value, json};
use wakeful_protocol::{Error, Timestamp, Wake, text};

use super::thread::Thread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    V1,
    V2,
}

impl Protocol {
    /// Reads the server's description of itself. A version that is not known may give old fields new meanings.
    pub(super) fn of(environment: &Map<String, Value>) -> Result<Self, Error> {
        match environment.get("orchestrationProtocolVersion") {
            None => Ok(Self::V1),
            Some(version) if *version == 1 => Ok(Self::V1),
            Some(version) if *version == 2 => Ok(Self::V2),
            Some(version) => Err(Error::unavailable(format!(
                "T3 Code speaks protocol {}, and wakeful knows only 1 and 2; update wakeful",
                text::one_line(&version.to_string(), text::MAX_SNIPPET)
            ))),
        }
    }

    /// Its ids come from the wake's, so that T3 Code can drop the repeat of a doubtful send.
    pub(super) fn command(self, thread: &Thread, wake: &Wake) -> Value {
        let command_id = format!("wakeful-{}", wake.id);
        let message_id = format!("{command_id}-message");
        match self {
            Self::V1 => json!({
                "type": "thread.turn.start",
                "commandId": command_id,
                "threadId": thread.id,
                "message": {"messageId": message_id, "role": "user", "text": wake.text, "attachments": []},
                "runtimeMode": thread.runtime_mode,
                "interactionMode": thread.interaction_mode,
                "createdAt": format!("{:.3}", Timestamp::now()),
            }),
            Self::V2 => json!({
                "type": "message.dispatch",
                "commandId": command_id,
                "threadId": thread.id,
                "messageId": message_id,
                "text": wake.text,
                "attachments": [],
                "createdBy": "agent",
                "creationSource": "server",
                "dispatchMode": match &thread.active_run {
                    Some(run) => json!({"type": "steer_active", "targetRunId": run}),
                    None => json!({"type": "start_immediately"}),
                },
            }),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V1 => "protocol 1",
            Self::V2 => "protocol 2",
        })
    }
}
