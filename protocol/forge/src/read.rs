//! One read of one target.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Item, Repository, Section, TicketSnapshot};

use crate::{Checks, Deployments, Incomplete, Pull, Reacted, Releases, Remarks, Seen, Ticket, Workflow};

/// Something that can be read. Two spellings of one thing are equal once [`Item::section`] is set alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// A pull request, with its checks.
    Pull(Item),
    /// A commit, with its checks.
    Commit {
        /// Where it is.
        repository: Repository,
        /// Its SHA in lower case, whole or short.
        sha: String,
    },
    /// An issue, a pull request or a discussion, with its remarks and history.
    Ticket(Item),
    /// The workflows of a commit, with the runs of each that is some watch's [`Known::part`].
    Workflows {
        /// Where it is.
        repository: Repository,
        /// Its SHA in lower case, whole or short.
        sha: String,
    },
    /// One run of a workflow, with its jobs.
    Run {
        /// Where it is.
        repository: Repository,
        /// The number in its URL.
        id: u64,
    },
    /// The deployments of a commit, to each environment that is some watch's [`Known::part`].
    Deployments {
        /// Where it is.
        repository: Repository,
        /// Its SHA in lower case, whole or short.
        sha: String,
    },
    /// The releases of a repository.
    Releases {
        /// Which.
        repository: Repository,
        /// Only the one with exactly this tag.
        tag: Option<String>,
    },
}

impl Target {
    /// A ticket, however it was spelled. Only a merge request keeps its section, as an issue may have its number.
    pub fn ticket(item: &Item) -> Self {
        let mut item = item.clone();
        item.section.take_if(|section| *section != Section::MergeRequests);
        Self::Ticket(item)
    }

    /// A pull request or a merge request, however it was spelled.
    pub fn pull(item: &Item) -> Self {
        let mut item = item.clone();
        item.section = Some(Section::Pull);
        Self::Pull(item)
    }

    /// What it is called, if only a forge with [`ships`](crate::Capabilities::ships) has it.
    pub fn shipping_noun(&self) -> Option<&'static str> {
        match self {
            Self::Workflows { .. } | Self::Run { .. } => Some("a named workflow or run"),
            Self::Deployments { .. } => Some("a deployment"),
            Self::Pull(_) | Self::Commit { .. } | Self::Ticket(_) | Self::Releases { .. } => None,
        }
    }

    /// The same target, in a repository that has been renamed.
    pub fn moved_to(&self, repository: Repository) -> Self {
        let mut moved = self.clone();
        match &mut moved {
            Self::Pull(item) | Self::Ticket(item) => item.repository = repository,
            Self::Commit { repository: former, .. }
            | Self::Workflows { repository: former, .. }
            | Self::Run { repository: former, .. }
            | Self::Deployments { repository: former, .. }
            | Self::Releases { repository: former, .. } => *former = repository,
        }
        moved
    }

    /// Where it is.
    pub fn repository(&self) -> &Repository {
        match self {
            Self::Pull(item) | Self::Ticket(item) => &item.repository,
            Self::Commit { repository, .. }
            | Self::Workflows { repository, .. }
            | Self::Run { repository, .. }
            | Self::Deployments { repository, .. }
            | Self::Releases { repository, .. } => repository,
        }
    }

    /// Whether it is work on one commit, which is soon over.
    pub fn is_short_lived(&self) -> bool {
        match self {
            Self::Commit { .. } | Self::Workflows { .. } | Self::Run { .. } | Self::Deployments { .. } => true,
            Self::Pull(_) | Self::Ticket(_) | Self::Releases { .. } => false,
        }
    }
}

/// A target as its forge names it. The id outlives a rename.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// The global node id.
    pub id: String,
    /// The canonical URL.
    pub url: String,
}

impl Node {
    /// Whether its repository still has this name.
    pub fn is_in(&self, repository: &Repository) -> bool {
        let mut names = self.url.split('/').skip(3);
        (repository.owner().split('/').chain([repository.name()]))
            .all(|name| names.next().is_some_and(|it| it.eq_ignore_ascii_case(name)))
    }

    /// The present name of the repository that was `asked` for. The host stays, since the token belongs to that.
    pub fn repository(&self, asked: &Repository) -> Repository {
        let renamed = self.url.parse::<Repository>().ok();
        renamed.map_or_else(|| asked.clone(), |it| it.on_host(asked.host()))
    }
}

/// A fingerprint, as stable hashes. `None` is "could not tell", and matches nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    /// State, head, base, draft, merge queue, check counts and suites; or a ticket's state, title and description.
    pub status: Option<u64>,
    /// The counts of remarks, and the newest ids and edits.
    pub remarks: Option<u64>,
    /// Mergeability. Unlike the halves above, `None` (GitHub's UNKNOWN) is never a move.
    pub mergeable: Option<u8>,
    /// Merge state. `None` is never a move.
    pub merge_state: Option<u8>,
}

impl Marks {
    /// The marks to record after a read that gave `newer`: an UNKNOWN keeps the last known value.
    pub fn then(self, newer: Self) -> Self {
        Self {
            mergeable: newer.mergeable.or(self.mergeable),
            merge_state: newer.merge_state.or(self.merge_state),
            ..newer
        }
    }
}

/// What one watch knows of a target, which decides how much has to be read for it.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The fingerprint that it last recorded.
    pub marks: Marks,
    /// Whether a check is in flight, so that detail is read even if nothing moved.
    pub in_flight: bool,
    /// The remarks that it has seen; `None` asks for a baseline.
    pub seen: Option<Arc<Seen>>,
    /// Whether its checks were too long to read, and are not worth asking for before a reread or a new head.
    pub checks_too_long: Option<String>,
    /// The workflow or the environment that it waits on, where the target has several.
    pub part: Option<Box<str>>,
    /// Its agent's login, if that is not the token's account. Reactions to that author's comments are wanted.
    pub as_login: Option<Arc<str>>,
}

/// A request to read a target once, for all its watches.
#[derive(Clone, Debug)]
pub struct Want {
    /// What to read.
    pub target: Target,
    /// Its node, if some watch has it. Else it is resolved first.
    pub node: Option<Node>,
    /// One entry a watch.
    pub known: Vec<Known>,
    /// Read everything afresh, whatever the fingerprint says.
    pub afresh: bool,
    /// Save GitHub's time: leave the merge state out of the fingerprint, and read detail only if that has moved.
    pub thrifty: bool,
}

impl Want {
    /// The workflows or environments that its watches wait on.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.known.iter().filter_map(|known| known.part.as_deref())
    }
}

/// Why a read is made, which decides how it treats a slow server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMode {
    /// Its time has come.
    Routine,
    /// Someone is waiting on it, so it may use the last of GitHub's time.
    Awaited,
    /// Its targets were part of a request that failed. One of them may hang, so no request is given long.
    Halved,
    /// Its one target has failed alone, and gets the lightest queries and all the time that they need.
    Apart,
}

/// What a read found. A part is `None` if no watch needed it.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The target.
    pub node: Node,
    /// The fingerprint to record with these parts. A half whose read was partial is `None`.
    pub marks: Marks,
    /// The token's account.
    pub account: Option<String>,
    /// GitHub's clock less ours; zero unless a `Date` header showed two seconds or more.
    pub skew: SignedDuration,
    /// The pull request itself.
    pub pull: Option<Pull>,
    /// What a ticket's fingerprint showed. Every read of a ticket has it.
    pub snapshot: Option<TicketSnapshot>,
    /// The ticket itself.
    pub ticket: Option<Ticket>,
    /// The checks of the commit or of the pull request's head, or the runs that were asked for with their jobs.
    pub checks: Option<Checks>,
    /// What people wrote.
    pub remarks: Option<Result<Remarks, Incomplete>>,
    /// Bots' reactions to a pull request. They are read with its remarks.
    pub reactions: Option<Vec<Reacted>>,
    /// The workflows that have a run on the commit. They are read with its checks, for [`Target::Workflows`].
    pub workflows: Option<Vec<Workflow>>,
    /// The commit's deployments.
    pub deployments: Option<Deployments>,
    /// The repository's releases.
    pub releases: Option<Releases>,
}

impl Reading {
    /// One that has only its fingerprint.
    pub fn bare(node: Node, marks: Marks, account: Option<String>, skew: SignedDuration) -> Self {
        Self {
            node,
            marks,
            account,
            skew,
            pull: None,
            snapshot: None,
            ticket: None,
            checks: None,
            remarks: None,
            reactions: None,
            workflows: None,
            deployments: None,
            releases: None,
        }
    }
}

/// Why there is no reading. Each message is one printable line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The host is rate limiting. This counts as no failure.
    #[error("the host is rate limiting until {until:.0}")]
    RateLimited {
        /// When the pause ends.
        until: Timestamp,
    },
    /// The node has spent its share of the quota for now. This counts as no failure.
    #[error("reads are saving quota until {until:.0}")]
    Rationed {
        /// When there are points to spend again.
        until: Timestamp,
    },
    /// There is no connection at all. This counts as no failure.
    #[error("{0}")]
    Offline(String),
    /// Something other than the forge's API answered, such as a proxy. This counts as no failure.
    #[error("{0}")]
    Outage(String),
    /// There is no token, or the forge refused it. The message says how to log in.
    #[error("{0}")]
    Unauthenticated(String),
    /// The target does not exist, or the token may not read it.
    #[error("{0}")]
    NotFound(String),
    /// The target names something of another kind, such as a branch where a SHA was wanted.
    #[error("{0}")]
    Mistaken(String),
    /// A request failed as a whole. The host may be to blame, or any one of the targets in it.
    #[error("{0}")]
    Unanswered(String),
    /// The answer about this one target is bad.
    #[error("{0}")]
    Failed(String),
}
