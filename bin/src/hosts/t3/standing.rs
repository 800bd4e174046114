//! What a thread's place in T3 Code's listing means for its watches, starts and wakes.

use wakeful_protocol::{Access, Error, ErrorCode, Mode, ThreadUpdate, Timestamp, Turn, text};

use super::thread::Thread;

#[derive(Clone, Debug)]
pub(super) enum Standing {
    Open(Thread),
    /// The user has put it away, in this way.
    Closed(&'static str),
    /// It has not been seen in the listing. The route may be mistyped, which must not cost the thread its watches.
    Unlisted,
}

impl Standing {
    /// The listing leaves out archived and deleted threads.
    pub(super) fn of(listed: Option<&Thread>, was_listed: bool) -> Self {
        match listed {
            Some(thread) => thread.closed.map_or_else(|| Self::Open(thread.clone()), Self::Closed),
            None if was_listed => Self::Closed("archived or deleted"),
            None => Self::Unlisted,
        }
    }

    /// Whether a watch that started then has to end, as at a Stop.
    pub(super) fn ends(&self, started_at: Timestamp) -> bool {
        match self {
            Self::Open(thread) => thread.interrupt.is_some_and(|interrupt| interrupt.ends(started_at)),
            Self::Closed(_) => true,
            Self::Unlisted => false,
        }
    }

    pub(super) fn access(&self) -> Access {
        match self {
            Self::Open(thread) => thread.access(),
            Self::Closed(_) | Self::Unlisted => Access::Restricted,
        }
    }

    pub(super) fn update(&self) -> ThreadUpdate {
        let mut update = ThreadUpdate::from(self.access());
        update.turn = Some(match self {
            Self::Open(thread) => thread.turn,
            Self::Closed(_) | Self::Unlisted => Turn::Blocked,
        });
        if let Self::Open(thread) = self {
            update.title.clone_from(&thread.title);
        }
        update
    }

    /// The thread, if it takes a wake now.
    pub(super) fn wakeable(&self, mode: Mode) -> Option<&Thread> {
        let Self::Open(thread) = self else { return None };
        matches!((thread.turn, mode), (Turn::Idle, _) | (Turn::Running, Mode::Steer)).then_some(thread)
    }

    /// Why no watch may start now. `id` is the thread's in T3 Code.
    pub(super) fn refusal(&self, id: &str, now: Timestamp) -> Option<Error> {
        let inactive = |how: &str| {
            let message = format!("the thread was {how} in T3 Code; take it up there first");
            Error::new(ErrorCode::ThreadInactive, message)
        };
        match self {
            Self::Closed(how) => Some(inactive(how)),
            // The interrupt is undated, or dated ahead of this clock, so the next read would end the watch.
            Self::Open(_) if self.ends(now) => Some(inactive("interrupted")),
            Self::Open(thread) if thread.has_modes() => None,
            Self::Open(_) | Self::Unlisted => {
                let message = format!(
                    "T3 Code does not list a thread {} with its modes; give its id there as `--route t3:ID`",
                    text::excerpt(id)
                );
                Some(Error::new(ErrorCode::NotFound, message))
            }
        }
    }
}
