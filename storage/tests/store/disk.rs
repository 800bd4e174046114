//! A disk in memory that can fill up, fail, hold a sync and lose power.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use redb::{BackendError, StorageBackend};
use wakeful_storage::{RedbStore, StoreError};

#[derive(Clone, Debug, Default)]
pub(crate) struct Disk(Arc<(Mutex<Platter>, Condvar)>);

#[derive(Debug, Default)]
pub(crate) struct Platter {
    pub(crate) bytes: Vec<u8>,
    pub(crate) synced: Vec<u8>,
    /// Writes, resizes and syncs so far, failed ones included.
    pub(crate) changes: usize,
    /// Which of those fail, by number.
    pub(crate) failing: std::ops::Range<usize>,
    pub(crate) full: bool,
    pub(crate) unreadable: bool,
    holding_syncs: bool,
    sync_is_held: bool,
    just_resized: bool,
}

impl Disk {
    pub(crate) fn holding(bytes: Vec<u8>) -> Self {
        let disk = Self::default();
        *disk.platter() = Platter { synced: bytes.clone(), bytes, ..Platter::default() };
        disk
    }

    pub(crate) fn open(&self) -> Result<RedbStore, StoreError> {
        let disk = self.clone();
        RedbStore::open_with_backends(move || Ok(disk.clone()))
    }

    pub(crate) fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.0.lock().unwrap()
    }

    /// Lets `good` more changes through, then fails `bad` of them.
    pub(crate) fn fail_after(&self, good: usize, bad: usize) {
        let mut platter = self.platter();
        let first = platter.changes + good;
        platter.failing = first..first.saturating_add(bad);
    }

    /// Runs `cause`, and keeps the sync that it leads to waiting until the result is dropped.
    pub(crate) fn hold_sync(&self, cause: impl FnOnce()) -> HeldSync<'_> {
        self.platter().holding_syncs = true;
        cause();
        drop(self.0.1.wait_while(self.platter(), |platter| !platter.sync_is_held));
        HeldSync(self)
    }

    fn change(&self) -> io::Result<MutexGuard<'_, Platter>> {
        let mut platter = self.platter();
        platter.changes += 1;
        if platter.failing.contains(&(platter.changes - 1)) {
            return Err(io::Error::other("the disk failed"));
        }
        Ok(platter)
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
        let bytes = platter.bytes.get(offset as usize..offset as usize + out.len()).filter(|_| !platter.unreadable);
        out.copy_from_slice(bytes.ok_or_else(|| io::Error::other("the read failed"))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut platter = self.change()?;
        if platter.full && len as usize > platter.bytes.len() {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        platter.bytes.resize(len as usize, 0);
        platter.just_resized = true;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut platter = self.change()?;
        // redb locks readers out while it syncs a resize, so only the sync of a commit is held.
        platter.sync_is_held = !std::mem::take(&mut platter.just_resized) && platter.holding_syncs;
        self.0.1.notify_all();
        let mut platter =
            self.0.1.wait_while(platter, |platter| platter.sync_is_held && platter.holding_syncs).unwrap();
        platter.synced = platter.bytes.clone();
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.change()?.bytes[offset as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }
}
