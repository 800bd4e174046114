//! What people type: no input panics a parser, every spelling of one thing reads alike, and what is shown reads back.

use std::{fmt::Debug, time::Duration};

use proptest::{collection::vec, prelude::*, sample::select};
use wakeful_protocol::{
    Deadline, Error, ErrorCode, Item, Repository, Section, ThreadId, TimerSpec, Timestamp, WakeId, WatchId, duration,
};

use crate::{hostile, reader::is_control_or_direction, seeded};

const CENTURY_MILLIS: u64 = 100 * 365 * 86_400_000;

/// Pieces of the parsers' own grammars in any order, which get further in than random text does.
fn near_miss() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "https://", "ssh://", "git@", "www.", "github.com", ":443", ":", "/", "/", "a/b", "a/b", ".git", "/pull/", "#", "?",
        "@", "7", "0", "99999999999999999999", ".", "-", "+", " ", "d", "h", "ms", "none", "é", "<", "2030-01-31T09:00", "Z",
    ];
    prop_oneof![4 => vec(select(PIECES), 0..8).prop_map(|pieces| pieces.concat()), 1 => hostile::text()]
}

/// How a value arrives when it is pasted: in another case, and with space or a byte-order mark round it.
fn pasted() -> impl Strategy<Value = (bool, String, String)> {
    (any::<bool>(), "\u{feff}?[ \t]{0,2}", "( |\r\n|\n)?")
}

fn paste(value: &str, (upper, before, after): &(bool, String, String)) -> String {
    format!(
        "{before}{}{after}",
        if *upper { value.to_uppercase() } else { value.into() }
    )
}

/// A host, an owner and a name. GitHub allows no name that ends in `.git`.
fn place() -> impl Strategy<Value = (&'static str, String, String)> {
    let name = "[.]?[a-z0-9_-][a-z0-9._-]{0,12}".prop_filter("ends in .git", |name| !name.ends_with(".git"));
    (
        select(&["github.com", "git.corp.example"][..]),
        "[a-z0-9][a-z0-9_-]{0,12}",
        name,
    )
}

/// The value, after checking that a refusal is fit to print.
fn accepted<T: Debug>(parsed: Result<T, Error>) -> Option<T> {
    parsed
        .inspect_err(|error| {
            assert_eq!(error.code, ErrorCode::Invalid);
            assert!(
                error.message.len() < 600 && !error.message.contains(is_control_or_direction),
                "{error:?}"
            );
        })
        .ok()
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_refused_cleanly_or_is_a_usable_time(given in near_miss()) {
        if let Some(length) = accepted(duration::parse(&given, Some(Duration::from_secs(1)))) {
            prop_assert!(Timestamp::constant(1_800_000_000, 0).checked_add(length).is_ok());
            prop_assert_eq!(duration::parse(&duration::format(length), None), Ok(length));
        }
        accepted(given.parse::<Deadline>());
        accepted(given.parse::<TimerSpec>());
    }

    #[test]
    fn any_text_is_refused_cleanly_or_is_a_target_that_reads_back(given in near_miss()) {
        if let Some(repository) = accepted(given.parse::<Repository>()) {
            prop_assert_eq!(repository.to_string().parse(), Ok(repository));
        }
        if let Some(item) = accepted(format!("{given}#7").parse::<Item>()) {
            prop_assert_eq!(item.to_string().parse(), Ok(item));
        }
        accepted(given.parse::<Item>());
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_duration_reads_back_alone_and_as_a_deadline_or_a_timer(
        millis in prop_oneof![0..100_000_u64, 0..=CENTURY_MILLIS],
        how in pasted(),
    ) {
        let length = Duration::from_millis(millis);
        let given = paste(&duration::format(length), &how);
        prop_assert_eq!(duration::parse(&given, None), Ok(length));
        prop_assert_eq!(given.parse(), Ok(Deadline::After(length)));
        prop_assert_eq!(given.parse(), Ok(TimerSpec::After(length)));
    }

    #[test]
    fn a_bare_number_is_minutes_and_none_is_no_deadline(minutes in 0..100_000_u64, how in pasted()) {
        let (given, length) = (paste(&minutes.to_string(), &how), Duration::from_secs(60 * minutes));
        prop_assert_eq!(given.parse(), Ok(Deadline::After(length)));
        prop_assert_eq!(given.parse(), Ok(TimerSpec::After(length)));
        prop_assert_eq!(paste("none", &how).parse(), Ok(Deadline::Never));
    }

    #[test]
    fn an_instant_is_the_same_at_any_offset(second in 0..4_000_000_000_i64, hours in -12..=14_i8, how in pasted()) {
        let instant = Timestamp::constant(second, 0);
        let given = instant.display_with_offset(jiff::tz::offset(hours)).to_string();
        prop_assert_eq!(paste(&given, &how).parse(), Ok(TimerSpec::At(instant)));
    }

    #[test]
    fn every_spelling_of_a_repository_reads_alike((host, owner, name) in place(), how in pasted()) {
        let path = format!("{owner}/{name}");
        let short = (host == "github.com").then(|| path.clone());
        for given in short.into_iter().chain([
            format!("{host}/{path}"),
            format!("<https://www.{host}:443/{path}/>"),
            format!("http://{host}/{path}/tree/main?tab=readme#top"),
            format!("https://user:secret@{host}/{path}.git"),
            format!("git@{host}:{path}.git"),
            format!("ssh://git@{host}:22/{path}.git"),
        ]) {
            let repository: Repository = paste(&given, &how).parse()?;
            prop_assert_eq!((repository.host(), repository.owner(), repository.name()), (host, &*owner, &*name));
            prop_assert_eq!(repository.to_string().parse(), Ok(repository));
        }
    }

    #[test]
    fn every_spelling_of_an_item_reads_alike(
        (host, owner, name) in place(),
        section in select(Section::ALL),
        number in 1..=i32::MAX.unsigned_abs(),
        start in "(https?://)?(www[.])?",
        end in select(&["", "/", "/files?w=1", "#issuecomment-9", "?a=b#c", ".diff", ".patch", ".", ")"][..]),
        how in pasted(),
    ) {
        let item: Item = paste(&format!("{start}{host}/{owner}/{name}/{section}/{number}{end}"), &how).parse()?;
        let dash = if section == Section::MergeRequests { "/-" } else { "" };
        prop_assert_eq!(item.to_string(), format!("https://{host}/{owner}/{name}{dash}/{section}/{number}"));
        let short: Item = paste(&format!("{host}/{owner}/{name}#{number}"), &how).parse()?;
        prop_assert_eq!(&short, &item.repository.clone().item(number));
        for item in [item, short] {
            prop_assert_eq!(item.to_string().parse(), Ok(item));
        }
    }

    #[test]
    fn an_id_is_short_printable_text_that_reads_back(given in prop_oneof![hostile::text(), "[ -~é語]{0,300}"]) {
        let id = accepted(given.parse::<ThreadId>());
        prop_assert_eq!([given.parse::<WatchId>().is_ok(), given.parse::<WakeId>().is_ok()], [id.is_some(); 2]);
        prop_assert_eq!(&serde_json::from_value(given.clone().into()).ok(), &id);
        if let Some(id) = id {
            prop_assert!((1..=256).contains(&id.as_str().len()) && !id.as_str().contains(is_control_or_direction));
            prop_assert_eq!(id.to_string().parse(), Ok(id));
        }
    }
}

#[test]
fn an_affix_given_twice_is_refused_or_reads_back() {
    let changes =
        |given: &&str| accepted(given.parse::<Repository>()).is_some_and(|read| read.to_string().parse() != Ok(read));
    let changed: Vec<_> = ["a/b.git.git", "www.www.github.com/a/b", "github.com:443:443/a/b"]
        .into_iter()
        .filter(changes)
        .collect();
    assert_eq!(changed, [""; 0]);
}
