//! The status line that a person sees on standard error while a command waits.

use std::{
    convert::Infallible,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use wakeful_protocol::{ThreadId, Timestamp};

use super::{output::Output, show};
use crate::{client::Client, environment};

const REFRESH: Duration = Duration::from_secs(1);
const ERASE_LINE: &str = "\r\x1b[2K";

/// Keeps the line fresh until it is dropped, and then erases it. Off a terminal it does nothing.
pub(super) async fn status_line(client: &Client, thread: &ThreadId, out: Output) -> Infallible {
    if out.json || !in_foreground() || environment::variable("TERM").is_some_and(|term| term == "dumb") {
        return std::future::pending().await;
    }
    let line = Line;
    loop {
        // If the node has gone, the subscription says so.
        if let Ok(view) = client.thread(thread).await {
            // A line that wraps cannot be erased.
            let columns = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
            let width = if columns == 0 { 80 } else { columns } - 1;
            line.draw(&show::fit(&show::progress(&view, Timestamp::now()), width));
        }
        tokio::time::sleep(REFRESH).await;
    }
}

/// A background job would draw over the shell's prompt.
fn in_foreground() -> bool {
    io::stderr().is_terminal() && rustix::termios::tcgetpgrp(io::stderr()) == Ok(rustix::process::getpgrp())
}

struct Line;

impl Line {
    fn draw(&self, words: &str) {
        if in_foreground() {
            io::stderr().write_all(format!("{ERASE_LINE}{words}").as_bytes()).ok();
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.draw("");
    }
}
