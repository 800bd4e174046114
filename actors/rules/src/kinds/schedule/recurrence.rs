//! When a repeating timer is due.

use std::time::Duration;

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, duration, text};

use crate::time;

const MAX_EXPRESSION_BYTES: usize = 200;
/// Counting stops here, so that a long absence costs little.
const MAX_COUNTED: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Recurrence {
    Every(Duration),
    /// With no zone it goes by the machine's.
    Cron {
        expression: String,
        zone: Option<String>,
    },
}

impl Recurrence {
    /// The first occurrence after `time`, which for a period is one too. `None` if there is no other.
    pub(super) fn after(&self, time: Timestamp) -> Result<Option<Timestamp>, Error> {
        match self {
            Self::Every(period) => Ok(Some(time + *period)),
            Self::Cron { expression, zone } => {
                let time = time.to_zoned_datetime(time::zone(zone.as_deref())?);
                let next = cron(expression)?.find_next_occurrence(&time, false);
                Ok(next.ok().map(|next| next.timestamp()))
            }
        }
    }

    /// The last occurrence up to `now`, and how many came before it since `due`, which is one.
    pub(super) fn last_since(&self, due: Timestamp, now: Timestamp) -> Result<(Timestamp, u32), Error> {
        match self {
            Self::Every(period) => {
                let missed = time::between(due, now).as_nanos() / period.as_nanos();
                let last = time::next_tick(due, *period, now) - *period;
                Ok((last, missed.try_into().unwrap_or(u32::MAX)))
            }
            Self::Cron { expression, zone } => {
                let later = cron(expression)?.iter_after(due.to_zoned_datetime(time::zone(zone.as_deref())?));
                let passed = later.map(|time| time.timestamp()).take_while(|time| *time <= now);
                Ok(passed.take(MAX_COUNTED).zip(1..).last().unwrap_or((due, 0)))
            }
        }
    }

    pub(super) fn words(&self) -> String {
        match self {
            Self::Every(period) => format!("every {}", duration::format(*period)),
            Self::Cron { expression, zone: None } => expression.clone(),
            Self::Cron {
                expression,
                zone: Some(zone),
            } => format!("{expression} in {zone}"),
        }
    }
}

fn cron(expression: &str) -> Result<Cron, Error> {
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        // As in the usual cron, a time that is named fires once on the day that the clocks change.
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build();
    let refusal = |cause: String| {
        Error::invalid(format!(
            "{} is not a cron expression ({}); give minute, hour, day, month and weekday, like `0 9 * * MON-FRI`",
            text::excerpt(expression),
            text::one_line(&cause, text::MAX_SNIPPET).trim_end_matches('.')
        ))
    };
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(refusal(format!("it has over {MAX_EXPRESSION_BYTES} bytes")));
    }
    parser.parse(expression).map_err(|cause| refusal(cause.to_string()))
}
