//! A pull request watch: its options, and what it remembers between reads.

mod failures;
mod fold;
mod head;
mod reactions;
mod readiness;
mod summary;
mod switches;
#[cfg(test)]
mod tests;
mod tool;

use head::Head;
use jiff::Timestamp;
use reactions::Reactions;
use readiness::{Branch, Readiness};
use serde::{Deserialize, Serialize};
use switches::Switches;
use wakeful_forge::{Known, Reading, Target};
use wakeful_protocol::{
    Check, Error, EventKind, EventType, Gate, Item, Kind, Merge, PullRequestSpec, Section, Spec, WatchOptions,
};

use super::{
    checks,
    checks::IgnoredChecks,
    remarks,
    remarks::{Conversation, is_remark},
};
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, differing},
    settings::Timing,
    source::{Explanation, ForgeRead, Interest, SourceState, StepContext, Tracker},
    tool::ToolEntry,
};

/// The most failures in the merge queue that are kept.
const MAX_QUEUE_CHECKS: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequestWatch {
    item: Item,
    #[serde(rename = "toggled")]
    switches: Switches,
    #[serde(default, skip_serializing_if = "IgnoredChecks::is_empty")]
    ignored_checks: IgnoredChecks,
    tracker: Tracker,
    conversation: Conversation,
    /// `None` until the pull request has been read.
    head: Option<Head>,
    base: String,
    conflicting: bool,
    behind: bool,
    /// The id of the last removal from the merge queue.
    ejection: Option<String>,
    /// The looks that saw it end without all its remarks.
    #[serde(default)]
    end_put_off: u8,
    #[serde(default)]
    title: Option<Box<str>>,
    #[serde(default)]
    author_trusted: bool,
    #[serde(default)]
    readiness: Readiness,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reactions: Option<Box<Reactions>>,
    /// What failed in the merge queue, from its removal until a push or its return.
    #[serde(default, skip_serializing_if = "<[Check]>::is_empty")]
    queue_checks: Box<[Check]>,
    /// Only its last description needs this.
    #[serde(skip)]
    has_ended: bool,
}

impl PullRequestWatch {
    fn new(spec: &PullRequestSpec) -> Result<Self, Error> {
        let mut item = spec.target.clone();
        item.section = item.section.or(Some(Section::Pull));
        if !matches!(item.section, Some(Section::Pull | Section::MergeRequests)) {
            return Err(Error::invalid(format!(
                "{item} is not a pull request; watch it as a ticket"
            )));
        }
        let mut switches = Switches::default();
        switches.set(&spec.on, &spec.ignore)?;
        Ok(Self {
            switches,
            ignored_checks: IgnoredChecks::new(&spec.ignore_checks)?,
            tracker: Tracker::new(Target::pull(&item)),
            conversation: Conversation::new(&spec.remarks)?,
            item,
            head: None,
            base: String::new(),
            conflicting: false,
            behind: false,
            ejection: None,
            end_put_off: 0,
            title: None,
            author_trusted: false,
            readiness: Readiness::default(),
            reactions: None,
            queue_checks: Box::default(),
            has_ended: false,
        })
    }

    fn is_on(&self, event: EventType) -> bool {
        self.switches.is_on(event)
    }

    fn branch(&self) -> Branch {
        let standing = checks::confirmed(self.standing(), &self.tracker);
        Branch {
            gate: standing.map_or(Gate::Unknown, |standing| standing.gate),
            conflicting: self.conflicting,
            behind: self.behind,
        }
    }

    /// Whether it may be called ready, which it may not while the forge shows another head.
    fn is_ready(&self) -> bool {
        let is_sure = self.head.as_ref().is_some_and(|head| !head.in_doubt);
        is_sure && !self.has_ended && self.readiness.judge(self.branch()).0 == Merge::Ready
    }

    fn sha(&self) -> Option<&str> {
        self.head.as_ref().map(|head| head.sha.as_str())
    }

    fn standing(&self) -> Option<&checks::Standing> {
        self.head.as_ref()?.standing.as_ref()
    }
}

impl WatchKind for PullRequestWatch {
    type Source = ForgeRead;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::PullRequest(spec) = spec else { return None };
        Some(Self::new(spec))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            options: &[
                "linger",
                "on",
                "ignore",
                "ignore_authors",
                "quote",
                "own",
                "as",
                "ignore_checks",
            ],
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Interest {
        let in_flight = checks::are_followed(self.standing(), &self.tracker);
        let known = Known {
            in_flight,
            as_login: self.conversation.as_login.clone(),
            seen: self.conversation.seen.clone(),
            ..Known::default()
        };
        self.tracker.interest(known, self.sha())
    }

    fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        self.fold_reading(reading, step)
    }

    fn explain(&mut self, explanation: &Explanation) {
        if explanation.queue_failures.is_empty() {
            return;
        }
        let mut failed = explanation.queue_failures.clone();
        failed.retain(|check| !self.ignored_checks.covers(check));
        explanation.add_to(&mut failed);
        let required = self.standing().map(|standing| &standing.required);
        for check in &mut failed {
            check.required = required.is_some_and(|required| required.contains(&check.name));
        }
        failed.sort_by_key(|check| (check.log.is_none(), check.is_cancelled()));
        failed.truncate(MAX_QUEUE_CHECKS);
        self.queue_checks = failed.into();
    }

    fn describe(&self) -> Description {
        let target = self.tracker.url().map_or_else(|| self.item.to_string(), String::from);
        // The forge's own URL tells, where the start's spelling may not.
        let label = if target.contains("/-/merge_requests/") {
            format!("merge request !{}", self.item.number)
        } else {
            format!("pull request #{}", self.item.number)
        };
        Description {
            trouble: self.tracker.trouble(),
            own: Some(self.conversation.own),
            as_login: self.conversation.as_login.as_deref().map(String::from),
            quote: Some(self.conversation.quote),
            ..Description::new(Kind::PullRequest, target, label, self.current())
        }
    }

    fn ignores(&self) -> Vec<String> {
        let mut words = self.conversation.in_words();
        words.extend(self.ignored_checks.in_words());
        words.extend(self.switches.in_words());
        words
    }

    fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        let before = self.ignored_checks.clone();
        self.ignored_checks.edit(options)?;
        if self.ignored_checks != before {
            self.tracker.distrust_status();
        }
        self.switches.set(&options.on, &options.ignore)?;
        if options
            .remarks
            .quote
            .is_some_and(|quote| quote != self.conversation.quote)
        {
            for check in &mut self.queue_checks {
                check.log = None;
            }
        }
        self.conversation.edit(options)
    }

    fn duplicate_of(&self, other: &Self, asked: &Spec) -> Option<IgnoredOptions> {
        let Spec::PullRequest(asked) = asked else { return None };
        if !self.tracker.is_same(&other.tracker) {
            return None;
        }
        let events = [
            ("on", asked.on.iter().any(|event| !self.is_on(*event))),
            ("ignore", asked.ignore.iter().any(|event| self.is_on(*event))),
            ("ignore_checks", self.ignored_checks.lacks_any_of(&asked.ignore_checks)),
        ];
        Some(differing(
            events.into_iter().chain(self.conversation.differs_from(&asked.remarks)),
        ))
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        let switch = if is_remark(event) {
            Some(EventType::Remark)
        } else {
            event.event_type()
        };
        let is_about_merging = matches!(event, EventKind::Conflict { .. } | EventKind::Behind { .. });
        let urgency = match (event, &self.head) {
            (EventKind::ChecksFailed { checks, .. }, Some(head)) => head.urgency(checks),
            _ => remarks::urgency(event),
        };
        EventRule {
            urgency,
            is_on: switch.is_some_and(|switch| self.is_on(switch)),
            is_perishable: head::commit_of(event).is_some() || is_about_merging,
            may_loop: is_remark(event),
            accumulates: false,
        }
    }

    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        match (&event, &mut self.head) {
            (EventKind::Conflict { .. }, _) => self.conflicting.then_some(event),
            (EventKind::Behind { .. }, _) => self.behind.then_some(event),
            (EventKind::Ready { head }, Some(present)) => {
                let holds = *head == present.sha && self.is_ready();
                // One that is taken back is told by the next look that finds it so.
                self.readiness.was_blocked |= !holds;
                holds.then_some(event)
            }
            (_, Some(head)) => head.revise(event, self.tracker.checks_are_incomplete()),
            (_, None) => Some(event),
        }
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Forge(&mut self.tracker)
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: Some((timing.pr_interval, timing.min_interval..=timing.max_interval)),
        deadline: Some((timing.long_deadline, timing.max_long_deadline)),
        may_be_endless: true,
    }
}
