//! The command line. [`args`] is its grammar, [`Output`] its standard output, and an [`Exit`] is how a command ends.

mod args;
mod checkout;
mod commit;
mod doctor;
mod edit;
mod exit;
mod flag;
mod gh_host;
mod hook;
mod kinds;
mod lifecycle;
mod live;
mod logs;
mod output;
mod pick;
mod query;
mod setup;
mod show;
mod signal;
mod store;
mod target;
mod thread;
mod ui;
mod wait;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use wakeful_protocol::{Error, text};

use self::{
    args::{Cli, Command, Watch},
    exit::Exit,
    output::{Failure, Output},
};
use crate::{mcp, node};

pub(crate) fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(Cli { json, command }) => {
            let out = Output { json };
            block_on(command, out).unwrap_or_else(|failure| {
                out.fail(&failure);
                Exit::Failed
            })
        }
        Err(error) => usage(&error),
    };
    exit.into()
}

/// Prints help, the version, or a usage error.
fn usage(error: &clap::Error) -> Exit {
    error.print().ok();
    if !error.use_stderr() {
        return Exit::Done;
    }
    if std::env::args_os()
        .take_while(|arg| arg != "--")
        .any(|arg| arg == "--json")
    {
        let rendered = error.to_string();
        let problem = rendered
            .strip_prefix("error: ")
            .and_then(|rest| rest.split("\n\n").next());
        let problem = text::one_line(problem.unwrap_or("a command is missing"), 500);
        Output { json: true }.fail(&Error::invalid(format!("{problem}; see --help")).into());
    }
    // From a hook, status 2 would wake the agent, again and again.
    let command = std::env::args_os()
        .skip(1)
        .find(|arg| !arg.as_encoded_bytes().starts_with(b"-"));
    if command.is_some_and(|command| command == "hook") {
        Exit::Failed
    } else {
        Exit::Usage
    }
}

fn block_on(command: Command, out: Output) -> Result<Exit, Failure> {
    let mut builder = match command {
        Command::Serve(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder
        .enable_all()
        .build()
        .map_err(|cause| Error::unavailable(format!("cannot start: {cause}")))?;
    let exit = runtime.block_on(run(command, out));
    // A name lookup that hangs must not keep the process alive.
    runtime.shutdown_background();
    exit
}

async fn run_watch(command: Watch, out: Output) -> Result<Exit, Failure> {
    match command {
        Watch::Pr(pull) => return kinds::pull_requests(pull, out).await,
        Watch::Ci(ci) => return kinds::ci(ci, out).await,
        Watch::Cmd(cmd) => return kinds::cmd(cmd, out).await,
        Watch::Output(output) => return kinds::output(output, out).await,
        Watch::Ticket(ticket) => return kinds::tickets(ticket, out).await,
        Watch::Timer(timer) => return kinds::timer(timer, out).await,
        Watch::Run(run) => return kinds::run(run, out).await,
        Watch::Pid { pid, start } => return kinds::pid(&pid, start, out).await,
        Watch::Deploy(deploy) => return kinds::deploy(deploy, out).await,
        Watch::Release(release) => return kinds::release(release, out).await,
        Watch::Signal { name, start } => return kinds::signal(name, start, out).await,
        Watch::Edit(args) => edit::command(args, out).await?,
        Watch::Ls(args) => query::ls(args, out).await?,
        Watch::Cancel(args) => query::cancel(args, out).await?,
    }
    Ok(Exit::Done)
}

async fn run(command: Command, out: Output) -> Result<Exit, Failure> {
    match command {
        Command::Watch(command) => return run_watch(*command, out).await,
        Command::Wait(args) => return wait::command(args, out).await,
        Command::Ls(args) => query::ls(args, out).await?,
        Command::Cancel(args) => query::cancel(args, out).await?,
        Command::Why(args) => query::why(args, out).await?,
        Command::Signal(args) => signal::command(args, out).await?,
        Command::Logs(args) => logs::command(args, out).await?,
        Command::Ack { wake_id, thread: _ } => query::ack(&wake_id, out).await?,
        Command::Thread(command) => thread::command(command, out).await?,
        Command::Ticket { target } => query::ticket(&target, out).await?,
        Command::Setup(options) => return setup::command(&options, out),
        Command::Doctor(options) => return doctor::command(options, out).await,
        Command::Hook(hook) => return hook::command(hook).await,
        Command::Status => query::status(out).await?,
        Command::Ui => ui::command(out).await?,
        Command::Restart => lifecycle::restart(out).await?,
        Command::Shutdown => lifecycle::shutdown(out).await?,
        Command::Store(command) => store::command(command, out).await?,
        Command::Mcp(options) => mcp::serve(options).await?,
        Command::Serve(options) => node::serve(options).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wakeful", &mut script);
            let script = String::from_utf8_lossy(&script);
            out.print(&serde_json::json!({"script": script}), || script.to_string())?;
        }
    }
    Ok(Exit::Done)
}
