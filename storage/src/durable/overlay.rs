//! An overlay reads from a backend and keeps every write in memory.
//!
//! redb writes to a file to open it, and its read-only mode refuses one that was not closed cleanly.
//! Through an overlay it can open a file that we may not change, or one on a disk that takes no writes.

use std::io;

use parking_lot::{Mutex, MutexGuard};
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub(super) struct Overlay<B> {
    base: B,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    len: u64,
    /// How much of the base has never been cut off.
    base_len: u64,
    /// Offsets and bytes, oldest first. Only opening and closing write, so there are few.
    writes: Vec<(u64, Vec<u8>)>,
}

impl<B: StorageBackend> Overlay<B> {
    pub(super) fn new(base: B) -> Result<Self, BackendError> {
        let len = base.len()?;
        Ok(Self {
            base,
            changes: Mutex::new(Changes {
                len,
                base_len: len,
                writes: Vec::new(),
            }),
        })
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock()
    }
}

/// How many of the `count` bytes at `offset` lie before `end`.
fn before(end: u64, offset: u64, count: usize) -> usize {
    end.saturating_sub(offset).min(count as u64) as usize
}

impl<B: StorageBackend> StorageBackend for Overlay<B> {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes().len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = self.changes();
        if before(changes.len, offset, out.len()) < out.len() {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let (from_base, beyond) = out.split_at_mut(before(changes.base_len, offset, out.len()));
        if !from_base.is_empty() {
            self.base.read(offset, from_base)?;
        }
        beyond.fill(0);
        for (at, bytes) in &changes.writes {
            let source = &bytes[before(offset, *at, bytes.len())..];
            let skipped = before(*at, offset, out.len());
            let shared = source.len().min(out.len() - skipped);
            out[skipped..][..shared].copy_from_slice(&source[..shared]);
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut changes = self.changes();
        changes.len = len;
        changes.base_len = changes.base_len.min(len);
        for (at, bytes) in &mut changes.writes {
            bytes.truncate(before(len, *at, bytes.len()));
        }
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut changes = self.changes();
        changes.len = changes.len.max(offset + data.len() as u64);
        changes.writes.push((offset, data.to_vec()));
        Ok(())
    }

    fn close(&self) -> Result<(), BackendError> {
        self.base.close()
    }
}

#[cfg(test)]
mod tests {
    use redb::backends::InMemoryBackend;

    use super::*;

    #[test]
    fn an_overlay_reads_like_a_file_and_leaves_its_base_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut file = vec![0xff; 64];
            let base = InMemoryBackend::new();
            base.set_len(64).unwrap();
            base.write(0, &file).unwrap();
            let overlay = Overlay::new(base).unwrap();
            for step in 1..20 {
                file.resize(random.usize(32..96), 0);
                overlay.set_len(file.len() as u64).unwrap();
                let at = random.usize(..file.len() - 8);
                file[at..at + 8].fill(step);
                overlay.write(at as u64, &[step; 8]).unwrap();

                let (at, mut seen) = (random.usize(..=file.len() - 24), [1; 24]);
                overlay.read(at as u64, &mut seen).unwrap();
                assert_eq!(seen, file[at..at + 24]);
            }
            let mut base = [0; 64];
            overlay.base.read(0, &mut base).unwrap();
            assert_eq!(base, [0xff; 64]);
        }
    }
}
