//! A node's [`Home`]: the private folder with its configuration, store, socket, log and locks.
//!
//! A node holds the **node lock** until its process ends, so a free lock means that the store is free too. A client
//! holds the **start lock** while it starts or stops a node, and so does `serve` until it has the node lock.

use std::{
    env, fmt,
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{
    net::{UnixListener, UnixStream},
    time::{Instant, sleep},
};
use wakeful_protocol::Error;

const CONFIG: &str = "config.toml";
const STORE: &str = "store.redb";
const SOCKET: &str = "node.sock";
const LOG: &str = "node.log";
const RUNS: &str = "runs";
const DASHBOARD: &str = "dashboard.json";
const CLUSTER: &str = "cluster";
const NODE_LOCK: &str = "node.lock";
const START_LOCK: &str = "start.lock";

/// A socket's address holds 104 bytes on macOS, and 108 on Linux.
const MAX_SOCKET_PATH: usize = 100;
/// How often to look again at a lock or a socket.
pub(crate) const RETRY: Duration = Duration::from_millis(20);

#[derive(Clone, Debug)]
pub(crate) struct Home(PathBuf);

impl Home {
    /// `WAKEFUL_HOME`, else the platform's state folder. It need not exist.
    pub(crate) fn locate() -> Result<Self, Error> {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let state = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".local/state"
        };
        let platform = || {
            set("XDG_STATE_HOME")
                .filter(|dir| dir.is_absolute())
                .or(Some(env::home_dir()?.join(state)))
        };
        let path = set("WAKEFUL_HOME")
            .or_else(|| Some(platform()?.join("wakeful")))
            .ok_or_else(|| Error::invalid("there is no home folder to keep state in; set WAKEFUL_HOME"))?;
        // A `~` that was quoted, or set in a JSON file, reaches us unexpanded.
        let path = match (path.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(user_home)) => user_home.join(rest),
            _ => path,
        };
        std::path::absolute(&path)
            .map(Self)
            .map_err(|cause| Self(path).failure("find", cause))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn config(&self) -> PathBuf {
        self.0.join(CONFIG)
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.0.join(STORE)
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.0.join(SOCKET)
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.0.join(LOG)
    }

    pub(crate) fn runs(&self) -> PathBuf {
        self.0.join(RUNS)
    }

    pub(crate) fn dashboard(&self) -> PathBuf {
        self.0.join(DASHBOARD)
    }

    /// Marks the home of a cluster's node, where no command may start a lone one: it would know none of the threads.
    pub(crate) fn note_cluster(&self, is_joining: bool, autostarted: bool) -> Result<(), Error> {
        let marker = self.0.join(CLUSTER);
        let outcome = match (is_joining, marker.exists()) {
            (true, _) => fs::write(marker, ""),
            (false, true) if autostarted => {
                return Err(Error::unavailable(format!(
                    "the node of {self} belongs to a cluster, and is not running; start it with `wakeful serve`, \
                     or set WAKEFUL_ADDR to another"
                )));
            }
            (false, true) => fs::remove_file(marker),
            (false, false) => Ok(()),
        };
        outcome.map_err(|cause| self.failure("mark", cause))
    }

    pub(crate) fn node_lock_file(&self) -> PathBuf {
        self.0.join(NODE_LOCK)
    }

    /// Whether some process holds the node lock. This creates nothing.
    pub(crate) fn has_node(&self) -> bool {
        is_locked(&self.node_lock_file())
    }

    pub(crate) fn is_store_open(&self) -> bool {
        is_locked(&self.store())
    }

    /// Creates the folder, and sees that nobody else can enter it.
    pub(crate) fn prepare(&self) -> Result<(), Error> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)
            .map_err(|cause| self.failure("create", cause))?;
        let found = fs::metadata(&self.0).map_err(|cause| self.failure("read", cause))?;
        if found.uid() != rustix::process::geteuid().as_raw() {
            return Err(Error::invalid(format!(
                "{self} belongs to another user; set WAKEFUL_HOME to a folder of yours"
            )));
        }
        if found.mode() & 0o077 == 0 {
            return Ok(());
        }
        // Closing a folder that has other uses, such as /tmp, would break them.
        let ours = |name: &str| {
            [CONFIG, STORE, SOCKET, LOG, RUNS, DASHBOARD, NODE_LOCK, START_LOCK]
                .iter()
                .any(|own| name.starts_with(own))
        };
        let mut entries = fs::read_dir(&self.0)
            .map_err(|cause| self.failure("read", cause))?
            .flatten();
        let is_sticky = found.mode() & 0o1000 != 0;
        let holds_only_ours = entries.all(|entry| ours(&entry.file_name().to_string_lossy()));
        if is_sticky || !holds_only_ours {
            return Err(Error::invalid(format!(
                "other users can enter {self}; give wakeful a folder of its own in WAKEFUL_HOME, or `chmod 700` this one"
            )));
        }
        fs::set_permissions(&self.0, Permissions::from_mode(0o700)).map_err(|cause| self.failure("protect", cause))
    }

    /// Takes the node lock, unless it stays taken for `limit`.
    pub(crate) async fn node_lock(&self, limit: Duration) -> Result<Option<File>, Error> {
        self.lock(NODE_LOCK, limit).await
    }

    /// Takes the start lock, unless it stays taken for `limit`.
    pub(crate) async fn start_lock(&self, limit: Duration) -> Result<Option<File>, Error> {
        self.lock(START_LOCK, limit).await
    }

    async fn lock(&self, name: &str, limit: Duration) -> Result<Option<File>, Error> {
        let file = open_private(&self.0.join(name)).map_err(|cause| self.failure("write in", cause))?;
        let end = Instant::now() + limit;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::Error(cause)) => return Err(self.failure("lock", cause)),
                Err(TryLockError::WouldBlock) if Instant::now() >= end => return Ok(None),
                Err(TryLockError::WouldBlock) => sleep(RETRY).await,
            }
        }
    }

    /// Opens the socket, in place of any that a killed node left. The caller holds the store.
    pub(crate) fn bind(&self) -> Result<UnixListener, Error> {
        let bind = || {
            if let Err(cause) = fs::remove_file(self.socket())
                && cause.kind() != io::ErrorKind::NotFound
            {
                return Err(cause);
            }
            let (path, _link) = self.short_socket_path()?;
            let listener = UnixListener::bind(path)?;
            fs::set_permissions(self.socket(), Permissions::from_mode(0o600))?;
            Ok(listener)
        };
        bind().map_err(|cause| self.failure("open a socket in", cause))
    }

    pub(crate) async fn connect(&self) -> io::Result<UnixStream> {
        let (path, _link) = self.short_socket_path()?;
        UnixStream::connect(path).await
    }

    /// A path to the socket that fits in an address. For a deep home it goes through a link, which lasts as long as
    /// the second value.
    fn short_socket_path(&self) -> io::Result<(PathBuf, Option<tempfile::TempDir>)> {
        if self.socket().as_os_str().len() <= MAX_SOCKET_PATH {
            return Ok((self.socket(), None));
        }
        // Not TMPDIR, which may be just as deep.
        let folder = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")?;
        let link = folder.path().join("home");
        symlink(&self.0, &link)?;
        Ok((link.join(SOCKET), Some(folder)))
    }

    fn failure(&self, verb: &str, cause: io::Error) -> Error {
        Error::unavailable(format!(
            "cannot {verb} {self}: {cause}; mend that, or set WAKEFUL_HOME to another folder"
        ))
    }
}

impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Opens a file for appending, and creates it for its owner alone.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loose_folder_with(file: &str) -> (tempfile::TempDir, Home) {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
        fs::write(folder.path().join(file), "").unwrap();
        let home = Home(folder.path().into());
        (folder, home)
    }

    fn mode(home: &Home) -> u32 {
        fs::metadata(home.path()).unwrap().mode() & 0o777
    }

    #[test]
    fn a_loose_home_is_closed() {
        let (_folder, home) = loose_folder_with(CONFIG);
        home.prepare().unwrap();
        assert_eq!(mode(&home), 0o700);
    }

    #[test]
    fn a_loose_folder_with_other_uses_is_refused_and_left_alone() {
        let (_folder, home) = loose_folder_with("thesis.tex");
        assert!(home.prepare().unwrap_err().message.contains("chmod 700"));
        assert_eq!(mode(&home), 0o755);
    }

    #[tokio::test]
    async fn a_deep_home_has_a_socket_and_a_stale_one_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home(folder.path().join("deep".repeat(40)));
        home.prepare().unwrap();
        drop(home.bind().unwrap());
        assert!(home.socket().exists() && home.connect().await.is_err());
        let _listener = home.bind().unwrap();
        home.connect().await.unwrap();
    }
}
