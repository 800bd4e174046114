//! The stages that complete what a gate rests on. Few reads need any of them, so each is a request of its own.

use std::collections::BTreeSet;

use wakeful_forge::{Incomplete, MergeState, ReadError};

use super::{Job, Jobs, approvals, checks, details::Rules, is_partial, protection, requirements};
use crate::{batch::Pass, fault::Fault};

pub(super) async fn complete(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    read_trunks(pass, jobs).await;
    read_protections(pass, jobs).await;

    let (chosen, commits) = jobs.choose(|job| job.test_merge.clone());
    jobs.apply(chosen, checks::read(pass, &commits).await, Job::take_test_merge);

    read_approvals(pass, jobs).await;
}

async fn read_trunks(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let trunks: BTreeSet<_> = jobs.choose(|job| job.trunk().map(String::from)).1.into_iter().collect();
    for trunk in trunks {
        let (chosen, ids) = jobs.choose(|job| (job.trunk() == Some(&trunk)).then(|| job.reading.node.id.clone()));
        let rules = requirements::of_trunk(pass, &trunk, &ids).await;
        jobs.apply(chosen, rules, |job, rules| job.rules = Some(Rules::Read(rules)));
    }
}

async fn read_protections(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && let Err(error) = job.settle_requirements(pass).await
        {
            *slot = Err(error);
        }
    }
}

async fn read_approvals(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let (owners, waiting) = jobs.choose_many(|job| job.waiting.clone());
    let (ids, places): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
    let answers = approvals::read(pass, &ids).await.into_iter().zip(places);
    let answers = answers
        .map(|(answer, place)| answer.map(|awaits| (place, awaits)))
        .collect();
    jobs.apply(owners, answers, |job, (place, awaits)| {
        if let Some(checks) = &mut job.reading.checks {
            checks.runs[place].awaits_reviewer = awaits;
        }
    });
}

impl Job {
    fn trunk(&self) -> Option<&str> {
        match &self.rules {
            Some(Rules::OfTrunk(trunk)) => Some(trunk),
            _ => None,
        }
    }

    /// Gives the pull request its requirements, asking REST for what GraphQL did not show.
    async fn settle_requirements(&mut self, pass: &mut Pass<'_>) -> Result<(), ReadError> {
        let (Some(Rules::Read(mut rules)), Some(pull)) = (self.rules.take(), &mut self.reading.pull) else {
            return Ok(());
        };
        if let Ok(known) = &mut rules
            && known.protection_is_partial
        {
            let repository = self.reading.node.repository(self.want.target.repository());
            match protection::read(pass, &repository, known).await {
                Ok(required) => known.protected.extend(required),
                Err(Fault::Halt(error)) => return Err(error),
                // GitHub's own word that it can merge covers whatever the rule says.
                Err(_) if pull.is_unblocked() => {}
                Err(fault) => {
                    rules = Err(Incomplete::Partial(format!(
                        "the branch's protection is unknown: {fault}"
                    )))
                }
            }
        }
        if let Ok(known) = &rules {
            pull.merging.must_resolve_threads = known.must_resolve_threads;
            // A later stage takes out those that it has reached.
            if pull.merge_state == Some(MergeState::Blocked) {
                pull.merging.missing_deployments = known.deployments.iter().cloned().collect();
            }
        }
        pull.required = rules.map(|rules| rules.required());
        if is_partial(pull.required.as_ref().err()) {
            self.reading.marks.status = None;
        }
        Ok(())
    }

    fn take_test_merge(&mut self, reported: checks::Reported) {
        if is_partial(reported.checks.gap.as_ref()) {
            self.reading.marks.status = None;
        }
        if let Some(pull) = &mut self.reading.pull {
            pull.test_merge = Some(reported.checks);
        }
    }
}
