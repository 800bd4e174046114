//! Answers watches' inquiries about failures, with what can be read in time.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use wakeful_forge::{CheckRef, Checks, CommitRef, FailureDetail, Forge};
use wakeful_protocol::Check;
use wakeful_rules::{
    kinds::failed_checks,
    source::{Explanation, Inquiry, Question},
};

use super::cache::Cache;

/// The most failures and commits that are read at once. It bounds the memory that logs can take.
const MAX_AT_ONCE: usize = 8;

pub(super) struct Explainer {
    forge: Arc<dyn Forge>,
    details: Cache<CheckRef, Arc<FailureDetail>>,
    commits: Cache<CommitRef, Option<Arc<Checks>>>,
    slots: Semaphore,
}

impl Explainer {
    pub(super) fn new(forge: Arc<dyn Forge>) -> Self {
        Self {
            forge,
            details: Cache::new(|check, detail| match check.job {
                Some(_) => detail.log.is_some(),
                None => **detail != FailureDetail::default(),
            }),
            commits: Cache::new(|_, _| false),
            slots: Semaphore::new(MAX_AT_ONCE),
        }
    }

    pub(super) async fn explain(&self, inquiry: &Inquiry, patience: Duration) -> Explanation {
        let until = Instant::now() + patience;
        let (mut explained, base, (queue_failures, in_queue)) = futures::join!(
            self.answer(inquiry, &inquiry.questions, until),
            self.checks_of(inquiry.base.as_ref(), until),
            self.explain_queue(inquiry, until),
        );
        explained.extend(in_queue);
        Explanation {
            explained,
            base_failures: base.as_deref().map(failed_checks).unwrap_or_default(),
            queue_failures,
        }
    }

    /// All that failed in the merge queue, and the few of those that are explained.
    async fn explain_queue(&self, inquiry: &Inquiry, until: Instant) -> (Vec<Check>, Vec<Check>) {
        let Some(checks) = self.checks_of(inquiry.queue.as_ref(), until).await else {
            return (Vec::new(), Vec::new());
        };
        let failed = failed_checks(&checks);
        let questions = inquiry.questions_about(&failed, &[&checks]);
        (failed, self.answer(inquiry, &questions, until).await)
    }

    async fn answer(&self, inquiry: &Inquiry, questions: &[Question], until: Instant) -> Vec<Check> {
        let details = join_all(questions.iter().map(|question| self.detail(&question.about, until))).await;
        let answered = questions.iter().zip(details);
        answered
            .map(|(question, detail)| inquiry.answer(question, &detail))
            .collect()
    }

    async fn detail(&self, check: &CheckRef, until: Instant) -> Arc<FailureDetail> {
        let fetch = async {
            let Ok(_slot) = timeout_at(until, self.slots.acquire()).await else {
                return Arc::default();
            };
            Arc::new(self.forge.failure_detail(check, until - Instant::now()).await)
        };
        self.details.get(check, fetch).await
    }

    async fn checks_of(&self, commit: Option<&CommitRef>, until: Instant) -> Option<Arc<Checks>> {
        let commit = commit?;
        let fetch = async {
            let _slot = self.slots.acquire().await;
            self.forge.checks_of(commit).await.ok().map(Arc::new)
        };
        timeout_at(until, self.commits.get(commit, fetch)).await.ok()?
    }
}
