//! What watches find.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Change, Check, Deployment, Error, Finished, Reaction, Release, Remark, Signalled, WatchId, text};

/// One thing that a watch found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The watch that found it.
    pub watch: WatchId,
    /// What it found.
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    /// Credits a finding to a watch.
    pub fn new(watch: WatchId, kind: EventKind) -> Self {
        Self { watch, kind }
    }
}

/// Declares each event once, as both its data ([`EventKind`]) and its name ([`EventType`]).
macro_rules! events {
    ($($(#[$doc:meta])* $word:literal => $variant:ident $data:tt,)+) => {
        /// What a watch found. `head` is always a full SHA.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "type")]
        #[non_exhaustive]
        pub enum EventKind {
            $($(#[$doc])* #[serde(rename = $word)] $variant $data,)+
            /// An event of a later release. The wake's text describes it.
            #[serde(rename = "unknown", other)]
            Unknown,
        }

        words! {
            /// The name of an event, by which a watch turns it on or off.
            EventType, "an event" { $($(#[$doc])* $variant = $word,)+ }
        }

        impl EventKind {
            /// The event's name, unless it is [`Self::Unknown`].
            pub fn event_type(&self) -> Option<EventType> {
                match self {
                    $(Self::$variant { .. } => Some(EventType::$variant),)+
                    Self::Unknown => None,
                }
            }
        }
    };
}

events! {
    /// Checks newly failed.
    "checks_failed" => ChecksFailed {
        /// The commit.
        head: String,
        /// The checks that failed.
        checks: Vec<Check>,
    },
    /// The gate turned green.
    "checks_passed" => ChecksPassed {
        /// The commit.
        head: String,
    },
    /// Checks concluded, either way.
    "check_finished" => CheckFinished {
        /// The commit.
        head: String,
        /// The checks that concluded.
        checks: Vec<Check>,
    },
    /// Nothing is running, and what should report has not.
    "no_checks" => NoChecks {
        /// The commit.
        head: String,
        /// The required checks that have not reported.
        missing: Vec<String>,
    },
    /// A workflow awaits a maintainer's approval, or that of an environment's reviewer.
    "approval_needed" => ApprovalNeeded {
        /// The commit.
        head: String,
    },
    /// A push.
    "head_changed" => HeadChanged {
        /// The new commit.
        head: String,
    },
    /// A new or edited comment or review.
    "remark" => Remark(Remark),
    /// Remarks past the hundred that a wake lists for one watch.
    "more_remarks" => MoreRemarks {
        /// How many.
        count: u32,
    },
    /// The pull request conflicts with its base.
    "conflict" => Conflict {
        /// The base branch.
        base: String,
    },
    /// Being behind the base blocks the merge.
    "behind" => Behind {
        /// The base branch.
        base: String,
    },
    /// The merge queue ejected the pull request.
    "queue_removed" => QueueRemoved {
        /// GitHub's reason, such as `failed_checks`.
        cause: Option<String>,
        /// The commit that the queue's checks ran on.
        url: Option<String>,
    },
    /// Reads have been incomplete or impossible for a long time, so news may be missing.
    "degraded" => Degraded {
        /// Why.
        cause: String,
    },
    /// The pull request was merged.
    "merged" => Merged(Change),
    /// The target was closed.
    "closed" => Closed(Change),
    /// The ticket was reopened.
    "reopened" => Reopened(Change),
    /// The pull request is no longer a draft.
    "ready_for_review" => ReadyForReview(Change),
    /// The ticket has a new title.
    "title_changed" => TitleChanged(Change),
    /// The ticket's description was edited.
    "body_edited" => BodyEdited(Change),
    /// An answer to the discussion was chosen.
    "answered" => Answered(Change),
    /// What a command prints has changed, or a long one printed lines that match.
    "output" => Output {
        /// The new output, or its added lines: trimmed, and without control characters.
        text: String,
    },
    /// A command exited with a status that was waited for.
    "exited" => Exited {
        /// The status.
        code: i32,
        /// The last 2 KiB of its output, without control characters.
        text: String,
    },
    /// A timer fell due.
    "timer" => Timer {
        /// When it was set for.
        due: Timestamp,
        /// Whole seconds by which it was late.
        late_seconds: u64,
    },
    /// The deadline passed.
    "expired" => Expired {
        /// What was last seen, or that nothing could be read.
        last_seen: String,
    },
    /// The watch ended without its result.
    "gave_up" => GaveUp {
        /// The class of cause.
        reason: GiveUp,
        /// The cause in words.
        cause: String,
    },
    /// The gate's pending checks have not moved for a long time.
    "stalled" => Stalled {
        /// The commit.
        head: String,
        /// The checks that it waits for.
        checks: Vec<Check>,
    },
    /// The last thing in the way of a merge has gone, and it was not the checks.
    "ready" => Ready {
        /// The commit.
        head: String,
    },
    /// A bot gave the pull request a thumbs-up.
    "reaction" => Reaction(Reaction),
    /// A long command or a process ended.
    "finished" => Finished(Finished),
    /// A deployment ended.
    "deployed" => Deployed(Deployment),
    /// A release was published.
    "released" => Released(Release),
    /// Someone sent the signal.
    "signalled" => Signalled(Signalled),
}

impl EventType {
    /// Those of a pull request, which is the only kind that turns events on and off.
    #[doc(hidden)]
    pub const SWITCHES: &[Self] = &[
        Self::ChecksFailed,
        Self::ChecksPassed,
        Self::NoChecks,
        Self::ApprovalNeeded,
        Self::Stalled,
        Self::Remark,
        Self::Reaction,
        Self::Conflict,
        Self::Behind,
        Self::Ready,
        Self::QueueRemoved,
        Self::Degraded,
        Self::Merged,
        Self::Closed,
        Self::Expired,
        Self::GaveUp,
        Self::HeadChanged,
        Self::CheckFinished,
    ];

    /// Reads an event that is to be turned on or off. An error offers only those that can be.
    #[doc(hidden)]
    pub fn read_switch(given: &str) -> Result<Self, Error> {
        given.parse().map_err(|_| Self::no_switch(given))
    }

    /// The refusal of an event that is not among [`Self::SWITCHES`].
    #[doc(hidden)]
    pub fn no_switch(given: &str) -> Error {
        let known: Vec<_> = Self::SWITCHES.iter().map(|event| event.as_str()).collect();
        Error::invalid(format!(
            "a pull request has no event {}; use one of: {}",
            text::excerpt(given),
            known.join(", ")
        ))
    }
}

words! {
    /// Why a watch gave up.
    GiveUp, "a reason to give up" {
        /// Too many looks in a row failed.
        Failures = "failures",
        /// Too many wakes in a row, which may be a loop.
        WakeLimit = "wake_limit",
        /// A command printed more than can be compared.
        OutputTooLong = "output_too_long",
        /// The thread lost the full access that a command needs.
        AccessLost = "access_lost",
        /// A long command is gone, and how it ended cannot be known.
        Lost = "lost",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_event_is_one_flat_object() {
        let event = Event::new("w".parse().unwrap(), EventKind::ChecksPassed { head: "abc".into() });
        let flat = json!({"watch": "w", "type": "checks_passed", "head": "abc"});
        assert_eq!(serde_json::to_value(&event).unwrap(), flat);
        assert_eq!(serde_json::from_value::<Event>(flat).unwrap(), event);
    }

    #[test]
    fn an_event_of_a_later_release_is_tolerated() {
        let event: Event =
            serde_json::from_value(json!({"watch": "w", "type": "of_a_later_release", "to": "x"})).unwrap();
        assert_eq!(event.kind, EventKind::Unknown);
    }
}
