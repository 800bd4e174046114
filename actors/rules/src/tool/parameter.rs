//! A tool's parameters. One table gives both the schema and the checking of arguments.

use serde_json::{Value, json};

/// Its name, its type, and what the model is told of it.
pub struct Parameter(pub &'static str, pub Type, pub &'static str);

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    OneOf(&'static [&'static str]),
    Number,
    Integer,
    Flag,
    List(&'static Type),
    /// An object, which is read as `NAME=VALUE` words.
    Variables,
}

impl Type {
    pub(super) fn wanted(self) -> &'static str {
        match self {
            Self::Text | Self::OneOf(_) => "one string",
            Self::Number | Self::Integer => "a number",
            Self::Flag => "true or false",
            Self::Variables => "an object of names and values",
            Self::List(Self::Integer) => "a list of numbers",
            Self::List(_) => "a list of strings",
        }
    }

    pub(super) fn schema(self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::OneOf(words) => json!({"type": "string", "enum": words}),
            Self::Number => json!({"type": "number"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Variables => json!({"type": "object", "additionalProperties": {"type": "string"}}),
            Self::List(item) => json!({"type": "array", "items": item.schema()}),
        }
    }
}
