//! `wakeful hook extension`: the bridge, which lives as long as one session and outlasts any restart of the node.
//!
//! It reads each [`Report`] from the extension as a line of JSON. It writes a greeting, and then each offer.

use std::{
    future,
    io::{self, Write},
    thread,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};
use wakeful_actors::tools;
use wakeful_protocol::{
    Access, Answer, Error, ErrorCode, Mode, ThreadAction, ThreadId, ThreadUpdate, Turn, Wake, WakeId,
};

use super::notes::Notes;
use crate::{
    adapter::{auto_watch, route::is_operators},
    client::{Autostart, Client, Subscription},
    home::Home,
};

const MAX_QUEUED_REPORTS: usize = 1024;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Lets a person or a service manager restart the node before we start one in its place.
const AUTOSTART_DELAY: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
enum Report {
    State {
        turn: Turn,
        access: Access,
    },
    Interrupted,
    /// The wake is in the conversation.
    Taken {
        wake: WakeId,
    },
    Busy {
        wake: WakeId,
    },
    Failed {
        wake: WakeId,
        why: String,
    },
}

struct Bridge {
    thread: ThreadId,
    notes: Notes,
    reports: mpsc::Receiver<Report>,
    turn: Turn,
    access: Access,
    /// Each offer carries this count, so that the extension can drop one that crossed an interrupt.
    interrupts: u64,
    /// Whether a Stop is owed, even if the notes could not be written.
    owes_stop: bool,
    /// Since when the node has been out of reach.
    lost: Option<Instant>,
}

/// Serves a session until standard input closes.
pub(crate) async fn run(host: &str, thread: ThreadId) -> Result<(), Error> {
    let home = Home::locate()?;
    home.prepare()?;
    let notes = Notes::of(&home, host, &thread);
    let _held = notes.open()?;
    notes.sweep();
    print(&json!({
        "instructions": tools::INSTRUCTIONS,
        "tools": tools::definitions(),
        "autoWatch": auto_watch::is_on(&home, host),
    }));
    let bridge = Bridge {
        thread,
        notes: notes.clone(),
        reports: read_reports(notes.clone()),
        turn: Turn::Blocked,
        access: Access::Restricted,
        interrupts: 0,
        owes_stop: false,
        lost: None,
    };
    bridge.run().await;
    Ok(())
}

/// The notes are written here, so that they never wait for a slow node.
fn read_reports(notes: Notes) -> mpsc::Receiver<Report> {
    let (sender, receiver) = mpsc::channel(MAX_QUEUED_REPORTS);
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        // A line that is not understood is of another release.
        for report in lines.filter_map(|line| serde_json::from_str(&line).ok()) {
            let noted = match &report {
                Report::State { access, .. } => notes.set_access(*access),
                Report::Interrupted if notes.is_used() => notes.set_owes_stop(),
                _ => Ok(()),
            };
            if let Err(error) = noted {
                complain(&error);
            }
            if sender.blocking_send(report).is_err() {
                break;
            }
        }
    });
    receiver
}

impl Bridge {
    async fn run(mut self) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            match timeout(pause, self.reports.recv()).await {
                // An answer that is dropped here is given again, when its wake is offered again.
                Ok(Some(report)) => _ = self.take(report),
                Ok(None) => return,
                Err(_) => {}
            }
            if !self.notes.is_used() {
                continue;
            }
            let Err(error) = self.serve().await else { return };
            let lost = *self.lost.get_or_insert_with(|| {
                complain(&error);
                Instant::now()
            });
            // The pauses grow, so that a node which cannot start is not started every second.
            pause = (lost.elapsed() / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// Gives the report's answer to an offer, if it is one.
    fn take(&mut self, report: Report) -> Option<(WakeId, Answer)> {
        match report {
            Report::State { turn, access } => {
                self.turn = turn;
                self.access = access;
                None
            }
            Report::Interrupted => {
                self.interrupts += 1;
                self.owes_stop = self.notes.is_used();
                None
            }
            Report::Taken { wake } => Some((wake, Answer::Accepted)),
            Report::Busy { wake } => Some((wake, Answer::Busy)),
            Report::Failed { wake, why } => Some((wake, Answer::Retry(why))),
        }
    }

    /// Serves one connection to the node. It ends well only when the session does.
    async fn serve(&mut self) -> Result<(), Error> {
        self.owes_stop |= self.notes.owes_stop();
        let is_patient = !self.owes_stop && self.lost.is_some_and(|lost| lost.elapsed() < AUTOSTART_DELAY);
        let client = Client::connect(if is_patient {
            Autostart::Never
        } else {
            Autostart::Allowed
        })
        .await?;
        let mut subscription = None;
        self.report(&client, &mut subscription).await?;
        self.lost = None;
        loop {
            tokio::select! {
                biased;
                report = self.reports.recv() => {
                    let Some(report) = report else { return Ok(()) };
                    match self.take(report) {
                        Some((wake, answer)) => acknowledge(&client, &wake, answer).await?,
                        None => self.report(&client, &mut subscription).await?,
                    }
                }
                wake = next_wake(&mut subscription) => match wake {
                    Ok(wake) => print(&json!({"id": wake.id, "text": wake.text, "interrupts": self.interrupts})),
                    // Whoever took over has the thread until the next turn here has ended.
                    Err(error) if error.code == ErrorCode::Replaced => subscription = None,
                    Err(error) => return Err(error),
                },
            }
        }
    }

    /// Tells the node of any Stop, then how the session stands, and only then asks for its wakes.
    async fn report(&mut self, client: &Client, subscription: &mut Option<Subscription>) -> Result<(), Error> {
        if self.owes_stop {
            // An offer from before the Stop may be waiting in it.
            *subscription = None;
            client.act(&self.thread, ThreadAction::Stop).await?;
            self.owes_stop = false;
            self.notes.clear_owes_stop();
        }
        let mut update = ThreadUpdate::from(self.access);
        if client
            .thread(&self.thread)
            .await?
            .route
            .as_ref()
            .is_some_and(is_operators)
        {
            *subscription = None;
            // Whoever wakes it, its commands end with its access.
            if self.access == Access::Restricted {
                client.update(&self.thread, update).await?;
            }
            return Ok(());
        }
        update.turn = Some(self.turn);
        client.update(&self.thread, update).await?;
        if subscription.is_none() && self.turn == Turn::Idle {
            // A wake that was steered would sit in the host's queue, where it outlives an interrupt.
            *subscription = Some(client.subscribe(&self.thread, Some(Mode::Queue)).await?);
        }
        Ok(())
    }
}

async fn next_wake(subscription: &mut Option<Subscription>) -> Result<Wake, Error> {
    let Some(subscription) = subscription else {
        return future::pending().await;
    };
    loop {
        if let Some(wake) = subscription.next().await? {
            return Ok(wake);
        }
    }
}

async fn acknowledge(client: &Client, wake: &WakeId, answer: Answer) -> Result<(), Error> {
    match client.acknowledge(wake, answer).await {
        // It was withdrawn meanwhile.
        Err(error) if error.code == ErrorCode::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// This fails only if the extension has gone, and standard input then closes too.
fn print(line: &Value) {
    writeln!(io::stdout(), "{line}").ok();
}

fn complain(error: &Error) {
    writeln!(io::stderr(), "wakeful: {error}").ok();
}
