//! A small agent host with threads, turns and Stop. Its "model" calls `watch_timer` once, and ends its turn.
//!
//! Run it with `cargo run -p wakeful-actors --example host`.

use std::{collections::HashSet, sync::Mutex};

use serde_json::json;
use tokio::sync::mpsc;
use wakeful_actors::{
    BoxFuture, Host, Runtime,
    protocol::{Answer, Error, ThreadAction, ThreadId, Turn, Wake, WakeId},
    tools::{self, ToolCall},
};

/// Turns each wake into a message for its thread.
struct Chat {
    messages: mpsc::UnboundedSender<(ThreadId, String)>,
    /// A real host stores these with the messages, so that it can tell a repeat after its own restart too.
    seen: Mutex<HashSet<WakeId>>,
}

impl Host for Chat {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            if !self.seen.lock().unwrap().insert(wake.id.clone()) {
                return Answer::Accepted;
            }
            match self.messages.send((wake.thread.clone(), wake.text.clone())) {
                Ok(()) => Answer::TurnStarted,
                Err(_) => Answer::Gone,
            }
        })
    }
}

/// One turn of a thread's agent. Wakes wait until it is over.
async fn turn(runtime: &Runtime, thread: &ThreadId, message: &str) -> Result<(), Error> {
    runtime.update(thread, Turn::Running.into()).await?;
    println!("\n{thread} <- {message}");
    if let Some(duration) = message.strip_prefix("Remind me in ") {
        let call = ToolCall::new("watch_timer", json!({"duration": duration, "note": "remind the user"}));
        println!("{}", runtime.call_tool(thread, call).await?.text);
    }
    let view = runtime.update(thread, Turn::Idle.into()).await?;
    println!("{thread} is {}", if view.waiting { "Waiting" } else { "done" });
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (messages, mut inbox) = mpsc::unbounded_channel();
    // Add `.store(path)`, and watches survive a restart.
    let runtime = Runtime::builder()
        .host(Chat {
            messages,
            seen: Mutex::default(),
        })
        .start()
        .await?;
    println!(
        "The model gets {} tools, and this:\n{}",
        tools::definitions().len(),
        tools::INSTRUCTIONS
    );

    let patient = "patient".parse()?;
    let impatient = "impatient".parse()?;
    turn(&runtime, &patient, "Remind me in 2s").await?;
    turn(&runtime, &impatient, "Remind me in 1s").await?;
    let stopped = runtime.act(&impatient, ThreadAction::Stop).await?;
    println!(
        "\nThe user pressed Stop in {impatient}, which ended {} watch.",
        stopped.cancelled.len()
    );

    if let Some((thread, wake)) = inbox.recv().await {
        turn(&runtime, &thread, &wake).await?;
    }
    runtime.shutdown().await;
    Ok(())
}
