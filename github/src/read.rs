//! The stages of a read. Each target is a [`Job`], and each stage asks at once for all the jobs that need it.

mod activity;
mod approvals;
mod checks;
mod deployments;
mod details;
mod fingerprint;
mod gate;
pub(crate) mod joined;
pub(crate) mod lookup;
pub(crate) mod protection;
mod reactions;
mod releases;
mod required_deployments;
mod requirements;
mod reviews;
mod runs;
mod ticket;
mod workflows;

use std::collections::BTreeMap;

use wakeful_forge::{
    Checks, CommitRef, Incomplete, Known, Node, PullState, ReadError, Reading, Remarks, Target, Ticket, Want,
};
use wakeful_protocol::{Repository, Section};

pub(crate) use self::requirements::FOR_ADMINISTRATORS;
use self::{
    activity::{CONVERSATION_KINDS, RemarksRequest},
    checks::Reported,
    details::{Details, Rules},
    fingerprint::{Fingerprint, Kind, Subject},
};
use crate::batch::Pass;

pub(crate) async fn read(pass: &mut Pass<'_>, wants: Vec<Want>) -> Vec<Result<Reading, ReadError>> {
    let mut jobs = begin(pass, wants).await;
    resolve_heads(pass, &mut jobs).await;

    // Checks come before details, so that the details' head shows whether a push has outdated them.
    let (chosen, commits) = jobs.choose(|job| job.head().filter(|_| job.needs_checks()));
    jobs.apply(chosen, checks::read(pass, &commits).await, Job::take_checks);

    let (chosen, ids) = jobs.choose(|job| job.id_for_details(Kind::Pull));
    jobs.apply(chosen, details::read(pass, &ids).await, Job::take_details);
    workflows::complete(pass, &mut jobs).await;
    runs::complete(pass, &mut jobs).await;
    gate::complete(pass, &mut jobs).await;
    required_deployments::read(pass, &mut jobs).await;
    reviews::read_more_threads(pass, &mut jobs).await;

    let (chosen, ids) = jobs.choose(|job| job.id_for_details(Kind::Ticket));
    jobs.apply(chosen, ticket::read(pass, &ids).await, Job::take_ticket);

    for kind in &CONVERSATION_KINDS {
        let (chosen, requests) = jobs
            .choose(|job| (job.section() == Some(kind.section) && job.needs_remarks()).then(|| job.remarks_request()));
        let remarks = activity::read(pass, kind, &requests).await;
        jobs.apply(chosen, remarks, Job::take_remarks);
    }

    reviews::find_resolved(pass, &mut jobs).await;
    reactions::read(pass, &mut jobs).await;

    deployments::complete(pass, &mut jobs).await;
    releases::complete(pass, &mut jobs).await;

    jobs.0.into_iter().map(|job| job.map(|job| job.reading)).collect()
}

pub(crate) async fn checks_of(pass: &mut Pass<'_>, commit: &CommitRef) -> Result<Checks, ReadError> {
    let reported = checks::read(pass, std::slice::from_ref(commit)).await.remove(0)?;
    Ok(reported.checks)
}

/// Asks for a release that cannot exist, which must not be an error.
pub(crate) async fn try_missing_release(pass: &mut Pass<'_>, repository: &Repository) -> Option<ReadError> {
    releases::by_tag(pass, &[(repository, "HEAD")]).await.remove(0).err()
}

/// Resolves the targets that have no node, and takes every fingerprint.
async fn begin(pass: &mut Pass<'_>, wants: Vec<Want>) -> Jobs {
    let mut nodes: Vec<_> = wants.iter().map(|want| want.node.clone().map(Ok)).collect();
    for kind in Kind::ALL {
        let unknown = wants
            .iter()
            .zip(&mut nodes)
            .filter(|(want, node)| node.is_none() && Kind::of(&want.target) == kind);
        let (targets, slots): (Vec<_>, Vec<_>) = unknown.map(|(want, node)| (&want.target, node)).unzip();
        let found = lookup::targets(pass, &targets).await;
        for (slot, node) in slots.into_iter().zip(found) {
            *slot = Some(node);
        }
    }
    let nodes: Vec<_> = nodes
        .into_iter()
        .map(|node| node.expect("every target has a kind"))
        .collect();
    let mut prints = fingerprints(pass, &wants, &nodes).await;
    let job = |(at, (want, node)): (usize, (Want, Result<Node, ReadError>))| {
        let node = node?;
        let mut print = prints.remove(&at).expect("a fingerprint for each node")?;
        let detail = print.detail.take();
        let node = Node {
            id: node.id,
            url: print.url.clone().unwrap_or(node.url),
        };
        let mut snapshot = match &print.subject {
            Subject::Ticket { snapshot, .. } => Some(snapshot.clone()),
            _ => None,
        };
        if let Some(snapshot) = &mut snapshot {
            snapshot.url.clone_from(&node.url);
        }
        let mut reading = Reading::bare(node, print.marks, pass.connection.account(), pass.connection.skew());
        reading.snapshot = snapshot;
        let mut job = Job {
            want,
            print,
            reading,
            rules: None,
            test_merge: None,
            waiting: Vec::new(),
        };
        if let Some((checks, details)) = detail.map(|detail| *detail) {
            job.take_checks(checks);
            job.take_details(details);
        }
        Ok(job)
    };
    Jobs(wants.into_iter().zip(nodes).enumerate().map(job).collect())
}

/// The request that a target's fingerprint comes in.
#[derive(Clone, Copy, PartialEq)]
enum FingerprintQuery {
    Joined,
    Thrifty,
    Tagged,
    Plain(Kind),
}

/// The fingerprint of each want that has a node, by its index.
async fn fingerprints(
    pass: &mut Pass<'_>,
    wants: &[Want],
    nodes: &[Result<Node, ReadError>],
) -> BTreeMap<usize, Result<Fingerprint, ReadError>> {
    let query_for = |want: &Want| match Kind::of(&want.target) {
        _ if joined::suits(want, pass.mode) => FingerprintQuery::Joined,
        Kind::Pull if want.thrifty => FingerprintQuery::Thrifty,
        Kind::Releases if tag_of(want).is_some() => FingerprintQuery::Tagged,
        kind => FingerprintQuery::Plain(kind),
    };
    let queries: Vec<_> = wants.iter().map(query_for).collect();
    let mut prints = BTreeMap::new();
    for query in [
        FingerprintQuery::Joined,
        FingerprintQuery::Thrifty,
        FingerprintQuery::Tagged,
    ]
    .into_iter()
    .chain(Kind::ALL.map(FingerprintQuery::Plain))
    {
        let chosen = (0..wants.len()).filter(|at| queries[*at] == query);
        let (chosen, ids): (Vec<_>, Vec<_>) = chosen
            .filter_map(|at| Some((at, nodes[at].as_ref().ok()?.id.clone())))
            .unzip();
        let read = match query {
            FingerprintQuery::Joined => joined::read(pass, &ids).await,
            FingerprintQuery::Thrifty => fingerprint::read(pass, Kind::Pull, &ids, true).await,
            FingerprintQuery::Tagged => {
                let tags: Vec<_> = chosen.iter().filter_map(|at| tag_of(&wants[*at])).collect();
                releases::by_tag(pass, &tags).await
            }
            FingerprintQuery::Plain(kind) => fingerprint::read(pass, kind, &ids, false).await,
        };
        prints.extend(chosen.into_iter().zip(read));
    }
    prints
}

fn tag_of(want: &Want) -> Option<(&Repository, &str)> {
    match &want.target {
        Target::Releases { repository, tag } => Some((repository, tag.as_deref()?)),
        _ => None,
    }
}

/// Finds a head's commit by its SHA, where the last commit in the fingerprint was another.
async fn resolve_heads(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    pass.begin_stage();
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && job.needs_checks()
            && let Subject::Pull {
                head,
                commit: commit @ None,
                ..
            } = &mut job.print.subject
        {
            let target = Target::Commit {
                repository: job.want.target.repository().clone(),
                sha: head.clone(),
            };
            match lookup::targets(pass, &[&target]).await.remove(0) {
                Ok(node) => *commit = Some(node.id),
                Err(ReadError::NotFound(cause) | ReadError::Mistaken(cause)) => {
                    let unread = Reported::unread(head, Incomplete::Partial(cause));
                    job.take_checks(unread);
                }
                Err(error) => *slot = Err(error),
            }
        }
    }
}

/// A job that has failed is its error, and takes no further part.
struct Jobs(Vec<Result<Job, ReadError>>);

impl Jobs {
    /// The same as [`Self::choose`], for jobs that each have several questions.
    fn choose_many<'a, Q>(&'a self, questions: impl Fn(&'a Job) -> Vec<Q>) -> (Vec<usize>, Vec<Q>) {
        let (chosen, lists) = self.choose(|job| Some(questions(job)));
        let owned = |(owner, list): (usize, Vec<Q>)| list.into_iter().map(move |question| (owner, question));
        chosen.into_iter().zip(lists).flat_map(owned).unzip()
    }

    /// The indices of the jobs that have a question, and their questions.
    fn choose<'a, Q>(&'a self, question: impl Fn(&'a Job) -> Option<Q>) -> (Vec<usize>, Vec<Q>) {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(index, job)| Some((index, question(job.as_ref().ok()?)?)))
            .unzip()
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
    /// What its checks and details have left for the stages in [`gate`].
    rules: Option<Rules>,
    test_merge: Option<CommitRef>,
    waiting: Vec<(String, usize)>,
}

impl Job {
    fn afresh_or(&self, needed_by: impl Fn(&Known) -> bool) -> bool {
        self.want.afresh || self.want.known.iter().any(needed_by)
    }

    fn needs_details(&self) -> bool {
        let now = self.print.marks;
        let moved = |now: Option<u8>, then| now.is_some() && now != then;
        let has_checks = !matches!(self.print.subject, Subject::Ticket { .. });
        // A review can change what is in the way of a merge.
        let is_pull = matches!(self.print.subject, Subject::Pull { .. });
        self.reading.pull.is_none()
            && self.afresh_or(|known| {
                (has_checks && known.in_flight && !self.want.thrifty)
                    || now.status.is_none()
                    || now.status != known.marks.status
                    || (is_pull && now.remarks.is_some() && now.remarks != known.marks.remarks)
                    || moved(now.mergeable, known.marks.mergeable)
                    || moved(now.merge_state, known.marks.merge_state)
            })
    }

    fn id_for_details(&self, kind: Kind) -> Option<String> {
        (Kind::of(&self.want.target) == kind && self.needs_details()).then(|| self.reading.node.id.clone())
    }

    fn needs_checks(&self) -> bool {
        let (Subject::Pull {
            open: true, head: sha, ..
        }
        | Subject::Commit { sha }) = &self.print.subject
        else {
            return false;
        };
        // A watch may know its commit by a short SHA.
        self.needs_details()
            && self.afresh_or(|known| known.checks_too_long.as_ref().is_none_or(|long| !sha.starts_with(long)))
    }

    fn needs_remarks(&self) -> bool {
        let now = self.print.marks.remarks;
        self.afresh_or(|known| known.seen.is_none() || now.is_none() || now != known.marks.remarks)
    }

    fn head(&self) -> Option<CommitRef> {
        match &self.print.subject {
            Subject::Pull { head, commit, .. } => Some(CommitRef {
                id: commit.clone()?,
                sha: head.clone(),
            }),
            Subject::Commit { sha } => Some(CommitRef {
                id: self.reading.node.id.clone(),
                sha: sha.clone(),
            }),
            Subject::Ticket { .. }
            | Subject::Workflows { .. }
            | Subject::Run(_)
            | Subject::Deployments { .. }
            | Subject::Releases(_) => None,
        }
    }

    /// The kind of its conversation, if it has one.
    fn section(&self) -> Option<Section> {
        match self.print.subject {
            Subject::Pull { .. } => Some(Section::Pull),
            Subject::Commit { .. }
            | Subject::Workflows { .. }
            | Subject::Run(_)
            | Subject::Deployments { .. }
            | Subject::Releases(_) => None,
            Subject::Ticket { section, .. } => Some(section),
        }
    }

    fn remarks_request(&self) -> RemarksRequest<'_> {
        RemarksRequest {
            node: &self.reading.node.id,
            watches: self.want.known.iter().map(|known| known.seen.as_deref()).collect(),
            afresh: self.want.afresh,
            silent: self.print.silent,
        }
    }

    fn take_checks(&mut self, Reported { checks, waiting }: Reported) {
        if is_partial(checks.gap.as_ref()) {
            self.reading.marks.status = None;
        }
        self.reading.checks = Some(checks);
        self.waiting = waiting;
    }

    fn take_details(
        &mut self,
        Details {
            pull,
            mergeable,
            merge_state,
            whole,
            rules,
            test_merge,
        }: Details,
    ) {
        let Reading { marks, checks, .. } = &mut self.reading;
        let outdated = matches!(&self.print.subject, Subject::Pull { open, head, .. }
            if pull.head != *head || (pull.state == PullState::Open && !open));
        if outdated {
            *checks = None;
        }
        // It has ended since its fingerprint, which may therefore lack the last remarks.
        let was_open = matches!(self.print.subject, Subject::Pull { open: true, .. });
        if was_open && pull.state != PullState::Open {
            marks.remarks = None;
        }
        if outdated || !whole {
            marks.status = None;
        }
        // A watch hears of a conflict from the details, so a mark must not run ahead of them.
        marks.mergeable = mergeable.mark();
        marks.merge_state = merge_state.map_or(marks.merge_state, |state| state.mark());
        if checks.is_some() {
            self.rules = Some(rules);
            self.test_merge = test_merge;
        }
        self.reading.pull = Some(pull);
    }

    fn take_ticket(&mut self, ticket: Ticket) {
        let Reading { marks, snapshot, .. } = &mut self.reading;
        // Details that disagree with the fingerprint may be the older of the two.
        let agrees = snapshot.as_ref().is_some_and(|snapshot| {
            (snapshot.state, snapshot.draft, snapshot.answered) == (ticket.state, ticket.draft, ticket.answer.is_some())
                && snapshot.title == ticket::title_line(&ticket.title)
        });
        if !agrees {
            marks.status = None;
        }
        self.reading.ticket = Some(ticket);
    }

    fn take_remarks(&mut self, remarks: Result<Remarks, Incomplete>) {
        if is_partial(remarks.as_ref().err()) {
            self.reading.marks.remarks = None;
        }
        self.reading.remarks = Some(remarks);
    }
}

/// A partial list is worth another try at once. One that is too long is not, so it keeps its mark.
fn is_partial(gap: Option<&Incomplete>) -> bool {
    gap.is_some_and(|gap| *gap != Incomplete::TooLong)
}
