//! One run of a host's command, which is given a wake as its input.

use std::{
    future::pending,
    io,
    process::{ExitStatus, Stdio},
};

use tokio::{io::AsyncWriteExt, process::Command};
use wakeful_rules::commands::Mask;

use super::{capture::Capture, group::Group};

/// Runs `command` on `input`, and gives its status and the last `tail_bytes` of its standard error. Internal.
///
/// Dropping the future kills the command's group at once, and then all else that it started. What it leaves in the
/// background when it ends lives on, since that may be the agent.
pub async fn feed(
    mut command: Command,
    input: &[u8],
    mask: &Mask,
    tail_bytes: usize,
) -> io::Result<(ExitStatus, String)> {
    let mut group = Group::new()?;
    let (mut stderr, pipe) = Capture::tail(tail_bytes)?;
    let stdin = group.spawn_as_leader(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(pipe))?;
    let write = async {
        if let Some(mut stdin) = stdin {
            // A command need not read its input.
            _ = stdin.write_all(input).await;
        }
    };
    let status = tokio::select! {
        status = group.wait() => status?,
        ((), (), never) = async { tokio::join!(write, stderr.overflow(), pending()) } => never,
    };
    group.spare().await;
    Ok((status, stderr.finish(mask).unwrap_or_default()))
}
