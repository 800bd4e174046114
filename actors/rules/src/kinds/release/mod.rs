//! A release watch fires once, when a repository has published a release that it asks for.

mod baseline;
mod tag;
#[cfg(test)]
mod tests;
mod tool;

use baseline::Baseline;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tag::Tags;
use wakeful_forge::{Known, Reading, Release, Releases, Target};
use wakeful_protocol::{self as protocol, Error, EventKind, Kind, ReleaseSpec, Spec};

use super::names;
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, differing, summarised},
    settings::Timing,
    source::{ForgeRead, Interest, SourceState, StepContext, Tracker, start_by_forge},
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReleaseWatch {
    tags: Tags,
    prereleases: bool,
    tracker: Tracker,
    /// An exact tag has none, since it counts however long it has been out.
    baseline: Option<Baseline>,
    standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Unread,
    /// With the tag of the release that was published last, whether or not it matches.
    Waiting(Option<String>),
    /// The exact tag has a release, which does not count yet.
    Draft,
    Prerelease,
    Published(String),
}

impl ReleaseWatch {
    fn new(spec: &ReleaseSpec) -> Result<Self, Error> {
        let tags = Tags::new(spec.tag.as_deref())?;
        Ok(Self {
            tracker: Tracker::new(Target::Releases {
                repository: spec.repository.clone(),
                tag: tags.exact().map(String::from),
            }),
            tags,
            prereleases: spec.prereleases,
            baseline: None,
            standing: Standing::Unread,
        })
    }

    fn counts(&self, release: &Release) -> bool {
        release.published.is_some() && (self.prereleases || !release.prerelease) && self.tags.matches(&release.tag)
    }

    /// If the start could read nothing, only their times can show which releases were out by then.
    fn first_baseline(&self, releases: &Releases, started: Timestamp, step: StepContext<'_>) -> Baseline {
        let was_out = |release: &&Release| step.is_baseline() || release.published < Some(started);
        let out = releases.listed.iter().filter(|it| self.counts(it)).filter(was_out);
        Baseline::new(out, releases.cut_at)
    }

    fn judge(&mut self, releases: &Releases, started: Timestamp, step: StepContext<'_>) -> Findings {
        if self.baseline.is_none() && self.tags.exact().is_none() {
            self.baseline = Some(self.first_baseline(releases, started, step));
        }
        let is_new = |release: &&Release| !self.baseline.as_ref().is_some_and(|it| it.holds(release, started));
        let news = releases.listed.iter().filter(|it| self.counts(it)).filter(is_new);
        let mut findings = Findings::default();
        match published_last(news) {
            Some(release) => {
                self.standing = Standing::Published(release.tag.clone());
                findings.fire(self.released(release), self.summary());
            }
            None => self.standing = self.waiting(releases),
        }
        findings
    }

    fn waiting(&self, releases: &Releases) -> Standing {
        match (self.tags.exact(), releases.listed.first()) {
            (Some(_), Some(release)) if release.published.is_none() => Standing::Draft,
            (Some(_), Some(_)) => Standing::Prerelease,
            _ => {
                let of_its_sort = releases
                    .listed
                    .iter()
                    .filter(|release| self.prereleases || !release.prerelease);
                Standing::Waiting(published_last(of_its_sort).map(|release| release.tag.clone()))
            }
        }
    }

    fn released(&self, release: &Release) -> EventKind {
        let mut event = protocol::Release::default();
        event.tag.clone_from(&release.tag);
        event.url = release.url.clone().unwrap_or_else(|| self.page());
        event.prerelease = release.prerelease;
        EventKind::Released(event)
    }

    fn page(&self) -> String {
        match self.tracker.url() {
            Some(url) => format!("{url}/releases"),
            None => format!("{}/releases", self.tracker.target().repository()),
        }
    }

    /// What it waits for, without an article.
    fn wanted(&self) -> String {
        match &self.tags {
            Tags::Any => "new release".into(),
            Tags::Exact(tag) => format!("release {}", names::quoted(tag)),
            Tags::Pattern(pattern) => format!("new release like {}", names::quoted(pattern)),
        }
    }

    fn summary(&self) -> String {
        let wanted = self.wanted();
        match &self.standing {
            Standing::Unread => "nothing could be read yet".into(),
            Standing::Waiting(Some(last)) => format!("no {wanted}; the last one published is {}", names::quoted(last)),
            Standing::Waiting(None) if self.tags.exact().is_some() => format!("there is no {wanted}"),
            Standing::Waiting(None) => "the repository has published no release".into(),
            Standing::Draft => format!("{wanted} is a draft"),
            Standing::Prerelease => format!("{wanted} is a prerelease, which counts only if prereleases are asked for"),
            Standing::Published(tag) => format!("{} is published", names::quoted(tag)),
        }
    }
}

/// Of two in one second it is the newer, which comes first in a list.
fn published_last<'a>(releases: impl DoubleEndedIterator<Item = &'a Release>) -> Option<&'a Release> {
    let published = releases.filter(|release| release.published.is_some());
    published.rev().max_by_key(|release| release.published)
}

impl WatchKind for ReleaseWatch {
    type Source = ForgeRead;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Release(spec) = spec else { return None };
        Some(Self::new(spec))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            gives_up: false,
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Interest {
        self.tracker.interest(Known::default(), None)
    }

    fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        self.tracker.record(reading);
        let mut findings = match &reading.releases {
            Some(releases) => self.judge(releases, start_by_forge(reading, step), step),
            None => Findings::default(),
        };
        findings.events.extend(self.tracker.degraded(step));
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let repository = self.tracker.target().repository();
        let label = format!("{} of {}/{}", self.wanted(), repository.owner(), repository.name());
        Description::new(Kind::Release, self.page(), label, summarised(self.summary()))
    }

    fn duplicate_of(&self, other: &Self, _: &Spec) -> Option<IgnoredOptions> {
        let is_same = self.tags == other.tags && self.tracker.is_same(&other.tracker);
        is_same.then(|| differing([("prereleases", self.prereleases != other.prereleases)]))
    }

    fn event_rule(&self, _: &EventKind) -> EventRule {
        EventRule::PLAIN
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Forge(&mut self.tracker)
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: Some((timing.release_interval, timing.min_interval..=timing.max_interval)),
        deadline: Some((timing.long_deadline, timing.max_long_deadline)),
        may_be_endless: false,
    }
}
