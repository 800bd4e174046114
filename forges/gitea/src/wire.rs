//! The parts of Gitea's answers that are used. Gitea writes an empty list as `null`, and Forgejo leaves some fields out.

use jiff::Timestamp;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) login: String,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Repository {
    pub(crate) id: i64,
    pub(crate) full_name: String,
    pub(crate) html_url: String,
    pub(crate) default_branch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Open,
    Closed,
}

/// What issues and pull requests have in common.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Topic {
    pub(crate) number: u32,
    pub(crate) html_url: String,
    pub(crate) user: Option<User>,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) state: State,
    pub(crate) comments: u32,
    pub(crate) updated_at: Timestamp,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Pull {
    #[serde(flatten)]
    pub(crate) topic: Topic,
    #[serde(default)]
    pub(crate) draft: bool,
    pub(crate) mergeable: bool,
    pub(crate) merged: bool,
    pub(crate) merged_by: Option<User>,
    pub(crate) merge_commit_sha: Option<String>,
    #[serde(default)]
    pub(crate) review_comments: u32,
    pub(crate) base: Side,
    pub(crate) head: Side,
}

/// The head or the base of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Side {
    /// The branch's name, which `ref` loses when the branch is deleted.
    pub(crate) label: String,
    #[serde(rename = "ref")]
    pub(crate) branch: String,
    pub(crate) sha: String,
    pub(crate) repo_id: i64,
    pub(crate) repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Issue {
    #[serde(flatten)]
    pub(crate) topic: Topic,
    pub(crate) pull_request: Option<PullOfIssue>,
    pub(crate) repository: Numbered,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct PullOfIssue {
    pub(crate) merged: bool,
    #[serde(default)]
    pub(crate) draft: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct Numbered {
    pub(crate) id: i64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Branch {
    pub(crate) required_approvals: usize,
    pub(crate) enable_status_check: bool,
    pub(crate) status_check_contexts: Option<Vec<String>>,
}

/// One page of the latest status of each context. Its own `state` and `total_count` cover only that page.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Combined {
    pub(crate) statuses: Option<Vec<Status>>,
    pub(crate) repository: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Status {
    /// It counts up from 1 for each commit.
    pub(crate) id: i64,
    pub(crate) status: String,
    pub(crate) context: String,
    pub(crate) description: String,
    pub(crate) target_url: String,
    pub(crate) creator: Option<User>,
    pub(crate) created_at: Timestamp,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Commit {
    pub(crate) sha: String,
}

/// A plain comment, or one on a line.
#[derive(Debug, Deserialize)]
pub(crate) struct Comment {
    pub(crate) id: i64,
    pub(crate) html_url: String,
    pub(crate) user: Option<User>,
    /// Who wrote it on the forge that the repository was migrated from.
    #[serde(default)]
    pub(crate) original_author: String,
    pub(crate) body: String,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
}

#[derive(Debug, Deserialize)]
pub(crate) struct LineComment {
    #[serde(flatten)]
    pub(crate) comment: Comment,
    pub(crate) path: String,
    /// Its line in the new file, or 0.
    pub(crate) position: u32,
    /// Its line in the old file, or 0.
    pub(crate) original_position: u32,
    pub(crate) resolver: Option<User>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Review {
    pub(crate) id: i64,
    pub(crate) html_url: String,
    pub(crate) user: Option<User>,
    pub(crate) state: ReviewState,
    pub(crate) body: String,
    /// Whether it counts towards the approvals that a rule asks for.
    pub(crate) official: bool,
    /// Also set when its author's next verdict replaces it.
    pub(crate) dismissed: bool,
    pub(crate) comments_count: usize,
    pub(crate) submitted_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum ReviewState {
    Approved,
    RequestChanges,
    RequestReview,
    Pending,
    #[serde(other)]
    Comment,
}

/// An entry of a timeline.
#[derive(Debug, Deserialize)]
pub(crate) struct Event {
    #[serde(flatten)]
    pub(crate) comment: Comment,
    #[serde(rename = "type")]
    pub(crate) kind: EventKind,
    #[serde(default)]
    pub(crate) review_id: i64,
    #[serde(default)]
    pub(crate) old_title: String,
    #[serde(default)]
    pub(crate) new_title: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EventKind {
    Close,
    Reopen,
    MergePull,
    ChangeTitle,
    Review,
    DismissReview,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Release {
    pub(crate) id: i64,
    pub(crate) tag_name: String,
    pub(crate) html_url: String,
    pub(crate) draft: bool,
    pub(crate) prerelease: bool,
    pub(crate) created_at: Timestamp,
    pub(crate) published_at: Timestamp,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Runs {
    pub(crate) workflow_runs: Option<Vec<Run>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Run {
    pub(crate) id: u64,
    pub(crate) html_url: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Jobs {
    pub(crate) jobs: Option<Vec<Job>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: i64,
    pub(crate) html_url: String,
    pub(crate) head_sha: String,
    pub(crate) steps: Option<Vec<Step>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Step {
    pub(crate) name: String,
    pub(crate) conclusion: Option<String>,
}
