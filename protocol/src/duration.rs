//! Durations as people type them: `500ms`, `30s`, `20m`, `1h30m`, `7d`.

use std::time::Duration;

use crate::{Error, text};

const UNITS: [(&[&str], u64); 5] = [
    (&["d", "day", "days"], 86_400_000),
    (&["h", "hr", "hrs", "hour", "hours"], 3_600_000),
    (&["m", "min", "mins", "minute", "minutes"], 60_000),
    (&["s", "sec", "secs", "second", "seconds"], 1_000),
    (&["ms"], 1),
];

/// Keeps every sum of a duration and a time in range.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Reads a duration. A number alone counts in `bare_unit`, and is refused if there is none.
///
/// ```
/// # use {std::time::Duration, wakeful_protocol::duration::parse};
/// assert_eq!(parse("1h30m", None).unwrap(), Duration::from_secs(5400));
/// assert_eq!(parse("2", Some(Duration::from_secs(60))).unwrap(), Duration::from_secs(120));
/// ```
pub fn parse(given: &str, bare_unit: Option<Duration>) -> Result<Duration, Error> {
    let lower = text::trim(given).to_ascii_lowercase();
    let millis = match (number(&lower), bare_unit) {
        (Some(count), Some(unit)) => Some(count * unit.as_millis() as f64),
        _ => sum_of_terms(&lower),
    };
    let given = text::excerpt(given);
    match millis.map(|millis| Duration::from_millis(millis.round() as u64)) {
        Some(duration) if duration <= LONGEST => Ok(duration),
        Some(_) => Err(Error::invalid(format!("{given} is too long a duration"))),
        None => Err(Error::invalid(format!(
            "{given} is not a duration; write one like 500ms, 30s, 20m, 1h30m or 7d"
        ))),
    }
}

fn number(text: &str) -> Option<f64> {
    text.bytes()
        .all(|b| b.is_ascii_digit() || b == b'.')
        .then(|| text.parse().ok())?
}

fn sum_of_terms(mut rest: &str) -> Option<f64> {
    let mut millis = 0.0;
    loop {
        let (count, tail) = rest.split_at(rest.find(|c: char| c.is_ascii_alphabetic())?);
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(tail.len()));
        let (_, size) = UNITS.iter().find(|(names, _)| names.contains(&unit))?;
        millis += number(count.trim())? * *size as f64;
        rest = tail;
        if rest.is_empty() {
            return Some(millis);
        }
    }
}

/// Writes a duration to the millisecond, in the form that [`parse`] reads.
pub fn format(duration: Duration) -> String {
    let mut left = duration.as_millis() as u64;
    let mut out = String::new();
    for (names, size) in UNITS {
        if left >= size {
            out += &format!("{}{}", left / size, names[0]);
            left %= size;
        }
    }
    if out.is_empty() { "0s".into() } else { out }
}

/// Writes a duration for people: whole seconds, and its two largest units.
pub fn approximate(duration: Duration) -> String {
    let seconds = (duration.as_millis() as u64 + 500) / 1000;
    let step = match seconds {
        86_400.. => 3600,
        3600.. => 60,
        _ => 1,
    };
    format(Duration::from_secs((seconds + step / 2) / step * step))
}

/// Serialises an optional duration as seconds.
pub(crate) mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(value: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        value.map(|duration| duration.as_secs_f64()).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Option::<f64>::deserialize(from)?
            .map(Duration::try_from_secs_f64)
            .transpose()
            .map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for (given, millis) in [
            ("500ms", 500),
            ("30S", 30_000),
            (" 1h 30m ", 5_400_000),
            ("1.5h", 5_400_000),
            ("2 minutes", 120_000),
            ("7d", 604_800_000),
            ("45", 45_000),
        ] {
            assert_eq!(
                parse(given, Some(Duration::from_secs(1))),
                Ok(Duration::from_millis(millis)),
                "{given}"
            );
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for given in [
            "",
            "5",
            "-5s",
            "m",
            "5x",
            "1h30",
            "1..2s",
            "inf",
            "1e9s",
            "99999999999999999999999d",
        ] {
            assert!(parse(given, None).is_err(), "{given}");
        }
    }

    #[test]
    fn durations_are_written_in_their_largest_units() {
        assert_eq!(format(Duration::from_millis(90_061_001)), "1d1h1m1s1ms");
        assert_eq!(approximate(Duration::from_millis(604_799_900)), "7d");
        assert_eq!(approximate(Duration::from_millis(61_400)), "1m1s");
    }
}
