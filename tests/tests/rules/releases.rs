//! A release watch: one repository, and one wake.

use wakeful_actors::Hint;
use wakeful_protocol::Spec;
use wakeful_tests::github::Repo;

use crate::prelude::*;

/// The tags that one default interval tells of.
async fn released(rig: &Rig) -> Vec<String> {
    tags_in(rig, 5 * MINUTE + SECOND).await
}

async fn tags_in(rig: &Rig, time: std::time::Duration) -> Vec<String> {
    let tag = |event| match event {
        EventKind::Released(release) => release.tag,
        other => panic!("expected a release: {other:?}"),
    };
    rig.events_in(time).await.into_iter().map(tag).collect()
}

fn nightlies(repo: &Repo, count: usize) {
    for number in 0..count {
        repo.prerelease(&format!("nightly-{number}"));
    }
}

const NONE: [&str; 0] = [];

#[tokio::test(start_paused = true)]
async fn what_is_out_is_the_baseline_and_only_a_published_match_wakes() {
    let mut rig = Rig::new().await;
    rig.repo.release("v1.4.0");
    rig.start(release(&rig.repo, Some("v1.4.*"))).await;
    rig.repo.release("v2.0.0");
    rig.repo.prerelease("v1.4.1-rc");
    let draft = rig.repo.draft("v1.4.1");
    assert_eq!(released(&rig).await, NONE);
    rig.restart_after(HOUR, |_| draft.publish()).await;
    let wake = rig.wakes_in(5 * MINUTE).await.remove(0);
    assert!(
        wake.text.contains("https://github.com/acme/app/releases/tag/v1.4.1"),
        "{}",
        wake.text
    );
    assert_eq!(rig.watch().await.state, WatchState::Fired);
}

#[tokio::test(start_paused = true)]
async fn a_prerelease_counts_if_asked_for_or_once_it_is_promoted() {
    let rig = Rig::new().await;
    let mut eager = release(&rig.repo, Some("v*"));
    if let Spec::Release(spec) = &mut eager.spec {
        spec.prereleases = true;
    }
    for request in [eager, release(&rig.repo, None), release(&rig.repo, Some("v2"))] {
        rig.start(request).await;
    }
    let preview = rig.repo.prerelease("v2");
    assert_eq!(released(&rig).await, ["v2"]);
    assert!(rig.watch().await.current.summary.contains("is a prerelease"));
    preview.promote();
    assert_eq!(released(&rig).await, ["v2"; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_exact_tag_that_is_out_fires_at_once_however_old() {
    let rig = Rig::new().await;
    rig.repo.release("v1");
    nightlies(&rig.repo, 1100);
    rig.start(release(&rig.repo, Some("v1"))).await;
    assert_eq!(tags_in(&rig, SECOND).await, ["v1"]);
}

#[tokio::test(start_paused = true)]
async fn a_match_is_found_under_a_burst_of_more_than_a_page() {
    let rig = Rig::new().await;
    rig.start(release(&rig.repo, None)).await;
    rig.repo.release("v1");
    nightlies(&rig.repo, 250);
    assert_eq!(released(&rig).await, ["v1"]);
}

#[tokio::test(start_paused = true)]
async fn an_old_draft_far_down_the_list_is_found_when_it_is_published() {
    let rig = Rig::new().await;
    let (backport, draft) = (rig.repo.prerelease("v0.9"), rig.repo.draft("v1.0"));
    nightlies(&rig.repo, 150);
    for pattern in ["v0.*", "v1.*"] {
        rig.start(release(&rig.repo, Some(pattern))).await;
    }
    assert_eq!(released(&rig).await, NONE);
    draft.publish();
    assert_eq!(released(&rig).await, ["v1.0"]);
    // It does not become the latest, so only a reread shows it.
    backport.promote();
    assert_eq!(tags_in(&rig, 36 * MINUTE).await, ["v0.9"]);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_is_no_news_even_if_it_brings_an_old_release_into_sight() {
    let rig = Rig::new().await;
    rig.repo.release("v1");
    nightlies(&rig.repo, 999);
    let newest = rig.repo.release("v2");
    pass(MINUTE).await;
    rig.start(release(&rig.repo, None)).await;
    newest.delete();
    assert_eq!(released(&rig).await, NONE);
    rig.repo.release("v2");
    assert_eq!(released(&rig).await, ["v2"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_during_an_outage_tells_only_what_came_since() {
    let rig = Rig::new().await;
    rig.repo.release("v1.0");
    let preview = rig.repo.prerelease("v1.1");
    pass(MINUTE).await;
    rig.github.fail(Fault::BadGateway);
    for pattern in ["v1.*", "v2.*"] {
        rig.start(release(&rig.repo, Some(pattern))).await;
    }
    rig.repo.release("v2.0");
    rig.github.heal();
    assert_eq!(released(&rig).await, ["v2.0"]);
    preview.promote();
    assert_eq!(released(&rig).await, ["v1.1"]);
}

#[tokio::test(start_paused = true)]
async fn releases_that_cannot_be_read_are_refused_at_the_start_and_told_later() {
    for tag in [None, Some("v1")] {
        let rig = Rig::new().await;
        rig.repo.deny(Permission::Releases);
        let refusal = rig.try_start(release(&rig.repo, tag)).await.unwrap_err();
        assert!(refusal.message.contains("Contents: read"), "{refusal}");
        rig.repo.grant(Permission::Releases);
        rig.repo.hide();
        assert_eq!(
            rig.try_start(release(&rig.repo, tag)).await.unwrap_err().code,
            ErrorCode::NotFound
        );
        rig.repo.show();
        rig.start(release(&rig.repo, tag)).await;
        rig.repo.hide();
        rig.repo.release("v1");
        assert_eq!(types(&rig.events_in(6 * HOUR).await), ["degraded"]);
        rig.repo.show();
        assert_eq!(tags_in(&rig, HOUR).await, ["v1"]);
    }
}

#[tokio::test(start_paused = true)]
async fn neither_a_bad_neighbour_nor_a_rename_delays_it() {
    for tag in [None, Some("v1")] {
        let rig = Rig::new().await;
        let bad = rig.github.repo("acme/abandoned");
        for repo in [&bad, &rig.repo] {
            rig.start(release(repo, tag)).await;
        }
        rig.repo.rename("acme/product");
        assert_eq!(released(&rig).await, NONE);
        assert!(rig.start(release(&rig.repo, tag)).await.existing);
        bad.poison();
        rig.repo.release("v1");
        assert_eq!(tags_in(&rig, 6 * MINUTE).await, ["v1"]);
    }
}

#[tokio::test(start_paused = true)]
async fn patterns_of_one_repository_share_its_read_and_follow_a_hint() {
    let rig = Rig::new().await;
    for pattern in ["v1.*", "v2.*"] {
        rig.start(release(&rig.repo, Some(pattern))).await;
    }
    assert_eq!(rig.github.requests_in(6 * MINUTE).await, [(1, 1)]);
    rig.repo.release("v2.0");
    let mut hint = Hint::new("acme/app".parse().unwrap());
    hint.commit = Some("abcd".into());
    rig.runtime.hint(hint.clone()).await.unwrap();
    assert_eq!(tags_in(&rig, 6 * SECOND).await, NONE);
    hint.releases = true;
    rig.runtime.hint(hint).await.unwrap();
    assert_eq!(tags_in(&rig, 6 * SECOND).await, ["v2.0"]);
}

#[tokio::test(start_paused = true)]
async fn it_expires_after_a_week_naming_the_last_release() {
    let rig = Rig::new().await;
    rig.start(release(&rig.repo, Some("1.*"))).await;
    rig.repo.release("v1.0");
    assert_eq!(rig.events_in(7 * DAY - SECOND).await, []);
    let events = rig.events().await;
    assert!(matches!(&events[..], [EventKind::Expired { last_seen }] if last_seen.contains("“v1.0”")));
}

#[tokio::test(start_paused = true)]
async fn a_hundred_cost_at_most_four_points_a_pass() {
    for tag in [None, Some("v2")] {
        let rig = Rig::new().await;
        let request = |number| {
            let repo = rig.github.repo(&format!("acme/library-{number}"));
            repo.release("v1");
            release(&repo, tag)
        };
        assert_eq!(rig.points_of_a_quiet_pass(5 * MINUTE, request).await, 4.0, "{tag:?}");
    }
}
