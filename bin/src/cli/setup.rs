//! `wakeful setup`, as a conversation: it shows the plan, asks, and says what is left to do.

use std::io::{self, IsTerminal};

use serde_json::json;
use wakeful_protocol::Error;

use super::{
    exit::Exit,
    output::{Failure, Output},
};
use crate::{
    adapter::{Adapter, Install, auto_watch, install},
    edit::Edit,
    hosts,
    setup::{Change, Direction, Plan, service::Service},
};

#[derive(Debug, clap::Args)]
pub(super) struct Options {
    /// codex, opencode, claude-code, copilot or pi. Without it, every host that is installed
    host: Option<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Remove what setup added. Without a host, the login service too
    #[arg(long)]
    undo: bool,
    /// Also start the node at login, so that watches resume after a reboot. With --undo and no host, remove only that
    #[arg(long)]
    service: bool,
    /// Also watch each pull request that an agent creates with `gh pr create`. With --undo, turn off only that
    #[arg(long)]
    auto_watch: bool,
}

impl Options {
    fn undoes_a_part(&self) -> bool {
        self.undo && self.auto_watch
    }
}

pub(super) fn command(options: &Options, out: Output) -> Result<Exit, Failure> {
    let direction = if options.undo {
        Direction::Undo
    } else {
        Direction::Apply
    };
    let install = Install::find()?;
    let service = Service::locate()?;
    let can_ask = !out.json && io::stdin().is_terminal();
    let mut plan = Plan::default();
    let mut names = Vec::new();
    let mut notes = if options.undo { Vec::new() } else { install::cautions() };
    for adapter in chosen(options)? {
        if options.auto_watch && !options.undo && adapter.auto_watch(&install)?.is_none() {
            notes.push(format!("There is no auto-watch for {}.", adapter.name()));
        }
        let edits = edits(adapter, &install, options)?;
        for edit in &edits {
            plan.edit(edit, direction)?;
        }
        if !edits.is_empty() {
            names.push(adapter.name());
        }
    }
    if names.is_empty() && !options.undo && (options.host.is_some() || !options.service) {
        return Err(nothing_to_set_up(options.host.as_deref()).into());
    }

    // One that is there already is kept up to date, and goes with everything else.
    let mut with_service =
        options.service || (options.host.is_none() && !options.undoes_a_part() && service.is_installed());
    let offered = !with_service && !options.undo && !service.is_installed();
    if offered && can_ask && !options.yes && !options.dry_run {
        with_service = ask("Start wakeful at login, so that watches resume after a reboot?")?;
    }
    let of_hosts = plan.changes().count();
    if with_service {
        service.plan(&install, direction, &mut plan)?;
    }
    let changes: Vec<&Change> = plan.changes().collect();
    for change in &changes {
        out.say(&format!(
            "{} {}: {}\n{}",
            change.action(),
            change.path.display(),
            change.summary,
            change.diff()
        ))?;
    }

    let applied = !changes.is_empty() && !options.dry_run;
    if applied && !options.yes {
        if !can_ask {
            let message = "there is no terminal to ask on, so nothing was changed; pass --yes, or --dry-run to look";
            return Err(Error::invalid(message).into());
        }
        if !ask("Make these changes?")? {
            out.remark("nothing was changed");
            return Ok(Exit::Failed);
        }
    }
    if applied {
        plan.carry_out()?;
    }

    if applied && changes.len() > of_hosts {
        notes.push(service.advice(direction));
    } else if offered && !with_service {
        notes.push("To have watches resume after a reboot, run `wakeful setup --service`.".into());
    }
    let verdict = match direction {
        Direction::Apply if applied => "Done. Restart your agent, and check with `wakeful doctor`.",
        Direction::Undo if applied => "Undone.",
        _ if changes.is_empty() => "There is nothing to change.",
        _ => "This was a dry run, so nothing was changed.",
    };
    let changes: Vec<_> = changes.into_iter().map(describe).collect();
    let report = json!({"hosts": names, "applied": applied, "changes": changes, "notes": notes});
    out.print(&report, || format!("{verdict}\n{}", notes.join("\n")))?;
    Ok(Exit::Done)
}

fn edits(adapter: &dyn Adapter, install: &Install, options: &Options) -> Result<Vec<Edit>, Error> {
    let mut edits = if options.undoes_a_part() {
        Vec::new()
    } else {
        adapter.setup(install)?
    };
    // Once it is on, it is kept up to date, and goes with everything else.
    let with_auto_watch = options.auto_watch || options.undo || auto_watch::is_on(&install.home, adapter.name());
    if let Some(more) = adapter.auto_watch(install)?.filter(|_| with_auto_watch) {
        edits.extend(more);
        edits.push(auto_watch::switch(&install.home, adapter.name()));
    }
    Ok(edits)
}

fn chosen(options: &Options) -> Result<Vec<&'static dyn Adapter>, Error> {
    Ok(match &options.host {
        Some(name) => vec![hosts::named(name)?],
        None if options.undo && options.service && !options.auto_watch => Vec::new(),
        None => hosts::ADAPTERS
            .iter()
            .copied()
            .filter(|adapter| adapter.is_installed())
            .collect(),
    })
}

fn nothing_to_set_up(host: Option<&str>) -> Error {
    Error::invalid(match host {
        Some(host) => format!("setup changes nothing for {host}; it is configured under [hosts] in config.toml"),
        None => "no agent host was found; start yours once, or name it, as in `wakeful setup codex`".into(),
    })
}

fn describe(change: &Change) -> serde_json::Value {
    let path = change.path.display().to_string();
    json!({"path": path, "action": change.action(), "summary": change.summary, "diff": change.diff()})
}

fn ask(question: &str) -> Result<bool, Error> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    io::stdin()
        .read_line(&mut answer)
        .map_err(|cause| Error::unavailable(format!("cannot read the answer: {cause}")))?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
