//! The long commands that agents run. Each logs its start, and then waits to be told its status.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::Result;
use wakeful_protocol::grpc::v1;

/// It ends by itself once its folder is gone, so that a failed run leaves nothing behind.
const SCRIPT: &str = r#"echo $$ >>"$0.began"
until [ -s "$0.code" ] || [ ! -e "$0.began" ]; do sleep 0.2; done
exit "$(cat "$0.code")""#;

pub(super) struct Build {
    folder: PathBuf,
    name: String,
}

impl Build {
    /// A name stands for one attempt to start it.
    pub(super) fn new(folder: &Path, name: String) -> Self {
        let folder = folder.into();
        Self { folder, name }
    }

    pub(super) fn spec(&self) -> v1::RunSpec {
        let command = v1::CommandLine {
            arguments: ["sh", "-c", SCRIPT, &self.name].map(String::from).into(),
            directory: self.folder.display().to_string(),
            ..Default::default()
        };
        v1::RunSpec {
            command: Some(command),
            label: Some(self.name.clone()),
            ..Default::default()
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn end_with(&self, code: i32) -> Result<()> {
        Ok(fs::write(self.file("code"), code.to_string())?)
    }

    /// The process id of each time that it began.
    pub(super) fn starts(&self) -> Result<Vec<u32>> {
        match fs::read_to_string(self.file("began")) {
            Ok(log) => Ok(log.lines().map(str::parse).collect::<Result<_, _>>()?),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    }

    /// Its name is in its command line, which tells it from a stranger with a reused id.
    pub(super) fn is_running(&self) -> Result<bool> {
        let line = |id| fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        let mark = format!("\0{}\0", self.name);
        Ok(self.starts()?.into_iter().any(|id| line(id).ends_with(&mark)))
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.name))
    }
}
