//! One run of a configured command. What it leaves in the background lives on, since that may be the agent.

use std::{
    future::pending,
    io,
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};
use wakeful_actors::Mask;

/// The end of standard error that is kept: about what a listing shows of a failed offer.
const TAIL_BYTES: usize = 200;
/// What a pipe holds.
const CHUNK_BYTES: usize = 64 * 1024;

/// The leader of a process group, which is killed if it is dropped before the leader has ended.
struct Leader(Child);

impl Drop for Leader {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

/// Runs `command` on `input`, and gives its status and the end of its standard error.
pub(super) async fn feed(mut command: Command, input: &[u8], mask: &Mask) -> io::Result<(ExitStatus, String)> {
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
    let mut leader = Leader(command.spawn()?);
    let (mut stdin, mut stderr) = leader.0.stdin.take().zip(leader.0.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (mut tail, mut chunk) = (Vec::new(), vec![0; CHUNK_BYTES]);
    // A command need not read its input.
    let write = async move { stdin.write_all(input).await.ok() };
    let read = async {
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            keep(&mut tail, &chunk[..length]);
        }
    };
    let status = tokio::select! {
        status = leader.0.wait() => status?,
        (_, (), never) = async { tokio::join!(write, read, pending()) } => never,
    };
    // This does not wait, as a background child may hold the pipe open.
    if let Ok(length) = rustix::io::read(&stderr, &mut chunk[..]) {
        keep(&mut tail, &chunk[..length]);
    }
    Ok((status, mask.tail(&tail, TAIL_BYTES)))
}

fn keep(tail: &mut Vec<u8>, bytes: &[u8]) {
    tail.extend_from_slice(bytes);
    tail.drain(..tail.len().saturating_sub(TAIL_BYTES + Mask::MARGIN_BYTES));
}
