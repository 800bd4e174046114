//! Reads a thread from T3 Code's listing. It is idle only if every field that could say otherwise is there and known.

use serde_json::Value;
use wakeful_protocol::{Access, Timestamp, Turn};

use super::protocol::Protocol;

#[derive(Clone, Debug)]
pub(super) struct Thread {
    pub(super) id: String,
    pub(super) title: Option<String>,
    pub(super) runtime_mode: Option<String>,
    pub(super) interaction_mode: Option<String>,
    pub(super) turn: Turn,
    /// The run that a wake would steer. Protocol 1 names none.
    pub(super) active_run: Option<String>,
    /// T3 Code shows an interrupt until the next turn, so this may be an old one.
    pub(super) interrupt: Option<Interrupt>,
    /// How the user has put the thread away, if they have.
    pub(super) closed: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interrupt {
    At(Timestamp),
    Undated,
}

impl Interrupt {
    fn dated(time: &Value) -> Self {
        let time = time.as_str().and_then(|time| time.parse().ok());
        time.map_or(Self::Undated, Self::At)
    }

    /// Whether it ends a watch that started then.
    pub(super) fn ends(self, started_at: Timestamp) -> bool {
        match self {
            Self::At(time) => started_at <= time,
            Self::Undated => true,
        }
    }
}

impl Thread {
    /// `None` if the entry has no id.
    pub(super) fn read(protocol: Protocol, entry: &Value) -> Option<Self> {
        let word = |key: &str| entry[key].as_str().map(str::to_owned);
        let (turn, interrupt) = match protocol {
            Protocol::V1 => (turn_v1(entry), interrupt_v1(entry)),
            Protocol::V2 => (turn_v2(entry), interrupt_v2(entry)),
        };
        let mut thread = Self {
            id: word("id")?,
            title: word("title"),
            runtime_mode: word("runtimeMode"),
            interaction_mode: word("interactionMode"),
            turn,
            active_run: word("activeRunId").filter(|_| protocol == Protocol::V2),
            interrupt,
            closed: closed(entry),
        };
        // Releases that cannot settle a thread have no such field.
        let is_unsettled = entry["settledOverride"].is_null() || entry["settledOverride"] == "active";
        if !is_unsettled || !thread.has_modes() {
            thread.turn = Turn::Blocked;
        }
        Some(thread)
    }

    pub(super) fn has_modes(&self) -> bool {
        self.runtime_mode.is_some() && self.interaction_mode.is_some()
    }

    pub(super) fn access(&self) -> Access {
        match (self.runtime_mode.as_deref(), self.interaction_mode.as_deref()) {
            (Some("full-access"), Some("default")) => Access::Full,
            _ => Access::Restricted,
        }
    }
}

/// Indexing gives null for a missing field too, which says nothing.
fn says_none(entry: &Value, key: &str) -> bool {
    entry.get(key).is_some_and(Value::is_null)
}

fn closed(entry: &Value) -> Option<&'static str> {
    if entry["deletedAt"].is_string() {
        Some("deleted")
    } else if entry["archivedAt"].is_string() {
        Some("archived")
    } else if entry["settledOverride"] == "settled" {
        Some("settled")
    } else {
        None
    }
}

fn turn_v1(entry: &Value) -> Turn {
    let asks_nothing = entry["hasPendingApprovals"] == false && entry["hasPendingUserInput"] == false;
    let session = match entry["session"]["status"].as_str() {
        Some("idle" | "ready" | "stopped" | "interrupted") => Turn::Idle,
        Some("running") => Turn::Running,
        None if says_none(entry, "session") => Turn::Idle,
        _ => Turn::Blocked,
    };
    let latest = match entry["latestTurn"]["state"].as_str() {
        Some("completed" | "interrupted") => Turn::Idle,
        Some("running") => Turn::Running,
        None if says_none(entry, "latestTurn") => Turn::Idle,
        _ => Turn::Blocked,
    };
    match (session, latest) {
        (Turn::Idle, Turn::Idle) if asks_nothing => Turn::Idle,
        (Turn::Idle | Turn::Running, Turn::Idle | Turn::Running) if asks_nothing => Turn::Running,
        _ => Turn::Blocked,
    }
}

/// An interrupt can leave the session `ready` or `running`, so the turn is read first.
fn interrupt_v1(entry: &Value) -> Option<Interrupt> {
    if entry["latestTurn"]["state"] == "interrupted" {
        Some(Interrupt::dated(&entry["latestTurn"]["completedAt"]))
    } else if entry["session"]["status"] == "interrupted" {
        Some(Interrupt::dated(&entry["session"]["updatedAt"]))
    } else {
        None
    }
}

fn turn_v2(entry: &Value) -> Turn {
    let status = entry["status"].as_str().unwrap_or_default();
    let is_over = matches!(
        status,
        "idle" | "completed" | "rolled_back" | "interrupted" | "cancelled"
    );
    let is_under_way = matches!(status, "running" | "waiting");
    if !says_none(entry, "pendingRuntimeRequest") {
        Turn::Blocked
    } else if is_over && says_none(entry, "activeRunId") {
        Turn::Idle
    } else if (is_over || is_under_way) && entry["activeRunId"].is_string() {
        Turn::Running
    } else {
        Turn::Blocked
    }
}

fn interrupt_v2(entry: &Value) -> Option<Interrupt> {
    let is_stopped = matches!(entry["status"].as_str(), Some("interrupted" | "cancelled"));
    is_stopped.then(|| Interrupt::dated(&entry["latestRunCompletedAt"]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn idle(protocol: Protocol) -> Value {
        let mut entry = match protocol {
            Protocol::V1 => {
                json!({"session": null, "latestTurn": null, "hasPendingApprovals": false, "hasPendingUserInput": false})
            }
            Protocol::V2 => json!({"status": "idle", "activeRunId": null, "pendingRuntimeRequest": null}),
        };
        entry["id"] = "t".into();
        entry["runtimeMode"] = "full-access".into();
        entry["interactionMode"] = "default".into();
        entry
    }

    fn with(protocol: Protocol, changes: &Value) -> Thread {
        let mut entry = idle(protocol);
        for (key, value) in changes.as_object().unwrap() {
            entry[key] = value.clone();
        }
        Thread::read(protocol, &entry).unwrap()
    }

    #[test]
    fn no_field_can_be_missing_or_unknown_in_an_idle_thread() {
        for protocol in [Protocol::V1, Protocol::V2] {
            assert_eq!(with(protocol, &json!({})).turn, Turn::Idle);
            for key in idle(protocol).as_object().unwrap().keys().filter(|key| *key != "id") {
                let mut entry = idle(protocol);
                entry.as_object_mut().unwrap().remove(key);
                assert_eq!(Thread::read(protocol, &entry).unwrap().turn, Turn::Blocked, "{key}");
                assert_eq!(with(protocol, &json!({key: 7})).turn, Turn::Blocked, "{key}");
            }
        }
    }

    #[test]
    fn protocol_1_is_idle_only_if_the_session_and_the_turn_both_are() {
        for (session, latest, turn) in [
            ("stopped", "completed", Turn::Idle),
            ("ready", "interrupted", Turn::Idle),
            ("ready", "running", Turn::Running),
            ("running", "interrupted", Turn::Running),
            ("starting", "completed", Turn::Blocked),
            ("error", "completed", Turn::Blocked),
            ("ready", "error", Turn::Blocked),
            ("ready", "new", Turn::Blocked),
        ] {
            let changes = json!({"session": {"status": session}, "latestTurn": {"state": latest}});
            assert_eq!(with(Protocol::V1, &changes).turn, turn, "{changes}");
        }
    }

    #[test]
    fn protocol_2_is_idle_only_with_no_active_run() {
        for (status, run, turn) in [
            ("rolled_back", None, Turn::Idle),
            ("cancelled", None, Turn::Idle),
            ("completed", Some("r"), Turn::Running),
            ("waiting", Some("r"), Turn::Running),
            ("running", None, Turn::Blocked),
            ("preparing", Some("r"), Turn::Blocked),
            ("queued", None, Turn::Blocked),
            ("failed", None, Turn::Blocked),
            ("new", None, Turn::Blocked),
        ] {
            let changes = json!({"status": status, "activeRunId": run});
            assert_eq!(with(Protocol::V2, &changes).turn, turn, "{changes}");
        }
    }

    #[test]
    fn only_full_access_outside_plan_mode_is_full() {
        assert_eq!(with(Protocol::V2, &json!({})).access(), Access::Full);
        for changes in [
            json!({"runtimeMode": "approval-required"}),
            json!({"interactionMode": "plan"}),
            json!({"interactionMode": null}),
        ] {
            assert_eq!(with(Protocol::V2, &changes).access(), Access::Restricted);
        }
    }
}
