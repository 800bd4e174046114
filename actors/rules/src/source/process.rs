//! What a look at someone else's process asks, and what it finds.

pub struct ProcessQuery {
    pub pid: u32,
    /// When the process that is watched began. `None` until it has been seen.
    pub began: Option<String>,
}

/// What has an id now. Internal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProcessState {
    /// `began` tells it from any other process that has the id, before or after a reboot.
    Running {
        began: String,
        name: String,
    },
    /// It has ended, and its parent has yet to collect it.
    Zombie,
    Absent,
    /// That could not be found out, for this reason.
    Unreadable(String),
}

impl ProcessQuery {
    pub fn has_ended(&self, state: &ProcessState) -> bool {
        match state {
            ProcessState::Running { began, .. } => self.began.as_ref().is_some_and(|known| known != began),
            ProcessState::Zombie | ProcessState::Absent => true,
            ProcessState::Unreadable(_) => false,
        }
    }
}
