//! The file's formats, and the steps that bring an older one up to date.

use redb::{Database, Error, WriteTransaction};

use super::tables;

/// Turns the contents of one format into those of the next.
type Step = fn(&WriteTransaction) -> Result<(), Error>;

pub(super) const FIRST_FORMAT: u64 = 1;

/// One for each later format, in order.
const STEPS: &[Step] = &[to_format_2];

/// The format that this release writes.
pub(super) const FORMAT: u64 = FIRST_FORMAT + STEPS.len() as u64;

/// Only the number changes. It keeps out the readers of format 1, which take a record that is new to them for damage.
fn to_format_2(_: &WriteTransaction) -> Result<(), Error> {
    Ok(())
}

/// Takes every step after format `found` in one transaction, so a crash leaves the old format or the new one, whole.
pub(super) fn run(database: &Database, found: u64) -> Result<(), Error> {
    if found == FORMAT {
        return Ok(());
    }
    let transaction = tables::begin_write(database)?;
    for step in &STEPS[(found - FIRST_FORMAT) as usize..] {
        step(&transaction)?;
    }
    tables::set_format(&transaction, FORMAT)?;
    transaction.commit()?;
    tracing::info!(from = found, to = FORMAT, "upgraded the store's format");
    Ok(())
}
