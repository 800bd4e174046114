use wakeful_protocol::PidSpec;

use super::*;
use crate::{
    examples::{fold, watch, words},
    source::Observation,
};

fn running(began: &str) -> ProcessState {
    ProcessState::Running {
        began: began.into(),
        name: "make".into(),
    }
}

fn unreadable() -> ProcessState {
    ProcessState::Unreadable("too many open files".into())
}

#[test]
fn it_has_ended_when_it_is_gone_a_zombie_or_replaced_and_not_when_that_cannot_be_told() {
    for (state, told) in [
        (running("then"), ""),
        (unreadable(), ""),
        (running("later"), "finished end"),
        (ProcessState::Zombie, "finished end"),
        (ProcessState::Absent, "finished end"),
    ] {
        let mut watch = watch(Spec::Pid(PidSpec::new(7)));
        fold(&mut watch, Observation::Process(&running("then")), 0).unwrap();
        assert_eq!(
            words(&fold(&mut watch, Observation::Process(&state), 60).unwrap()),
            told
        );
    }
}

#[test]
fn a_start_needs_a_process() {
    for (state, expected) in [
        (ProcessState::Zombie, Ok("finished end".into())),
        (ProcessState::Absent, Err(ErrorCode::NotFound)),
        (unreadable(), Err(ErrorCode::Unavailable)),
    ] {
        let first = fold(&mut watch(Spec::Pid(PidSpec::new(7))), Observation::Process(&state), 0);
        assert_eq!(first.map(|found| words(&found)).map_err(|error| error.code), expected);
    }
    assert!(PidWatch::new(0).is_err() && PidWatch::new(u32::MAX).is_err());
}
