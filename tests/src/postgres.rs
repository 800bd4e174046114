//! A throwaway PostgreSQL server on loopback, in a folder of its own.

use std::{
    env, fs,
    io::Write,
    net::TcpListener,
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root, so root runs it as this user.
const NOBODY: u32 = 65_534;

/// The server. Its superuser `wakeful` needs no password. Dropping it ends it, and removes its data.
pub struct PostgresServer {
    programs: PathBuf,
    root: TempDir,
    port: u16,
}

fn find_programs() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders = env::split_paths(&path).chain(debian.map(|version| version.path().join("bin")));
    let initdb = folders.find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Path::to_owned)
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn give_to_server(path: &Path) {
    if is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

impl PostgresServer {
    /// A running server. Where PostgreSQL is not installed, this says that `purpose` was left out.
    pub fn started(purpose: &str) -> Option<Self> {
        let Some(programs) = find_programs() else {
            // The test harness would swallow `eprintln!`.
            let note = format!("LEFT OUT, since PostgreSQL is not installed (see docs/cluster.md): {purpose}\n");
            std::io::stderr().write_all(note.as_bytes()).ok();
            return None;
        };
        let root = tempfile::tempdir().unwrap();
        give_to_server(root.path());
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            programs,
            root,
            port: port.local_addr().unwrap().port(),
        };
        let flags = [
            "--username=wakeful",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ];
        server.run(server.command("initdb").args(flags));
        // Held until now, so that nothing else is likely to take it first.
        drop(port);
        server.start();
        Some(server)
    }

    /// The superuser's URL.
    pub fn url(&self) -> String {
        format!("postgres://wakeful@127.0.0.1:{}/postgres", self.port)
    }

    /// Its port, which a restart keeps.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder of its socket.
    pub fn socket_folder(&self) -> &Path {
        self.root.path()
    }

    /// Starts it after a crash, and returns once it takes connections.
    pub fn start(&self) {
        let options = format!("-p {} -h 127.0.0.1 -k '{}'", self.port, self.socket_folder().display());
        self.run(
            self.command("pg_ctl")
                .args(["start", "--wait", "--log=log", "--options", &options]),
        );
    }

    /// Ends it at once, with no checkpoint, if it is running.
    pub fn crash(&self) {
        if self.data().join("postmaster.pid").exists() {
            self.command("pg_ctl").args(["stop", "--mode=immediate"]).output().ok();
        }
    }

    /// Runs SQL as the superuser, and gives the rows as `psql` prints them unaligned.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.run(self.command("psql").args(["-XAtq", "--command", sql]))
    }

    /// Puts a file that only the server can read in its data folder, such as `pg_hba.conf` or `server.key`.
    pub fn put(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.data().join(name);
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        give_to_server(&path);
        path
    }

    /// One of PostgreSQL's programs, such as `pgbench`, set to reach this server as the superuser.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.root.path()).stdin(Stdio::null());
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("PGDATA", self.data());
        command.env("PGHOST", "127.0.0.1").env("PGPORT", self.port.to_string());
        command.env("PGUSER", "wakeful").env("PGDATABASE", "postgres");
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn data(&self) -> PathBuf {
        self.root.path().join("data")
    }

    #[track_caller]
    fn run(&self, command: &mut Command) -> String {
        let output = command.output().expect("PostgreSQL's programs can be run");
        let log = || fs::read_to_string(self.root.path().join("log")).unwrap_or_default();
        assert!(output.status.success(), "{command:?}: {output:?}\n{}", log());
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        self.crash();
    }
}
