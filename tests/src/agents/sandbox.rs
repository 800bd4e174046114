//! Where the real programs come from, and the namespaces that they run in: one network with only loopback, and one
//! tree of processes that ends with the run.

use std::{
    env, fs, iter,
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
    ("@github/copilot", "1.0.102"),
    ("@earendil-works/pi-coding-agent", "1.11.0"),
];

/// The oldest Node.js that Pi runs on.
const NODE_JS: (u32, u32) = (22, 19);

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

/// Where a program may unpack itself once for all scenarios.
pub(super) fn cache() -> PathBuf {
    folder().join("cache")
}

/// A `PATH` with the Node.js that starts the pinned programs, and the system's programs.
pub(super) fn path() -> String {
    let node_js = node_js().expect("Node.js is installed");
    format!("{}:/usr/bin:/bin", node_js.display())
}

/// The folder of a Node.js that is new enough: our own, or else one on the `PATH`.
fn node_js() -> Option<PathBuf> {
    let outer = env::var_os("PATH").unwrap_or_default();
    let mut folders = iter::once(own_node_js().join("bin")).chain(env::split_paths(&outer));
    folders.find(|folder| version_of(&folder.join("node")).is_some_and(|version| version >= NODE_JS))
}

fn own_node_js() -> PathBuf {
    folder().with_file_name("node")
}

fn version_of(node_js: &Path) -> Option<(u32, u32)> {
    let printed = String::from_utf8(Command::new(node_js).arg("--version").output().ok()?.stdout).ok()?;
    let mut numbers = printed.strip_prefix('v')?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn install_node_js() -> Result<()> {
    let (major, minor) = NODE_JS;
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]);
    micromamba
        .arg(own_node_js())
        .arg(format!("nodejs>={major}.{minor},<{}", major + 1));
    let status = micromamba.status().with_context(|| {
        format!("this needs Node.js {major}.{minor} or later on the PATH, or micromamba to fetch it")
    })?;
    ensure!(
        status.success() && node_js().is_some(),
        "micromamba could not install Node.js {major}"
    );
    Ok(())
}

/// Installs Node.js and each pinned package, where they are missing.
pub fn install() -> Result<()> {
    if node_js().is_none() {
        install_node_js()?;
    }
    for (package, version) in PACKAGES.iter().copied() {
        let manifest = fs::read(folder().join("node_modules").join(package).join("package.json")).unwrap_or_default();
        if serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["version"] == version) {
            continue;
        }
        let mut npm = Command::new("npm");
        npm.env("PATH", format!("{}:{}", path(), env::var("PATH").unwrap_or_default()));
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
