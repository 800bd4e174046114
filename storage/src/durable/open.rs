//! Opening the database: at first, when the file must prove to be ours, and again after a failure.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use redb::{Database, Error, StorageBackend};

use super::overlay::Overlay;
use super::tables::{self, Contents};
use super::upgrade::{self, FIRST_FORMAT, FORMAT};
use crate::StoreError;

const CACHE_BYTES: usize = 16 << 20;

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

/// Opens, upgrades or creates the store. Nothing is written until the file is known to be ours, or empty.
pub(super) fn first<B: StorageBackend>(
    path: &Path,
    backends: &mut impl FnMut() -> io::Result<B>,
) -> Result<Opened, StoreError> {
    let not_a_store = |cause: String| StoreError::NotAStore { path: path.to_owned(), cause };
    let contents = guarded(|| {
        let backend = backends()?;
        clear_if_half_created(&backend)?;
        tables::identify(&database(Overlay::new(backend)?)?)
    });
    let opened = match contents {
        Ok(Contents::Format(found @ FIRST_FORMAT..=FORMAT)) => guarded(|| {
            let opened = existing(backends()?)?;
            upgrade::run(&opened.database, found)?;
            Ok(opened)
        }),
        Ok(Contents::Nothing) => guarded(|| {
            let database = database(backends()?)?;
            tables::create(&database, FORMAT)?;
            Ok(Opened { database, sequence: 0 })
        }),
        Ok(Contents::Format(found)) if found > FORMAT => return Err(StoreError::NewerFormat { found, known: FORMAT }),
        Ok(_) => return Err(not_a_store("it is another program's database".into())),
        Err(cause) if blames_the_file(&cause) => return Err(not_a_store(cause.to_string())),
        Err(cause) => Err(cause),
    };
    opened.map_err(|cause| StoreError::during("open its file")(format!("{}: {cause}", path.display())))
}

/// Opens an existing store. This syncs the file, so all that it shows is durable.
pub(super) fn writable<B: StorageBackend>(backends: &mut impl FnMut() -> io::Result<B>) -> Result<Opened, Error> {
    guarded(|| existing(backends()?))
}

/// Opens an existing store without a write or a sync, for reading only.
pub(super) fn read_only<B: StorageBackend>(backends: &mut impl FnMut() -> io::Result<B>) -> Result<Opened, Error> {
    guarded(|| existing(Overlay::new(backends()?)?))
}

/// Runs work on redb, which can panic on a damaged page, and makes an error of a panic.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Corrupted("redb panicked".into())))
}

fn existing(backend: impl StorageBackend) -> Result<Opened, Error> {
    let database = database(backend)?;
    Ok(Opened { sequence: tables::sequence(&database)?, database })
}

fn database(backend: impl StorageBackend) -> Result<Database, Error> {
    Ok(Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(backend)?)
}

fn blames_the_file(error: &Error) -> bool {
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
        && file.iter().zip(REDB_MAGIC).all(|(found, magic)| found == magic || *found == 0)
        && file.iter().skip(REDB_HEADER_BYTES).all(|byte| *byte == 0)
}
