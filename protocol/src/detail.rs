//! What events tell of: checks, remarks, reactions and changes.

use serde::{Deserialize, Serialize};

/// A check run or a commit status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Its name, as GitHub gives it.
    pub name: String,
    /// Its log or details.
    pub url: Option<String>,
    /// How it ended, such as `failure` or `timed_out`; or where it has stalled, such as `queued`.
    pub conclusion: String,
    /// The workflow that it is a job of.
    pub workflow: Option<String>,
    /// Whether a rule requires it for the merge.
    #[serde(default)]
    pub required: bool,
    /// The attempt of its workflow's run, from 1.
    pub attempt: Option<u32>,
    /// How many times it has been seen to fail on this commit.
    #[serde(default)]
    pub failures: u32,
    /// Whether the same check fails on the tip of the base branch.
    #[serde(default)]
    pub fails_on_base: bool,
    /// The step that failed. Only the first three distinct failures have this and a `log`.
    pub step: Option<String>,
    /// At most 4 KiB that explain the failure: lines of its log, or else its annotations, summary or description.
    pub log: Option<String>,
}

impl Check {
    /// Describes a concluded check.
    #[doc(hidden)]
    pub fn new(name: String, url: Option<String>, conclusion: String) -> Self {
        Self {
            name,
            url,
            conclusion,
            ..Self::default()
        }
    }

    /// Whether both are one result of one check, whatever else is known of each.
    #[doc(hidden)]
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.url, &self.conclusion) == (&other.name, &other.url, &other.conclusion)
    }

    /// Whether it was stopped from outside, and so says nothing of the code.
    #[doc(hidden)]
    pub fn is_cancelled(&self) -> bool {
        self.conclusion == "cancelled"
    }

    /// What it shares with the other jobs of its matrix.
    #[doc(hidden)]
    pub fn family(&self) -> (Option<&str>, &str) {
        let stem = self.name.split_once(" (").map_or(&*self.name, |(stem, _)| stem);
        (self.workflow.as_deref(), stem)
    }
}

/// A comment or a review.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Remark {
    /// Who wrote it; `None` for a deleted account.
    pub author: Option<String>,
    /// Where it is.
    pub url: String,
    /// Whether this is a change to a remark that was seen before.
    pub edited: bool,
    /// Its first 200 characters; `None` if its author is not quoted.
    pub snippet: Option<String>,
    /// The file that it is about.
    pub path: Option<String>,
    /// The state of a review.
    pub review: Option<Verdict>,
    /// Whether its author is an app.
    #[serde(default)]
    pub bot: bool,
    /// Up to 2 KiB of it, with its line breaks; `None` if its author is not quoted. An edit's begins with `added`.
    pub body: Option<String>,
    /// The lines that an edit added, if what it said before is known.
    pub added: Option<String>,
    /// The line of the file that it is about.
    pub line: Option<u32>,
    /// Whether its review thread is resolved, if it is in one.
    pub resolved: Option<bool>,
    /// The start of the remark that it answers, if that one's author is quoted.
    pub reply_to: Option<String>,
}

impl Remark {
    /// Whether it is neither a review nor part of one.
    #[doc(hidden)]
    pub fn is_top_level(&self) -> bool {
        self.review.is_none() && self.path.is_none() && self.line.is_none() && self.resolved.is_none()
    }
}

/// A review bot's verdict, given as a reaction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reaction {
    /// The bot.
    pub author: String,
    /// Which reaction it is: `thumbs_up`.
    pub content: String,
    /// The description or the comment that it is on.
    pub url: String,
    /// The pull request's head when it came.
    pub head: String,
}

words! {
    /// The state of a submitted review.
    Verdict, "a review state" {
        /// It approves.
        Approved = "approved",
        /// It requests changes.
        ChangesRequested = "changes_requested",
        /// It only comments.
        Commented = "commented",
        /// It was dismissed.
        Dismissed = "dismissed",
    }
}

/// Something that was done to a target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// Who did it, if GitHub says.
    pub actor: Option<String>,
    /// Where to see it.
    pub url: String,
    /// The new title, if it changed and its writer is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Why it was closed, such as `not_planned`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The start of the new description or the chosen answer, if its writer is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// The full SHA of the commit that a merge made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Change {
    /// Says who, and where.
    #[doc(hidden)]
    pub fn new(actor: Option<String>, url: String) -> Self {
        Self {
            actor,
            url,
            ..Self::default()
        }
    }
}
