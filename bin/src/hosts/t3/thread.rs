//! A thread as T3 Code lists it, and the rules that read its [`Activity`] from that.

use serde::Deserialize;
use wakeful_protocol::{Access, Mode, ThreadUpdate, Turn};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    pub(super) id: String,
    pub(super) runtime_mode: String,
    pub(super) interaction_mode: String,
    archived_at: Option<String>,
    session: Option<Session>,
    has_pending_approvals: Option<bool>,
    has_pending_user_input: Option<bool>,
}

#[derive(Debug, Deserialize)]
struct Session {
    status: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    Open(Turn),
    /// The user has put an end to its work, in this way. That is a Stop.
    Halted(&'static str),
}

impl Thread {
    pub(super) fn activity(&self) -> Activity {
        let asks = self.has_pending_approvals == Some(true) || self.has_pending_user_input == Some(true);
        match self.session.as_ref().map(|session| session.status.as_str()) {
            _ if self.archived_at.is_some() => Activity::Halted("archived"),
            Some("interrupted") => Activity::Halted("interrupted"),
            _ if asks => Activity::Open(Turn::Blocked),
            None | Some("idle" | "ready" | "stopped") => Activity::Open(Turn::Idle),
            Some("running") => Activity::Open(Turn::Running),
            Some(_) => Activity::Open(Turn::Blocked),
        }
    }

    pub(super) fn takes_wakes(&self, mode: Mode) -> bool {
        matches!(
            (self.activity(), mode),
            (Activity::Open(Turn::Idle), _) | (Activity::Open(Turn::Running), Mode::Steer)
        )
    }

    pub(super) fn update(&self) -> ThreadUpdate {
        let is_unrestricted = self.runtime_mode == "full-access" && self.interaction_mode == "default";
        let mut update = ThreadUpdate::from(if is_unrestricted {
            Access::Full
        } else {
            Access::Restricted
        });
        update.turn = Some(match self.activity() {
            Activity::Open(turn) => turn,
            Activity::Halted(_) => Turn::Blocked,
        });
        update
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn with(key: &str, value: Value) -> Thread {
        let mut thread = json!({"id": "t", "runtimeMode": "full-access", "interactionMode": "default"});
        thread[key] = value;
        serde_json::from_value(thread).unwrap()
    }

    #[test]
    fn a_state_that_is_not_known_to_be_safe_is_blocked() {
        for (status, turn) in [
            ("stopped", Turn::Idle),
            ("running", Turn::Running),
            ("error", Turn::Blocked),
            ("new", Turn::Blocked),
        ] {
            assert_eq!(
                with("session", json!({"status": status})).activity(),
                Activity::Open(turn),
                "{status}"
            );
        }
        assert!(with("session", Value::Null).takes_wakes(Mode::Queue));
        assert!(!with("hasPendingUserInput", true.into()).takes_wakes(Mode::Steer));
        let running = with("session", json!({"status": "running"}));
        assert!(running.takes_wakes(Mode::Steer) && !running.takes_wakes(Mode::Queue));
    }

    #[test]
    fn only_full_access_outside_plan_mode_is_full() {
        assert_eq!(with("session", Value::Null).update().access, Some(Access::Full));
        for (key, mode) in [("runtimeMode", "approval-required"), ("interactionMode", "plan")] {
            assert_eq!(with(key, mode.into()).update().access, Some(Access::Restricted));
        }
    }
}
