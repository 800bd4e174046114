//! `[defaults.KIND]`: the options of starts that do not name them.

use std::{collections::BTreeSet, str::FromStr};

use wakeful_actors::{Timing, check_defaults};
use wakeful_protocol::{Deadline, Error, EventType, Kind, WatchOptions, text};

use super::entry::{Entry, Mistake};

const KEYS: &[&str] = &[
    "every",
    "deadline",
    "note",
    "linger",
    "on",
    "ignore",
    "ignore_authors",
    "ignore_checks",
    "quote",
    "own",
    "as",
    "fail_fast",
    "label",
];

pub(super) fn read(table: &Entry<'_>, timing: &Timing) -> Result<(Kind, WatchOptions), Mistake> {
    let kind = kind(table)?;
    let mut options = WatchOptions::default();
    for entry in table.table()? {
        set(&mut options, &entry)?;
        // After each key, so that a refusal names the one that caused it.
        check_defaults(kind, &options, timing).map_err(|error| entry.mistake(error))?;
    }
    Ok((kind, options))
}

fn kind(table: &Entry<'_>) -> Result<Kind, Mistake> {
    if !table.value.is_table() {
        return Err(table.mistake("put it under a kind of watch, such as [defaults.pr]"));
    }
    let kinds = Kind::ALL.iter().copied().filter(|kind| *kind != Kind::Unknown);
    let names: Vec<_> = kinds.clone().map(Kind::as_str).collect();
    let mut named = kinds.filter(|kind| kind.as_str() == table.key);
    named.next().ok_or_else(|| table.unknown_key(&names))
}

/// A key may also be spelt as its flag is.
fn set(options: &mut WatchOptions, entry: &Entry<'_>) -> Result<(), Mistake> {
    match entry.key.replace('-', "_").as_str() {
        "every" => options.every = Some(entry.duration()?),
        "deadline" => options.deadline = deadline(entry)?,
        "note" => options.note = Some(string(entry)?.into()),
        "linger" => options.linger = Some(entry.duration()?),
        "on" => options.on = events(entry)?,
        "ignore" => options.ignore = events(entry)?,
        "ignore_authors" | "ignore_author" => {
            let logins = names(entry)?.into_iter().map(|login| login.trim_start_matches('@'));
            options.remarks.ignore_authors.extend(logins.map(String::from));
        }
        "ignore_checks" | "ignore_check" => options.ignore_checks.extend(list(entry)?.into_iter().map(String::from)),
        "quote" => options.remarks.quote = Some(word(entry)?),
        "own" => options.remarks.own = Some(word(entry)?),
        "as" => options.remarks.as_login = Some(string(entry)?.into()),
        "fail_fast" => options.fail_fast = Some(boolean(entry)?),
        "label" => options.label = Some(string(entry)?.into()),
        _ => return Err(entry.unknown_key(KEYS)),
    }
    Ok(())
}

fn string<'a>(entry: &Entry<'a>) -> Result<&'a str, Mistake> {
    entry.value.as_str().ok_or_else(|| entry.mistake("write it in quotes"))
}

fn boolean(entry: &Entry<'_>) -> Result<bool, Mistake> {
    let value = entry.value.as_bool();
    value.ok_or_else(|| entry.mistake("write true or false, with no quotes"))
}

fn word<T: FromStr<Err = Error>>(entry: &Entry<'_>) -> Result<T, Mistake> {
    string(entry)?.parse().map_err(|error| entry.mistake(error))
}

fn deadline(entry: &Entry<'_>) -> Result<Deadline, Mistake> {
    match entry.value.as_str().map(str::parse) {
        Some(Ok(Deadline::Never)) => Ok(Deadline::Never),
        _ => entry.duration().map(Deadline::After),
    }
}

/// A list of strings, or one alone.
fn list<'a>(entry: &Entry<'a>) -> Result<Vec<&'a str>, Mistake> {
    let strings = match entry.value.as_array() {
        Some(values) => values.iter().map(|value| value.get_ref().as_str()).collect(),
        None => entry.value.as_str().map(|one| vec![one]),
    };
    strings.ok_or_else(|| entry.mistake("write a list of strings, like [\"one\", \"two\"]"))
}

/// A list of things that hold no comma, so that commas can part them too, as in a flag.
fn names<'a>(entry: &Entry<'a>) -> Result<Vec<&'a str>, Mistake> {
    let names = list(entry)?.into_iter().flat_map(|names| names.split(','));
    Ok(names.map(text::trim).collect())
}

fn events(entry: &Entry<'_>) -> Result<BTreeSet<EventType>, Mistake> {
    let events = names(entry)?.into_iter().map(EventType::read_switch);
    events
        .collect::<Result<_, Error>>()
        .map_err(|error| entry.mistake(error))
}
