//! `wakeful doctor --pr`: tries every query against one pull request. It runs here and not in the node, so that it uses
//! the caller's own token.

use std::sync::Arc;

use wakeful_actors::{Builder, GitHubAccess, Runtime, compare_gate};
use wakeful_forge::{Forge, ReadError};
use wakeful_github::{Client, ClientOptions, HttpTransport, QueryTrial};
use wakeful_protocol::{Error, ErrorCode, Item, PullRequestSpec, Section, Spec, Timestamp, WatchRequest};

use crate::{
    adapter::{DoctorCheck, Install},
    config::Config,
};

pub(crate) async fn examine(install: &Install, pull: &Item, mut tell: impl FnMut(DoctorCheck)) -> Result<(), Error> {
    if pull
        .section
        .is_some_and(|section| !matches!(section, Section::Pull | Section::MergeRequests))
    {
        return Err(Error::invalid(format!(
            "{pull} is not a pull request; give the URL of one"
        )));
    }
    let config = Config::load(&install.home.config())?;
    let host = pull.repository.host();
    if host == "gitlab.com" || config.forge(host).is_some() {
        return read_as_a_watch(config, pull, tell).await;
    }
    let Config { timing, github, .. } = config;
    github.api_url(host)?;
    let client = Client::new(ClientOptions {
        host: host.into(),
        access: Arc::new(github),
        transport: Arc::new(HttpTransport::default()),
        now: Arc::new(Timestamp::now),
        rate_limit_pause: timing.rate_limit_pause,
        max_backoff: timing.max_backoff,
        reread: timing.reread,
    });
    let survey = client.survey(pull).await.map_err(refusal)?;
    for trial in survey.queries {
        tell(query(trial));
    }

    let status = client.status();
    let account = status.account.unwrap_or_default();
    let source = status.token_source.unwrap_or_default();
    let spent = format!("{} requests for {} points", status.requests, status.points);
    tell(DoctorCheck {
        name: "token".into(),
        outcome: Ok(format!("as {account}, from {source}; {spent}")),
    });
    if !status.fallbacks.is_empty() {
        let lacking = format!("it lacks {}, so reads do without", status.fallbacks.join(", "));
        tell(DoctorCheck {
            name: "server".into(),
            outcome: Ok(lacking),
        });
    }
    let reading = survey.reading.map_err(|error| error.to_string());
    let outcome = reading.and_then(|reading| compare_gate(&reading, &timing, Timestamp::now()));
    tell(DoctorCheck {
        name: "gate".into(),
        outcome,
    });
    Ok(())
}

/// Other forges have no survey, so a runtime that stores nothing takes a watch's first look.
async fn read_as_a_watch(config: Config, pull: &Item, mut tell: impl FnMut(DoctorCheck)) -> Result<(), Error> {
    let builder = config.forges.into_iter().fold(Runtime::builder(), Builder::forge);
    let runtime = builder.start().await?;
    let request = WatchRequest::new(Spec::PullRequest(PullRequestSpec::new(pull.clone())));
    let watch = runtime.start(&"doctor".parse()?, request).await?.watch;
    for host in runtime.status().await?.github {
        let (account, source) = (host.account.unwrap_or_default(), host.token_source.unwrap_or_default());
        let facts = format!("as {account}, from {source}; {} requests", host.requests);
        tell(DoctorCheck::new("token", host.last_error.map_or(Ok(facts), Err)));
    }
    tell(DoctorCheck::new(
        "read",
        watch.last_error.map_or(Ok(watch.current.summary), Err),
    ));
    Ok(())
}

fn query(trial: QueryTrial) -> DoctorCheck {
    let unit = if trial.points == 1 { "point" } else { "points" };
    let price = format!("{} {unit}, {} ms", trial.points, trial.time.as_millis());
    let outcome = match trial.problem {
        None => Ok(price),
        Some(problem) => Err(format!("{price}; {problem}")),
    };
    DoctorCheck {
        name: trial.name.into(),
        outcome,
    }
}

fn refusal(error: ReadError) -> Error {
    let code = match error {
        ReadError::NotFound(_) => ErrorCode::NotFound,
        ReadError::Unauthenticated(_) => ErrorCode::Unauthenticated,
        _ => ErrorCode::Unavailable,
    };
    Error::new(code, error.to_string())
}
