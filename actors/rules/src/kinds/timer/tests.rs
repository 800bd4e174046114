use super::*;
use crate::{
    examples::{fold, timer, watch},
    source::Observation,
    time::{DAY, at},
};

#[test]
fn it_fires_at_its_time_or_late_and_never_early() {
    for (second, late) in [(0, None), (59, None), (60, Some(0)), (3660, Some(3600))] {
        let findings = fold(&mut watch(timer(60)), Observation::Time(&at(second)), second).unwrap();
        let expected = late.map(|late_seconds| EventKind::Timer {
            due: at(60),
            late_seconds,
        });
        assert_eq!(findings.events, Vec::from_iter(expected), "{second}");
        assert_eq!(findings.end.is_some(), late.is_some(), "{second}");
    }
}

#[test]
fn one_that_is_too_far_away_is_refused() {
    for (spec, is_accepted) in [
        (TimerSpec::After(30 * DAY), true),
        (TimerSpec::After(31 * DAY), false),
        (TimerSpec::At(at(-5)), true),
        (TimerSpec::At(at(30 * 86_400 + 1)), false),
    ] {
        assert_eq!(
            TimerWatch::new(spec, &Timing::default(), at(0)).is_ok(),
            is_accepted,
            "{spec:?}"
        );
    }
}

#[test]
fn a_timer_is_always_new() {
    assert_eq!(watch(timer(60)).duplicate_of(&watch(timer(60)), &timer(60)), None);
}

#[test]
fn a_time_of_day_is_the_next_in_its_zone() {
    let nine = 9 * time::HOUR;
    for (now, zone, expected) in [
        ("2027-01-15T07:59:00Z", "Europe/Berlin", "2027-01-15T08:00:00Z"),
        ("2027-01-15T08:00:00Z", "Europe/Berlin", "2027-01-16T08:00:00Z"),
        ("2027-03-27T09:00:00Z", "Europe/Berlin", "2027-03-28T07:00:00Z"),
        ("2027-01-15T08:00:00Z", "Asia/Tokyo", "2027-01-16T00:00:00Z"),
    ] {
        let due = next_time_of_day(nine, Some(zone), now.parse().unwrap());
        assert_eq!(due.ok(), expected.parse().ok(), "{now} in {zone}");
    }
    assert!(next_time_of_day(DAY, None, at(0)).is_err());
}
