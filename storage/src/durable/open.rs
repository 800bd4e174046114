//! Opening the database: at first, when the file must prove to be ours, and again after a failure.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use redb::{Database, Error, StorageBackend};

use super::overlay::Overlay;
use super::seal::{Seal, Sealable};
use super::tables::{self, Contents};
use super::upgrade::{self, FIRST_FORMAT, FORMAT};
use crate::StoreError;

/// A running thread is never read again, and the system caches the file too.
const CACHE_BYTES: usize = 4 << 20;

/// redb creates a file by sizing it, writing a header, and only then writing this at its start.
const REDB_MAGIC: &[u8] = b"redb\x1a\x0a\xa9\x0d\x0a";
const REDB_HEADER_BYTES: usize = 512;
/// redb creates no file larger than this.
const MAX_NEW_FILE_BYTES: u64 = 2 << 20;

/// An open database, and the sequence that it held when it was opened.
pub(super) struct Opened {
    pub(super) database: Database,
    pub(super) sequence: u64,
}

/// What the file may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expect {
    /// One was created here, so an empty file is a loss.
    Store,
    StoreOrNothing,
}

/// Makes each opening of one file.
pub(super) struct Opener<F> {
    path: PathBuf,
    /// Holds the file's lock, if there is one.
    backends: F,
    /// That of the latest writable opening.
    seal: Seal,
}

impl<B: StorageBackend, F: FnMut() -> io::Result<B>> Opener<F> {
    pub(super) fn new(path: &Path, backends: F) -> Self {
        Self {
            path: path.to_owned(),
            backends,
            seal: Seal::default(),
        }
    }

    /// Opens, upgrades or creates the store. Nothing is written until the file is known to be ours and whole, or new.
    pub(super) fn first(&mut self, expect: Expect) -> Result<Opened, StoreError> {
        let opened = match self.inspect(expect)? {
            Some(format) => guarded(|| {
                let opened = self.writable()?;
                upgrade::run(&opened.database, format)?;
                Ok(opened)
            }),
            None => guarded(|| {
                let database = database(self.sealable()?)?;
                tables::create(&database, FORMAT)?;
                Ok(Opened { database, sequence: 0 })
            }),
        };
        opened.map_err(|cause| self.failure(&cause))
    }

    /// Opens an existing store. This syncs the file, so all that it shows is durable.
    pub(super) fn writable(&mut self) -> Result<Opened, Error> {
        guarded(|| existing(self.sealable()?))
    }

    /// Opens an existing store without a write or a sync, for reading only.
    pub(super) fn read_only(&mut self) -> Result<Opened, Error> {
        guarded(|| existing(Overlay::new((self.backends)()?)?))
    }

    /// Keeps the database that is open from changing the file again.
    pub(super) fn seal(&self) {
        self.seal.set();
    }

    /// Reads the whole of a store that was in use, and gives its refusal if it is damaged or emptied.
    pub(super) fn find_damage(&mut self) -> Option<StoreError> {
        self.inspect(Expect::Store)
            .err()
            .filter(|error| !matches!(error, StoreError::Io { .. }))
    }

    /// Checks every page, and gives the store's format; `None` if there is no store yet.
    fn inspect(&mut self, expect: Expect) -> Result<Option<u64>, StoreError> {
        let contents = guarded(|| {
            let backend = (self.backends)()?;
            if expect == Expect::StoreOrNothing {
                clear_if_half_created(&backend)?;
            }
            tables::identify(&verified(Overlay::new(backend)?)?)
        });
        let path = self.path.clone();
        match contents.map_err(|cause| self.failure(&cause))? {
            Contents::Format(found @ FIRST_FORMAT..=FORMAT) => Ok(Some(found)),
            Contents::Format(found) if found > FORMAT => Err(StoreError::NewerFormat { found, known: FORMAT }),
            Contents::Nothing if expect == Expect::Store => Err(StoreError::Lost { path }),
            Contents::Nothing => Ok(None),
            _ => Err(StoreError::NotAStore {
                path,
                cause: "it is another program's database".into(),
            }),
        }
    }

    fn sealable(&mut self) -> io::Result<Sealable<B>> {
        self.seal = Seal::default();
        Ok(self.seal.cover((self.backends)()?))
    }

    fn failure(&self, cause: &Error) -> StoreError {
        if blames_the_file(cause) {
            return StoreError::NotAStore {
                path: self.path.clone(),
                cause: cause.to_string(),
            };
        }
        StoreError::during("open its file")(format!("{}: {cause}", self.path.display()))
    }
}

/// Runs work on redb, which can panic on a damaged page, and makes an error of a panic.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Corrupted("a page cannot be read".into())))
}

fn existing(backend: impl StorageBackend) -> Result<Opened, Error> {
    let database = database(backend)?;
    Ok(Opened {
        sequence: tables::sequence(&database)?,
        database,
    })
}

fn database(backend: impl StorageBackend) -> Result<Database, Error> {
    Ok(Database::builder()
        .set_cache_size(CACHE_BYTES)
        .create_with_backend(backend)?)
}

/// Opens a database if every page in use matches its checksum. A plain opening trusts them all.
fn verified(backend: impl StorageBackend) -> Result<Database, Error> {
    Ok(Database::builder()
        .set_cache_size(CACHE_BYTES)
        .set_check_integrity_on_open(true)
        .create_with_backend(backend)?)
}

/// Whether an error points to what the file holds, and not to the disk under it.
pub(super) fn blames_the_file(error: &Error) -> bool {
    match error {
        Error::Io(cause) => matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof),
        Error::Corrupted(_) | Error::UpgradeRequired(_) => true,
        _ => false,
    }
}

/// Empties a file whose creation a crash cut short, which redb would refuse for ever.
fn clear_if_half_created(backend: &impl StorageBackend) -> Result<(), Error> {
    let len = backend.len()?;
    if (1..=MAX_NEW_FILE_BYTES).contains(&len) {
        let mut bytes = vec![0; len as usize];
        backend.read(0, &mut bytes)?;
        if is_half_created(&bytes) {
            backend.set_len(0)?;
        }
    }
    Ok(())
}

/// Whether the magic number is incomplete and nothing follows the header, so no data can be lost.
fn is_half_created(file: &[u8]) -> bool {
    !file.starts_with(REDB_MAGIC)
        && file
            .iter()
            .zip(REDB_MAGIC)
            .all(|(found, magic)| found == magic || *found == 0)
        && file.iter().skip(REDB_HEADER_BYTES).all(|byte| *byte == 0)
}
