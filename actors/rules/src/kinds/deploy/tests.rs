use wakeful_forge::DeploymentStage::{Abandoned, AwaitsReviewer, Failure, InProgress, Pending, Success};

use super::*;
use crate::{
    examples::{HEAD, fold, tell, unchanged, watch},
    source::Observation,
    time::at,
};

fn deploy(sha: &str, environment: &str) -> Spec {
    Spec::Deploy(DeploySpec::new("acme/app".parse().unwrap(), sha, environment))
}

fn newest(id: &str, environment: &str, stage: DeploymentStage) -> Reading {
    let deployment = Deployment {
        id: id.into(),
        environment: environment.into(),
        stage,
        description: None,
        environment_url: Some("site".into()),
        log_url: Some("log".into()),
    };
    Reading {
        deployments: Some(Deployments {
            head: HEAD.into(),
            environments: vec![environment.into()],
            newest: vec![deployment],
        }),
        ..unchanged()
    }
}

#[test]
fn only_a_result_fires_and_only_a_success_is_one() {
    for (stage, told) in [
        (Pending, None),
        (InProgress, None),
        (AwaitsReviewer, None),
        (Success, Some((DeploymentState::Success, "site"))),
        (Failure, Some((DeploymentState::Failure, "log"))),
        (DeploymentStage::Error, Some((DeploymentState::Error, "log"))),
        (Abandoned, Some((DeploymentState::Error, "log"))),
    ] {
        let reading = newest("1", "Production", stage);
        let findings = fold(
            &mut watch(deploy(HEAD, "production")),
            Observation::Reading(&reading),
            0,
        )
        .unwrap();
        let found = match &findings.events[..] {
            [EventKind::Deployed(event)] => Some((event.state, event.url.as_deref().unwrap())),
            _ => None,
        };
        assert_eq!((found, findings.end.is_some()), (told, told.is_some()), "{stage:?}");
    }
}

#[test]
fn another_environment_is_no_news() {
    let told = tell(
        deploy(HEAD, "production"),
        &[newest("1", "staging", Success), unchanged()],
    );
    assert_eq!(told, ["", ""]);
}

#[test]
fn approval_is_asked_for_once_for_each_attempt() {
    let readings = [
        ("1", Pending),
        ("1", AwaitsReviewer),
        ("1", AwaitsReviewer),
        ("2", AwaitsReviewer),
    ];
    let readings = readings.map(|(id, stage)| newest(id, "production", stage));
    let told = tell(deploy(HEAD, "production"), &readings);
    assert_eq!(told, ["", "approval_needed", "", "approval_needed"]);
}

#[test]
fn the_same_commit_and_environment_are_the_same_watch() {
    for (asked, is_same) in [
        (deploy("AAAA", " Production "), true),
        (deploy(HEAD, "staging"), false),
        (deploy("bbbb", "production"), false),
    ] {
        let ignored = watch(deploy(HEAD, "production")).duplicate_of(&watch(asked.clone()), &asked);
        assert_eq!(ignored.is_some(), is_same, "{asked:?}");
    }
}

#[test]
fn a_branch_or_a_bad_name_is_refused() {
    for (sha, environment, says) in [
        ("main", "production", "not a SHA"),
        (HEAD, " ", "an environment"),
        (HEAD, "one\ntwo", "an environment"),
        (HEAD, &"x".repeat(256), "an environment"),
    ] {
        let refusal = DeployWatch::from_spec(&deploy(sha, environment), &Timing::default(), at(0));
        assert!(refusal.unwrap().unwrap_err().message.contains(says), "{environment}");
    }
}
