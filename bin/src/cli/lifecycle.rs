//! `wakeful restart` and `wakeful shutdown`.

use serde_json::json;
use wakeful_protocol::{Error, ErrorCode};

use super::output::{self, Failure, Output};
use crate::{
    VERSION,
    client::{Client, is_newer, local},
    config::Config,
    environment,
    home::Home,
};

pub(super) async fn restart(out: Output) -> Result<(), Failure> {
    if environment::variable("WAKEFUL_ADDR").is_some() {
        let message = "WAKEFUL_ADDR names a remote node; restart it on its own machine";
        return Err(Error::new(ErrorCode::NotPermitted, message).into());
    }
    let home = Home::locate()?;
    Config::load(&home.config()).map_err(|error| Error::new(error.code, format!("{error}\nNothing was restarted.")))?;
    let old = local::reach_if_running(&home).await?;
    if let Some(old) = &old {
        refuse_unless_autostarted(old)?;
        refuse_to_go_back(old)?;
        warn_of_lost_tokens(old).await;
    }
    let new = local::restart(&home).await?;
    refuse_unless_autostarted(&new)?;
    warn_of_lost_variables(&new).await;
    let pid = new.node.pid;
    let replaced = old.map(|old| old.node.pid);
    Ok(
        out.print(&json!({"pid": pid, "replaced": replaced}), || match replaced {
            Some(_) => format!("The node has restarted, as process {pid}. Its watches go on."),
            None => format!("A node has started, as process {pid}. Any watches go on."),
        })?,
    )
}

/// Its flags and its environment are not ours to guess.
fn refuse_unless_autostarted(client: &Client) -> Result<(), Error> {
    if client.node.autostarted {
        return Ok(());
    }
    let service = if cfg!(target_os = "macos") {
        "launchctl kickstart -k gui/$(id -u)/wakeful.node"
    } else {
        "systemctl --user restart wakeful"
    };
    let message = format!(
        "the configuration is sound, but `wakeful serve` started this node (process {}), so restart it where it runs. \
         For the login service, run `{service}`",
        client.node.pid
    );
    Err(Error::new(ErrorCode::NotPermitted, message))
}

/// An older binary may refuse the store, and then nothing would be watched.
fn refuse_to_go_back(old: &Client) -> Result<(), Error> {
    if !is_newer(&old.node.version, VERSION) {
        return Ok(());
    }
    let message = format!(
        "the node is release {}, and this command only {VERSION}; restart it with the newer binary",
        old.node.version
    );
    Err(Error::new(ErrorCode::NotPermitted, message))
}

/// The values of a starter's variables were only in the old node's memory.
async fn warn_of_lost_variables(new: &Client) {
    let threads = new.threads().await.unwrap_or_default();
    let watches = threads.iter().flat_map(|thread| &thread.watches);
    let lacking = watches.filter(|it| it.ended_at.is_none() && !it.current.missing_variables.is_empty());
    let count = lacking.count();
    if count > 0 {
        output::warn(&format!(
            "{count} of the command watches now lack variables that they were started with; `wakeful ls` names them"
        ));
    }
}

/// The new node has this command's environment, and not the old one's.
async fn warn_of_lost_tokens(old: &Client) {
    let hosts = old.status().await.unwrap_or_default().github;
    for source in hosts.iter().filter_map(|host| host.token_source.as_deref()) {
        // Any other source is told in several words.
        if !source.contains(' ') && environment::variable(source).is_none() {
            output::warn(&format!(
                "the old node's token came from {source}, which is not set here; \
                 run any wakeful command where it is set, or log in with `gh auth login`"
            ));
        }
    }
}

pub(super) async fn shutdown(out: Output) -> Result<(), Failure> {
    let pid = Client::shut_down().await?;
    Ok(out.print(&json!({"stopped": pid.is_some(), "pid": pid}), || match pid {
        Some(pid) => format!(
            "The node (process {pid}) has stopped, so nothing is watched. `wakeful restart` starts it again, and its \
             watches then go on."
        ),
        None => "No node is running.".into(),
    })?)
}
