//! A long command's output: in parts while it runs, and in one file once it has ended. An offset means the same in both.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use wakeful_protocol::OutputPart;
use wakeful_rules::{commands::Mask, source::last_frames};

use super::folder::{IDS, RunFolder, unless_absent};

/// How much is kept of its start.
pub(super) const HEAD_BYTES: u64 = 1 << 20;
/// How much is kept of its end, with the line that marks the gap.
pub(super) const TAIL_BYTES: u64 = 64 << 20;
const GAP_LINE_BYTES: u64 = 64;
const CHUNK_BYTES: u64 = 256 << 10;

const LOG: &str = "output.log";
const DRAFT: &str = "output.draft";
const LENGTH: &str = "length";

/// Some of the output, and where it is.
struct Piece {
    start: u64,
    end: u64,
    file: PathBuf,
    position: u64,
}

pub(super) struct Output {
    /// In order, perhaps with gaps.
    pieces: Vec<Piece>,
    /// The one file, once there is that.
    pub(super) log: Option<PathBuf>,
}

impl Output {
    pub(super) fn of(folder: &RunFolder) -> io::Result<Self> {
        let log = folder.file(LOG);
        let Some(found) = unless_absent(fs::metadata(&log))? else {
            return Ok(Self {
                pieces: parts(folder)?,
                log: None,
            });
        };
        let size = found.len();
        let length = fs::read_to_string(folder.file(LENGTH))?.parse().unwrap_or(size);
        let piece = |start, end, position| Piece {
            start,
            end,
            file: log.clone(),
            position,
        };
        let pieces = match tail_start(length) {
            Some(start) => vec![
                piece(0, HEAD_BYTES, 0),
                piece(start, length, size.saturating_sub(length - start)),
            ],
            None => vec![piece(0, size, 0)],
        };
        Ok(Self { pieces, log: Some(log) })
    }

    pub(super) fn length(&self) -> u64 {
        self.pieces.last().map_or(0, |piece| piece.end)
    }

    /// Reads whole lines, as a terminal would leave them. One that is still being written comes alone.
    pub(super) fn read(&self, offset: u64, mask: &Mask) -> io::Result<OutputPart> {
        let (start, mut bytes) = self.chunk(offset, u64::MAX)?;
        let end = start + bytes.len() as u64;
        let reaches_end = end >= self.length();
        let is_full = bytes.len() as u64 == CHUNK_BYTES;
        let may_go_on = if reaches_end { self.log.is_none() } else { is_full };
        if may_go_on {
            bytes.truncate(readable_part(&bytes, mask));
        }
        let mut part = OutputPart::default();
        part.text = mask.tail(&last_frames(&bytes), usize::MAX);
        part.skipped = start - offset;
        part.next_offset = start + bytes.len() as u64;
        part.is_last = reaches_end && self.log.is_some();
        Ok(part)
    }

    /// The first bytes that are kept from `offset` to `limit`, up to any gap, and where they start.
    fn chunk(&self, offset: u64, limit: u64) -> io::Result<(u64, Vec<u8>)> {
        let pieces = || self.pieces.iter().filter(|piece| piece.end > offset);
        let start = pieces().next().map_or(offset, |piece| piece.start.max(offset));
        let limit = limit.min(start.saturating_add(CHUNK_BYTES));
        let mut bytes = Vec::new();
        for piece in pieces() {
            let from = start + bytes.len() as u64;
            if piece.start > from || from >= limit {
                break;
            }
            let done = bytes.len();
            bytes.resize(done + (piece.end.min(limit) - from) as usize, 0);
            File::open(&piece.file)?.read_exact_at(&mut bytes[done..], piece.position + from - piece.start)?;
        }
        Ok((start, bytes))
    }

    fn copy(&self, mut offset: u64, end: u64, mask: &Mask, to: &mut File) -> io::Result<()> {
        // The end of each chunk is held back, since a secret may begin there.
        let mut held = Vec::new();
        while offset < end {
            let (start, bytes) = self.chunk(offset, end)?;
            if bytes.is_empty() {
                break;
            }
            offset = start + bytes.len() as u64;
            held.extend(bytes);
            mask.hide(&mut held);
            to.write_all(held.drain(..held.len().saturating_sub(Mask::MARGIN_BYTES)).as_slice())?;
        }
        to.write_all(&held)
    }
}

/// How much can be read of output that may go on.
fn readable_part(bytes: &[u8], mask: &Mask) -> usize {
    let last = |end: u8| bytes.iter().rposition(|byte| *byte == end);
    if let Some(end) = last(b'\n').or_else(|| last(b'\r')) {
        return end + 1;
    }
    let is_full = bytes.len() as u64 == CHUNK_BYTES;
    let splits_a_character = str::from_utf8(bytes).is_err_and(|fault| fault.error_len().is_none());
    let must_wait = splits_a_character || mask.ends_within_a_secret(bytes);
    if must_wait && !is_full { 0 } else { bytes.len() }
}

/// Where the end that is kept begins, if not all of so much output is.
fn tail_start(length: u64) -> Option<u64> {
    (length > HEAD_BYTES + TAIL_BYTES).then(|| length - TAIL_BYTES + GAP_LINE_BYTES)
}

fn parts(folder: &RunFolder) -> io::Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for entry in unless_absent(fs::read_dir(folder.path()))?.into_iter().flatten() {
        let entry = entry?;
        let start = entry.file_name().to_str().and_then(|name| name.parse::<u64>().ok());
        if let Some((start, found)) = start.zip(unless_absent(entry.metadata())?) {
            pieces.push(Piece {
                start,
                end: start + found.len(),
                file: entry.path(),
                position: 0,
            });
        }
    }
    pieces.sort_by_key(|piece| piece.start);
    Ok(pieces)
}

/// Whether [`assemble`] has finished. It removes the first part last.
pub(super) fn is_assembled(folder: &RunFolder) -> bool {
    matches!(folder.file("0").try_exists(), Ok(false))
}

/// Makes one file of the parts, with known secrets hidden. Nothing may still be writing them.
pub(super) fn assemble(folder: &RunFolder, mask: &Mask) -> io::Result<()> {
    let turn = File::open(folder.file(IDS))?;
    turn.lock()?;
    let output = Output::of(folder)?;
    if output.log.is_none() {
        write_log(folder, &output, mask).inspect_err(|_| _ = fs::remove_file(folder.file(DRAFT)))?;
    }
    parts(folder)?
        .iter()
        .rev()
        .try_for_each(|part| fs::remove_file(&part.file))
}

fn write_log(folder: &RunFolder, output: &Output, mask: &Mask) -> io::Result<()> {
    let length = output.length();
    let mut draft = folder.create_file(DRAFT)?;
    match tail_start(length) {
        Some(start) => {
            output.copy(0, HEAD_BYTES, mask, &mut draft)?;
            write!(draft, "\n[wakeful: {} bytes were not kept]\n", start - HEAD_BYTES)?;
            output.copy(start, length, mask, &mut draft)?;
        }
        None => output.copy(0, length, mask, &mut draft)?,
    }
    write!(folder.create_file(LENGTH)?, "{length}")?;
    fs::rename(folder.file(DRAFT), folder.file(LOG))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(parts: &[(u64, &[u8])]) -> (tempfile::TempDir, RunFolder) {
        let temporary = tempfile::tempdir().unwrap();
        let folder = RunFolder::new(temporary.path().into());
        folder.create_file(IDS).unwrap();
        for (start, bytes) in parts {
            fs::write(folder.file(&start.to_string()), bytes).unwrap();
        }
        (temporary, folder)
    }

    fn read(folder: &RunFolder, offset: u64) -> OutputPart {
        Output::of(folder).unwrap().read(offset, &Mask::default()).unwrap()
    }

    #[test]
    fn a_line_that_is_still_being_written_comes_alone() {
        let (_temporary, folder) = folder_with(&[(0, b"one\ntw"), (6, b"o\nthr")]);
        let part = read(&folder, 0);
        assert_eq!((&*part.text, part.next_offset, part.is_last), ("one\ntwo\n", 8, false));
        assert_eq!(read(&folder, 8).text, "thr");
        assemble(&folder, &Mask::default()).unwrap();
        let part = read(&folder, 8);
        assert_eq!((&*part.text, part.is_last, is_assembled(&folder)), ("thr", true, true));
    }

    #[test]
    fn half_a_secret_or_half_a_character_waits_for_the_rest() {
        let mut mask = Mask::default();
        mask.add("SESAME");
        for printed in [&b"open SESA"[..], b"caf\xc3"] {
            let (_temporary, folder) = folder_with(&[(0, printed)]);
            assert_eq!(Output::of(&folder).unwrap().read(0, &mask).unwrap().next_offset, 0);
        }
    }

    #[test]
    fn a_gap_is_counted() {
        let (_temporary, folder) = folder_with(&[(0, b"head"), (100, b"tail\n")]);
        assert_eq!(read(&folder, 0).text, "head");
        let part = read(&folder, 4);
        assert_eq!((&*part.text, part.skipped, part.next_offset), ("tail\n", 96, 105));
    }

    #[test]
    fn a_secret_is_hidden_in_the_file_wherever_a_chunk_ends() {
        let printed = [&vec![b'.'; CHUNK_BYTES as usize - 3][..], b"SESAME!"].concat();
        let (_temporary, folder) = folder_with(&[(0, &printed)]);
        let mut mask = Mask::default();
        mask.add("SESAME");
        assemble(&folder, &mask).unwrap();
        assert!(fs::read_to_string(folder.file(LOG)).unwrap().ends_with(".******!"));
    }
}
