//! A [`Seal`] stops a database from changing its file. redb writes as it closes, which a damaged file must be spared.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::{BackendError, StorageBackend};

#[derive(Clone, Debug, Default)]
pub(super) struct Seal(Arc<AtomicBool>);

impl Seal {
    /// A backend that takes changes until the seal is set.
    pub(super) fn cover<B>(&self, base: B) -> Sealable<B> {
        Sealable {
            base,
            seal: self.clone(),
        }
    }

    pub(super) fn set(&self) {
        self.0.store(true, Ordering::Release);
    }

    fn check(&self) -> io::Result<()> {
        if self.0.load(Ordering::Acquire) {
            Err(io::Error::other("the file is sealed"))
        } else {
            Ok(())
        }
    }
}

#[derive(Debug)]
pub(super) struct Sealable<B> {
    base: B,
    seal: Seal,
}

impl<B: StorageBackend> StorageBackend for Sealable<B> {
    fn len(&self) -> Result<u64, BackendError> {
        self.base.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.base.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.seal.check()?;
        self.base.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.base.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.seal.check()?;
        self.base.write(offset, data)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.base.close()
    }
}
