//! How a tool is declared, and how a model's arguments are read. Each kind of watch declares its own.

mod arguments;
mod entry;
mod options;
mod parameter;
mod public;

pub(crate) use arguments::Arguments;
pub(crate) use entry::Action;
pub use entry::{Picker, ToolEntry};
pub(crate) use options::{
    COMMAND, CONVERSATION, DEADLINE, EDITS, IGNORE_CHECKS, ITEM, NO_DEADLINE, NOTE, PACE, WATCH_ID, command, edits,
    events, item, remarks, request,
};
pub(crate) use parameter::{Parameter, Type};
pub use public::{Effect, Tool, ToolCall, ToolResult};
