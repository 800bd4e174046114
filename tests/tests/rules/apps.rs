//! Reading as a GitHub App.

use wakeful_actors::{GhLogin, Runtime, Seams, Secrets};
use wakeful_tests::github::{APP_ID, APP_KEY, APP_KEY_PKCS8, APP_OPERATION, SimGitHub};

use crate::prelude::*;

fn login(id: &str, key: &str) -> GhLogin {
    GhLogin::new().with_app("github.com", id, key).unwrap()
}

async fn installed() -> Rig {
    let rig = Rig::with(|builder| builder.github(login(APP_ID, APP_KEY))).await;
    rig.github.install_app("acme");
    rig
}

fn refusals(rig: &Rig) -> usize {
    let log = rig.github.log();
    log.iter().filter(|it| it.fault == Some(Fault::BadCredentials)).count()
}

fn uses(rig: &Rig, owner: &str) -> usize {
    let tokens = rig.github.app_tokens();
    tokens.iter().filter(|it| it.owner == owner).map(|it| it.uses).sum()
}

#[tokio::test(start_paused = true)]
async fn tokens_are_renewed_before_they_expire_whatever_the_clocks_say() {
    for minutes in [0, 20, -20] {
        let rig = installed().await;
        rig.github.set_skew(SignedDuration::from_mins(minutes));
        let pull = rig.watched_pull().await;
        assert_eq!(types(&rig.events_in(5 * HOUR).await), ["no_checks"]);
        pull.comment("bob", "still there?");
        assert_eq!(rig.news().await, ["remark"]);
        assert_eq!((refusals(&rig), rig.github.app_tokens().len()), (0, 6));
    }
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_fails_leaves_the_good_token_in_use() {
    let rig = installed().await;
    let pull = rig.watched_pull().await;
    rig.wakes_in(54 * MINUTE).await;
    rig.github.fail_rest(Some(502));
    pass(2 * MINUTE).await;
    pull.comment("bob", "during the outage");
    assert_eq!(rig.news().await, ["remark"]);
    rig.github.fail_rest(None);
    pass(10 * MINUTE).await;
    assert_eq!((refusals(&rig), rig.github.app_tokens().len()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn each_installation_has_its_own_token_and_its_own_reads() {
    let mut rig = installed().await;
    rig.github.install_app("globex");
    for name in ["acme/app", "acme/site", "globex/app"] {
        rig.start(pr(&rig.github.repo(name).open_pull("A change"))).await;
    }
    let owners = Vec::from_iter(rig.github.app_tokens().into_iter().map(|token| token.owner));
    assert_eq!(owners, ["acme", "globex"]);
    assert_eq!(rig.runtime.status().await.unwrap().github.len(), 2);

    rig.github.take_log();
    rig.restart().await;
    let before = [uses(&rig, "acme"), uses(&rig, "globex")];
    rig.quiet().await;
    assert!(uses(&rig, "acme") > before[0] && uses(&rig, "globex") > before[1]);
    let logins = rig.github.log().into_iter().filter(|it| it.operation == APP_OPERATION);
    assert_eq!(logins.count(), 4, "one lookup and one token for each installation");
}

#[tokio::test(start_paused = true)]
async fn a_revoked_token_is_replaced_within_the_read() {
    let rig = installed().await;
    let pull = rig.watched_pull().await;
    rig.github.revoke_app_tokens("acme");
    pull.comment("bob", "hello");
    assert_eq!(rig.news().await, ["remark"]);
    assert_eq!((refusals(&rig), rig.github.app_tokens().len()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn a_fresh_token_that_is_refused_is_tried_again_and_not_replaced() {
    let rig = installed().await;
    rig.github.lag_app_tokens(2 * SECOND);
    rig.watched_pull().await;
    assert_eq!(rig.watch().await.last_error, None);
    assert_eq!((refusals(&rig), rig.github.app_tokens().len()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_repository_without_the_app_is_refused_until_it_is_installed() {
    let rig = installed().await;
    let pull = rig.github.repo("globex/app").open_pull("A change");
    let refusal = rig.try_start(pr(&pull)).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NotFound);
    assert!(
        refusal.message.contains("GitHub App 12345 is not installed on"),
        "{refusal}"
    );
    rig.github.install_app("globex");
    assert_eq!(rig.start(pr(&pull)).await.watch.last_error, None);
}

#[tokio::test(start_paused = true)]
async fn a_reinstalled_app_is_found_again() {
    for gap in [SECOND, 2 * HOUR] {
        let rig = installed().await;
        let pull = rig.watched_pull().await;
        rig.github.uninstall_app("acme");
        let told = rig.events_in(gap).await;
        assert_eq!(told.is_empty(), gap == SECOND, "{told:?}");
        rig.github.install_app("acme");
        pull.comment("bob", "hello");
        assert!(types(&rig.events_in(HOUR).await).contains(&"remark"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_transferred_repository_is_read_through_its_new_owners_installation() {
    let rig = installed().await;
    rig.github.install_app("globex");
    let pull = rig.watched_pull().await;
    rig.repo.rename("globex/app");
    rig.wakes_in(20 * MINUTE).await;
    let before = uses(&rig, "acme");
    pull.comment("bob", "hello");
    assert_eq!(rig.news().await, ["remark"]);
    assert_eq!(uses(&rig, "acme"), before);
}

#[tokio::test(start_paused = true)]
async fn a_transfer_that_hides_the_repository_is_told_with_its_new_owner() {
    let rig = installed().await;
    rig.github.install_app("globex");
    rig.watched_pull().await;
    rig.repo.rename("globex/app");
    rig.repo.hide();
    let wakes = rig.wakes_in(2 * HOUR).await;
    assert!(wakes[0].text.contains("now belongs to globex"), "{wakes:?}");
}

#[tokio::test(start_paused = true)]
async fn the_login_is_checked_and_a_branch_is_found_with_no_watch() {
    let rig = installed().await;
    let status = rig.runtime.check_github("github.com").await.unwrap();
    assert_eq!(status.token_source.as_deref(), Some("GitHub App 12345"));
    rig.github.install_app("globex");
    rig.github.repo("globex/app").open_pull_from("topic", "A change");
    let repository = "globex/app".parse().unwrap();
    let found = rig.runtime.find_pull_request(&repository, "topic", None).await;
    assert_eq!((found.unwrap().number, uses(&rig, "globex")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_key_of_another_app_refuses_the_start() {
    let rig = Rig::with(|builder| builder.github(login("Iv23other", APP_KEY))).await;
    rig.github.install_app("acme");
    let refusal = rig.try_start(pr(&rig.repo.open_pull("A change"))).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::Unauthenticated);
    assert!(refusal.message.contains("its id and its key"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_key_in_either_form_logs_in_and_its_tokens_are_masked() {
    for key in [APP_KEY, APP_KEY_PKCS8] {
        let from_windows = format!("\u{feff}{}", key.split_once('\n').unwrap().1.replace('\n', "\r\n"));
        let (clock, secrets) = (SimClock::default(), Secrets::default());
        let github = SimGitHub::new(clock.reader());
        github.install_app("acme");
        let seams = Seams {
            clock: Some(clock.reader()),
            transport: Some(std::sync::Arc::new(github.clone())),
            ..Seams::default()
        };
        let builder = Runtime::builder().seams(seams).secrets(secrets.clone());
        let runtime = builder.github(login(APP_ID, &from_windows)).start().await.unwrap();
        runtime.check_github("github.com").await.unwrap();
        let token = github.app_tokens().remove(0).secret;
        assert_eq!(secrets.mask(&[]).tail(token.as_bytes(), 100), "***");
    }
}

#[test]
fn a_damaged_key_is_refused_and_not_quoted() {
    let line = APP_KEY.lines().nth(3).unwrap();
    for damaged in [
        "",
        &APP_KEY[..900],
        &APP_KEY.replace(line, ""),
        &APP_KEY.replace('\n', " "),
    ] {
        let refusal = GhLogin::new().with_app("github.com", APP_ID, damaged).unwrap_err();
        assert!(refusal.message.starts_with("the App's key is not") && refusal.message.len() < 150);
    }
}
