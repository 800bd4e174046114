//! The grammar of `wakeful watch`: each kind's own options, and the [`Start`] that they share.

use clap::{Args, Subcommand};
use wakeful_protocol::{EventType, Own, Quote};

use super::{Ls, One, Word};

const PR_EXAMPLES: &str = "\
Examples:
  wakeful watch pr --wait
  wakeful watch pr https://github.com/acme/app/pull/7 --wait --timeout 1h
  wakeful watch pr 7 8 --thread t --on head_changed --note 'then tag the release'";

const TIMER_EXAMPLES: &str = "\
Examples:
  wakeful watch timer 20m --wait
  wakeful watch timer 09:00 --thread t --note 'check the deploy'
  wakeful watch timer --repeat '0 9 * * MON-FRI' --tz Europe/Berlin --thread t";

const RUN_EXAMPLES: &str = "\
The command runs once, and goes on if the node restarts. Cancel, Stop and the deadline end it.

Examples:
  wakeful watch run --thread t -- cargo test --workspace
  wakeful watch run --match 'listening on' --label server --thread t -- npm start";

const DEPLOY_EXAMPLES: &str = "\
Examples:
  wakeful watch deploy --environment production --wait
  wakeful watch deploy 1a2b3c4 --repo acme/app --environment staging --thread t";

const RELEASE_EXAMPLES: &str = "\
Examples:
  wakeful watch release acme/app --wait
  wakeful watch release acme/app --tag 'v1.4.*' --thread t";

const SIGNAL_EXAMPLES: &str = "\
Example:
  wakeful watch signal schema-landed --thread t
  wakeful signal schema-landed --thread t --message 'go ahead'";

const CI_EXAMPLES: &str = "\
Examples:
  git push && wakeful watch ci --wait
  wakeful watch ci 1a2b3c4 --repo acme/app --fail-fast --deadline 1h --thread t
  wakeful watch ci --workflow deploy.yml --thread t
  wakeful watch ci https://github.com/acme/app/actions/runs/123 --wait";

const CMD_EXAMPLES: &str = "\
Examples:
  wakeful watch cmd --wait -- curl -fsS https://app.example/health
  wakeful watch cmd --exit-code 1 --thread t -- 'test -e deploy.lock'";

const OUTPUT_EXAMPLES: &str = "\
Examples:
  wakeful watch output --wait -- kubectl get deployment app -o 'jsonpath={.status.readyReplicas}'
  wakeful watch output --label errors --added-lines --thread t -- 'grep ERROR app.log | tail -n 20'";

const TICKET_EXAMPLES: &str = "\
Examples:
  wakeful watch ticket https://github.com/acme/app/issues/12 --wait
  wakeful watch ticket acme/app#12 --attach --thread t";

const EDIT_EXAMPLES: &str = "\
Whatever is not named stays as it is, and so do what the watch has seen and its unsent news.

Examples:
  wakeful watch edit ID --note 'then tag the release' --deadline 2d
  wakeful watch edit ID --ignore-check 'codecov/*' --ignore-author vercel --linger 30m";

#[derive(Debug, Subcommand)]
pub(in crate::cli) enum Watch {
    /// Wake when checks fail or pass, someone remarks, it conflicts, or it ends
    #[command(after_help = PR_EXAMPLES)]
    Pr(PullRequest),
    /// Wake once, when a commit's checks have concluded
    #[command(after_help = CI_EXAMPLES)]
    Ci(Ci),
    /// Wake once, when a commit's deployment ends
    #[command(after_help = DEPLOY_EXAMPLES)]
    Deploy(Deploy),
    /// Wake once, when a release is published
    #[command(after_help = RELEASE_EXAMPLES)]
    Release(Release),
    /// Run a long command once, and wake when it ends
    #[command(after_help = RUN_EXAMPLES)]
    Run(Run),
    /// Wake when a process that is already running ends
    Pid {
        /// Its id
        #[arg(allow_negative_numbers = true)]
        pid: String,
        #[command(flatten)]
        start: Start,
    },
    /// Repeat a quick command until it exits a certain way, then wake once
    #[command(after_help = CMD_EXAMPLES)]
    Cmd(Cmd),
    /// Wake when what a command prints changes
    #[command(after_help = OUTPUT_EXAMPLES)]
    Output(CommandOutput),
    /// Wake when an issue, a pull request or a discussion gets a reply or changes
    #[command(after_help = TICKET_EXAMPLES)]
    Ticket(Ticket),
    /// Wake after a while, at a time, or on a schedule
    #[command(after_help = TIMER_EXAMPLES)]
    Timer(Timer),
    /// Wake once, when a person, an agent or a program sends a signal
    #[command(after_help = SIGNAL_EXAMPLES)]
    Signal {
        /// Up to 100 letters, digits and -_./:#
        name: String,
        #[command(flatten)]
        start: Start,
    },
    /// Change a pending watch's note, deadline, interval or options
    #[command(after_help = EDIT_EXAMPLES)]
    Edit(Edit),
    /// The same as `wakeful ls`
    Ls(Ls),
    /// The same as `wakeful cancel`
    Cancel(One),
}

#[derive(Debug, Args)]
pub(in crate::cli) struct PullRequest {
    /// A URL or owner/repo#7; in a checkout, 7 or '#7' [default: the branch's pull request]
    #[arg(value_name = "TARGET")]
    pub(in crate::cli) targets: Vec<String>,
    #[command(flatten)]
    pub(in crate::cli) events: Events,
    #[command(flatten)]
    pub(in crate::cli) checks: Checks,
    #[command(flatten)]
    pub(in crate::cli) remarks: Remarks,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Commit {
    /// A SHA, whole or short, or a commit's URL; for `ci`, a run's URL too [default: HEAD]
    pub(in crate::cli) sha: Option<String>,
    /// The repository: owner/repo or a URL, or its bare name with --owner [default: the checkout's]
    #[arg(long)]
    pub(in crate::cli) repo: Option<String>,
    /// The repository's owner
    #[arg(long, requires = "repo")]
    pub(in crate::cli) owner: Option<String>,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Deploy {
    #[command(flatten)]
    pub(in crate::cli) commit: Commit,
    /// The environment, such as production
    #[arg(long, value_name = "NAME")]
    pub(in crate::cli) environment: String,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Release {
    /// owner/repo, or its URL
    pub(in crate::cli) repository: String,
    /// A tag, or a pattern with * and ?. A tag that is already out fires at once
    #[arg(long, value_name = "GLOB")]
    pub(in crate::cli) tag: Option<String>,
    /// Count prereleases too
    #[arg(long)]
    pub(in crate::cli) prereleases: bool,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Timer {
    /// A duration (90s, 20m, 1h30m; a bare number is minutes), a time of day, or an RFC 3339 time
    #[arg(required_unless_present = "repeat", conflicts_with = "repeat")]
    pub(in crate::cli) when: Option<String>,
    /// Wake again and again: by a cron expression of five fields, a duration, or a time of day
    #[arg(long, value_name = "CRON|DURATION")]
    pub(in crate::cli) repeat: Option<String>,
    /// The time zone, such as Europe/Berlin [default: yours]
    #[arg(long, value_name = "ZONE")]
    pub(in crate::cli) tz: Option<String>,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Run {
    /// Also wake for lines that match this regular expression. They gather for --every [default: 10s]
    #[arg(long = "match", value_name = "REGEX", allow_hyphen_values = true)]
    pub(in crate::cli) pattern: Option<String>,
    /// A few words for it, in listings and wakes
    #[arg(long, value_name = "TEXT")]
    pub(in crate::cli) label: Option<String>,
    #[command(flatten)]
    pub(in crate::cli) run: Program,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Ci {
    #[command(flatten)]
    pub(in crate::cli) commit: Commit,
    /// Wait for this workflow to appear on the commit, and judge it alone
    #[arg(long, value_name = "NAME|FILE")]
    pub(in crate::cli) workflow: Option<String>,
    /// Wake at the first failure
    #[arg(long)]
    pub(in crate::cli) fail_fast: bool,
    #[command(flatten)]
    pub(in crate::cli) checks: Checks,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Cmd {
    /// An exit status to wait for; repeat it, or use commas [default: 0]
    #[arg(long, value_name = "N", value_delimiter = ',', allow_negative_numbers = true)]
    pub(in crate::cli) exit_code: Vec<String>,
    #[command(flatten)]
    pub(in crate::cli) run: Program,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct CommandOutput {
    /// A few words for it, in listings and wakes
    #[arg(long, value_name = "TEXT")]
    pub(in crate::cli) label: Option<String>,
    /// Tell only the lines that the previous output lacked
    #[arg(long)]
    pub(in crate::cli) added_lines: bool,
    #[command(flatten)]
    pub(in crate::cli) run: Program,
}

/// What every kind of command watch takes.
#[derive(Debug, Args)]
pub(in crate::cli) struct Program {
    /// Set a variable, to your own value if none is given. `cmd` and `output` store it, so give them no secret
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub(in crate::cli) env: Vec<String>,
    /// Runs in this directory, with this PATH. One argument runs through the shell; several run as they are
    #[arg(last = true, required = true)]
    pub(in crate::cli) command: Vec<String>,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Ticket {
    /// A URL or owner/repo#7; in a checkout, 7 or '#7'
    #[arg(value_name = "TARGET", required = true)]
    pub(in crate::cli) targets: Vec<String>,
    /// Follow it without waiting on it: no deadline, and the thread is not Waiting
    #[arg(long)]
    pub(in crate::cli) attach: bool,
    #[command(flatten)]
    pub(in crate::cli) remarks: Remarks,
    #[command(flatten)]
    pub(in crate::cli) start: Start,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Edit {
    /// The watch: its id, the start of that, or the URL that it watches
    pub(in crate::cli) id: String,
    /// Only if it is this thread's
    #[arg(long)]
    pub(in crate::cli) thread: Option<String>,
    /// Up to 1 KiB that comes back in each wake; '' removes it
    #[arg(long, value_name = "TEXT")]
    pub(in crate::cli) note: Option<String>,
    /// The time between looks; a bare number is seconds
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(in crate::cli) every: Option<String>,
    /// When to give up, counted from now, or `none`; a bare number is minutes
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(in crate::cli) deadline: Option<String>,
    #[command(flatten)]
    pub(in crate::cli) events: Events,
    #[command(flatten)]
    pub(in crate::cli) checks: Checks,
    /// Take this pattern off the ignored checks
    #[arg(long, value_name = "GLOB")]
    pub(in crate::cli) unignore_check: Vec<String>,
    #[command(flatten)]
    pub(in crate::cli) remarks: Remarks,
    /// Wake for this author's remarks again
    #[arg(long, value_name = "LOGIN", value_delimiter = ',')]
    pub(in crate::cli) unignore_author: Vec<String>,
    /// Wake at a commit's first failure
    #[arg(long)]
    pub(in crate::cli) fail_fast: bool,
    /// Wake when all of a commit's checks have concluded
    #[arg(long, conflicts_with = "fail_fast")]
    pub(in crate::cli) no_fail_fast: bool,
    /// A few words for a command, in listings and wakes
    #[arg(long, value_name = "TEXT")]
    pub(in crate::cli) label: Option<String>,
}

/// Which events wake.
#[derive(Debug, Args)]
pub(in crate::cli) struct Events {
    /// Also wake for this event, such as head_changed or check_finished
    #[arg(long, value_name = "EVENT", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = Word(EventType::SWITCHES, EventType::as_str, EventType::read_switch))]
    pub(in crate::cli) on: Vec<EventType>,
    /// Do not wake for this event, such as checks_passed, remark or merged
    #[arg(long, value_name = "EVENT", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = Word(EventType::SWITCHES, EventType::as_str, EventType::read_switch))]
    pub(in crate::cli) ignore: Vec<EventType>,
}

/// Which checks count.
#[derive(Debug, Args)]
pub(in crate::cli) struct Checks {
    /// Leave out checks whose name matches, with * and ?; repeat it for more. A required check still gates
    #[arg(long, value_name = "GLOB")]
    pub(in crate::cli) ignore_check: Vec<String>,
}

/// Whose remarks count, whose are quoted, and how long minor ones wait.
#[derive(Debug, Args)]
pub(in crate::cli) struct Remarks {
    /// Do not wake for this author's remarks
    #[arg(long, value_name = "LOGIN", value_delimiter = ',')]
    pub(in crate::cli) ignore_author: Vec<String>,
    /// Whose words a wake may hold [default: trusted]
    #[arg(long, value_name = "WHOM", value_parser = Word(Quote::ALL, Quote::as_str, str::parse))]
    pub(in crate::cli) quote: Option<Quote>,
    /// Which of your account's remarks to ignore: all, or those with <!-- wakeful --> [default: account]
    #[arg(long, value_name = "WHICH", value_parser = Word(Own::ALL, Own::as_str, str::parse))]
    pub(in crate::cli) own: Option<Own>,
    /// The agent's login, whose remarks are ignored in place of the token's account's
    #[arg(long = "as", value_name = "LOGIN")]
    pub(in crate::cli) as_login: Option<String>,
    /// How long minor news, such as a bot's comment, waits for more; 0s sends it at once [default: ten intervals]
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(in crate::cli) linger: Option<String>,
}

/// What every kind of watch takes.
#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every watch")]
pub(in crate::cli) struct Start {
    /// The thread to wake [default: WAKEFUL_THREAD, the agent's session, or with --wait a private one]
    #[arg(long)]
    pub(in crate::cli) thread: Option<String>,
    /// The time between looks; a bare number is seconds
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(in crate::cli) every: Option<String>,
    /// When to give up, or `none`; a bare number is minutes
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true)]
    pub(in crate::cli) deadline: Option<String>,
    /// Up to 1 KiB that comes back in each wake
    #[arg(long, value_name = "TEXT")]
    pub(in crate::cli) note: Option<String>,
    /// Stay, and print the first wake
    #[arg(long)]
    pub(in crate::cli) wait: bool,
    /// Stop waiting after this long, with exit status 124; a bare number is seconds
    #[arg(long, value_name = "DURATION", requires = "wait")]
    pub(in crate::cli) timeout: Option<String>,
}
