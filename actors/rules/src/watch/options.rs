//! Checks the options that every kind shares. What is out of range is refused, never clamped.

use std::time::Duration;

use wakeful_forge::Capabilities;
use wakeful_protocol::{Deadline, Error, WatchOptions, duration, text};

use crate::{
    kind::{Ranges, differing},
    kinds::Watch,
    settings::Timing,
    time::DAY,
};

const MAX_NOTE_BYTES: usize = 1024;
const MAX_LINGER: Duration = DAY;

pub(super) fn note(given: Option<&str>) -> Result<Option<String>, Error> {
    let note = text::trim(given.unwrap_or_default());
    if note.len() > MAX_NOTE_BYTES {
        let length = note.len();
        return Err(Error::invalid(format!(
            "the note has {length} bytes; shorten it to {MAX_NOTE_BYTES}"
        )));
    }
    Ok((!note.is_empty()).then(|| note.into()))
}

/// The interval and the lifetime, each the kind's default if it is not asked for.
pub(super) fn pace(
    watch: &Watch,
    every: Option<Duration>,
    deadline: Deadline,
    timing: &Timing,
) -> Result<(Option<Duration>, Option<Duration>), Error> {
    match watch.policy().ranges.map(|ranges| ranges(timing)) {
        Some(ranges) => Ok((interval(&ranges, every)?, lifetime(&ranges, deadline)?)),
        None if every.is_none() && deadline == Deadline::Default => Ok((None, None)),
        None => Err(Error::invalid(
            "a timer takes no interval and no deadline: it fires once, at its time",
        )),
    }
}

/// Refuses an interval that is shorter than a forge allows.
pub fn check_pace(every: Option<Duration>, forge: &Capabilities) -> Result<(), Error> {
    if every.is_some_and(|every| every < forge.least_interval) {
        let least = duration::format(forge.least_interval);
        return Err(Error::invalid(format!(
            "{} is polled at most every {least}; ask for a longer interval",
            forge.name
        )));
    }
    Ok(())
}

pub(super) fn linger(watch: &Watch, asked: Option<Duration>) -> Result<Option<Duration>, Error> {
    let Some(wait) = asked else { return Ok(None) };
    check_taken(watch, "linger")?;
    if wait > MAX_LINGER {
        let [wait, most] = [wait, MAX_LINGER].map(duration::format);
        return Err(Error::invalid(format!(
            "news cannot linger for {wait}; use 0s to {most}"
        )));
    }
    Ok(asked)
}

/// Refuses any of `options` that belongs to another kind.
pub(super) fn check_all_taken(watch: &Watch, options: &WatchOptions) -> Result<(), Error> {
    let remarks = &options.remarks;
    let names_authors = !remarks.ignore_authors.is_empty() || !options.unignore_authors.is_empty();
    let names_checks = !options.ignore_checks.is_empty() || !options.unignore_checks.is_empty();
    let named = differing([
        ("on", !options.on.is_empty()),
        ("ignore", !options.ignore.is_empty()),
        ("ignore_authors", names_authors),
        ("quote", remarks.quote.is_some()),
        ("own", remarks.own.is_some()),
        ("as", remarks.as_login.is_some()),
        ("ignore_checks", names_checks),
        ("fail_fast", options.fail_fast.is_some()),
        ("label", options.label.is_some()),
    ]);
    named.into_iter().try_for_each(|name| check_taken(watch, name))
}

fn check_taken(watch: &Watch, option: &str) -> Result<(), Error> {
    let policy = watch.policy();
    if policy.options.contains(&option) {
        return Ok(());
    }
    let shared: &[&str] = match policy.ranges.map(|ranges| ranges(&Timing::default()).interval) {
        Some(Some(_)) => &["note", "every", "deadline"],
        Some(None) => &["note", "deadline"],
        None => &["note"],
    };
    Err(Error::invalid(format!(
        "a watch of the kind `{}` has no option `{option}`; it has: {}",
        watch.describe().kind,
        [shared, policy.options].concat().join(", ")
    )))
}

fn interval(ranges: &Ranges, asked: Option<Duration>) -> Result<Option<Duration>, Error> {
    let Some((default, allowed)) = &ranges.interval else {
        return match asked {
            None => Ok(None),
            Some(_) => Err(Error::invalid("this kind of watch takes no interval; leave it out")),
        };
    };
    let least = *allowed.start();
    let most = *allowed.end();
    match asked {
        None => Ok(Some((*default).min(most).max(least))),
        Some(every) if allowed.contains(&every) => Ok(Some(every)),
        Some(every) => {
            let [every, least, most] = [every, least, most].map(duration::format);
            Err(Error::invalid(format!(
                "an interval of {every} is out of range; use {least} to {most}"
            )))
        }
    }
}

fn lifetime(ranges: &Ranges, asked: Deadline) -> Result<Option<Duration>, Error> {
    let Some((default, most)) = ranges.deadline else {
        return match asked {
            Deadline::Default | Deadline::Never => Ok(None),
            _ => Err(Error::invalid(
                "nobody waits on an attached watch, so it takes no deadline",
            )),
        };
    };
    let longest = duration::format(most);
    match asked {
        Deadline::Default => Ok(Some(default.min(most))),
        Deadline::Never if ranges.may_be_endless => Ok(None),
        Deadline::After(wait) if !wait.is_zero() && wait <= most => Ok(Some(wait)),
        Deadline::After(wait) => {
            let wait = duration::format(wait);
            Err(Error::invalid(format!(
                "a deadline of {wait} is out of range; use more than 0s, up to {longest}"
            )))
        }
        _ => Err(Error::invalid(format!(
            "this kind of watch needs a deadline; use up to {longest}"
        ))),
    }
}
