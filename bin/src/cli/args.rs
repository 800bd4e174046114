//! The grammar of the command line, and its help.
//!
//! Targets, durations and ids stay text here: a bad one is an `invalid` refusal, not a usage error.

use std::{ffi::OsStr, str::FromStr};

use clap::{
    Arg, Args, Parser, Subcommand,
    builder::{PossibleValue, TypedValueParser},
};
use wakeful_protocol::{Access, Error, EventType, Mode, Own, Quote, Turn};

use crate::node;

const EXAMPLES: &str = "\
Examples:
  wakeful watch pr --wait                  wait for news of this branch's pull request
  wakeful watch pr acme/app#7 --thread t   watch for thread t, and return at once
  wakeful wait --thread t                  print that thread's next wake
  wakeful ls                               see what is watched, and what it last saw

The node starts by itself, and uses your `gh` login or GH_TOKEN.

Environment:
  WAKEFUL_HOME           the folder for config.toml, the store, the socket and the log
  WAKEFUL_THREAD         the thread, when --thread is absent
  WAKEFUL_NO_AUTOSTART   fail rather than start a node
  WAKEFUL_ADDR           a remote node's URL, with WAKEFUL_TOKEN and perhaps WAKEFUL_TLS_CA";

const PR_EXAMPLES: &str = "\
Examples:
  wakeful watch pr --wait
  wakeful watch pr https://github.com/acme/app/pull/7 --wait --timeout 1h
  wakeful watch pr 7 8 --thread t --on head_changed --note 'then tag the release'";

const TIMER_EXAMPLES: &str = "\
Examples:
  wakeful watch timer 20m --wait
  wakeful watch timer 2030-01-31T09:00:00Z --thread t --note 'check the deploy'";

const WAIT_STATUS: &str = "\
Exit status:
  0     a wake was printed
  1     a refusal or a failure
  3     the thread has no pending watch and no unsent wake
  124   the time ran out";

/// Wakes a coding agent when a pull request or a timer has news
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
    Watch(Watch),
    /// Print a thread's next wake, then accept it
    #[command(after_help = WAIT_STATUS)]
    Wait(Wait),
    /// List pending and recently ended watches
    Ls(Ls),
    /// End a watch, and discard its unsent news
    Cancel(Cancel),
    /// Accept a wake that `wait --no-ack` printed
    Ack {
        /// The wake's id
        wake_id: String,
        /// Not needed: the id tells the thread
        #[arg(long)]
        thread: Option<String>,
    },
    /// Show, stop or report on a thread
    #[command(subcommand)]
    Thread(Thread),
    /// Show the node's counts, quota and errors
    Status,
    /// Run the node in the foreground
    Serve(node::Options),
    /// Stop the node. Its watches go on when it next starts
    Shutdown,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(wakeful completions bash)")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Subcommand)]
pub(super) enum Watch {
    /// Wake when checks fail or pass, someone remarks, it conflicts, or it ends
    #[command(after_help = PR_EXAMPLES)]
    Pr(PullRequest),
    /// Wake once, after a while or at a time
    #[command(after_help = TIMER_EXAMPLES)]
    Timer {
        /// A duration (90s, 20m, 1h30m; a bare number is minutes) or an RFC 3339 time
        when: String,
        #[command(flatten)]
        start: Start,
    },
    /// The same as `wakeful ls`
    Ls(Ls),
    /// The same as `wakeful cancel`
    Cancel(Cancel),
}

#[derive(Debug, Args)]
pub(super) struct PullRequest {
    /// A URL or owner/repo#7; in a checkout, 7 or '#7' [default: the branch's pull request]
    #[arg(value_name = "TARGET")]
    pub(super) targets: Vec<String>,
    /// Also wake for this event, such as head_changed or check_finished
    #[arg(long, value_name = "EVENT", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = Word(EventType::ALL, EventType::as_str))]
    pub(super) on: Vec<EventType>,
    /// Do not wake for this event, such as checks_passed, remark or merged
    #[arg(long, value_name = "EVENT", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = Word(EventType::ALL, EventType::as_str))]
    pub(super) ignore: Vec<EventType>,
    /// Do not wake for this author's remarks
    #[arg(long, value_name = "LOGIN", value_delimiter = ',')]
    pub(super) ignore_author: Vec<String>,
    /// Whose words a wake may hold [default: trusted]
    #[arg(long, value_name = "WHOM", value_parser = Word(Quote::ALL, Quote::as_str))]
    pub(super) quote: Option<Quote>,
    /// Which of your account's remarks to ignore: all, or those with <!-- wakeful --> [default: account]
    #[arg(long, value_name = "WHICH", value_parser = Word(Own::ALL, Own::as_str))]
    pub(super) own: Option<Own>,
    #[command(flatten)]
    pub(super) start: Start,
}

/// What every kind of watch takes.
#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every watch")]
pub(super) struct Start {
    /// The thread to wake [default: WAKEFUL_THREAD, the agent's session, or with --wait a private one]
    #[arg(long)]
    pub(super) thread: Option<String>,
    /// The time between looks; a bare number is seconds
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(super) every: Option<String>,
    /// When to give up, or `none`; a bare number is minutes
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(super) deadline: Option<String>,
    /// Up to 1 KiB that comes back in each wake
    #[arg(long, value_name = "TEXT")]
    pub(super) note: Option<String>,
    /// Stay, and print the first wake
    #[arg(long)]
    pub(super) wait: bool,
    /// Stop waiting after this long, with exit status 124; a bare number is seconds
    #[arg(long, value_name = "DURATION", requires = "wait")]
    pub(super) timeout: Option<String>,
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
}

#[derive(Debug, Args)]
pub(super) struct Cancel {
    /// The watch's id, as `wakeful ls` shows it
    pub(super) id: String,
    /// Only if it is this thread's
    #[arg(long)]
    pub(super) thread: Option<String>,
}

#[derive(Debug, Subcommand)]
pub(super) enum Thread {
    /// Show its state, watches and latest wakes
    Show(Named),
    /// Report what its agent is doing, or may do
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
    /// What its agent is doing
    #[arg(long, value_parser = Word(Turn::ALL, Turn::as_str))]
    pub(super) turn: Option<Turn>,
    /// Whether wakes queue behind a running turn, or steer it
    #[arg(long, value_parser = Word(Mode::ALL, Mode::as_str))]
    pub(super) mode: Option<Mode>,
    /// What its agent may do unasked
    #[arg(long, value_parser = Word(Access::ALL, Access::as_str))]
    pub(super) access: Option<Access>,
    /// It is a subagent's, and so may start no watch
    #[arg(long)]
    pub(super) subagent: bool,
}

/// Parses one of the protocol's one-word enums, and lists its values for help and completion.
#[derive(Clone)]
struct Word<T: 'static>(&'static [T], fn(T) -> &'static str);

impl<T: Copy + Send + Sync + FromStr<Err = Error>> TypedValueParser for Word<T> {
    type Value = T;

    fn parse_ref(&self, command: &clap::Command, arg: Option<&Arg>, value: &OsStr) -> Result<T, clap::Error> {
        T::from_str.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|&value| PossibleValue::new(self.1(value)))))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn json_is_taken_anywhere() {
        Cli::command().debug_assert();
        for line in ["--json watch pr 7", "watch --json pr 7", "watch pr 7 --json", "--json --json ls --json"] {
            assert!(Cli::parse_from(["wakeful"].into_iter().chain(line.split(' '))).json, "{line}");
        }
    }

    #[test]
    fn events_are_read_as_people_type_them() {
        let cli = Cli::parse_from(["wakeful", "watch", "pr", "--on", "Head-Changed,check_finished", "--on", "merged"]);
        let Command::Watch(Watch::Pr(pull)) = cli.command else { panic!("not a pull request watch") };
        assert_eq!(pull.on, [EventType::HeadChanged, EventType::CheckFinished, EventType::Merged]);
    }
}
