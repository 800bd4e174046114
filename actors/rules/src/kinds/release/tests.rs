use super::*;
use crate::{
    examples::{fold, tell, unchanged, watch, words},
    source::Observation,
    time::at,
};

fn release(tag: Option<&str>, prereleases: bool) -> Spec {
    let mut spec = ReleaseSpec::new("acme/app".parse().unwrap());
    spec.tag = tag.map(String::from);
    spec.prereleases = prereleases;
    Spec::Release(spec)
}

fn out(tag: &str, second: i64) -> Release {
    Release {
        id: tag.into(),
        tag: tag.into(),
        url: None,
        prerelease: false,
        created: at(-100),
        published: Some(at(second)),
    }
}

fn draft(tag: &str) -> Release {
    Release {
        published: None,
        ..out(tag, 0)
    }
}

fn preview(tag: &str, second: i64) -> Release {
    Release {
        prerelease: true,
        ..out(tag, second)
    }
}

fn listing(listed: &[Release]) -> Reading {
    Reading {
        releases: Some(Releases {
            listed: listed.into(),
            cut_at: None,
        }),
        ..unchanged()
    }
}

#[test]
fn what_comes_to_count_after_the_baseline_fires() {
    for (tag, prereleases, before, after, fires) in [
        (None, false, out("v1", 0), out("v1", 0), false),
        (None, false, out("v1", 0), out("v2", 0), true),
        (None, false, out("v1", 0), draft("v2"), false),
        (None, true, out("v1", 0), draft("v2"), false),
        (None, false, draft("v2"), out("v2", 30), true),
        (None, false, out("v1", 0), preview("v2", 30), false),
        (None, true, out("v1", 0), preview("v2", 30), true),
        (None, false, preview("v2", -50), out("v2", -50), true),
        (None, true, preview("v2", -50), out("v2", -50), false),
        (Some("v1.*"), false, out("v1.0", 0), out("v2.0", 30), false),
        (Some("v1.*"), false, out("v1.0", 0), out("V1.1", 30), false),
        (Some("v1.?"), false, out("v1.0", 0), out("v1.1", 30), true),
        (Some("v2"), false, draft("v2"), preview("v2", 30), false),
        (Some("v2"), false, preview("v2", -50), out("v2", -50), true),
    ] {
        let case = format!("{tag:?} {prereleases} {before:?} {after:?}");
        let told = tell(release(tag, prereleases), &[listing(&[before]), listing(&[after])]);
        assert_eq!(told, ["", if fires { "released end" } else { "" }], "{case}");
    }
}

#[test]
fn an_exact_tag_that_is_out_fires_at_once() {
    let told = tell(release(Some("v1"), false), &[listing(&[out("v1", -50)])]);
    assert_eq!(told, ["released end"]);
}

#[test]
fn a_first_read_that_comes_late_goes_by_time() {
    for (published, told) in [(-1, ""), (0, "released end"), (30, "released end")] {
        let reading = listing(&[out("v1", published)]);
        let findings = fold(&mut watch(release(None, false)), Observation::Reading(&reading), 60);
        assert_eq!(words(&findings.unwrap()), told, "{published}");
    }
}

#[test]
fn an_old_release_that_comes_into_sight_is_no_news() {
    let mut cut = listing(&[out("v2", -50)]);
    cut.releases.as_mut().unwrap().cut_at = Some(at(-100));
    for (published, told) in [(-60, ""), (30, "released end")] {
        let readings = [cut.clone(), listing(&[out("v1", published)])];
        assert_eq!(tell(release(None, false), &readings), ["", told]);
    }
}

#[test]
fn of_several_the_last_published_is_told() {
    let listed = [out("v3", 10), out("v2", 20), out("v1", 20), draft("v0")];
    assert_eq!(published_last(listed.iter()).unwrap().tag, "v2");
}

#[test]
fn a_tag_is_exact_a_pattern_or_refused() {
    for (given, read) in [
        (" refs/tags/app@1.0+b ", Some(Tags::Exact("app@1.0+b".into()))),
        ("cli/v1.*", Some(Tags::Pattern("cli/v1.*".into()))),
        ("*", Some(Tags::Any)),
        ("", None),
        ("v1.[0-9]", None),
        ("v{1,2}", None),
        ("^v1\\..*", None),
        ("v1 beta", None),
        ("v1..2", None),
        (&"v".repeat(201), None),
    ] {
        assert_eq!(Tags::new(Some(given)).ok(), read, "{given}");
    }
}

#[test]
fn the_same_tags_are_the_same_watch() {
    for (asked, ignored) in [
        (release(Some("*"), false), Some(vec![])),
        (release(None, true), Some(vec!["prereleases"])),
        (release(Some("v*"), false), None),
    ] {
        let found = watch(release(None, false)).duplicate_of(&watch(asked.clone()), &asked);
        assert_eq!(found, ignored, "{asked:?}");
    }
}
