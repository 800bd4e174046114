//! The store's file and its lock. redb's own lock ends with each opening of the database, which
//! would let a second node in during a reopening; this one lasts as long as any clone.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use redb::{BackendError, StorageBackend};

use super::open::Expect;
use crate::StoreError;

#[derive(Clone, Debug)]
pub(super) struct LockedFile(Arc<Lock>);

#[derive(Debug)]
struct Lock {
    file: File,
}

impl LockedFile {
    pub(super) fn open(path: &Path, expect: Expect) -> Result<Self, StoreError> {
        let failed =
            |operation, cause: io::Error| StoreError::during(operation)(format!("{}: {cause}", path.display()));
        let create = expect == Expect::StoreOrNothing;
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(create)
            .truncate(false)
            .mode(0o600)
            .open(path);
        let file = file.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound if !create => StoreError::Lost { path: path.to_owned() },
            _ => failed("open its file", cause),
        })?;
        file.try_lock().map_err(|refusal| match refusal {
            TryLockError::WouldBlock => StoreError::Locked { path: path.to_owned() },
            TryLockError::Error(cause) => failed("lock its file", cause),
        })?;
        let lock = Lock { file };
        sync_name_if_new(&lock.file, path).map_err(|cause| failed("create its file", cause))?;
        Ok(Self(Arc::new(lock)))
    }
}

/// A new file survives a power loss only once its directory is synced.
fn sync_name_if_new(file: &File, path: &Path) -> io::Result<()> {
    if file.metadata()?.len() == 0
        && let Some(directory) = path.canonicalize()?.parent()
    {
        File::open(directory)?.sync_all()?;
    }
    Ok(())
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child process shares the lock between its fork and its exec.
        let _ = self.file.unlock();
    }
}

impl StorageBackend for LockedFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.file.metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        Ok(self.0.file.read_exact_at(out, offset)?)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        Ok(self.0.file.set_len(len)?)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.0.file.sync_data()?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        Ok(self.0.file.write_all_at(data, offset)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_is_held_between_openings_of_the_database() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("store");
        let open = || LockedFile::open(&path, Expect::StoreOrNothing);
        let file = open().unwrap();
        redb::Database::builder()
            .create_with_backend(file.clone())
            .unwrap()
            .close()
            .unwrap();
        assert_eq!(open().unwrap_err(), StoreError::Locked { path: path.clone() });
        drop(file);
        open().unwrap();
    }
}
