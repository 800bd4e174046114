//! Reads one of a command's pipes into bounded memory.

use std::{io, os::fd::OwnedFd};

use tokio::{io::AsyncReadExt, process::ChildStdout};

use super::{MAX_OUTPUT_BYTES, Mask};

const TAIL_BYTES: usize = 2048;
const CHUNK_BYTES: usize = 16 * 1024;
/// No pipe holds more than 1 MiB, so anything past that comes from a process that escaped the kill.
const MAX_LAST_CHUNKS: usize = 64;

pub(super) struct Capture {
    pipe: ChildStdout,
    /// Whether everything is kept, up to a limit, rather than the end.
    whole: bool,
    kept: Vec<u8>,
}

impl Capture {
    /// Gives the capture, and the end of the pipe that the command writes to.
    pub(super) fn new(whole: bool) -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let pipe = ChildStdout::from_std(OwnedFd::from(reader).into())?;
        Ok((Self { pipe, whole, kept: Vec::new() }, writer))
    }

    /// Reads for as long as it is polled, and returns only if there is too much.
    pub(super) async fn overflow(&mut self) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while !self.has_overflowed() {
            match self.pipe.read(&mut chunk).await {
                Ok(length @ 1..) => self.keep(&chunk[..length]),
                _ => std::future::pending().await,
            }
        }
    }

    /// Takes what is in the pipe without waiting, as a background child may hold it open. `None` is too much.
    pub(super) fn finish(mut self, mask: &Mask) -> Option<String> {
        let mut chunk = vec![0; CHUNK_BYTES];
        for _ in 0..MAX_LAST_CHUNKS {
            match rustix::io::read(&self.pipe, &mut chunk[..]) {
                Ok(length @ 1..) if !self.has_overflowed() => self.keep(&chunk[..length]),
                _ => break,
            }
        }
        let shown = if self.whole { MAX_OUTPUT_BYTES } else { TAIL_BYTES };
        (!self.has_overflowed()).then(|| mask.tail(&self.kept, shown))
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        if !self.whole {
            self.kept.drain(..self.kept.len().saturating_sub(TAIL_BYTES + Mask::MARGIN_BYTES));
        }
    }

    fn has_overflowed(&self) -> bool {
        self.whole && self.kept.len() > MAX_OUTPUT_BYTES
    }
}
