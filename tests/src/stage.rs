//! A [`Stage`] is one repository on any forge, so that one scenario can be played on all of them.

use std::time::Duration;

use wakeful_actors::Builder;

/// How a check stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    /// It has begun.
    Running,
    /// It has passed.
    Passed,
    /// It has failed.
    Failed,
}

/// A repository that a scenario changes. The token is `agent`'s, `alice` may write, and `stranger` is nobody.
///
/// A forge that is simulated runs on Tokio's paused clock, and a real one on the real clock. Methods panic on a surprise.
#[allow(async_fn_in_trait, reason = "a scenario runs on one thread")]
pub trait Stage {
    /// Makes a runtime read this forge, by this stage's clock, and allows it the [`interval`](Self::interval).
    fn configure(&self, builder: Builder) -> Builder;

    /// How often a watch should look.
    fn interval(&self) -> Duration;

    /// The repository's URL.
    fn repository(&self) -> String;

    /// Opens a pull request by `alice`, with no checks, and gives its URL as a browser shows it.
    async fn open_pull(&self) -> String;

    /// Opens an issue by `alice`, and gives its URL.
    async fn open_issue(&self) -> String;

    /// The SHA of a pull request's head.
    async fn head(&self, pull: &str) -> String;

    /// Pushes a commit with no checks to a pull request.
    async fn push(&self, pull: &str);

    /// Begins or ends a check on a pull request's head. One that had ended is run again.
    async fn check(&self, pull: &str, name: &str, state: CheckState);

    /// Comments on a pull request or an issue.
    async fn comment(&self, item: &str, author: &str, body: &str);

    /// Has `alice` merge a pull request.
    async fn merge(&self, pull: &str);

    /// Has `alice` close a pull request or an issue.
    async fn close(&self, item: &str);

    /// Publishes a release.
    async fn release(&self, tag: &str);
}
