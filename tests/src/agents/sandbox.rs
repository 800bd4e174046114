//! Where the real programs come from, and the namespaces that they run in: one network with only loopback, and one
//! tree of processes that ends with the run.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::node;

/// Claude Code's program is in a package for each platform.
const CLAUDE_CODE: &str = if cfg!(target_arch = "aarch64") {
    "@anthropic-ai/claude-code-linux-arm64"
} else {
    "@anthropic-ai/claude-code-linux-x64"
};
const PACKAGES: &[(&str, &str)] = &[
    (CLAUDE_CODE, "2.1.358"),
    ("@openai/codex", "0.177.3"),
    ("opencode-ai", "1.19.5"),
];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .with_file_name("target")
        .join("tools/agents")
}

/// One of the pinned programs.
pub(super) fn program(name: &str) -> PathBuf {
    folder().join("node_modules/.bin").join(name)
}

pub(super) fn claude_code() -> PathBuf {
    folder().join("node_modules").join(CLAUDE_CODE).join("claude")
}

/// A `PATH` with the system's programs, and the Node.js that starts the pinned ones.
pub(super) fn path() -> String {
    let outer = env::var_os("PATH").unwrap_or_default();
    let node = env::split_paths(&outer)
        .find(|folder| folder.join("node").is_file())
        .expect("Node.js is on the PATH");
    format!("/usr/bin:/bin:{}", node.display())
}

/// Installs each pinned package that is missing.
pub fn install() -> Result<()> {
    for (package, version) in PACKAGES.iter().copied() {
        let manifest = fs::read(folder().join("node_modules").join(package).join("package.json")).unwrap_or_default();
        if serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["version"] == version) {
            continue;
        }
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--save-exact", "--prefix"])
            .arg(folder());
        let status = npm
            .arg(format!("{package}@{version}"))
            .status()
            .context("cannot run npm; install Node.js")?;
        ensure!(status.success(), "npm could not install {package}@{version}");
    }
    Ok(())
}

/// Builds wakeful, and runs this program again with the same arguments and `flag`, in new namespaces.
pub fn enter(flag: &str) -> Result<ExitStatus> {
    let mut unshare = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.arg("--map-root-user");
    }
    unshare.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    // The shell stays as process 1, and reaps the daemons that the programs leave behind.
    unshare.args([
        "sh",
        "-c",
        r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?"#,
        "sh",
    ]);
    unshare
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1))
        .arg(flag)
        .env("WAKEFUL_BIN", node::binary());
    unshare
        .status()
        .context("cannot run unshare; this needs Linux, with util-linux and iproute2")
}
