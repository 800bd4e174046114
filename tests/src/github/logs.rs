//! Jobs' logs. The API answers with a signed link, and the host that the link names serves the bytes.

use std::time::Duration;

use bytes::Bytes;
use http::{
    Request, StatusCode,
    header::{AUTHORIZATION, CONTENT_RANGE, HOST, LOCATION, RANGE},
};

use super::{
    LogFault, Permission, SimGitHub,
    fault::{Outcome, response},
    world::{Access, World},
};

/// The operation under which a request for a link is logged.
pub const LINK_OPERATION: &str = "GET log link";

/// The secret part of every signed link.
pub const SIGNATURE: &str = "simulated-signature";

const DOWNLOAD_PATH: &str = "/signed-logs/";
const NO_BLOB: &str = "<?xml version=\"1.0\"?><Error><Code>BlobNotFound</Code></Error>";

/// A request to the host of logs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// The `databaseId` of the job.
    pub job: u64,
    /// Its `Range` header.
    pub range: Option<String>,
    /// Whether it had an `Authorization` header.
    pub had_credentials: bool,
}

impl SimGitHub {
    /// Every request that the host of logs has had. The API's log and totals leave them out.
    pub fn downloads(&self) -> Vec<Download> {
        self.state().service.downloads.clone()
    }
}

/// The job that a path of the API asks for the log of.
pub(super) struct LogPath {
    repo: String,
    job: u64,
}

impl LogPath {
    pub(super) fn parse(path: &str) -> Option<Self> {
        let path = path.strip_prefix("/api/v3").unwrap_or(path);
        let (repo, rest) = path.strip_prefix("/repos/")?.split_once("/actions/jobs/")?;
        Some(Self {
            repo: repo.to_lowercase(),
            job: rest.strip_suffix("/logs")?.parse().ok()?,
        })
    }

    pub(super) fn redirect(&self, world: &World, request: &Request<Bytes>) -> Result<Outcome, StatusCode> {
        let job = world.job_with(self.job).ok_or(StatusCode::NOT_FOUND)?;
        let suite = &world.suites[job.suite];
        let repo = world.commits[suite.commit].repo;
        let is_there = world.repo_names.get(&self.repo) == Some(&repo) && suite.workflow.is_some();
        if !is_there || world.commit_access(suite.commit) == Access::Hidden {
            return Err(StatusCode::NOT_FOUND);
        }
        if world.repos[repo].denied.contains(&Permission::Actions) {
            return Err(StatusCode::FORBIDDEN);
        }
        if job.output.log_fault == Some(LogFault::Expired) {
            return Err(StatusCode::GONE);
        }
        let link = format!("{}{DOWNLOAD_PATH}{}?sig={SIGNATURE}", log_origin(request), self.job);
        let mut found = response(StatusCode::FOUND, "text/html", "");
        found
            .headers_mut()
            .insert(LOCATION, link.try_into().expect("a link is ASCII"));
        Ok(Outcome::Answer(found))
    }
}

/// On loopback the logs share the API's port. An API that is not there is only ever reached in process.
fn log_origin(request: &Request<Bytes>) -> String {
    if request.uri().scheme_str() == Some("https") {
        return "https://logs.invalid".into();
    }
    let in_uri = request.uri().authority().map(http::uri::Authority::as_str);
    let in_header = || request.headers().get(HOST)?.to_str().ok();
    format!("http://{}", in_uri.or_else(in_header).unwrap_or("127.0.0.1"))
}

impl Download {
    pub(super) fn parse(request: &Request<Bytes>) -> Option<Self> {
        let range = request.headers().get(RANGE).and_then(|range| range.to_str().ok());
        Some(Self {
            job: request.uri().path().strip_prefix(DOWNLOAD_PATH)?.parse().ok()?,
            range: range.map(Into::into),
            had_credentials: request.headers().contains_key(AUTHORIZATION),
        })
    }

    /// The answer, and how long it takes.
    pub(super) fn serve(&self, world: &World, query: Option<&str>) -> (Outcome, Duration) {
        let refusal = |status, body| Outcome::Answer(response(status, "application/xml", body));
        let output = world.job_with(self.job).map(|job| &job.output);
        let log = output.and_then(|output| output.log.as_ref());
        let fault = output.and_then(|output| output.log_fault);
        let is_signed = query.and_then(|query| query.strip_prefix("sig=")) == Some(SIGNATURE);
        let outcome = match (log, fault) {
            _ if self.had_credentials || !is_signed => refusal(StatusCode::FORBIDDEN, ""),
            (_, Some(LogFault::Hang)) => Outcome::Hang,
            (_, Some(LogFault::Dropped)) => Outcome::Dropped,
            (None, _) => refusal(StatusCode::NOT_FOUND, NO_BLOB),
            (Some(log), Some(LogFault::IgnoresRange)) => part_of(log, None),
            (Some(log), _) => part_of(log, self.range.as_deref().and_then(bounds)),
        };
        match fault {
            Some(LogFault::Slow(time)) => (outcome, time),
            _ => (outcome, Duration::ZERO),
        }
    }
}

/// The first and last byte of `bytes=A-` or `bytes=A-B`. The real store knows no other form.
fn bounds(range: &str) -> Option<(usize, usize)> {
    let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
    let last = if last.is_empty() {
        usize::MAX
    } else {
        last.parse().ok()?
    };
    Some((first.parse().ok()?, last))
}

fn part_of(log: &Bytes, bounds: Option<(usize, usize)>) -> Outcome {
    let Some((first, last)) = bounds else {
        return Outcome::Answer(response(StatusCode::OK, "text/plain", log.clone()));
    };
    if first >= log.len() || first > last {
        return Outcome::Answer(response(StatusCode::RANGE_NOT_SATISFIABLE, "application/xml", ""));
    }
    let last = last.min(log.len() - 1);
    let mut part = response(StatusCode::PARTIAL_CONTENT, "text/plain", log.slice(first..=last));
    let range = format!("bytes {first}-{last}/{}", log.len());
    part.headers_mut()
        .insert(CONTENT_RANGE, range.try_into().expect("a range is ASCII"));
    Outcome::Answer(part)
}
