//! `wakeful ui`: gets a link to the dashboard from the node, and opens it.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use super::output::{Failure, Output};
use crate::{
    client::{Autostart, Client},
    environment, memory,
};

pub(super) async fn command(out: Output) -> Result<(), Failure> {
    let client = Client::connect(Autostart::Allowed).await?;
    let url = client.dashboard_link(false).await?;
    out.print(&json!({ "url": url }), || {
        format!("The dashboard is at {url}\nThat link logs in for 15 minutes.")
    })?;
    if let Some(mut browser) = browser().filter(|_| !out.json) {
        memory::allow_huge_pages(true);
        // Other users can read a command line, so the browser's own link works only once.
        browser.arg(client.dashboard_link(true).await?);
        if let Err(cause) = browser
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
        {
            out.remark(&format!(
                "cannot run {} ({cause}); open the link yourself",
                browser.get_program().display()
            ));
        }
    }
    Ok(())
}

/// `None` where there is no screen, as over SSH.
fn browser() -> Option<Command> {
    let has = |name| environment::variable(name).is_some();
    let usual = if cfg!(target_os = "macos") {
        Some("open")
    } else if has("WSL_DISTRO_NAME") {
        Some("wslview")
    } else if has("DISPLAY") || has("WAYLAND_DISPLAY") {
        Some("xdg-open")
    } else {
        None
    };
    let chosen = environment::variable("BROWSER").or(usual.map(Into::into))?;
    // By convention it is a list of commands, with `%s` for the URL. A path may hold spaces, too.
    let first = chosen.split(':').next()?;
    let mut words = first
        .split(|c| c == ' ' && !Path::new(first).is_file())
        .filter(|word| !["", "%s"].contains(word));
    let mut browser = Command::new(words.next()?);
    browser.args(words);
    Some(browser)
}
