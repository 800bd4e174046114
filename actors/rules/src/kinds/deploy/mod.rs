//! A deploy watch is keyed on one commit and one environment, and fires once when the newest deployment there ends.

#[cfg(test)]
mod tests;
mod tool;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Deployment, DeploymentStage, Deployments, Known, Reading, Target, is_same_name};
use wakeful_protocol::{self as protocol, DeploySpec, DeploymentState, Error, EventKind, Kind, Spec, text};

use super::names;
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, summarised},
    settings::Timing,
    source::{ForgeRead, Interest, SourceState, StepContext, Tracker},
    tool::ToolEntry,
};

const ABANDONED: &str = "was made inactive without having succeeded";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeployWatch {
    /// As it was given, until a read has shown all of it.
    sha: String,
    environment: String,
    tracker: Tracker,
    standing: Standing,
    /// The deployment whose wait for a reviewer has been told. A redeploy needs a new approval.
    told_approval: Option<String>,
}

/// How the newest deployment stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Unread,
    /// There is none. These are the environments that the commit has gone to.
    Absent(Vec<String>),
    Pending,
    AwaitsReviewer,
    InProgress,
    Succeeded,
    Failed,
    Abandoned,
}

impl DeployWatch {
    fn new(spec: &DeploySpec) -> Result<Self, Error> {
        let sha = names::sha(&spec.sha)?;
        Ok(Self {
            environment: names::name(&spec.environment, "an environment", "`production`")?,
            tracker: Tracker::new(Target::Deployments {
                repository: spec.repository.clone(),
                sha: sha.clone(),
            }),
            sha,
            standing: Standing::Unread,
            told_approval: None,
        })
    }

    fn judge(&mut self, deployments: &Deployments, step: StepContext<'_>) -> Findings {
        // Every spelling of one commit shares its reads from here on.
        self.sha.clone_from(&deployments.head);
        self.tracker.respell(Target::Deployments {
            repository: self.tracker.target().repository().clone(),
            sha: self.sha.clone(),
        });
        let mut findings = Findings::default();
        let Some(deployment) = deployments.to(&self.environment) else {
            self.standing = Standing::Absent(names::kept(&deployments.environments));
            return findings;
        };
        let (standing, result) = match deployment.stage {
            DeploymentStage::Pending => (Standing::Pending, None),
            DeploymentStage::AwaitsReviewer => (Standing::AwaitsReviewer, None),
            DeploymentStage::InProgress => (Standing::InProgress, None),
            DeploymentStage::Success => (Standing::Succeeded, Some(DeploymentState::Success)),
            DeploymentStage::Failure => (Standing::Failed, Some(DeploymentState::Failure)),
            DeploymentStage::Error => (Standing::Failed, Some(DeploymentState::Error)),
            DeploymentStage::Abandoned => (Standing::Abandoned, Some(DeploymentState::Error)),
        };
        self.standing = standing;
        if let Some(state) = result {
            findings.fire(self.deployed(deployment, state), self.summary());
        } else if self.standing == Standing::AwaitsReviewer && self.told_approval.as_ref() != Some(&deployment.id) {
            self.told_approval = Some(deployment.id.clone());
            let list = if step.is_baseline() {
                &mut findings.standing
            } else {
                &mut findings.events
            };
            list.push(EventKind::ApprovalNeeded { head: self.sha.clone() });
        }
        findings
    }

    fn deployed(&self, deployment: &Deployment, state: DeploymentState) -> EventKind {
        let site = deployment.environment_url.as_ref();
        let log = deployment.log_url.as_ref();
        let url = if state == DeploymentState::Success {
            site.or(log)
        } else {
            log.or(site)
        };
        let mut event = protocol::Deployment::default();
        event.head.clone_from(&self.sha);
        event.environment.clone_from(&deployment.environment);
        event.state = state;
        event.url = url.cloned();
        event.description.clone_from(&deployment.description);
        if self.standing == Standing::Abandoned {
            event.description.get_or_insert_with(|| format!("it {ABANDONED}"));
        }
        EventKind::Deployed(event)
    }

    fn summary(&self) -> String {
        let short = text::short_sha(&self.sha);
        let environment = names::quoted(&self.environment);
        let stands = match &self.standing {
            Standing::Unread => return "nothing could be read yet".into(),
            Standing::Absent(others) if others.is_empty() => {
                return format!("{short} has no deployment to {environment}, or to any other environment");
            }
            Standing::Absent(others) => {
                return format!(
                    "{short} has no deployment to {environment}, only to {}",
                    names::listed(others)
                );
            }
            Standing::Pending => "has yet to begin",
            Standing::AwaitsReviewer => "awaits a reviewer",
            Standing::InProgress => "is in progress",
            Standing::Succeeded => "succeeded",
            Standing::Failed => "failed",
            Standing::Abandoned => ABANDONED,
        };
        format!("the deployment of {short} to {environment} {stands}")
    }
}

impl WatchKind for DeployWatch {
    type Source = ForgeRead;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Deploy(spec) = spec else { return None };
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
        let known = Known {
            part: Some(self.environment.as_str().into()),
            ..Known::default()
        };
        self.tracker.interest(known, None)
    }

    fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        self.tracker.record(reading);
        let mut findings = match &reading.deployments {
            Some(deployments) => self.judge(deployments, step),
            None => Findings::default(),
        };
        findings.events.extend(self.tracker.degraded(step));
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let url = self.tracker.url();
        let repository = self.tracker.target().repository();
        let target = url.map_or_else(|| format!("{repository}/commit/{}", self.sha), String::from);
        let short = text::short_sha(&self.sha);
        let label = format!("deployment of {short} to {}", names::quoted(&self.environment));
        let mut current = summarised(self.summary());
        current.head = url.map(|_| self.sha.clone());
        current.failed = matches!(self.standing, Standing::Failed | Standing::Abandoned);
        Description::new(Kind::Deploy, target, label, current)
    }

    fn duplicate_of(&self, other: &Self, _: &Spec) -> Option<IgnoredOptions> {
        let is_in_same = self.tracker.target().repository() == other.tracker.target().repository();
        let is_same_commit =
            (is_in_same && names::abbreviates(&self.sha, &other.sha)) || self.tracker.is_same(&other.tracker);
        (is_same_commit && is_same_name(&self.environment, &other.environment)).then(Vec::new)
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        EventRule {
            is_perishable: matches!(event, EventKind::ApprovalNeeded { .. }),
            ..EventRule::PLAIN
        }
    }

    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        if matches!(event, EventKind::ApprovalNeeded { .. }) && self.standing != Standing::AwaitsReviewer {
            self.told_approval = None;
            return None;
        }
        Some(event)
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Forge(&mut self.tracker)
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        deadline: Some((timing.deploy_deadline, timing.long_deadline)),
        ..Ranges::firing_once(timing)
    }
}
