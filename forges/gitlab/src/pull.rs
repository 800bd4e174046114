//! From a merge request's details to a [`Pull`].

use wakeful_forge::{
    Checks, Decision, Ejection, MergeState, Merging, Objection, Outcome, Pull, PullState, Requirement, ReviewThread,
    Reviews,
};
use wakeful_protocol::TicketState;
use wakeful_rest::intake;

use crate::{
    checks::{self, PIPELINE},
    commit,
    details::{Details, Settings},
    notes::Note,
    project::Project,
    shapes::User,
};

/// The head of a merge request whose diff is still being prepared.
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
/// The most threads that are counted.
const MAX_THREADS: usize = 1000;
const LEFT_TRAIN: &str = "removed this merge request from the merge train";

/// What has to be read beside the details.
pub(crate) struct People {
    pub(crate) author_trusted: bool,
    pub(crate) closed_by: Option<String>,
}

pub(crate) fn pull(details: &Details, settings: &Settings, project: &Project, people: People) -> Pull {
    let print = &details.print;
    Pull {
        state: match print.state() {
            TicketState::Merged => PullState::Merged(details.merge_user.as_ref().map(User::login)),
            TicketState::Closed => PullState::Closed(people.closed_by),
            _ => PullState::Open,
        },
        head: intake::name(print.diff_head_sha.as_deref().unwrap_or(NO_COMMIT).into()),
        base: intake::name(print.target_branch.clone()),
        conflicting: conflicting(details),
        merge_state: merge_state(details),
        required: Ok(Vec::new()),
        test_merge: None,
        ejection: ejection(details),
        title: print.title(),
        author_trusted: people.author_trusted,
        merging: merging(details, settings, project),
        reviews: reviews(details),
    }
}

/// A skipped pipeline passes only where the project says so. The rules know that as a required check that was skipped.
pub(crate) fn allow_skipped(pull: &mut Pull, checks: &mut Checks, settings: &Settings) {
    if let [run] = checks.runs.as_slice()
        && run.outcome == Outcome::Skipped
        && settings.allow_merge_on_skipped_pipeline == Some(true)
    {
        checks.rows.push(checks::whole(run, run.suite.clone()));
        let name = PIPELINE.into();
        pull.required = Ok(vec![Requirement {
            name,
            app: None,
            by_pattern: false,
        }]);
    }
}

/// A draft or an open thread hides a conflict from the detailed status, so Git's own word decides.
fn conflicting(details: &Details) -> Option<bool> {
    let has_nothing_to_merge = details.commit_count == Some(0) || details.print.obstacle() == Some("COMMITS_STATUS");
    let is_mergeable = details.print.is_mergeable()?;
    Some(!is_mergeable && !has_nothing_to_merge)
}

/// An obstacle that this release does not know blocks.
fn merge_state(details: &Details) -> Option<MergeState> {
    Some(match details.print.obstacle()? {
        "MERGEABLE" => MergeState::Clean,
        "CONFLICT" => MergeState::Dirty,
        "NEED_REBASE" => MergeState::Behind,
        _ if details.should_be_rebased => MergeState::Behind,
        _ => MergeState::Blocked,
    })
}

fn merging(details: &Details, settings: &Settings, project: &Project) -> Merging {
    let print = &details.print;
    let strategy = details
        .auto_merge_strategy
        .as_deref()
        .filter(|_| print.auto_merge_enabled);
    let queued = strategy == Some("merge_train");
    let base = &print.target_branch;
    Merging {
        draft: print.draft,
        has_queue: strategy.is_some_and(|strategy| strategy.contains("merge_train")),
        queued,
        auto_merge: print.auto_merge_enabled && !queued,
        off_default: settings.default_branch().is_some_and(|default| default != base),
        decision: decision(details),
        must_resolve_threads: settings.only_allow_merge_if_all_discussions_are_resolved == Some(true),
        missing_deployments: Vec::new(),
        base_tip: settings.base_tip().map(|sha| commit::tip(&project.path, sha)),
        merge_commit: details.merge_commit_sha.clone().map(intake::name),
    }
}

fn decision(details: &Details) -> Option<Decision> {
    match details.print.obstacle() {
        Some("REQUESTED_CHANGES") => Some(Decision::ChangesRequested),
        Some("NOT_APPROVED") => Some(Decision::ReviewRequired),
        _ if details.approvals_left > Some(0) => Some(Decision::ReviewRequired),
        _ if details.approvals_required > Some(0) => Some(Decision::Approved),
        _ => None,
    }
}

fn reviews(details: &Details) -> Option<Reviews> {
    let mut reviews = Reviews::default();
    for reviewer in &details.reviewers.as_ref()?.nodes {
        let author = Some(reviewer.user.login());
        match reviewer.state() {
            Some("REQUESTED_CHANGES") => {
                let is_verdict = |note: &&Note| note.action() == Some("requested_changes") && note.author() == author;
                let note = details.activity.nodes.iter().rfind(is_verdict);
                let page = || intake::link(details.print.web_url.clone());
                let url = note.and_then(Note::url).or_else(page).unwrap_or_default();
                reviews.objections.push(Objection { author, url });
            }
            Some("UNREVIEWED" | "REVIEW_STARTED") => reviews.requested.push(author),
            _ => {}
        }
    }
    // GitLab counts the threads, and the rules need no more than that.
    let resolved = details.print.resolved_discussions_count.unwrap_or_default();
    let unresolved = details.resolvable_discussions_count?.saturating_sub(resolved);
    let thread = |place: usize| ReviewThread {
        id: place.to_string(),
        resolved: false,
    };
    reviews.threads = (0..unresolved.min(MAX_THREADS)).map(thread).collect();
    reviews.unread_threads = unresolved.saturating_sub(MAX_THREADS);
    Some(reviews)
}

fn ejection(details: &Details) -> Option<Ejection> {
    let note = details
        .activity
        .nodes
        .iter()
        .rfind(|it| it.body.starts_with(LEFT_TRAIN))?;
    let reason = note.body.split_once(" because ").map(|(_, reason)| reason);
    let pipeline = details.print.head_pipeline.as_ref();
    let on_train = pipeline.filter(|it| it.merge_request_event_type.as_deref() == Some("MERGE_TRAIN"));
    Some(Ejection {
        id: intake::name(note.id.clone()),
        at: note.created_at,
        reason: reason.map(intake::message),
        url: note.url(),
        commit: on_train.and_then(commit::of_pipeline),
    })
}
