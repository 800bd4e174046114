//! How a pull request stands, in one line and as a listing's data.

use wakeful_protocol::{Blocker, Current, Gate, Merge, text};

use super::{PullRequestWatch, readiness::Names};
use crate::kinds::checks;

const MAX_NAME: usize = 60;

impl PullRequestWatch {
    pub(super) fn current(&self) -> Current {
        let mut current = checks::current(self.sha(), checks::confirmed(self.standing(), &self.tracker));
        current.ignored_remarks = self.conversation.passed_over;
        if self.head.is_none() {
            return current;
        }
        let is_quoted = self.conversation.quotes(self.author_trusted);
        current.title = self.title.as_deref().filter(|_| is_quoted).map(String::from);
        current.base = Some(self.base.clone());
        if self.has_ended {
            return current;
        }
        let (merge, blockers) = self.readiness.judge(self.branch());
        let verdict = self.verdict(merge, &blockers);
        for clause in verdict.into_iter().chain(self.circumstances(&blockers)) {
            current.summary += &format!("; {clause}");
        }
        current.merge = Some(merge);
        current.blockers = Some(blockers);
        current.queue_checks = self.queue_checks.to_vec();
        current
    }

    /// `None` where the checks say it all.
    fn verdict(&self, merge: Merge, blockers: &[Blocker]) -> Option<String> {
        let reasons: Vec<_> = blockers.iter().filter_map(|blocker| self.reason(*blocker)).collect();
        Some(match merge {
            Merge::Ready if self.readiness.has_queue => "it is ready for the merge queue".into(),
            Merge::Ready => "it is ready to merge".into(),
            Merge::Queued => "it is in the merge queue".into(),
            Merge::Blocked if !reasons.is_empty() => format!("the merge is blocked: {}", reasons.join(", ")),
            Merge::Unknown if self.branch().gate != Gate::Passed => return None,
            Merge::Unknown if self.readiness.was_blocked => "whether it can merge is not known yet".into(),
            Merge::Unknown => {
                "nothing known blocks the merge, but that is not confirmed, and no wake will confirm it".into()
            }
            _ => return None,
        })
    }

    fn reason(&self, blocker: Blocker) -> Option<String> {
        let names = self.names();
        Some(match blocker {
            Blocker::Checks => return None,
            Blocker::Draft => "it is a draft".into(),
            Blocker::Conflict => format!("it conflicts with {}", quote(&self.base)),
            Blocker::Behind => format!("it is behind {}", quote(&self.base)),
            Blocker::ReviewRequired => "it needs an approval".into(),
            Blocker::ChangesRequested if names.objectors.is_empty() => "changes are requested".into(),
            Blocker::ChangesRequested => {
                let objectors = names.objectors.iter().map(|name| text::login(name));
                format!("changes are requested by {}", all_of(objectors))
            }
            Blocker::UnresolvedThreads => self.unresolved(),
            Blocker::Deployments => {
                let environments = names.environments.iter().map(|name| quote(name));
                format!("it is not deployed to {}", all_of(environments))
            }
            _ => "nothing that can be read says why, so see its page".into(),
        })
    }

    /// What bears on a merge without blocking it.
    fn circumstances(&self, blockers: &[Blocker]) -> Vec<String> {
        let readiness = &self.readiness;
        let mut clauses = Vec::new();
        if readiness.unresolved > 0 && !blockers.contains(&Blocker::UnresolvedThreads) {
            clauses.push(self.unresolved());
        }
        let requested = self.names().requested;
        if !requested.is_empty() {
            let teams = requested.iter().filter(|name| name.is_none()).count();
            let teams = (teams > 0).then(|| text::count(teams, "team"));
            let people = requested.iter().flatten().map(|name| text::login(name));
            clauses.push(format!("a review is requested from {}", all_of(people.chain(teams))));
        }
        if let Some(reactions) = self.reactions.as_ref().filter(|it| !it.reviewing.is_empty()) {
            let bots = reactions.reviewing.iter().map(|name| text::login(name));
            clauses.push(format!("a review by {} is under way", all_of(bots)));
        }
        if readiness.off_default {
            clauses.push(format!("its base is {}, not the default branch", quote(&self.base)));
        }
        if readiness.auto_merge {
            clauses.push("auto-merge is on".into());
        }
        clauses
    }

    fn names(&self) -> Names {
        self.readiness.names.as_deref().cloned().unwrap_or_default()
    }

    fn unresolved(&self) -> String {
        let at_least = if self.readiness.may_have_more { "at least " } else { "" };
        let threads = text::count(self.readiness.unresolved as usize, "unresolved thread");
        format!("it has {at_least}{threads}")
    }
}

fn quote(name: &str) -> String {
    text::quoted(name, MAX_NAME)
}

fn all_of(names: impl Iterator<Item = String>) -> String {
    names.collect::<Vec<_>>().join(" and ")
}
