//! The node's log: standard error in the foreground, and a [`CappedFile`] when a command started it.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::PathBuf,
    sync::Mutex,
};

use tracing_subscriber::EnvFilter;
use wakeful_protocol::Error;

use crate::{environment, home::open_private};

const MAX_LOG_BYTES: u64 = 2 << 20;

/// Sends the log to `file`, or else to standard error. `WAKEFUL_LOG` filters it.
pub(super) fn install(file: Option<PathBuf>) -> Result<(), Error> {
    let filter = environment::variable("WAKEFUL_LOG").unwrap_or_else(|| "warn,wakeful=info".into());
    let filter = EnvFilter::try_new(filter)
        .map_err(|cause| Error::invalid(format!("WAKEFUL_LOG is not a filter like `wakeful=debug`: {cause}")))?;
    // The WebSocket library would log whole frames, which can hold a secret.
    let filter = filter.add_directive("tungstenite=warn".parse().expect("it is a directive"));
    // Reporting a failed write would panic where standard error is a closed pipe.
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .log_internal_errors(false);
    let Some(path) = file else {
        log.with_ansi(io::stderr().is_terminal()).with_writer(io::stderr).init();
        return Ok(());
    };
    let file = CappedFile::open(path.clone(), MAX_LOG_BYTES)
        .map_err(|cause| Error::unavailable(format!("cannot open the log {}: {cause}", path.display())))?;
    log.with_ansi(false).with_writer(Mutex::new(file)).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

/// A file that, when it is full, replaces its one predecessor (`NAME.1`) and starts again.
struct CappedFile {
    path: PathBuf,
    file: File,
    length: u64,
    cap: u64,
}

impl CappedFile {
    fn open(path: PathBuf, cap: u64) -> io::Result<Self> {
        let file = open_private(&path)?;
        Ok(Self {
            length: file.metadata()?.len(),
            path,
            file,
            cap,
        })
    }
}

impl Write for CappedFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.length > 0 && self.length + line.len() as u64 > self.cap {
            // Someone may have deleted the log, and then there is nothing to keep.
            if self.path.exists() {
                fs::rename(&self.path, self.path.with_added_extension("1"))?;
            }
            *self = Self::open(self.path.clone(), self.cap)?;
        }
        let written = self.file.write(line)?;
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_keeps_two_files_of_the_newest_lines_across_restarts() {
        let folder = tempfile::tempdir().unwrap();
        for lines in [&["1\n", "2\n", "3\n"][..], &["4\n", "5\n"]] {
            let mut log = CappedFile::open(folder.path().join("log"), 4).unwrap();
            for line in lines {
                log.write_all(line.as_bytes()).unwrap();
            }
        }
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!([read("log.1"), read("log")], ["3\n4\n", "5\n"]);
    }
}
