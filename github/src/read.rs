//! The stages of a read. Each target is a [`Job`], and each stage asks at once for all the jobs that need it.

mod activity;
mod checks;
mod details;
mod fingerprint;
pub(crate) mod lookup;

use self::{activity::Audience, checks::Commit, details::Details, fingerprint::Fingerprint};
use crate::{Checks, Incomplete, Known, Node, PullState, ReadError, Reading, Remarks, Target, Want, batch::Pass};

pub(crate) async fn read(pass: &mut Pass<'_>, wants: Vec<Want>) -> Vec<Result<Reading, ReadError>> {
    let mut jobs = begin(pass, wants).await;
    resolve_heads(pass, &mut jobs).await;

    // Checks come before details, so that the details' head shows whether a push has outdated them.
    let (chosen, commits) = jobs.choose(|job| job.head().filter(|_| job.needs_checks()));
    jobs.apply(chosen, checks::read(pass, &commits).await, Job::take_checks);

    let (chosen, ids) = jobs.choose(|job| job.needs_details().then(|| job.reading.node.id.clone()));
    jobs.apply(chosen, details::read(pass, &ids).await, Job::take_details);

    let (chosen, audiences) = jobs.choose(|job| job.needs_remarks().then(|| job.audience()));
    let remarks = activity::read(pass, &audiences).await;
    jobs.apply(chosen, remarks, Job::take_remarks);

    jobs.0.into_iter().map(|job| job.map(|job| job.reading)).collect()
}

/// Resolves the targets that have no node, and takes every fingerprint.
async fn begin(pass: &mut Pass<'_>, wants: Vec<Want>) -> Jobs {
    let mut nodes = Vec::with_capacity(wants.len());
    for want in &wants {
        nodes.push(match (&want.node, &want.target) {
            (Some(node), _) => Ok(node.clone()),
            (None, Target::Pull(item)) => lookup::pull(pass, item).await,
        });
    }
    let ids: Vec<_> = nodes.iter().flatten().map(|node| node.id.clone()).collect();
    let mut prints = fingerprint::read(pass, &ids).await.into_iter();
    let job = |(want, node): (Want, Result<Node, ReadError>)| {
        let node = node?;
        let print = prints.next().expect("a fingerprint for each node")?;
        let reading = Reading {
            node: Node { id: node.id, url: print.url.clone().unwrap_or(node.url) },
            marks: print.marks,
            account: pass.connection.account(),
            skew: pass.connection.skew(),
            pull: None,
            checks: None,
            remarks: None,
        };
        Ok(Job { want, print, reading })
    };
    Jobs(wants.into_iter().zip(nodes).map(job).collect())
}

/// Finds a head's commit by its SHA, where the last commit in the fingerprint was another.
async fn resolve_heads(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    pass.begin_stage();
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && job.needs_checks()
            && job.print.commit.is_none()
        {
            match lookup::commit(pass, job.want.target.repository(), &job.print.head).await {
                Ok(commit) => job.print.commit = Some(commit),
                Err(ReadError::NotFound(cause)) => job.take_checks(Err(Incomplete::Partial(cause))),
                Err(error) => *slot = Err(error),
            }
        }
    }
}

/// A job that has failed is its error, and takes no further part.
struct Jobs(Vec<Result<Job, ReadError>>);

impl Jobs {
    /// The indices of the jobs that have a question, and their questions.
    fn choose<'a, Q>(&'a self, question: impl Fn(&'a Job) -> Option<Q>) -> (Vec<usize>, Vec<Q>) {
        self.0.iter().enumerate().filter_map(|(index, job)| Some((index, question(job.as_ref().ok()?)?))).unzip()
    }

    fn apply<A>(&mut self, chosen: Vec<usize>, answers: Vec<Result<A, ReadError>>, take: fn(&mut Job, A)) {
        for (index, answer) in chosen.into_iter().zip(answers) {
            match (&mut self.0[index], answer) {
                (Ok(job), Ok(answer)) => take(job, answer),
                (job, Err(error)) => *job = Err(error),
                (Err(_), Ok(_)) => {}
            }
        }
    }
}

struct Job {
    want: Want,
    print: Fingerprint,
    reading: Reading,
}

impl Job {
    fn afresh_or(&self, needed_by: impl Fn(&Known) -> bool) -> bool {
        self.want.afresh || self.want.known.iter().any(needed_by)
    }

    fn needs_details(&self) -> bool {
        let now = self.print.marks;
        let moved = |now: Option<u8>, then| now.is_some() && now != then;
        self.afresh_or(|known| {
            known.in_flight
                || now.status.is_none()
                || now.status != known.marks.status
                || moved(now.mergeable, known.marks.mergeable)
                || moved(now.merge_state, known.marks.merge_state)
        })
    }

    fn needs_checks(&self) -> bool {
        self.print.open
            && self.needs_details()
            && self.afresh_or(|known| known.checks_too_long.as_ref() != Some(&self.print.head))
    }

    fn needs_remarks(&self) -> bool {
        let now = self.print.marks.remarks;
        self.afresh_or(|known| {
            !known.remarks_too_long && (known.seen.is_none() || now.is_none() || now != known.marks.remarks)
        })
    }

    fn head(&self) -> Option<Commit> {
        Some(Commit { id: self.print.commit.clone()?, sha: self.print.head.clone() })
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            node: &self.reading.node.id,
            watches: self.want.known.iter().map(|known| known.seen.as_deref()).collect(),
            afresh: self.want.afresh,
            silent: self.print.silent,
        }
    }

    fn take_checks(&mut self, checks: Result<Checks, Incomplete>) {
        self.reading.marks.status.take_if(|_| is_partial(&checks));
        self.reading.checks = Some(checks);
    }

    fn take_details(&mut self, Details { pull, mergeable, merge_state, whole }: Details) {
        let Reading { marks, checks, .. } = &mut self.reading;
        let outdated = pull.head != self.print.head || (pull.state == PullState::Open && !self.print.open);
        checks.take_if(|_| outdated);
        marks.status.take_if(|_| outdated || !whole);
        // A watch hears of a conflict from the details, so a mark must not run ahead of them.
        marks.mergeable = mergeable.mark();
        marks.merge_state = merge_state.map_or(marks.merge_state, |state| state.mark());
        self.reading.pull = Some(pull);
    }

    fn take_remarks(&mut self, remarks: Result<Remarks, Incomplete>) {
        self.reading.marks.remarks.take_if(|_| is_partial(&remarks));
        self.reading.remarks = Some(remarks);
    }
}

/// A partial list is worth another try at once. One that is too long is not, so it keeps its mark.
fn is_partial<T>(list: &Result<T, Incomplete>) -> bool {
    matches!(list, Err(Incomplete::Partial(_)))
}
