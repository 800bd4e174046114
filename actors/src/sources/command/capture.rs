//! Reads one of a command's pipes into bounded memory.

use std::{io, os::fd::OwnedFd};

use tokio::{io::AsyncReadExt, process::ChildStdout};
use wakeful_rules::{commands::Mask, source::CaptureMode};

const CHUNK_BYTES: usize = 16 * 1024;
/// No pipe holds more than 1 MiB, so anything past that comes from a process that escaped the kill.
const MAX_LAST_CHUNKS: usize = 64;

pub(super) struct Capture {
    pipe: ChildStdout,
    mode: CaptureMode,
    /// The most that is shown.
    limit: usize,
    kept: Vec<u8>,
}

impl Capture {
    /// Keeps the last `bytes`. Gives the end of the pipe that the command writes to, too.
    pub(super) fn tail(bytes: usize) -> io::Result<(Self, io::PipeWriter)> {
        Self::new(CaptureMode::Tail, bytes)
    }

    /// Keeps everything, and overflows past `bytes`.
    pub(super) fn whole(bytes: usize) -> io::Result<(Self, io::PipeWriter)> {
        Self::new(CaptureMode::Whole, bytes)
    }

    fn new(mode: CaptureMode, limit: usize) -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let pipe = ChildStdout::from_std(OwnedFd::from(reader).into())?;
        Ok((
            Self {
                pipe,
                mode,
                limit,
                kept: Vec::new(),
            },
            writer,
        ))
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
        (!self.has_overflowed()).then(|| mask.tail(&self.kept, self.limit))
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        if self.mode == CaptureMode::Tail {
            self.kept
                .drain(..self.kept.len().saturating_sub(self.limit + Mask::MARGIN_BYTES));
        }
    }

    fn has_overflowed(&self) -> bool {
        self.mode == CaptureMode::Whole && self.kept.len() > self.limit
    }
}
