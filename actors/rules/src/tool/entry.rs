//! A tool as a kind declares it.

use serde_json::{Map, Value};
use wakeful_protocol::{Error, Spec, WatchId, WatchView};

use super::{Arguments, Effect, Parameter, Tool, ToolCall};

pub struct ToolEntry {
    pub name: &'static str,
    pub action: Action,
    pub description: &'static str,
    pub required: &'static [&'static str],
    /// In groups, so that tools can share some.
    pub parameters: &'static [&'static [Parameter]],
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Starts a watch with the spec that this reads.
    Start(fn(&Arguments, &ToolCall) -> Result<Spec, Error>),
    List,
    /// Sends a signal.
    Signal,
    /// Changes the watch that `watchId` names.
    Edit,
    /// Cancels the watch that `watchId` names.
    Cancel,
    /// Cancels a watch that the arguments name in some other way.
    CancelPicked(fn(&Arguments) -> Result<Picker, Error>),
}

/// Picks one of a thread's watches.
pub type Picker = Box<dyn FnOnce(&[WatchView]) -> Result<WatchId, Error> + Send>;

impl ToolEntry {
    /// `needs_full_access` is that of its kind's source.
    pub(crate) fn definition(&self, needs_full_access: bool) -> Tool {
        let mut properties = Map::new();
        for Parameter(name, kind, description) in self.parameters.iter().copied().flatten() {
            let mut schema = kind.schema();
            schema["description"] = (*description).into();
            properties.insert((*name).into(), schema);
        }
        // Further properties are left open, since a host's plugin may add its own before the call arrives.
        let mut input_schema = Map::new();
        input_schema.insert("type".into(), "object".into());
        input_schema.insert("properties".into(), Value::Object(properties));
        input_schema.insert("required".into(), self.required.into());
        let effect = match self.action {
            Action::Start(_) if needs_full_access => Effect::RunsCommands,
            Action::Start(_) | Action::Edit => Effect::Watches,
            Action::List => Effect::Lists,
            Action::Signal => Effect::Signals,
            Action::Cancel | Action::CancelPicked(_) => Effect::Cancels,
        };
        Tool {
            name: self.name,
            description: self.description,
            input_schema,
            effect,
        }
    }
}
