//! Whether a pull request can merge, and what a start says of work that stands.

use wakeful_protocol::{Blocker, Merge};
use wakeful_tests::github::{Association, Pull, RuleSource};

use crate::prelude::*;

async fn green_pull() -> (Rig, Pull) {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("Retry uploads");
    pull.head().check("test").pass();
    (rig, pull)
}

async fn standing(rig: &Rig) -> (Merge, Vec<Blocker>) {
    let current = rig.watch().await.current;
    (current.merge.unwrap(), current.blockers.unwrap())
}

/// Starts a watch on a green pull request that has one blocker, lifts that, and expects `news`.
async fn assert_blocks_until(rig: &Rig, pull: &Pull, blocker: Blocker, lift: impl FnOnce(), news: &[&str]) {
    rig.start(pr(pull)).await;
    rig.quiet().await;
    assert_eq!(standing(rig).await, (Merge::Blocked, vec![blocker]));
    lift();
    assert_eq!(rig.news().await, news, "{blocker}");
    assert_eq!(standing(rig).await, (Merge::Ready, vec![]));
    assert_eq!(rig.events_in(HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_a_draft_a_conflict_being_behind_or_an_unexplained_block_is_ready() {
    type Set = fn(&Pull, bool);
    let cases: [(Blocker, Set); 4] = [
        (Blocker::Draft, |pull, on| {
            if on {
                pull.make_draft("alice")
            } else {
                pull.make_ready("alice")
            }
        }),
        (Blocker::Conflict, |pull, on| {
            pull.set_mergeable(if on {
                Mergeable::Conflicting
            } else {
                Mergeable::Mergeable
            });
        }),
        (Blocker::Behind, Pull::set_behind),
        (Blocker::Other, Pull::set_blocked),
    ];
    for (blocker, set) in cases {
        let (rig, pull) = green_pull().await;
        set(&pull, true);
        assert_blocks_until(&rig, &pull, blocker, || set(&pull, false), &["ready"]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_approval_that_a_rule_asks_for_makes_it_ready() {
    let (rig, pull) = green_pull().await;
    rig.repo.require_approvals(1);
    let approve = || _ = pull.review("alice", Verdict::Approved, "");
    assert_blocks_until(&rig, &pull, Blocker::ReviewRequired, approve, &["remark", "ready"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_request_for_changes_blocks_even_where_no_rule_says_so() {
    let (rig, pull) = green_pull().await;
    pull.review("alice", Verdict::ChangesRequested, "Not yet");
    pull.review("alice", Verdict::Commented, "And another thing");
    pull.review("bob", Verdict::Approved, "");
    let approve = || _ = pull.review("alice", Verdict::Approved, "");
    assert_blocks_until(&rig, &pull, Blocker::ChangesRequested, approve, &["remark", "ready"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_strangers_request_for_changes_does_not_block() {
    let (rig, pull) = green_pull().await;
    pull.review(
        Author::user("mallory", Association::None),
        Verdict::ChangesRequested,
        "No",
    );
    rig.start(pr(&pull)).await;
    assert_eq!(standing(&rig).await, (Merge::Ready, vec![]));
}

#[tokio::test(start_paused = true)]
async fn unresolved_threads_block_where_a_rule_says_so() {
    for (source, admin) in [
        (RuleSource::Protection, false),
        (RuleSource::Protection, true),
        (RuleSource::Ruleset, false),
    ] {
        let (rig, pull) = green_pull().await;
        rig.repo.set_admin(admin);
        rig.repo.require_resolved_threads(source);
        let thread = pull.review("alice", Verdict::Commented, "").comment("src/a.rs", "why?");
        assert_blocks_until(
            &rig,
            &pull,
            Blocker::UnresolvedThreads,
            || thread.set_resolved(true),
            &["ready"],
        )
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn unresolved_threads_are_counted_past_a_page_and_block_nothing_without_a_rule() {
    let (rig, pull) = green_pull().await;
    let review = pull.review("alice", Verdict::Commented, "");
    for number in 0..130 {
        review.comment("src/a.rs", "why?").set_resolved(number >= 7);
    }
    let started = rig.start(pr(&pull)).await;
    assert!(started.text.contains("7 unresolved"), "{}", started.text);
    assert_eq!(standing(&rig).await, (Merge::Ready, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_required_deployment_blocks_by_name_if_its_rule_can_be_read() {
    for (source, blocker) in [
        (RuleSource::Ruleset, Blocker::Deployments),
        (RuleSource::Protection, Blocker::Other),
    ] {
        let (rig, pull) = green_pull().await;
        rig.repo.require_deployment(source, "staging");
        pull.head().deploy("preview");
        pull.head().start_deployment("staging");
        assert_blocks_until(&rig, &pull, blocker, || pull.head().deploy("staging"), &["ready"]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn when_checks_were_the_last_blocker_only_checks_passed_says_so() {
    let rig = Rig::new().await;
    rig.repo.require(&["test"]);
    let pull = rig.repo.open_pull("A change");
    pull.make_draft("alice");
    let test = pull.head().check("test");
    rig.start(pr(&pull)).await;
    assert_eq!(
        standing(&rig).await,
        (Merge::Blocked, vec![Blocker::Checks, Blocker::Draft])
    );
    pull.make_ready("alice");
    rig.quiet().await;
    test.pass();
    let wake = rig.wake().await;
    assert_eq!(types(wake.events.iter().map(|event| &event.kind)), ["checks_passed"]);
    assert_eq!(wake.watches[0].current.merge, Some(Merge::Ready));
}

#[tokio::test(start_paused = true)]
async fn a_new_head_with_no_checks_is_not_ready_though_the_forge_says_clean() {
    let (rig, pull) = green_pull().await;
    pull.set_behind(true);
    rig.start(pr(&pull)).await;
    pull.push();
    pull.set_behind(false);
    rig.quiet().await;
    assert_eq!(standing(&rig).await, (Merge::Blocked, vec![Blocker::Checks]));
}

#[tokio::test(start_paused = true)]
async fn a_look_whose_merge_state_is_unknown_is_passed_over() {
    let (rig, pull) = green_pull().await;
    pull.set_behind(true);
    rig.start(pr(&pull)).await;
    pull.set_behind(false);
    pull.set_mergeable(Mergeable::Unknown);
    rig.quiet().await;
    pull.set_mergeable(Mergeable::Mergeable);
    assert_eq!(rig.news().await, ["ready"]);

    // The forge's last word stands until something changes.
    pull.set_mergeable(Mergeable::Unknown);
    assert_eq!(rig.events_in(HOUR).await, []);
    assert_eq!(standing(&rig).await.0, Merge::Ready);
    pull.comment(Author::viewer(), "a change");
    rig.quiet().await;
    assert_eq!(standing(&rig).await.0, Merge::Unknown);
    pull.set_mergeable(Mergeable::Mergeable);
    rig.quiet().await;
    assert_eq!(standing(&rig).await.0, Merge::Ready);
}

#[tokio::test(start_paused = true)]
async fn a_place_in_the_queue_is_no_blocker() {
    let (rig, pull) = green_pull().await;
    rig.start(pr(&pull)).await;
    pull.enqueue();
    rig.quiet().await;
    assert_eq!(standing(&rig).await, (Merge::Queued, vec![]));
    pull.eject("manual");
    assert_eq!(rig.news().await, ["queue_removed"]);
}

#[tokio::test(start_paused = true)]
async fn ready_is_dropped_if_it_no_longer_holds_when_the_turn_ends() {
    let (rig, pull) = green_pull().await;
    pull.make_draft("alice");
    rig.start(pr(&pull)).await;
    rig.set(Turn::Running).await;
    pull.make_ready("alice");
    rig.quiet().await;
    pull.make_draft("alice");
    rig.set(Turn::Idle).await;
    rig.quiet().await;
    pull.make_ready("alice");
    assert_eq!(rig.news().await, ["ready"]);
}

#[tokio::test(start_paused = true)]
async fn green_says_what_it_rests_on() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("Retry uploads");
    pull.stack_on(&rig.repo.open_pull_from("groundwork", "Groundwork"));
    pull.request_review("carol");
    pull.request_team_review();
    pull.set_auto_merge(true);
    rig.start(pr(&pull)).await;
    let run = pull.head().workflow("CI");
    run.job("build").pass();
    run.job("test").pass();
    run.job("deploy").finish(Conclusion::Skipped);
    let wake = rig.wake().await;
    for words in [
        "Retry uploads",
        "2 passed",
        "1 skipped",
        "groundwork",
        "carol",
        "auto-merge",
    ] {
        assert!(
            wake.text.to_lowercase().contains(&words.to_lowercase()),
            "{words}: {}",
            wake.text
        );
    }
    let current = &wake.watches[0].current;
    assert_eq!(current.title.as_deref(), Some("Retry uploads"));
    assert_eq!(current.base.as_deref(), Some("groundwork"));
}

#[tokio::test(start_paused = true)]
async fn a_merge_gives_its_commit() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.merge("alice");
    let commit = pull.merge_commit().map(|commit| commit.sha());
    assert!(matches!(&rig.events().await[..], [EventKind::Merged(change)] if change.commit == commit));
}

#[tokio::test(start_paused = true)]
async fn a_start_lists_the_work_that_stands_and_does_not_tell_it_again() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("test").fail_in("cargo test", "error: off by one");
    pull.set_mergeable(Mergeable::Conflicting);
    let review = pull.review("alice", Verdict::ChangesRequested, "Give it a limit");
    review.comment_on_line("src/a.rs", 7, "This never ends");
    review
        .comment_on_line("src/a.rs", 9, "A settled matter")
        .set_resolved(true);
    let started = rig.start(pr(&pull)).await;
    let text = &started.text;
    for event in ["checks_failed", "conflict", "remark"] {
        assert!(types(&started.standing).contains(&event), "{event}: {text}");
    }
    for words in ["error: off by one", "Give it a limit", "This never ends", "first"] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert!(
        !text.contains("A settled matter") && !text.contains("End your turn now"),
        "{text}"
    );
    assert_eq!(rig.events_in(HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_start_that_is_ready_says_so_and_one_that_only_waits_ends_the_turn() {
    let (rig, pull) = green_pull().await;
    let started = rig.start(pr(&pull)).await;
    assert_eq!(types(&started.standing), ["ready"]);
    assert!(!started.text.contains("End your turn now"), "{}", started.text);

    let running = rig.repo.open_pull("Another change");
    running.head().check("test");
    let started = rig.start(pr(&running)).await;
    assert_eq!(started.standing, []);
    assert!(started.text.contains("End your turn"), "{}", started.text);
}

#[tokio::test(start_paused = true)]
async fn a_held_ready_waits_for_the_forge_to_say_so_again() {
    let (rig, pull) = green_pull().await;
    pull.make_draft("alice");
    rig.start(pr(&pull)).await;
    rig.set(Turn::Running).await;
    pull.make_ready("alice");
    rig.quiet().await;
    pull.set_mergeable(Mergeable::Unknown);
    rig.set(Turn::Idle).await;
    rig.quiet().await;
    pull.set_mergeable(Mergeable::Mergeable);
    assert_eq!(rig.news().await, ["ready"]);
}

#[tokio::test(start_paused = true)]
async fn green_that_the_forge_has_not_confirmed_says_that_no_wake_will() {
    let (rig, pull) = green_pull().await;
    pull.set_mergeable(Mergeable::Unknown);
    let text = rig.start(pr(&pull)).await.text;
    assert!(
        text.contains("no wake will confirm it") && !text.contains("End your turn now"),
        "{text}"
    );
}
