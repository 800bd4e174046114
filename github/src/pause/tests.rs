//! How long a pause lasts.

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// A pause that doubles from one minute to five, and a way to name moments by the seconds on each clock.
fn pause() -> (Pause, impl Fn(i64, u64) -> ClockReading) {
    let start = Instant::now();
    let clocks = move |wall, steady| ClockReading {
        wall: at(wall),
        steady: start + Duration::from_secs(steady),
    };
    (Pause::new(MINUTE, 5 * MINUTE), clocks)
}

#[test]
fn retry_after_comes_first_and_the_reset_counts_only_when_the_quota_is_spent() {
    let (spent, reset) = (("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1000"));
    let date = ("date", "Thu, 01 Jan 1970 00:15:00 GMT");
    for (headers, seconds) in [
        (&[("retry-after", "7"), spent, reset][..], Some(7)),
        (&[("retry-after", "Thu, 01 Jan 1970 00:15:30 GMT"), date], Some(30)),
        (&[("retry-after", "99999999999")], Some(3600)),
        (&[("retry-after", "soon"), spent, reset], Some(600)),
        (&[spent, reset, date], Some(100)),
        (&[("x-ratelimit-remaining", "4"), reset], None),
        (&[spent, ("x-ratelimit-reset", "10")], None),
        (&[], None),
    ] {
        let map = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        assert_eq!(
            RateHeaders::read(&map).wait(at(400)),
            seconds.map(Duration::from_secs),
            "{headers:?}"
        );
    }
}

#[test]
fn a_pause_doubles_up_to_its_limit_until_an_answer_is_good() {
    let (mut pause, clocks) = pause();
    for (start, end) in [(0, 60), (60, 180), (180, 420), (420, 720), (720, 1020)] {
        assert_eq!(pause.begin(None, clocks(start, start.unsigned_abs())), at(end));
    }
    pause.note_answer(clocks(1020, 1020));
    assert_eq!(pause.begin(None, clocks(2000, 2000)), at(2060));
}

#[test]
fn answers_that_were_in_flight_neither_double_nor_shorten_nor_end_a_pause() {
    let (mut pause, clocks) = pause();
    pause.begin(None, clocks(0, 0));
    assert_eq!(pause.begin(None, clocks(1, 1)), at(60));
    assert_eq!(pause.begin(Some(Duration::from_secs(5)), clocks(2, 2)), at(60));
    pause.note_answer(clocks(3, 3));
    assert_eq!(pause.until(clocks(59, 59)), Some(at(60)));
    assert_eq!(pause.begin(None, clocks(60, 60)), at(180));
}

#[test]
fn neither_a_clock_that_jumps_back_nor_a_sleep_prolongs_a_pause() {
    let (mut pause, clocks) = pause();
    pause.begin(None, clocks(5000, 0));
    assert_eq!(pause.until(clocks(1000, 10)), Some(at(1050)));
    assert_eq!(pause.until(clocks(1050, 60)), None);
    assert_eq!(pause.until(clocks(9000, 10)), None);
}

#[test]
fn a_wait_of_zero_still_pauses() {
    let (mut pause, clocks) = pause();
    assert_eq!(pause.begin(Some(Duration::ZERO), clocks(0, 0)), at(1));
}
