//! A disk in memory that can fill up, fail, hold a sync and lose power.
//!
//! It logs every *change* (a write, a resize or a sync), so one run can be *cut* afterwards at any of them. Reads see
//! the cache, which holds every write; a cut leaves what was synced, and whatever a *fate* makes of the rest.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard},
};

use fastrand::Rng;
use redb::{BackendError, StorageBackend};
use wakeful_storage::{RedbStore, StoreError};

const SECTOR: usize = 512;

#[derive(Clone, Debug, Default)]
pub(crate) struct Disk(Arc<(Mutex<Platter>, Condvar)>);

#[derive(Debug, Default)]
pub(crate) struct Platter {
    pub(crate) bytes: Vec<u8>,
    original: Vec<u8>,
    log: Vec<Change>,
    /// Which changes fail, by number.
    failing: std::ops::Range<usize>,
    pub(crate) full: bool,
    pub(crate) unreadable: bool,
    holding_syncs: bool,
    sync_is_held: bool,
    just_resized: bool,
}

#[derive(Debug)]
enum Change {
    Write {
        offset: usize,
        data: Vec<u8>,
    },
    Resize(usize),
    Sync,
    /// As on Linux, the writes before it stay readable, and no later sync tries them again.
    FailedSync,
    FailedResize,
}

/// What becomes of changes that were not synced.
pub(crate) enum Fate {
    Dropped,
    /// Each is dropped, kept or torn, whatever becomes of the others.
    Random(Rng),
}

impl Fate {
    pub(crate) fn seeded(seed: usize) -> Self {
        Self::Random(Rng::with_seed(seed as u64))
    }

    fn befall(&mut self, change: &Change, image: &mut Vec<u8>) {
        let Self::Random(rng) = self else { return };
        match (change, rng.u8(..6)) {
            (_, 0 | 1) => {}
            (Change::Write { offset, data }, tear @ (2 | 3)) => {
                let piece = if tear == 2 {
                    SECTOR
                } else {
                    rng.usize(1..=data.len().clamp(1, SECTOR).div_ceil(4))
                };
                for (index, part) in data.chunks(piece).enumerate().filter(|_| rng.bool()) {
                    overwrite(image, offset + index * piece, part);
                }
            }
            _ => change.apply(image),
        }
    }
}

impl Change {
    fn apply(&self, image: &mut Vec<u8>) {
        match self {
            Self::Write { offset, data } => overwrite(image, *offset, data),
            Self::Resize(len) => {
                // Far faster than `resize` in a debug build.
                let old = std::mem::replace(image, vec![0; *len]);
                overwrite(image, 0, &old);
            }
            Self::Sync | Self::FailedSync | Self::FailedResize => {}
        }
    }
}

/// What lies past the end is lost, as it is when the resize before it was.
fn overwrite(image: &mut [u8], offset: usize, data: &[u8]) {
    let room = image.get_mut(offset..).unwrap_or_default();
    let len = room.len().min(data.len());
    room[..len].copy_from_slice(&data[..len]);
}

impl Platter {
    fn fails_next(&self) -> bool {
        self.failing.contains(&self.log.len())
    }

    fn record(&mut self, change: Change, failed: bool) -> Result<(), BackendError> {
        change.apply(&mut self.bytes);
        self.log.push(change);
        if failed {
            Err(io::Error::other("the disk failed").into())
        } else {
            Ok(())
        }
    }
}

impl Disk {
    pub(crate) fn holding(bytes: Vec<u8>) -> Self {
        let disk = Self::default();
        *disk.platter() = Platter {
            original: bytes.clone(),
            bytes,
            ..Platter::default()
        };
        disk
    }

    pub(crate) fn open(&self) -> Result<RedbStore, StoreError> {
        let disk = self.clone();
        RedbStore::open_with_backends(move || Ok(disk.clone()))
    }

    pub(crate) fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.0.lock().unwrap()
    }

    /// The changes so far, failed ones included.
    pub(crate) fn changes(&self) -> usize {
        self.platter().log.len()
    }

    /// The disk as it would be had the power gone after that many changes.
    pub(crate) fn cut(&self, changes: usize, mut fate: Fate) -> Self {
        let platter = self.platter();
        let (mut image, mut unsynced) = (platter.original.clone(), Vec::<&Change>::new());
        for change in &platter.log[..changes] {
            match change {
                Change::Sync => {
                    for change in unsynced.drain(..) {
                        change.apply(&mut image);
                    }
                }
                Change::FailedSync => {
                    for write in unsynced.extract_if(.., |change| matches!(change, Change::Write { .. })) {
                        fate.befall(write, &mut image);
                    }
                }
                _ => unsynced.push(change),
            }
        }
        for change in unsynced {
            fate.befall(change, &mut image);
        }
        Self::holding(image)
    }

    /// Lets `good` more changes through, then fails `bad` of them.
    pub(crate) fn fail_after(&self, good: usize, bad: usize) {
        let mut platter = self.platter();
        let first = platter.log.len() + good;
        platter.failing = first..first.saturating_add(bad);
    }

    /// Runs `cause`, and keeps the sync that it leads to waiting until the result is dropped.
    pub(crate) fn hold_sync(&self, cause: impl FnOnce()) -> HeldSync<'_> {
        self.platter().holding_syncs = true;
        cause();
        drop(self.0.1.wait_while(self.platter(), |platter| !platter.sync_is_held));
        HeldSync(self)
    }
}

pub(crate) struct HeldSync<'a>(&'a Disk);

impl Drop for HeldSync<'_> {
    fn drop(&mut self) {
        self.0.platter().holding_syncs = false;
        self.0.0.1.notify_all();
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.platter().bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let platter = self.platter();
        let bytes = platter
            .bytes
            .get(offset as usize..offset as usize + out.len())
            .filter(|_| !platter.unreadable);
        out.copy_from_slice(bytes.ok_or_else(|| io::Error::other("the read failed"))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut platter = self.platter();
        if platter.fails_next() {
            return platter.record(Change::FailedResize, true);
        }
        if platter.full && len as usize > platter.bytes.len() {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        platter.just_resized = true;
        platter.record(Change::Resize(len as usize), false)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut platter = self.platter();
        if platter.fails_next() {
            return platter.record(Change::FailedSync, true);
        }
        // redb locks readers out while it syncs a resize, so only the sync of a commit is held.
        platter.sync_is_held = !platter.just_resized && platter.holding_syncs;
        platter.just_resized = false;
        self.0.1.notify_all();
        let mut platter = self
            .0
            .1
            .wait_while(platter, |platter| platter.sync_is_held && platter.holding_syncs)
            .unwrap();
        platter.sync_is_held = false;
        platter.record(Change::Sync, false)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut platter = self.platter();
        assert!(
            offset as usize + data.len() <= platter.bytes.len(),
            "a write past the end"
        );
        // Every other failed write gets halfway first.
        let failed = platter.fails_next();
        let len = if failed {
            platter.log.len() % 2 * data.len() / 2
        } else {
            data.len()
        };
        platter.record(
            Change::Write {
                offset: offset as usize,
                data: data[..len].to_vec(),
            },
            failed,
        )
    }
}
