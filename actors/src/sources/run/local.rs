//! The real [`Machine`]. It keeps a folder for each long command.

use std::{fs, io, path::PathBuf, sync::Arc};

use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use rustix::process::Pid;
use tempfile::TempDir;
use wakeful_protocol::{CommandLine, Environment, Error, OutputPart, WatchId};
use wakeful_rules::{commands::Mask, source::ProcessState};

use super::{
    Machine, Release, RunStatus,
    folder::{RunFolder, unless_absent},
    kill, launch, output,
    output::Output,
    table,
};
use crate::sources::Secrets;

pub(crate) struct LocalMachine {
    root: Root,
    secrets: Secrets,
}

enum Root {
    /// Runs are kept in this folder, where a later runtime finds them.
    Lasting(PathBuf),
    /// The folder is made for the first run, and goes with the runtime.
    Temporary(Mutex<Option<TempDir>>),
}

impl LocalMachine {
    pub(crate) fn new(folder: Option<PathBuf>, secrets: Secrets) -> io::Result<Self> {
        let root = match folder {
            // A command runs in another directory.
            Some(folder) => Root::Lasting(std::path::absolute(folder)?),
            None => Root::Temporary(Mutex::default()),
        };
        Ok(Self { root, secrets })
    }

    fn folder(&self, run: &WatchId) -> io::Result<RunFolder> {
        let root = match &self.root {
            Root::Lasting(root) => root.clone(),
            Root::Temporary(made) => {
                let mut made = made.lock();
                let root = made.take().map_or_else(|| TempDir::with_prefix("wakeful-runs-"), Ok)?;
                made.insert(root).path().into()
            }
        };
        Ok(RunFolder::new(root.join(run.as_str())))
    }

    async fn in_folder<T: Send + 'static>(
        &self,
        run: &WatchId,
        work: impl FnOnce(&RunFolder) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let folder = self.folder(run)?;
        blocking(move || work(&folder)).await
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

impl Machine for LocalMachine {
    fn prepare<'a>(
        &'a self,
        run: &'a WatchId,
        command: &'a CommandLine,
        environment: Environment,
    ) -> BoxFuture<'a, Result<Release, Error>> {
        Box::pin(async move {
            let no_folder = |cause| Error::unavailable(format!("there is no folder for the command's output: {cause}"));
            launch::launch(
                self.folder(run).map_err(no_folder)?,
                command,
                environment,
                &self.secrets,
            )
            .await
        })
    }

    fn status<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, io::Result<RunStatus>> {
        Box::pin(self.in_folder(run, |folder| {
            let state = folder.state()?;
            let output = Output::of(folder)?;
            Ok(RunStatus {
                state,
                length: output.length(),
                log: output.log.map(|path| path.display().to_string()),
            })
        }))
    }

    fn read<'a>(&'a self, run: &'a WatchId, offset: u64, mask: Arc<Mask>) -> BoxFuture<'a, io::Result<OutputPart>> {
        Box::pin(self.in_folder(run, move |folder| {
            let read = || Output::of(folder)?.read(offset, &folder.mask(&mask)?);
            // A part can be removed between being listed and being read.
            unless_absent(read())?.map_or_else(read, Ok)
        }))
    }

    fn end<'a>(&'a self, run: &'a WatchId, mask: Arc<Mask>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let ended = self.in_folder(run, move |folder| {
                if output::is_assembled(folder) {
                    return Ok(());
                }
                kill::end(folder)?;
                output::assemble(folder, &folder.mask(&mask)?)
            });
            if let Err(error) = ended.await {
                tracing::warn!(watch = %run, %error, "a long command could not be ended, or its output not be kept");
            }
        })
    }

    fn remove<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let removed = self.in_folder(run, |folder| {
                if !output::is_assembled(folder) {
                    kill::end(folder)?;
                }
                unless_absent(fs::remove_dir_all(folder.path()))
            });
            if let Err(error) = removed.await {
                tracing::warn!(watch = %run, %error, "a long command's output could not be removed");
            }
        })
    }

    fn process(&self, pid: u32) -> BoxFuture<'_, ProcessState> {
        Box::pin(async move {
            let Some(id) = Pid::from_raw(pid.cast_signed()) else {
                return ProcessState::Absent;
            };
            match blocking(move || table::one(id)).await {
                Ok(Some(process)) if process.is_zombie => ProcessState::Zombie,
                Ok(Some(table::Process { began, name, .. })) => ProcessState::Running { began, name },
                Ok(None) => ProcessState::Absent,
                Err(cause) => ProcessState::Unreadable(cause.to_string()),
            }
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let Root::Temporary(made) = &self.root else { return };
            let Some(root) = made.lock().take() else { return };
            let entries = fs::read_dir(root.path()).into_iter().flatten().flatten();
            let folders: Vec<_> = entries.map(|entry| RunFolder::new(entry.path())).collect();
            join_all(folders.into_iter().map(|folder| blocking(move || kill::end(&folder)))).await;
        })
    }
}
