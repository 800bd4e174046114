//! The grammar of the command line, and its help.
//!
//! Targets, durations and ids stay text here: a bad one is an `invalid` refusal, not a usage error.

mod watch;

use std::ffi::OsStr;

use clap::{
    Arg, Args, Parser, Subcommand,
    builder::{PossibleValue, TypedValueParser},
};
use wakeful_protocol::{Access, Error, Mode, Turn};

pub(super) use self::watch::{
    Ci, Cmd, CommandOutput, Deploy, Edit, Program, PullRequest, Release, Remarks, Run, Start, Ticket, Timer, Watch,
};
use crate::node;

const EXAMPLES: &str = "\
Examples:
  wakeful watch pr --wait                  wait for news of this branch's pull request
  wakeful watch pr acme/app#7 --thread t   watch for thread t, and return at once
  wakeful watch run --thread t -- make     run a long command, and wake t at its end
  wakeful wait --thread t                  print that thread's next wake
  wakeful ls                               see what is watched, and what it last saw
  wakeful why w-1a2b3c                     see why a watch has not woken its thread

The node starts by itself, and uses your `gh` login or GH_TOKEN.

Environment:
  WAKEFUL_HOME           the folder for config.toml, the store, the socket and the log
  WAKEFUL_THREAD         the thread, when --thread is absent
  WAKEFUL_NO_AUTOSTART   fail rather than start a node
  WAKEFUL_ADDR           a remote node's URL, with WAKEFUL_TOKEN and perhaps WAKEFUL_TLS_CA";

const WAIT_STATUS: &str = "\
Exit status:
  0     a wake was printed
  1     a refusal or a failure
  3     the thread has no pending watch and no unsent wake
  124   the time ran out";

/// Wakes a coding agent when a pull request, CI, a deployment, a command, a ticket or a timer has news
#[derive(Debug, Parser)]
#[command(name = "wakeful", version, after_help = EXAMPLES, max_term_width = 120)]
pub(super) struct Cli {
    /// Print one JSON object a line, errors too
    #[arg(long, global = true, display_order = 100, overrides_with = "json")]
    pub(super) json: bool,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Start a watch
    #[command(subcommand)]
    Watch(Box<Watch>),
    /// Print a thread's next wake, then accept it
    #[command(after_help = WAIT_STATUS)]
    Wait(Wait),
    /// List watches, with those that need attention first
    Ls(Ls),
    /// End a watch, and discard its unsent news
    Cancel(One),
    /// Explain a watch's silence: its last looks, what it ignores, and what is held
    Why(One),
    /// Send a signal to a thread. One that comes before its watch is kept for a day
    Signal(Signal),
    /// Print the output of a `run` watch's command
    Logs(Logs),
    /// Accept a wake that `wait --no-ack` printed
    Ack {
        /// The wake's id
        wake_id: String,
        /// Not needed: the id tells the thread
        #[arg(long)]
        thread: Option<String>,
    },
    /// List threads, or show, name, stop or report on one
    #[command(subcommand)]
    Thread(Thread),
    /// Show a watched ticket as it was last read, without asking GitHub
    Ticket {
        /// A URL or owner/repo#7; in a checkout, 7 or '#7'
        target: String,
    },
    /// Show the node's counts, quota and errors
    Status,
    /// Open the dashboard in a browser; with --json, only print its link
    Ui,
    /// Connect your agent hosts to wakeful, after showing what that changes
    Setup(super::setup::Options),
    /// Check each hop from GitHub to your agent, and say how to mend any that fails
    Doctor(super::doctor::Options),
    /// Serve the agent's tools over MCP, on standard input and output
    Mcp(crate::mcp::Options),
    /// What a host runs from inside itself
    #[command(subcommand, hide = true)]
    Hook(super::hook::Hook),
    /// Run the node in the foreground
    Serve(node::Options),
    /// Check the configuration, then replace the node that a command started
    Restart,
    /// Stop the node. Nothing is watched until a command starts it again
    Shutdown,
    /// Copy this home's store into a cluster's database
    #[command(subcommand)]
    Store(super::store::Store),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(wakeful completions bash)")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub(super) struct Wait {
    /// The thread [default: WAKEFUL_THREAD, or the agent's session]
    #[arg(long)]
    pub(super) thread: Option<String>,
    /// Stop waiting after this long; a bare number is seconds
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(super) timeout: Option<String>,
    /// Leave the wake to be offered again, until `wakeful ack`
    #[arg(long)]
    pub(super) no_ack: bool,
}

#[derive(Debug, Args)]
pub(super) struct Ls {
    /// Only this thread's [default: every thread's]
    #[arg(long)]
    pub(super) thread: Option<String>,
    /// List ended watches too, as --json always does
    #[arg(long, short)]
    pub(super) all: bool,
}

#[derive(Debug, Args)]
pub(super) struct One {
    /// The watch: its id, the start of that, or the URL that it watches
    pub(super) id: String,
    /// Only if it is this thread's
    #[arg(long)]
    pub(super) thread: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct Signal {
    /// The name that the thread watches
    pub(super) name: String,
    /// The thread to signal [default: WAKEFUL_THREAD, or the agent's session]
    #[arg(long)]
    pub(super) thread: Option<String>,
    /// Up to 4 KiB for the wake to quote
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) message: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct Logs {
    /// The watch: its id, the start of that, or the URL that it watches
    pub(super) id: String,
    /// Go on printing until the command ends
    #[arg(long, short)]
    pub(super) follow: bool,
    /// Only if it is this thread's
    #[arg(long)]
    pub(super) thread: Option<String>,
}

#[derive(Debug, Subcommand)]
pub(super) enum Thread {
    /// List threads, with those that need attention first
    Ls {
        /// List those with nothing pending too, as --json always does
        #[arg(long, short)]
        all: bool,
    },
    /// Show its state, watches and latest wakes
    Show(Named),
    /// Name it, or report what its agent is doing or may do
    Set(Set),
    /// End its watches, and discard its unsent wakes
    Stop(Named),
    /// Stop it, and refuse new watches until `unsettle`
    Settle(Named),
    /// Take new watches again. Nothing restarts
    Unsettle(Named),
    /// Stop it, and refuse new watches until `unarchive`
    Archive(Named),
    /// Take new watches again. Nothing restarts
    Unarchive(Named),
}

#[derive(Debug, Args)]
pub(super) struct Named {
    /// The thread's id
    pub(super) thread: String,
}

#[derive(Debug, Args)]
pub(super) struct Set {
    /// The thread's id
    pub(super) thread: String,
    /// What to call it in listings and on the dashboard; '' removes the name
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) name: Option<String>,
    /// What its agent is doing
    #[arg(long, value_parser = Word(Turn::ALL, Turn::as_str, str::parse))]
    pub(super) turn: Option<Turn>,
    /// Whether wakes queue behind a running turn, or steer it
    #[arg(long, value_parser = Word(Mode::ALL, Mode::as_str, str::parse))]
    pub(super) mode: Option<Mode>,
    /// What its agent may do unasked
    #[arg(long, value_parser = Word(Access::ALL, Access::as_str, str::parse))]
    pub(super) access: Option<Access>,
    /// Where its wakes go, such as exec:NAME or t3
    #[arg(long, value_name = "HOST[:ADDRESS]")]
    pub(super) route: Option<String>,
    /// It is a subagent's, and so may start no watch
    #[arg(long)]
    pub(super) subagent: bool,
}

/// Parses one of the protocol's one-word enums, and lists its values for help and completion.
#[derive(Clone)]
struct Word<T: 'static>(&'static [T], fn(T) -> &'static str, fn(&str) -> Result<T, Error>);

impl<T: Copy + Send + Sync> TypedValueParser for Word<T> {
    type Value = T;

    fn parse_ref(&self, command: &clap::Command, arg: Option<&Arg>, value: &OsStr) -> Result<T, clap::Error> {
        self.2.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|&value| PossibleValue::new(self.1(value)))))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use wakeful_protocol::EventType;

    use super::*;

    fn watch(command: Command) -> Watch {
        let Command::Watch(watch) = command else {
            panic!("not `watch`")
        };
        *watch
    }

    #[test]
    fn json_is_taken_anywhere() {
        Cli::command().debug_assert();
        for line in [
            "--json watch pr 7",
            "watch --json pr 7",
            "watch pr 7 --json",
            "--json --json ls --json",
        ] {
            assert!(
                Cli::parse_from(["wakeful"].into_iter().chain(line.split(' '))).json,
                "{line}"
            );
        }
    }

    #[test]
    fn what_follows_the_dashes_belongs_to_the_command() {
        let cli = Cli::parse_from("wakeful watch cmd -- gh --json x --wait -- y".split(' '));
        let Watch::Cmd(Cmd { run, .. }) = watch(cli.command) else {
            panic!("not a command watch")
        };
        assert_eq!(
            (cli.json, run.start.wait, run.command.join(" ")),
            (false, false, "gh --json x --wait -- y".into())
        );
    }

    #[test]
    fn events_are_read_as_people_type_them() {
        let cli = Cli::parse_from([
            "wakeful",
            "watch",
            "pr",
            "--on",
            "Head-Changed,check_finished",
            "--on",
            "merged",
        ]);
        let Watch::Pr(pull) = watch(cli.command) else {
            panic!("not a pull request watch")
        };
        assert_eq!(
            pull.events.on,
            [EventType::HeadChanged, EventType::CheckFinished, EventType::Merged]
        );
    }
}
