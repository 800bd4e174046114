//! Finds Gitea's program, and runs it.

use std::{
    env, fs,
    io::Write,
    net::TcpListener,
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

/// Gitea refuses to run as root, so root runs it as this user.
const NOBODY: u32 = 65_534;

pub(super) struct Process {
    pub(super) port: u16,
    pub(super) folder: String,
    child: Child,
    program: PathBuf,
    root: TempDir,
}

fn find_program() -> Option<PathBuf> {
    if let Some(named) = env::var_os("GITEA_BIN") {
        return Some(fs::canonicalize(named).expect("GITEA_BIN names a file"));
    }
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/tools/gitea/bin");
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = [installed].into_iter().chain(env::split_paths(&path));
    folders.map(|folder| folder.join("gitea")).find(|it| it.is_file())
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn settings(root: &Path, port: u16, folder: &str) -> String {
    // Git's hooks call the server at its local URL.
    let url = format!("http://127.0.0.1:{port}{folder}/");
    let sections = [
        (
            "server",
            format!("HTTP_ADDR=127.0.0.1 HTTP_PORT={port} ROOT_URL={url} LOCAL_ROOT_URL={url}"),
        ),
        (
            "server",
            format!(
                "DISABLE_SSH=true OFFLINE_MODE=true USE_SUB_URL_PATH={}",
                !folder.is_empty()
            ),
        ),
        (
            "database",
            "DB_TYPE=sqlite3 SQLITE_TIMEOUT=30000 SQLITE_JOURNAL_MODE=WAL".into(),
        ),
        ("security", "INSTALL_LOCK=true PASSWORD_HASH_ALGO=pbkdf2$100$32".into()),
        ("indexer", "ISSUE_INDEXER_TYPE=db".into()),
        ("cron.update_checker", "ENABLED=false".into()),
        ("log", "LEVEL=Error".into()),
    ];
    let sections = sections.map(|(name, keys)| format!("[{name}]\n{}\n", keys.replace(' ', "\n")));
    format!("WORK_PATH={}\n{}", root.display(), sections.concat())
}

fn command(program: &Path, root: &Path) -> Command {
    let mut command = Command::new(program);
    command.arg("--config").arg(root.join("app.ini")).current_dir(root);
    command.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command.env("HOME", root).env("TMPDIR", root).stdin(Stdio::null());
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

impl Process {
    pub(super) fn start(purpose: &str, folder: &str) -> Option<Self> {
        let Some(mut program) = find_program() else {
            // The test harness would swallow `eprintln!`.
            let note = format!("LEFT OUT, since Gitea is not installed (see docs/gitea.md): {purpose}\n");
            std::io::stderr().write_all(note.as_bytes()).ok();
            return None;
        };
        let root = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let config = root.path().join("app.ini");
        fs::write(&config, settings(root.path(), port, folder)).unwrap();
        if is_root() {
            // That user may not be able to reach the program where it is. A copy made in this process could still be
            // open for writing in another thread's child, and then could not be run.
            let copy = root.path().join("gitea");
            if fs::hard_link(&program, &copy).is_err() {
                assert!(Command::new("cp").args([&program, &copy]).status().unwrap().success());
            }
            program = copy;
            for path in [root.path(), &config] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let log = fs::File::create(root.path().join("output")).unwrap();
        let mut web = command(&program, root.path());
        web.arg("web").stdout(log.try_clone().unwrap()).stderr(log);
        Some(Self {
            port,
            folder: folder.into(),
            child: web.spawn().expect("Gitea can be run"),
            program,
            root,
        })
    }

    pub(super) fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            let output = fs::read_to_string(self.root.path().join("output")).unwrap_or_default();
            panic!("Gitea ended with {status}: {output}");
        }
    }

    pub(super) fn add_admin(&self, login: &str, password: &str) {
        let mut create = command(&self.program, self.root.path());
        create.args(["admin", "user", "create", "--admin", "--email", "admin@example.com"]);
        let output = create
            .args(["--username", login, "--password", password])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
