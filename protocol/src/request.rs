//! What a caller asks to have watched.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use jiff::Timestamp;

use crate::{
    Access, CmdSpec, DeploySpec, Environment, Error, EventType, Generation, Item, Kind, OutputSpec, PidSpec,
    ReleaseSpec, Repository, RunSpec, ScheduleSpec, SignalSpec, WorkflowRunSpec, duration, schedule, text,
};

const MINUTE: Duration = Duration::from_secs(60);

/// A request to start a watch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WatchRequest {
    /// What to watch.
    pub spec: Spec,
    /// The time between looks, if not the kind's default.
    pub every: Option<Duration>,
    /// When to give up.
    pub deadline: Deadline,
    /// Up to 1 KiB that comes back in each wake, which may reach a turn that remembers nothing.
    pub note: Option<String>,
    /// Who is asking.
    pub caller: Caller,
    /// The thread's generation when the call was issued, for a host that queues tool calls.
    pub generation: Option<Generation>,
    /// The access to assume if no host has reported the thread's. Only full access may start a command.
    pub assume_access: Access,
    /// The starter's environment, for a command. It lies over the runtime's own, and its values are never stored.
    pub environment: Option<Environment>,
    /// How long minor news waits for more, if not ten intervals. Zero sends everything at once.
    pub linger: Option<Duration>,
    /// The starter's directory, by which people know the thread. At most 4 KiB.
    pub project: Option<String>,
}

impl WatchRequest {
    /// A request from the thread's agent, with every default.
    pub fn new(spec: Spec) -> Self {
        Self {
            spec,
            every: None,
            deadline: Deadline::Default,
            note: None,
            caller: Caller::Agent,
            generation: None,
            assume_access: Access::Restricted,
            environment: None,
            linger: None,
            project: None,
        }
    }
}

words! {
    /// Who asks for a watch.
    #[derive(Default)]
    Caller, "a caller" {
        /// The thread's own agent.
        #[default]
        Agent = "agent",
        /// A subagent, which is refused: its parent should watch.
        Subagent = "subagent",
        /// A person, through an app or the dashboard.
        User = "user",
    }
}

/// When a watch gives up.
///
/// Parses from `none` or a duration; a bare number is minutes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deadline {
    /// The kind's default.
    #[default]
    Default,
    /// Never, where the kind allows that.
    Never,
    /// This long after the start.
    After(Duration),
}

impl FromStr for Deadline {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        if text::trim(given).eq_ignore_ascii_case("none") {
            return Ok(Self::Never);
        }
        duration::parse(given, Some(MINUTE)).map(Self::After)
    }
}

/// What to watch, and the options of that kind.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Spec {
    /// A pull request's checks, remarks, conflicts and end.
    PullRequest(PullRequestSpec),
    /// An instant.
    Timer(TimerSpec),
    /// One commit's checks.
    Ci(CiSpec),
    /// A command's exit status.
    Cmd(CmdSpec),
    /// What a command prints.
    Output(OutputSpec),
    /// An issue, a pull request or a discussion, as a conversation.
    Ticket(TicketSpec),
    /// A long command, which runs once.
    Run(RunSpec),
    /// A process that is already running.
    Pid(PidSpec),
    /// One run of a workflow. Its kind is [`Kind::Ci`].
    WorkflowRun(WorkflowRunSpec),
    /// A commit's deployment to one environment.
    Deploy(DeploySpec),
    /// A repository's next release.
    Release(ReleaseSpec),
    /// A word from a person, an agent or a program.
    Signal(SignalSpec),
    /// A time of day, or a schedule. Its kind is [`Kind::Timer`].
    Schedule(ScheduleSpec),
}

impl Spec {
    /// Reads a timer as people give it: one time, or what to repeat it by.
    #[doc(hidden)]
    pub fn read_timer(once: Option<&str>, repeat: Option<&str>, zone: Option<String>) -> Result<Self, Error> {
        let schedule = match (once, repeat) {
            (Some(once), None) => match schedule::once(once) {
                Some(schedule) => schedule,
                None => return once.parse().map(Self::Timer),
            },
            (None, Some(repeat)) => schedule::repeating(repeat)?,
            _ => return Err(Error::invalid("give a timer either one time, or what to repeat it by")),
        };
        Ok(Self::Schedule(ScheduleSpec { schedule, zone }))
    }

    /// The kind of watch that this starts.
    pub fn kind(&self) -> Kind {
        match self {
            Self::PullRequest(_) => Kind::PullRequest,
            Self::Timer(_) | Self::Schedule(_) => Kind::Timer,
            Self::Ci(_) | Self::WorkflowRun(_) => Kind::Ci,
            Self::Cmd(_) => Kind::Cmd,
            Self::Output(_) => Kind::Output,
            Self::Ticket(_) => Kind::Ticket,
            Self::Run(_) => Kind::Run,
            Self::Pid(_) => Kind::Pid,
            Self::Deploy(_) => Kind::Deploy,
            Self::Release(_) => Kind::Release,
            Self::Signal(_) => Kind::Signal,
        }
    }
}

/// A pull request, and what to be told of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PullRequestSpec {
    /// The pull request.
    pub target: Item,
    /// Events to turn on, beyond the defaults.
    pub on: BTreeSet<EventType>,
    /// Events to turn off.
    pub ignore: BTreeSet<EventType>,
    /// Whose remarks count, and whose are quoted.
    pub remarks: RemarkOptions,
    /// Patterns, with `*` and `?`, for checks to leave out of the news, and out of the gate unless they are required.
    pub ignore_checks: BTreeSet<String>,
}

impl PullRequestSpec {
    /// A pull request with the default events.
    pub fn new(target: Item) -> Self {
        Self {
            target,
            on: BTreeSet::new(),
            ignore: BTreeSet::new(),
            ignore_checks: BTreeSet::new(),
            remarks: RemarkOptions::default(),
        }
    }
}

/// A commit whose checks are waited for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CiSpec {
    /// Where it is.
    pub repository: Repository,
    /// Its SHA, whole or short. A branch name is refused.
    pub sha: String,
    /// Whether to fire at the first failure, rather than when every check has concluded.
    pub fail_fast: bool,
    /// Patterns, with `*` and `?`, for checks to leave out.
    pub ignore_checks: BTreeSet<String>,
    /// The name or the file of the one workflow to wait for and to judge.
    pub workflow: Option<String>,
}

impl CiSpec {
    /// Waits for every check of a commit.
    pub fn new(repository: Repository, sha: impl Into<String>) -> Self {
        Self {
            repository,
            sha: sha.into(),
            fail_fast: false,
            workflow: None,
            ignore_checks: BTreeSet::new(),
        }
    }
}

/// An issue, a pull request or a discussion whose changes are told.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TicketSpec {
    /// The ticket.
    pub target: Item,
    /// Whether nobody waits on it. It then has no deadline, and does not make its thread Waiting.
    pub attach: bool,
    /// Whose remarks count, and whose words are quoted.
    pub remarks: RemarkOptions,
}

impl TicketSpec {
    /// Waits on a ticket.
    pub fn new(target: Item) -> Self {
        Self {
            target,
            attach: false,
            remarks: RemarkOptions::default(),
        }
    }
}

/// Whose remarks count, and whose are quoted. `None` takes the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RemarkOptions {
    /// Logins whose remarks never count.
    pub ignore_authors: BTreeSet<String>,
    /// Whose words a wake may hold.
    pub quote: Option<Quote>,
    /// Which remarks are the agent's own.
    pub own: Option<Own>,
    /// The agent's login, where the forge is read as someone else. Its remarks and changes are then the agent's own,
    /// and the token's account is anyone else. In an edit, an empty one goes back to the token's account.
    pub as_login: Option<String>,
}

words! {
    /// Whose words a wake may hold. Anyone else gets an author and a link.
    #[derive(Default)]
    Quote, "a way of quoting" {
        /// Owners, members, collaborators and bots.
        #[default]
        Trusted = "trusted",
        /// Everyone.
        All = "all",
        /// Nobody.
        None = "none",
    }
}

words! {
    /// Which remarks are the agent's own, and so never count.
    #[derive(Default)]
    Own, "a way of telling own remarks" {
        /// All those of the token's account.
        #[default]
        Account = "account",
        /// Those of the token's account that contain `<!-- wakeful -->`.
        Marked = "marked",
    }
}

/// When a timer fires.
///
/// Parses from an RFC 3339 time or a duration; a bare number is minutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimerSpec {
    /// This long after the start.
    After(Duration),
    /// At this instant.
    At(Timestamp),
}

impl FromStr for TimerSpec {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        if !given.contains(':') {
            return duration::parse(given, Some(MINUTE)).map(Self::After);
        }
        text::trim(given).parse().map(Self::At).map_err(|_| {
            let given = text::excerpt(given);
            Error::invalid(format!(
                "{given} is not a time; write a time of day like 09:00, or one with its offset, like 2030-01-31T09:00:00Z"
            ))
        })
    }
}
