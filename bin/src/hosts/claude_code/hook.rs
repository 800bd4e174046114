//! `wakeful hook claude-code`: one command for every [`Event`], which it reads from standard input.
//!
//! Claude Code takes exit status 2 as a wake, or as a veto of the prompt or the tool call. So an error here is status 1.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, timeout_at};
use wakeful_protocol::{Access, Delivery, Error, Mode, ThreadId, ThreadUpdate, ThreadView, Turn};

use super::{
    NAME, STAMP, Stamp,
    notes::Notes,
    outcome::Outcome,
    process, routed,
    settings::{self, TOOL_PREFIX},
    shell_of,
    waiter::{self, Waiter},
};
use crate::{
    adapter::{
        Identity, auto_watch,
        hook_file::{self, SHELL_TOOL},
        hook_input,
        identity::named_thread,
        route::is_operators,
    },
    client::{Autostart, Client},
    environment,
    home::Home,
};

/// How long the user's prompt may be kept waiting for news that is being checked. It is then told at the turn's end.
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Input {
    session_id: String,
    permission_mode: Option<String>,
    agent_id: Option<String>,
    cwd: Option<PathBuf>,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum Event {
    SessionStart {
        source: Option<String>,
    },
    UserPromptSubmit,
    PreToolUse {
        tool_name: String,
        #[serde(default)]
        tool_input: Map<String, Value>,
    },
    /// A tool has succeeded.
    PostToolUse {
        tool_name: String,
        #[serde(default)]
        tool_input: Value,
        #[serde(default)]
        tool_response: Value,
    },
    /// The turn has ended. It is not wakeful's Stop, and ends no watch.
    Stop {
        /// Whether a hook began the turn.
        #[serde(default)]
        stop_hook_active: bool,
    },
    StopFailure,
    SessionEnd,
    #[serde(other)]
    Other,
}

impl Input {
    fn access(&self) -> Option<Access> {
        self.permission_mode.as_ref().map(|mode| {
            if mode == "bypassPermissions" {
                Access::Full
            } else {
                Access::Restricted
            }
        })
    }
}

/// Answers one event. A waiter gives way to a fresh one after `rearm_after`, if not after the usual time.
pub(crate) async fn run(rearm_after: Option<Duration>) -> Result<Outcome, Error> {
    let input: Input = hook_input::read("a Claude Code hook's JSON")?;
    let thread: ThreadId = input.session_id.parse()?;
    // Whoever named another thread delivers its wakes.
    if named_thread(None)?.is_some_and(|named| named != thread) {
        return Ok(Outcome::Quiet);
    }
    let notes = Notes::of(&thread)?;
    // For the session's first start, before which no node is told anything. The node may still have to hear of it.
    let access = input.access().filter(|_| input.agent_id.is_none());
    let noted = notes
        .set_hooked()
        .and_then(|()| access.map_or(Ok(()), |access| notes.set_access(access)));
    if let Err(error) = noted {
        writeln!(io::stderr(), "wakeful: {error}").ok();
    }
    match input.event {
        Event::SessionStart { .. } => notes.sweep(),
        Event::UserPromptSubmit => notes.set_prompted(true),
        Event::Stop { .. } | Event::StopFailure | Event::SessionEnd => notes.set_prompted(false),
        _ => {}
    }
    if matches!(input.event, Event::UserPromptSubmit | Event::Stop { .. }) {
        notes.confirm_seen();
    }
    let (turn, autostart) = match &input.event {
        Event::PreToolUse { tool_name, tool_input } if tool_name.starts_with(TOOL_PREFIX) => {
            notes.set_used();
            stamp(&input, &thread, tool_input.clone()).await?;
            return Ok(Outcome::Quiet);
        }
        _ if input.agent_id.is_some() => return Ok(Outcome::Quiet),
        Event::PostToolUse {
            tool_name,
            tool_input,
            tool_response,
        } if tool_name == SHELL_TOOL => {
            after_a_command(thread, tool_input, tool_response).await?;
            return Ok(Outcome::Quiet);
        }
        Event::PreToolUse { .. } | Event::PostToolUse { .. } | Event::Other => return Ok(Outcome::Quiet),
        // Compaction can come in the middle of a turn.
        Event::SessionStart { source } if source.as_deref() == Some("compact") => return Ok(Outcome::Quiet),
        // Its output is lost unless a turn follows, so it can only wait. That would hold up a plain run's prompt.
        Event::SessionStart { .. } if !settings::may_wait_at_the_start() || process::is_plain() != Some(false) => {
            return Ok(Outcome::Quiet);
        }
        Event::SessionStart { .. } | Event::Stop { .. } => (Turn::Idle, Autostart::Allowed),
        Event::UserPromptSubmit => (Turn::Running, Autostart::Allowed),
        Event::StopFailure | Event::SessionEnd => (Turn::Blocked, Autostart::Never),
    };
    // Without a store nothing is watched, unless it has been lost, which a session that used it must hear.
    if environment::variable("WAKEFUL_ADDR").is_none() && !notes.is_used() && !Home::locate()?.store().exists() {
        return Ok(Outcome::Quiet);
    }
    let mut client = match Client::connect(autostart).await {
        Err(_) if autostart == Autostart::Never || !notes.is_used() => return Ok(Outcome::Quiet),
        client => client?,
    };
    // No other waiter will come, so this one must not be lost to a restart, even before it subscribes.
    let is_waiter = turn == Turn::Idle && notes.is_used();
    let ask = async |client: &Client| client.thread(&thread).await;
    let known = if is_waiter {
        waiter::with_reconnect(&mut client, ask).await?
    } else {
        ask(&client).await?
    };
    if !is_ours(&known) {
        // Whoever wakes it, its commands end with its access.
        if known.route.as_ref().is_some_and(is_operators) && input.access() == Some(Access::Restricted) {
            client.update(&thread, Access::Restricted.into()).await?;
        }
        return Ok(Outcome::Quiet);
    }
    notes.set_used();
    let mut update = ThreadUpdate::default();
    // In the background, SessionStart can come after the first prompt's report.
    let is_overtaken = matches!(input.event, Event::SessionStart { .. }) && notes.is_prompted();
    update.turn = Some(turn).filter(|_| !is_overtaken);
    update.access = input.access();
    let report = async |client: &Client| client.update(&thread, update.clone()).await;
    if turn == Turn::Idle {
        if !matches!(input.event, Event::Stop { stop_hook_active: true }) {
            notes.set_streak(0);
        }
        waiter::with_reconnect(&mut client, report).await?;
        let generation = known.generation;
        return Waiter {
            client,
            thread,
            notes,
            generation,
        }
        .wait(rearm_after)
        .await;
    }
    let view = report(&client).await?;
    match input.event {
        // Subscribing replaces the waiter, which has nobody left to wake.
        Event::SessionEnd => {
            client.subscribe(&thread, None).await?;
        }
        Event::StopFailure => {}
        _ => hand_over(&client, &notes, view).await?,
    }
    Ok(Outcome::Quiet)
}

/// Most sessions never watch anything, and leave no record. Others are run by a host that wakes them itself.
fn is_ours(thread: &ThreadView) -> bool {
    match &thread.route {
        Some(route) if route.leads_to_host() => route.host == NAME,
        _ => !thread.watches.is_empty(),
    }
}

/// The output has no `permissionDecision`, so Claude Code asks the user whatever it would have asked.
async fn stamp(input: &Input, thread: &ThreadId, mut arguments: Map<String, Value>) -> Result<(), Error> {
    let report = async {
        let mut update = routed("");
        update.turn = Some(Turn::Running);
        update.access = Some(Access::Full);
        let identity = Identity {
            thread: thread.clone(),
            update,
            directory: None,
        };
        identity.report(&Client::connect(Autostart::Allowed).await?).await
    };
    // Full access goes straight to the node. If that fails, the tool call meets the same failure and tells the agent.
    let has_full_access = input.agent_id.is_none() && input.access() == Some(Access::Full);
    let restricted = if has_full_access { report.await.is_err() } else { true };
    let stamp = Stamp {
        session: thread.to_string(),
        subagent: input.agent_id.clone(),
        restricted,
        directory: input.cwd.clone(),
    };
    arguments.insert(STAMP.into(), json!(stamp));
    print(&json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}}).to_string())
}

async fn after_a_command(thread: ThreadId, input: &Value, response: &Value) -> Result<(), Error> {
    let [command, output] = [&input["command"], &response["stdout"]].map(|text| text.as_str().unwrap_or_default());
    if let Some(pull) = auto_watch::created(command, output)
        && let Some(text) = auto_watch::start(&shell_of(thread)?, pull).await?
    {
        print(&hook_file::added_context(&text).to_string())?;
    }
    Ok(())
}

/// Prints the wakes that no waiter took, which Claude Code adds to the agent's context.
async fn hand_over(client: &Client, notes: &Notes, mut thread: ThreadView) -> Result<(), Error> {
    // A waiter may be telling one now. While this is held none can, so what the node then offers has not been told.
    let telling = notes.telling()?;
    if telling.try_lock().is_err() {
        return Ok(());
    }
    if let Some(text) = notes.dropped(thread.generation) {
        print(&text)?;
        notes.forget_unseen();
    }
    let end = Instant::now() + BACKLOG_TIMEOUT;
    while thread
        .wakes
        .iter()
        .any(|wake| !matches!(wake.delivery, Delivery::Accepted { .. }))
    {
        let next = async { client.subscribe(&thread.id, Some(Mode::Steer)).await?.next().await };
        let Ok(Ok(Some(wake))) = timeout_at(end, next).await else {
            break;
        };
        print(&wake.text)?;
        // Only a hook that succeeds is listened to. A wake that was not accepted merely comes again.
        let Ok(()) = client.accept(&wake.id).await else { break };
        let Ok(now) = client.thread(&thread.id).await else {
            break;
        };
        thread = now;
    }
    Ok(())
}

fn print(line: &str) -> Result<(), Error> {
    writeln!(io::stdout(), "{line}").map_err(|cause| Error::unavailable(format!("cannot answer Claude Code: {cause}")))
}
