//! `logs`: prints a long command's output, and can follow it across a restart of the node.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use wakeful_protocol::{Error, ErrorCode, OutputPart, ThreadId, WatchId};

use super::{
    args::Logs,
    output::{Failure, Output},
    pick::{self, Picked},
};
use crate::client::{Autostart, Client};

const ASK_EVERY: Duration = Duration::from_millis(250);
/// How long a follower waits for a node that has gone.
const PATIENCE: Duration = Duration::from_secs(60);

struct Reader {
    client: Client,
    watch: WatchId,
    only_in: Option<ThreadId>,
    offset: u64,
}

pub(super) async fn command(args: Logs, out: Output) -> Result<(), Failure> {
    let client = Client::connect(Autostart::Allowed).await?;
    let Picked { id, only_in } = pick::watch(&client, &args.id, args.thread.as_deref()).await?;
    let mut reader = Reader {
        watch: id,
        only_in,
        client,
        offset: 0,
    };
    loop {
        let part = if args.follow {
            reader.next_patiently().await?
        } else {
            reader.next().await?
        };
        let has_moved = part.next_offset != reader.offset;
        reader.offset = part.next_offset;
        if has_moved {
            print(&part, out)?;
        }
        if part.is_last || !(has_moved || args.follow) {
            return Ok(());
        }
        if !has_moved {
            sleep(ASK_EVERY).await;
        }
    }
}

fn print(part: &OutputPart, out: Output) -> std::io::Result<()> {
    if out.json {
        return out.print(part, String::new);
    }
    if part.skipped > 0 {
        out.copy("\n")?;
        out.say(&format!("[wakeful: {} bytes were not kept]", part.skipped))?;
    }
    out.copy(&part.text)
}

impl Reader {
    async fn next(&self) -> Result<OutputPart, Error> {
        self.client
            .output(&self.watch, self.only_in.as_ref(), self.offset)
            .await
    }

    async fn next_patiently(&mut self) -> Result<OutputPart, Error> {
        let until = Instant::now() + PATIENCE;
        loop {
            match self.next().await {
                Err(error) if error.code == ErrorCode::Unavailable && Instant::now() < until => sleep(ASK_EVERY).await,
                outcome => return outcome,
            }
            if let Ok(client) = Client::connect(Autostart::Never).await {
                self.client = client;
            }
        }
    }
}
