//! Hosts and tokens, in an environment that each test makes up.

use std::{fs, process};

use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::*;

/// A home that is also the whole `PATH`, so that no `gh` but the test's own can be found.
fn login(variables: &[(&str, &str)]) -> (GhLogin, TempDir) {
    let home = tempfile::tempdir().unwrap();
    let own = ["HOME", "PATH"].map(|name| (name.into(), home.path().into()));
    let environment = variables
        .iter()
        .map(|(name, value)| (name.into(), value.into()))
        .chain(own)
        .collect();
    (
        GhLogin {
            environment,
            apps: Default::default(),
            api_urls: BTreeMap::new(),
            offers: Arc::default(),
        },
        home,
    )
}

fn log_in(folder: PathBuf, hosts: &str) {
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("hosts.yml"), hosts).unwrap();
}

/// A child writes the script: a file that this process had open for writing could be busy when it is run.
fn install_gh(home: &TempDir, script: &str) {
    let write = r##"printf '#!/bin/sh\n%s\n' "$1" > gh && chmod +x gh"##;
    let status = process::Command::new("/bin/sh")
        .args(["-c", write, "sh", script])
        .current_dir(home)
        .status();
    assert!(status.unwrap().success());
}

async fn token(login: &GhLogin, host: &str) -> String {
    let token = login.token(host).await.unwrap();
    format!("{} from {}", token.secret.expose_secret(), token.source)
}

#[tokio::test]
async fn a_host_gets_no_token_until_gh_is_logged_in_to_it() {
    let (login, home) = login(&[("GH_ENTERPRISE_TOKEN", "secret")]);
    assert_eq!(login.api_url("GitHub.com").unwrap(), "https://api.github.com");
    for host in ["git.example", "acme.ghe.com"] {
        assert!(
            login
                .token(host)
                .await
                .unwrap_err()
                .message
                .contains("not a known GitHub host")
        );
    }
    let hosts =
        "\u{feff}Git.Example:\r\n    nested.example:\r\n# old.example:\r\n\"acme.ghe.com\": {}\r\nport.example:8443:\n";
    log_in(home.path().join(".config/gh"), hosts);
    assert_eq!(login.api_url("git.example").unwrap(), "https://git.example/api");
    assert_eq!(login.api_url("acme.ghe.com").unwrap(), "https://api.acme.ghe.com");
    assert_eq!(
        login.api_url("port.example:8443").unwrap(),
        "https://port.example:8443/api"
    );
    assert!(login.api_url("nested.example").is_err() && login.api_url("old.example").is_err());
}

#[test]
fn the_hosts_file_is_looked_for_where_gh_looks() {
    let (mut login, home) = login(&[]);
    log_in(home.path().join("xdg/gh"), "xdg.example:");
    log_in(home.path().join("own"), "own.example:");
    login
        .environment
        .insert("XDG_CONFIG_HOME".into(), home.path().join("xdg").into());
    assert!(login.gh_knows("xdg.example"));
    login
        .environment
        .insert("GH_CONFIG_DIR".into(), home.path().join("own").into());
    assert!(login.gh_knows("own.example") && !login.gh_knows("xdg.example"));
}

#[tokio::test]
async fn each_kind_of_host_has_its_own_variables() {
    let (login, home) = login(&[
        ("GH_TOKEN", " "),
        ("GITHUB_TOKEN", " public\r\n"),
        ("GH_ENTERPRISE_TOKEN", "inner"),
    ]);
    log_in(home.path().join(".config/gh"), "git.example:\nacme.ghe.com:");
    assert_eq!(token(&login, "github.com").await, "public from GITHUB_TOKEN");
    assert_eq!(token(&login, "acme.ghe.com").await, "public from GITHUB_TOKEN");
    assert_eq!(token(&login, "git.example").await, "inner from GH_ENTERPRISE_TOKEN");
    assert!(!format!("{login:?}").contains("inner"));
}

#[tokio::test]
async fn with_no_variable_gh_is_asked() {
    let (login, home) = login(&[("GH_ENTERPRISE_TOKEN", "inner")]);
    install_gh(&home, r#"read -r line; echo "$1-$2$3=$4""#);
    assert_eq!(
        token(&login, "github.com").await,
        "auth-token--hostname=github.com from gh auth token"
    );
}

#[tokio::test]
async fn a_missing_token_says_how_to_log_in() {
    for (script, why) in [(None, "not installed"), (Some("echo no; exit 1"), "not logged in")] {
        let (login, home) = login(&[]);
        script.inspect(|script| install_gh(&home, script));
        let Error { code, message, .. } = login.token("github.com").await.unwrap_err();
        assert_eq!(code, ErrorCode::Unauthenticated);
        assert!(
            message.contains(why) && message.contains("gh auth login") && message.contains("GH_TOKEN"),
            "{message}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_gh_that_hangs_is_given_up_on() {
    let (login, home) = login(&[]);
    install_gh(&home, "exec /bin/sleep 60");
    assert!(
        login
            .token("github.com")
            .await
            .unwrap_err()
            .message
            .contains("no answer")
    );
}

#[test]
fn an_api_url_cannot_expose_the_token() {
    let configure = |url| login(&[]).0.with_api_url("Git.Example", url)?.api_url("git.example");
    for (given, root) in [
        (" https://git.example/api/graphql/\n", "https://git.example/api"),
        ("http://127.0.0.1:8080/", "http://127.0.0.1:8080"),
        ("http://LOCALHOST", "http://localhost"),
        ("http://[::1]:1", "http://[::1]:1"),
    ] {
        assert_eq!(configure(given).unwrap(), root);
    }
    for given in [
        "git.example",
        "http://git.example",
        "http://localhost.git.example",
        "https://user:secret@git.example",
        "https://git.example?token=secret",
        "ftp://localhost",
    ] {
        assert!(!configure(given).unwrap_err().message.contains("secret"), "{given}");
    }
}

fn offer(login: &GhLogin, variable: &str, secret: &str) -> bool {
    login.offer(|name| (name == variable).then_some(secret))
}

#[tokio::test]
async fn an_offered_token_goes_only_to_its_own_kind_of_known_host() {
    let (login, _home) = login(&[]);
    let login = login.with_api_url("git.example", "https://git.example/api").unwrap();
    offer(&login, "GITHUB_TOKEN", "cloud");
    assert_eq!(
        token(&login, "github.com").await,
        "cloud from GITHUB_TOKEN of a later command"
    );
    assert!(login.token("git.example").await.is_err());
    offer(&login, "GH_ENTERPRISE_TOKEN", "server");
    assert_eq!(
        token(&login, "git.example").await,
        "server from GH_ENTERPRISE_TOKEN of a later command"
    );
    assert!(login.token("stranger.example").await.is_err());
}

#[tokio::test]
async fn an_offer_displaces_neither_the_environment_nor_gh() {
    let (with_variable, _home) = login(&[("GITHUB_TOKEN", "own")]);
    assert_eq!(with_variable.missing_variables(), SERVER_VARIABLES);
    offer(&with_variable, "GH_TOKEN", "offered");
    assert_eq!(token(&with_variable, "github.com").await, "own from GITHUB_TOKEN");

    let (with_gh, home) = login(&[]);
    install_gh(&home, "echo own");
    offer(&with_gh, "GH_TOKEN", "offered");
    assert_eq!(token(&with_gh, "github.com").await, "own from gh auth token");
}

#[tokio::test]
async fn only_a_new_token_that_was_asked_for_is_worth_a_retry() {
    let (login, _home) = login(&[]);
    login.token("github.com").await.unwrap_err();
    assert!(!offer(&login, "GH_TOKEN", " "));
    assert!(offer(&login, "GH_TOKEN", "first"));
    assert!(!offer(&login, "GH_TOKEN", "second"));
    token(&login, "github.com").await;
    assert!(!offer(&login, "GH_TOKEN", "second"));
    assert!(offer(&login, "GITHUB_TOKEN", "third"));
}
