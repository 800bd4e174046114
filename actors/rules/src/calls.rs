//! What a model's tool call asks of the runtime, and what it is told in return.

use serde_json::{Value, json};
use wakeful_protocol::{
    Delivery, Error, Signal, SignalReceipt, Started, ThreadId, WatchId, WatchOptions, WatchRequest, WatchState,
    WatchView, text,
};

use crate::{
    kinds::Watch,
    tool::{
        Action, Arguments, CONVERSATION, EDITS, IGNORE_CHECKS, NOTE, PACE, Picker, Tool, ToolCall, ToolEntry,
        ToolResult, WATCH_ID, edits, request,
    },
    wording,
};

/// The ended watches that `list_watches` shows.
const LISTED_ENDED: usize = 10;

/// The tools that belong to no kind.
const GENERAL: &[ToolEntry] = &[
    ToolEntry {
        name: "list_watches",
        action: Action::List,
        description: "List your watches, and what each last saw. Do not poll this: you will be woken.",
        required: &[],
        parameters: &[],
    },
    ToolEntry {
        name: "edit_watch",
        action: Action::Edit,
        description: "Change a pending watch's note, deadline or options. Unlike cancelling and starting again, it loses no \
            news. Give only what should change.",
        required: &["watchId"],
        parameters: &[WATCH_ID, NOTE, PACE, CONVERSATION, IGNORE_CHECKS, EDITS],
    },
    ToolEntry {
        name: "cancel_watch",
        action: Action::Cancel,
        description: "End one of your watches, without a wake.",
        required: &["watchId"],
        parameters: &[WATCH_ID],
    },
];

/// What a call asks of the runtime.
pub enum ToolRequest {
    Start(Box<WatchRequest>),
    List,
    /// To signal this thread, or else the caller's own.
    Signal(Option<ThreadId>, Signal),
    Edit(WatchId, Box<WatchOptions>),
    Cancel(WatchId),
    /// To cancel the one that this picks from the thread's watches.
    CancelPicked(Picker),
}

/// Every tool's entry, and whether the watches of its kind need full access.
fn entries() -> impl Iterator<Item = (&'static ToolEntry, bool)> {
    let groups = Watch::TOOLS.iter().copied().chain([(GENERAL, false)]);
    groups.flat_map(|(tools, needs_full_access)| tools.iter().map(move |tool| (tool, needs_full_access)))
}

/// Every tool.
pub fn definitions() -> Vec<Tool> {
    entries()
        .map(|(entry, needs_full_access)| entry.definition(needs_full_access))
        .collect()
}

/// Checks a call's arguments, and says what it asks for.
pub fn read(call: &ToolCall) -> Result<ToolRequest, Error> {
    let Some((entry, _)) = entries().find(|(entry, _)| entry.name == call.name) else {
        return Err(Error::invalid(format!(
            "there is no tool {}",
            text::excerpt(&call.name)
        )));
    };
    let arguments = Arguments::check(entry.name, entry.parameters, &call.arguments)?;
    Ok(match entry.action {
        Action::Start(spec) => ToolRequest::Start(Box::new(request(spec(&arguments, call)?, &arguments, call)?)),
        Action::List => ToolRequest::List,
        Action::Signal => {
            let mut signal = Signal::new(arguments.required::<String>("name")?);
            signal.text = arguments.optional("message")?.unwrap_or_default();
            ToolRequest::Signal(arguments.optional("thread")?, signal)
        }
        Action::Edit => ToolRequest::Edit(arguments.required("watchId")?, Box::new(edits(&arguments)?)),
        Action::Cancel => ToolRequest::Cancel(arguments.required("watchId")?),
        Action::CancelPicked(picker) => ToolRequest::CancelPicked(picker(&arguments)?),
    })
}

pub fn started(started: Started) -> ToolResult {
    let mut structured = outline(&started.watch);
    structured["existing"] = started.existing.into();
    structured["ignoredOptions"] = started.ignored_options.into();
    if let Some(url) = started.signal_url {
        structured["signalUrl"] = url.into();
    }
    ToolResult::new(started.text, structured)
}

pub fn cancelled(watch: &WatchView) -> ToolResult {
    let mut lines = vec![format!("No longer watching {}.", wording::name(watch))];
    lines.extend(wording::discarded(watch));
    ToolResult::new(lines.join("\n"), outline(watch))
}

pub fn signalled(receipt: &SignalReceipt) -> ToolResult {
    let text = match receipt.watch {
        Some(_) => "The signal has reached the watch that waited for it.",
        None => "No watch waits for that signal, so it is kept for your next one.",
    };
    ToolResult::new(text.into(), json!({"delivered": receipt.watch.is_some()}))
}

pub fn edited(watch: &WatchView) -> ToolResult {
    ToolResult::new(wording::edited(watch), outline(watch))
}

pub fn listed(watches: Vec<WatchView>) -> ToolResult {
    let (mut shown, ended): (Vec<_>, Vec<_>) = watches
        .into_iter()
        .partition(|watch| watch.state == WatchState::Pending);
    shown.extend(ended.into_iter().rev().take(LISTED_ENDED));
    let lines: Vec<_> = shown.iter().map(line).collect();
    let text = if lines.is_empty() {
        "There are no watches.".into()
    } else {
        lines.join("\n")
    };
    ToolResult::new(text, json!({"watches": shown.iter().map(outline).collect::<Vec<_>>()}))
}

fn line(watch: &WatchView) -> String {
    let stands = watch.reason.as_ref().unwrap_or(&watch.current.summary);
    let mut stands = text::one_line(stands, wording::MAX_SUMMARY);
    if let Some(ignored) = watch.current.ignored_remarks {
        stands += &format!("; {}", ignored.explain());
    }
    if let Some(Delivery::Held { why }) = watch.delivery {
        stands += &format!("; it has news that is held ({})", why.explain());
    }
    let missing = wording::missing_variables(watch)
        .map(|words| format!("\n  {words}"))
        .unwrap_or_default();
    format!(
        "{}: {}, {}: {stands}{missing}",
        watch.id,
        wording::name(watch),
        watch.state
    )
}

/// What an agent needs of a watch. Every field costs it tokens.
fn outline(watch: &WatchView) -> Value {
    let mut current = watch.current.clone();
    current.directory = None;
    for check in &mut current.queue_checks {
        check.log = None;
    }
    json!({
        "watchId": watch.id,
        "kind": watch.kind,
        "target": watch.target,
        "state": watch.state,
        "current": current,
        "deadline": watch.deadline,
        "lastError": watch.last_error,
    })
}
