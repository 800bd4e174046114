//! What a person should look at first. The listing and the dashboard both ask here, so that they agree.

use jiff::SignedDuration;
use serde::Serialize;
use wakeful_protocol::{Blocker, Delivery, Gate, Hold, Kind, Repository, ThreadView, Timestamp, WatchState, WatchView};

/// How long a bad end is worth a look. An ended watch stays listed for far longer.
const BAD_END_MATTERS: SignedDuration = SignedDuration::from_hours(24);

/// Why a watch needs attention, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Concern {
    Unheard,
    Undelivered,
    GaveUp,
    ChecksFailed,
    Failed,
    Conflict,
    CannotTell,
}

impl Concern {
    pub(crate) fn of(watch: &WatchView, thread: &ThreadView, now: Timestamp) -> Option<Self> {
        match watch.delivery {
            Some(Delivery::Held { why: Hold::NoConsumer }) => return Some(Self::Unheard),
            Some(
                Delivery::Held {
                    why: Hold::StoreFailing,
                }
                | Delivery::Offered { error: Some(_) },
            ) => {
                return Some(Self::Undelivered);
            }
            _ => {}
        }
        let current = &watch.current;
        let concern = match watch.state {
            WatchState::Undeliverable => Self::Undelivered,
            WatchState::Failed => Self::GaveUp,
            WatchState::Fired if current.failed => Self::Failed,
            WatchState::Fired | WatchState::Pending if has_failed_checks(watch) => Self::ChecksFailed,
            WatchState::Pending if current.blockers.iter().flatten().any(|it| *it == Blocker::Conflict) => {
                Self::Conflict
            }
            WatchState::Pending if watch.last_error.is_some() => Self::CannotTell,
            _ => return None,
        };
        (!is_over(watch, thread, now)).then_some(concern)
    }

    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Unheard => "nobody is listening",
            Self::Undelivered => "its wake is not delivered",
            Self::GaveUp => "gave up",
            Self::ChecksFailed => "checks failed",
            Self::Failed => "failed",
            Self::Conflict => "conflict",
            Self::CannotTell => "cannot tell",
        }
    }
}

/// A merged or closed pull request's checks no longer matter.
fn has_failed_checks(watch: &WatchView) -> bool {
    let has_closed = watch.kind == Kind::PullRequest && watch.state != WatchState::Pending;
    watch.current.checks == Some(Gate::Failed) && !has_closed
}

/// Whether an ended watch is behind its thread: it is old, it was printed in a terminal, or it has been tried again.
fn is_over(watch: &WatchView, thread: &ThreadView, now: Timestamp) -> bool {
    let Some(ended_at) = watch.ended_at else { return false };
    let is_retry = |other: &WatchView| other.started_at > ended_at && subject(other) == subject(watch);
    thread.private || now.duration_since(ended_at) > BAD_END_MATTERS || thread.watches.iter().any(is_retry)
}

/// What a second try has in common with the first. A fix is a new commit, so any of the repository's will do.
fn subject(watch: &WatchView) -> (Kind, String) {
    let repository = watch.target.parse::<Repository>().ok();
    let repository = repository.filter(|_| matches!(watch.kind, Kind::Ci | Kind::Deploy));
    (
        watch.kind,
        repository.map_or_else(|| watch.target.clone(), |it| it.to_string()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hour: i64) -> Timestamp {
        Timestamp::from_second(hour * 3600).unwrap()
    }

    fn watch(kind: Kind, state: WatchState, checks: Gate) -> WatchView {
        let mut watch = WatchView::new("w".parse().unwrap(), "t".parse().unwrap(), kind, at(0));
        watch.state = state;
        watch.ended_at = (state != WatchState::Pending).then(|| at(1));
        watch.current.checks = Some(checks);
        watch
    }

    #[test]
    fn only_what_went_wrong_needs_attention() {
        use WatchState::{Cancelled, Failed, Fired, Pending};
        let thread = ThreadView::new("t".parse().unwrap());
        for (kind, state, checks, expected) in [
            (Kind::Ci, Fired, Gate::Failed, Some(Concern::ChecksFailed)),
            (Kind::Ci, Fired, Gate::Passed, None),
            (Kind::Ci, Cancelled, Gate::Failed, None),
            (Kind::PullRequest, Pending, Gate::Failed, Some(Concern::ChecksFailed)),
            (Kind::PullRequest, Fired, Gate::Failed, None),
            (Kind::PullRequest, Failed, Gate::Unknown, Some(Concern::GaveUp)),
        ] {
            let watch = watch(kind, state, checks);
            assert_eq!(Concern::of(&watch, &thread, at(2)), expected, "{watch:?}");
        }
    }

    #[test]
    fn a_bad_end_is_forgotten_after_a_day_or_a_retry_but_an_unheard_wake_is_not() {
        let mut red = watch(Kind::Ci, WatchState::Fired, Gate::Failed);
        let mut thread = ThreadView::new("t".parse().unwrap());
        assert_eq!(Concern::of(&red, &thread, at(26)), None);
        let mut retry = watch(Kind::Ci, WatchState::Pending, Gate::Pending);
        retry.started_at = at(2);
        red.target = "https://github.com/acme/app/commit/1".into();
        for (target, expected) in [("web/commit/2", Some(Concern::ChecksFailed)), ("app/commit/2", None)] {
            retry.target = format!("https://github.com/acme/{target}");
            thread.watches.push(retry.clone());
            assert_eq!(Concern::of(&red, &thread, at(3)), expected);
        }
        red.delivery = Some(Delivery::Held { why: Hold::NoConsumer });
        assert_eq!(Concern::of(&red, &thread, at(26)), Some(Concern::Unheard));
    }
}
