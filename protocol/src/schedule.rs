//! Timers that go by a clock on the wall.

use std::time::Duration;

use jiff::{civil, tz::TimeZone};

use crate::{Error, duration, text};

/// A timer that repeats, or that is set for a time of day.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScheduleSpec {
    /// When it fires.
    pub schedule: Schedule,
    /// A name such as `Europe/Berlin`, if not the runtime's own zone.
    pub zone: Option<String>,
}

/// When a timer fires.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Schedule {
    /// Once, when the clock next shows this long past midnight.
    TimeOfDay(Duration),
    /// Whenever this cron expression of five fields matches.
    Cron(String),
    /// Each time that this long has passed.
    Every(Duration),
}

impl ScheduleSpec {
    /// A timer in the runtime's own zone.
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, zone: None }
    }

    /// This process's zone, spelt so that a node can find it.
    #[doc(hidden)]
    pub fn local_zone() -> Option<String> {
        let name = TimeZone::try_system().ok()?.iana_name().map(String::from);
        name.or_else(|| std::env::var("TZ").ok().filter(|rule| TimeZone::posix(rule).is_ok()))
    }
}

pub(crate) fn repeating(given: &str) -> Result<Schedule, Error> {
    if let Some(time) = time_of_day(given).filter(|time| time.second() == 0) {
        return Ok(Schedule::Cron(format!("{} {} * * *", time.minute(), time.hour())));
    }
    let given = text::trim(given);
    let is_cron = given.starts_with('@') || given.contains('*') || given.split_whitespace().count() >= 5;
    if is_cron {
        return Ok(Schedule::Cron(given.into()));
    }
    duration::parse(given, Some(Duration::from_secs(60))).map(Schedule::Every).map_err(|_| {
        let given = text::excerpt(given);
        Error::invalid(format!(
            "{given} is nothing to repeat by; give a duration like 30m, a time like 09:00, or cron like `0 9 * * MON-FRI`"
        ))
    })
}

fn time_of_day(given: &str) -> Option<civil::Time> {
    let given = text::trim(given).replace(' ', "");
    let forms = ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"];
    forms.iter().find_map(|form| civil::Time::strptime(form, &given).ok())
}

/// Gives `None` for anything but a time of day.
pub(crate) fn once(given: &str) -> Option<Schedule> {
    let since_midnight = time_of_day(given)?.duration_since(civil::Time::midnight());
    Some(Schedule::TimeOfDay(since_midnight.unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_is_read_as_people_type_it() {
        for (given, minutes) in [("09:00", 540), (" 9:05\r\n", 545), ("9am", 540), ("5:30 PM", 1050)] {
            let expected = Schedule::TimeOfDay(Duration::from_secs(minutes * 60));
            assert_eq!(once(given), Some(expected), "{given}");
        }
        for given in ["25:00", "9", "2030-01-31T09:00:00Z"] {
            assert_eq!(once(given), None, "{given}");
        }
    }

    #[test]
    fn a_timer_repeats_by_a_duration_a_time_or_cron() {
        for (given, expected) in [
            ("1h 30m", Some(Schedule::Every(Duration::from_secs(5400)))),
            ("09:30", Some(Schedule::Cron("30 9 * * *".into()))),
            (" 0 9 1 1 1 ", Some(Schedule::Cron("0 9 1 1 1".into()))),
            ("often", None),
        ] {
            assert_eq!(repeating(given).ok(), expected, "{given}");
        }
    }
}
