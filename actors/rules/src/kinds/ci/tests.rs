use wakeful_forge::Outcome::{Failure, Pending, Skipped, Success};

use super::*;
use crate::examples::{HEAD, ci, commit, tell, unchanged, watch};

fn ci_with(sha: &str, fail_fast: bool) -> Spec {
    let mut spec = CiSpec::new("acme/app".parse().unwrap(), sha);
    spec.fail_fast = fail_fast;
    Spec::Ci(spec)
}

#[test]
fn it_fires_once_every_check_has_concluded() {
    for (jobs, told) in [
        (&[][..], ""),
        (&[("test", Pending)], ""),
        (&[("lint", Failure), ("test", Pending)], ""),
        (&[("lint", Success), ("test", Success)], "checks_passed end"),
        (&[("lint", Failure), ("test", Success)], "checks_failed end"),
    ] {
        assert_eq!(tell(ci(), &[commit(HEAD, jobs)]), [told], "{jobs:?}");
    }
}

#[test]
fn fail_fast_does_not_wait_for_the_others() {
    let red = commit(HEAD, &[("lint", Failure), ("test", Pending)]);
    assert_eq!(tell(ci_with(HEAD, true), &[red]), ["checks_failed end"]);
}

#[test]
fn checks_that_stay_skipped_end_it_without_green() {
    assert_eq!(
        tell(ci(), &[commit(HEAD, &[("test", Skipped)]), unchanged()]),
        ["", "no_checks end"]
    );
}

#[test]
fn a_stall_is_told_once_and_the_watch_goes_on() {
    let told = tell(ci(), &vec![commit(HEAD, &[("test", Pending)]); 63]);
    assert_eq!(told[60], "stalled");
    assert_eq!(told.concat(), "stalled");
}

#[test]
fn a_short_sha_is_the_same_watch() {
    for (asked, ignored) in [
        (ci_with("AAAA", false), Some(vec![])),
        (ci_with(HEAD, true), Some(vec!["fail_fast"])),
        (ci_with("bbbb", false), None),
    ] {
        assert_eq!(
            watch(ci()).duplicate_of(&watch(asked.clone()), &asked),
            ignored,
            "{asked:?}"
        );
    }
}
