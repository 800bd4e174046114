//! Each rule of behaviour, against the real actors on simulated time and with the default settings.

mod agent_login;
mod apps;
mod checks;
mod ci;
mod cluster;
mod commands;
mod delivery;
mod deployments;
mod diagnosis;
mod editing;
mod embedding;
mod failures;
mod hints;
mod history;
mod identities;
mod ignored_checks;
mod life;
mod lingering;
mod listing;
mod loop_guard;
mod merging;
mod prefixes;
mod quota;
mod quoting;
mod reactions;
mod readiness;
mod reading;
mod recovery;
mod releases;
mod remarks;
mod runs;
mod scenario;
mod schedules;
mod servers;
mod shards;
mod shared_quota;
mod signals;
mod stop;
mod tickets;
mod timelines;
mod tools;
mod trouble;
mod verdicts;
mod wording;
mod workflows;

/// What nearly every test needs.
mod prelude {
    pub(crate) use jiff::SignedDuration;
    pub(crate) use wakeful_protocol::{
        Answer, Deadline, Delivery, ErrorCode, EventKind, EventType, Gate, GiveUp, Hold, ThreadAction, ThreadUpdate,
        Turn, WatchState,
    };
    pub(crate) use wakeful_tests::{
        github::{Author, Conclusion, Fault, Mergeable, Permission, StatusState, Verdict},
        sim::*,
    };
}

#[test]
fn the_manual_gives_every_setting_with_its_default() {
    let (mut timing, mut limits) = (wakeful_actors::Timing::default(), wakeful_actors::Limits::default());
    for key in wakeful_actors::Timing::KEYS.iter().chain(wakeful_actors::Limits::KEYS) {
        let row = include_str!("../../../docs/configuration.md")
            .split(&format!("| `{key}` | `"))
            .nth(1)
            .expect(key);
        match row.split('`').next().unwrap() {
            count if !count.starts_with('"') => limits.set(key, count.parse().unwrap()),
            time => timing.set(
                key,
                wakeful_protocol::duration::parse(time.trim_matches('"'), None).unwrap(),
            ),
        }
        .unwrap();
    }
    assert_eq!((timing, limits), Default::default());
}
