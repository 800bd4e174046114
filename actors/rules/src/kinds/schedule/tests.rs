use super::*;
use crate::{
    examples::{fold, watch},
    kinds::Watch,
    source::Observation,
    time::at,
};

fn repeating(given: &str, zone: &str) -> Spec {
    Spec::read_timer(None, Some(given), Some(zone.into())).unwrap()
}

#[test]
fn it_follows_its_zone_through_clock_changes() {
    for (expression, after, expected) in [
        ("0 9 * * *", "2027-03-27T08:00:00Z", "2027-03-28T07:00:00Z"),
        // 02:30 does not come that night, and comes twice on this one.
        ("30 2 * * *", "2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z"),
        ("30 2 * * *", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"),
        ("*/30 * * * *", "2027-10-31T00:30:00Z", "2027-10-31T01:00:00Z"),
        ("0 9 * * mon-fri", "2027-01-15T08:00:00.5Z", "2027-01-18T08:00:00Z"),
    ] {
        let recurrence = Recurrence::Cron {
            expression: expression.into(),
            zone: Some("europe/berlin".into()),
        };
        let next = recurrence.after(after.parse().unwrap()).unwrap();
        assert_eq!(next, expected.parse().ok(), "{expression} after {after}");
    }
}

#[test]
fn occurrences_that_were_missed_are_one_event() {
    for given in ["1m", "* * * * *"] {
        for (second, expected, missed) in [(59, None, 0), (60, Some((60, 0)), 0), (310, Some((300, 10)), 4)] {
            let mut watch = watch(repeating(given, "UTC"));
            let findings = fold(&mut watch, Observation::Time(&at(second)), second).unwrap();
            let expected = expected.map(|(due, late_seconds)| EventKind::Timer {
                due: at(due),
                late_seconds,
            });
            assert_eq!(findings.events, Vec::from_iter(expected), "{given} at {second}");
            assert_eq!((findings.end, watch.describe().current.missed), (None, Some(missed)));
        }
    }
}

#[test]
fn a_new_occurrence_takes_the_place_of_an_unsent_one_and_counts_it() {
    let mut watch = watch(repeating("1m", "UTC"));
    let mut unsent = fold(&mut watch, Observation::Time(&at(120)), 120).unwrap().events;
    fold(&mut watch, Observation::Time(&at(180)), 180).unwrap();
    assert_eq!(watch.revise(unsent.remove(0)), None);
    assert_eq!(watch.describe().current.missed, Some(2));
}

#[test]
fn a_bad_schedule_is_refused_by_name() {
    for (given, zone, words) in [
        ("61 * * * *", "UTC", "not a cron expression"),
        ("* * * * * *", "UTC", "not a cron expression"),
        ("0 0 30 2 *", "UTC", "never comes"),
        ("10s", "UTC", "use 1m to 30d"),
        ("0 9 * * *", "Mars/Olympus", "not a time zone"),
        ("1h", "UTC+2", "not a time zone"),
    ] {
        let message = Watch::new(&repeating(given, zone), &Timing::default(), at(0))
            .unwrap_err()
            .message;
        assert!(message.contains(words), "{given}: {message}");
    }
}
