//! A rig for the real `wakeful` binary. A [`Node`] is a temporary home, a cleared environment and a simulated GitHub
//! on loopback. A command is [`Running`] until it is [`Done`]. Everything here blocks, and panics on a surprise.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{BufRead, BufReader},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock, mpsc},
    thread,
    time::{Duration, Instant},
};

pub use rustix::process::Signal;
use serde_json::Value;

use crate::github::{Server, SimGitHub, TOKEN};

/// How long anything may take before the test fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// The binary: `WAKEFUL_BIN`, or else one built now, once, with the caller's own profile.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| env::var_os("WAKEFUL_BIN").map_or_else(build, PathBuf::from));
    &BINARY
}

fn build() -> PathBuf {
    let caller = env::current_exe().expect("the running program has a path");
    let folder = caller
        .ancestors()
        .skip(1)
        .find(|dir| !dir.ends_with("deps") && !dir.ends_with("examples"));
    let folder = folder.expect("cargo puts programs in a profile's folder");
    let profile = folder
        .file_name()
        .filter(|name| *name != "debug")
        .unwrap_or("dev".as_ref());
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--quiet", "--workspace", "--bin", "wakeful", "--profile"])
        .arg(profile);
    // Build scripts watch the variables that cargo set for this program, and would all run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            cargo.env_remove(name);
        }
    }
    let status = cargo
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status()
        .expect("cargo runs");
    assert!(status.success(), "the wakeful binary does not build");
    folder.join("wakeful")
}

/// Waits for `condition` to hold.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let end = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < end, "timed out waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// One home and its node. Commands are for thread `t`, and do not start the node, until [`Node::env`] says otherwise.
pub struct Node {
    /// What the node knows as github.com.
    pub github: SimGitHub,
    /// The whole environment of every command.
    pub env: BTreeMap<&'static str, String>,
    serving: Option<Running>,
    server: Server,
    root: tempfile::TempDir,
    runtime: tokio::runtime::Runtime,
}

impl Node {
    /// A home in which no node runs yet.
    pub fn stopped() -> Self {
        let github = SimGitHub::new(Arc::new(jiff::Timestamp::now));
        // Fast polling must not meet the quota.
        github.set_hourly_limit(100_000_000);
        Self::stopped_beside(github)
    }

    /// The same, for a GitHub that other nodes read too.
    pub fn stopped_beside(github: SimGitHub) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(github.serve()).expect("a loopback port is free");
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name).display().to_string();
        fs::create_dir(path("work")).unwrap();
        let env = BTreeMap::from([
            ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
            ("HOME", path("")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", path("")),
            ("GH_TOKEN", TOKEN.into()),
            ("WAKEFUL_HOME", path("home")),
            ("WAKEFUL_NO_AUTOSTART", "1".into()),
            ("WAKEFUL_THREAD", "t".into()),
        ]);
        let node = Self {
            github,
            env,
            serving: None,
            server,
            root,
            runtime,
        };
        node.configure("");
        node
    }

    /// A home with `wakeful serve` running on it.
    pub fn started() -> Self {
        let mut node = Self::stopped();
        node.start(&[]);
        node
    }

    /// Like [`Node::started`], but every kind of watch looks often. `more` goes under `[timing]`.
    pub fn brisk(more: &str) -> Self {
        let mut node = Self::stopped();
        let keys = [
            "min_output_interval",
            "min_ticket_interval",
            "output_interval",
            "ticket_interval",
            "short_interval",
        ];
        node.configure(&(keys.map(|key| format!("{key} = \"100ms\"\n")).concat() + more));
        node.start(&[]);
        node
    }

    /// A home whose first command starts the node.
    pub fn autostarting() -> Self {
        let mut node = Self::stopped();
        node.env.remove("WAKEFUL_NO_AUTOSTART");
        node
    }

    /// `WAKEFUL_HOME`.
    pub fn home(&self) -> PathBuf {
        PathBuf::from(&self.env["WAKEFUL_HOME"])
    }

    /// The folder in which commands run.
    pub fn work(&self) -> PathBuf {
        self.root.path().join("work")
    }

    /// The runtime that serves the simulated GitHub, for a test's own clients and servers.
    pub fn runtime(&self) -> &tokio::runtime::Runtime {
        &self.runtime
    }

    /// Where the simulated GitHub listens.
    pub fn github_address(&self) -> std::net::SocketAddr {
        self.server.address()
    }

    /// Writes `config.toml`: the simulated GitHub, fast timing, and `more` from line 7 on, still under `[timing]`.
    pub fn configure(&self, more: &str) {
        let github = format!(
            "[github.\"github.com\"]\napi_url = \"http://{}\"",
            self.server.address()
        );
        let timing = "[timing]\nmin_interval = \"100ms\"\npr_interval = \"200ms\"\nmax_backoff = \"300ms\"";
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.home())
            .unwrap();
        fs::write(self.home().join("config.toml"), format!("{github}\n{timing}\n{more}")).unwrap();
    }

    /// Runs `wakeful serve` with `flags`, and returns once it answers on its socket.
    pub fn start(&mut self, flags: &[&str]) {
        self.launch(flags);
        self.await_answer();
    }

    /// Like [`Node::start`], from a shell that has first run `script`, such as a `ulimit`.
    pub fn start_after(&mut self, script: &str, flags: &[&str]) {
        let script = format!("{script}; exec \"$0\" serve \"$@\"");
        self.serving = Some(Running::new(
            self.program("sh").args(["-c", &script]).arg(binary()).args(flags),
        ));
        self.await_answer();
    }

    fn await_answer(&mut self) {
        until("the node answers", || {
            if let Some(end) = self.ended() {
                panic!("the node ended: {}", end.stderr);
            }
            self.on_socket("status").code == Some(0)
        });
    }

    /// Runs `wakeful serve` with `flags`, and returns at once.
    pub(crate) fn launch(&mut self, flags: &[&str]) {
        self.serving = Some(Running::new(self.command(&["serve"]).args(flags)));
    }

    /// How the node ended, if it has done so by itself.
    pub(crate) fn ended(&mut self) -> Option<Done> {
        self.serving
            .take_if(|serving| serving.child.try_wait().unwrap().is_some())
            .map(Running::finish)
    }

    /// Sends `signal` to the node that [`Node::start`] ran, and waits for its end.
    pub fn signal(&mut self, signal: Signal) -> Done {
        let serving = self.serving.take().expect("the node was started");
        serving.signal(signal);
        serving.finish()
    }

    /// Sends a signal that does not end it, such as `STOP`.
    pub fn send(&self, signal: Signal) {
        self.serving.as_ref().expect("the node was started").signal(signal);
    }

    /// `kill -9`, and a new node on the same home.
    pub fn restart(&mut self) {
        self.signal(Signal::KILL);
        self.start(&[]);
    }

    /// Another program, such as `git`, in the rig's environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.work());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// `wakeful` with exactly these arguments, not yet run.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(arguments);
        command
    }

    /// Starts a command with `--json`.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::new(self.command(&["--json"]).args(arguments))
    }

    /// Runs a command with `--json`.
    pub fn call(&self, arguments: &[&str]) -> Done {
        self.spawn(arguments).finish()
    }

    /// Runs a command as a person would, without `--json`.
    pub fn words(&self, arguments: &[&str]) -> Done {
        Running::new(&mut self.command(arguments)).finish()
    }

    /// The objects that a command prints. It must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Vec<Value> {
        let done = self.call(arguments);
        assert_eq!(done.code, Some(0), "{arguments:?}: {done:?}");
        done.objects()
    }

    /// The one object that a command prints. It must succeed.
    #[track_caller]
    pub fn one(&self, arguments: &[&str]) -> Value {
        let [object] = self.ok(arguments).try_into().expect("one object is printed");
        object
    }

    fn on_socket(&self, command: &str) -> Done {
        Running::new(
            self.command(&[command])
                .env_remove("WAKEFUL_ADDR")
                .env("WAKEFUL_NO_AUTOSTART", "1"),
        )
        .finish()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Some(mut serving) = self.serving.take() {
            serving.child.kill().ok();
            if thread::panicking() {
                eprintln!("the node's log:\n{}", rest(&serving.stderr));
            }
        }
        // A node that a command started is no child of ours.
        if self.home().join("node.sock").exists() {
            self.on_socket("shutdown");
        }
    }
}

/// A process that is killed if it is dropped.
pub struct Running {
    child: Child,
    stdout: mpsc::Receiver<String>,
    stderr: mpsc::Receiver<String>,
}

impl Running {
    /// Starts `command`, and reads whichever of its outputs are piped.
    pub fn new(command: &mut Command) -> Self {
        let mut child = command
            .spawn()
            .unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
        Self {
            stdout: lines(child.stdout.take()),
            stderr: lines(child.stderr.take()),
            child,
        }
    }

    /// Waits for the next line of standard output.
    pub fn line(&self) -> String {
        self.stdout.recv_timeout(PATIENCE).expect("a line is printed")
    }

    /// The same, where it is JSON.
    pub fn object(&self) -> Value {
        serde_json::from_str(&self.line()).expect("it is JSON")
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end, and for its outputs to close.
    pub fn finish(mut self) -> Done {
        let (stdout, stderr) = (rest(&self.stdout), rest(&self.stderr));
        Done {
            code: self.child.wait().unwrap().code(),
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn lines(pipe: Option<impl std::io::Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    if let Some(pipe) = pipe {
        thread::spawn(move || {
            BufReader::new(pipe)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
    }
    receiver
}

fn rest(lines: &mpsc::Receiver<String>) -> String {
    let mut text = String::new();
    loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => text += &(line + "\n"),
            Err(mpsc::RecvTimeoutError::Disconnected) => return text,
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("the output stays open after: {text}"),
        }
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Done {
    /// Its exit status, unless a signal killed it.
    pub code: Option<i32>,
    /// What it printed, less the lines already read.
    pub stdout: String,
    /// What it printed on standard error.
    pub stderr: String,
}

impl Done {
    /// Each line of standard output, which is JSON.
    pub fn objects(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{self:?}")))
            .collect()
    }

    /// Asserts that it was refused with `code`, in a message that holds `words`.
    #[track_caller]
    pub fn refused(&self, code: &str, words: &str) {
        let error = self.objects().pop().unwrap_or_default()["error"].take();
        let named = error["message"].as_str().is_some_and(|message| message.contains(words));
        assert!(
            self.code == Some(1) && error["code"] == code && named,
            "expected {code} and `{words}`: {self:?}"
        );
    }
}
