//! The [`Install`]: this binary, its home, and the variables to **pin** for a node that a host or a service
//! manager starts with a bare environment.

use std::{env, fs, path::PathBuf};

use wakeful_github::TOKEN_VARIABLES;
use wakeful_protocol::Error;

use crate::{
    environment::{self, variable},
    home::Home,
};

/// What finds `gh`, its login and its keyring, and whom to trust.
const PLAIN: [&str; 13] = [
    "PATH",
    "GH_HOST",
    "GH_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NO_PROXY",
    "no_proxy",
    "WAKEFUL_NO_AUTOSTART",
];
const PROXIES: [&str; 6] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
];

/// This wakeful, as a host's configuration has to name it.
pub(crate) struct Install {
    /// The absolute path of the binary.
    pub(crate) program: PathBuf,
    pub(crate) home: Home,
    /// What a node needs of the present environment, for hosts that strip it. Never a secret.
    pub(crate) environment: Vec<(&'static str, String)>,
}

impl Install {
    pub(crate) fn find() -> Result<Self, Error> {
        let home = Home::locate()?;
        let set = PLAIN
            .into_iter()
            .chain(PROXIES)
            .filter_map(|name| Some((name, variable(name)?)));
        let pinned = set.filter(|(name, value)| !holds_credentials(name, value));
        let environment = std::iter::once(("WAKEFUL_HOME", home.to_string()))
            .chain(pinned)
            .collect();
        Ok(Self {
            program: program()?,
            home,
            environment,
        })
    }
}

/// Whether an earlier setup may have pinned this, and the present one does not. Credentials can only be the user's.
pub(crate) fn is_stale(name: &str, value: &str, pinned: &[(&str, String)]) -> bool {
    (PLAIN.contains(&name) || PROXIES.contains(&name))
        && !holds_credentials(name, value)
        && pinned.iter().all(|(pinned, _)| *pinned != name)
}

/// What a node or a tool that a host starts will lack, because it is a secret or needs one.
pub(crate) fn cautions() -> Vec<String> {
    let mut cautions = Vec::new();
    let set_token = TOKEN_VARIABLES
        .into_iter()
        .flatten()
        .find(|name| variable(name).is_some());
    if let Some(name) = set_token
        && !gh_has_login()
    {
        cautions.push(format!(
            "Your GitHub token is only in {name}, and setup never saves a token, so a node that a host or the login \
             service starts may have none. Unset it and run `gh auth login`, or start the node from this shell with \
             `wakeful status`."
        ));
    }
    for name in PROXIES {
        if variable(name).is_some_and(|url| holds_credentials(name, &url)) {
            cautions.push(format!(
                "{name} holds credentials, so it is not saved. Start the node from this shell with `wakeful status`."
            ));
        }
    }
    if variable("WAKEFUL_ADDR").is_some() {
        cautions.push(
            "WAKEFUL_ADDR is not saved, since it needs a token, so a host that does not pass it on will use a local \
             node. To use the remote one, give the host and its MCP entry WAKEFUL_ADDR and WAKEFUL_TOKEN yourself."
                .to_owned(),
        );
    }
    cautions
}

fn holds_credentials(name: &str, value: &str) -> bool {
    PROXIES.contains(&name) && value.contains('@')
}

fn gh_has_login() -> bool {
    let folder = variable("GH_CONFIG_DIR").map(PathBuf::from);
    let folder = folder.or_else(|| Some(environment::folder("XDG_CONFIG_HOME", ".config").ok()?.join("gh")));
    // After a logout the file holds `{}`.
    folder
        .and_then(|folder| fs::metadata(folder.join("hosts.yml")).ok())
        .is_some_and(|file| file.len() > 3)
}

/// A link on the PATH is preferred, since package managers keep it across upgrades and move its target.
fn program() -> Result<PathBuf, Error> {
    let real = env::current_exe().and_then(fs::canonicalize);
    let real = real.map_err(|cause| Error::unavailable(format!("cannot find this program's own path: {cause}")))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let mut on_path = env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join("wakeful"));
    Ok(on_path
        .find(|link| fs::canonicalize(link).is_ok_and(|target| target == real))
        .unwrap_or(real))
}
