//! Reads a pull request, as far as its fingerprint has moved.

use jiff::Timestamp;
use tokio::time::Instant;
use wakeful_forge::{
    Checks, CommitRef, Decision, Incomplete, MergeState, Merging, Outcome, Pull, PullState, ReadError, Reading, Want,
};
use wakeful_rest::intake;

use crate::{
    conversation::{self, Subject},
    marks,
    people::login,
    repo::{Repo, gap_of},
    required, review_pages,
    reviews::Verdicts,
    statuses::Statuses,
    wire::{self, EventKind, State},
};

/// The merge-state mark of a draft. Those of other pull requests are 0 and 1, for whether they conflict.
const DRAFT: u8 = 2;

fn commits(pull: &wire::Pull) -> u64 {
    marks::hash(&(&pull.head.sha, &pull.base.sha))
}

/// Whether it is unmergeable, and that is not yet known to be a conflict.
pub(crate) fn is_in_doubt(repo: &Repo<'_>, pull: &wire::Pull) -> bool {
    let is_unexplained = pull.topic.state == State::Open && !pull.mergeable && !pull.draft;
    is_unexplained
        && !repo.notes(pull.topic.number, |notes| {
            notes.unmergeable.is_conflict(commits(pull), Instant::now())
        })
}

/// Records what a read says of merging it, and gives whether it conflicts. Gitea calls every draft unmergeable.
pub(crate) fn note_mergeable(repo: &Repo<'_>, pull: &wire::Pull) -> Option<bool> {
    repo.notes(pull.topic.number, |notes| {
        if pull.mergeable || pull.draft || pull.topic.state != State::Open {
            notes.unmergeable.clear();
            return pull.mergeable.then_some(false);
        }
        let now = Instant::now();
        notes.unmergeable.note(commits(pull), now);
        notes.unmergeable.is_conflict(commits(pull), now).then_some(true)
    })
}

/// What a pass has found of a pull request before it reads any detail.
pub(crate) struct Glance<'a> {
    pub(crate) pull: &'a wire::Pull,
    pub(crate) conflicting: Option<bool>,
    /// The first page of its head's statuses, if it is open.
    pub(crate) statuses: Option<Result<Statuses, ReadError>>,
    /// From before it was asked for, by the server's clock.
    pub(crate) asked: Timestamp,
}

pub(crate) async fn read(repo: &Repo<'_>, want: &Want, glance: Glance<'_>) -> Result<Reading, ReadError> {
    let Glance { pull, conflicting, .. } = glance;
    let topic = &pull.topic;
    let mut reading = repo.reading(want, format_args!("pull/{}", topic.number), &topic.html_url);
    let statuses = match glance.statuses {
        Some(Err(error)) => Some(Err(gap_of(error)?)),
        Some(Ok(statuses)) => Some(Ok(statuses)),
        None => None,
    };
    let checks_mark = statuses.iter().flatten().map(Statuses::mark).next();
    let state = (topic.state, pull.merged, pull.draft, &topic.title);
    reading.marks.status = Some(marks::hash(&(state, &pull.head.sha, &pull.base.branch, checks_mark)));
    reading.marks.mergeable = conflicting.map(u8::from);
    reading.marks.merge_state = if pull.draft {
        Some(DRAFT)
    } else {
        reading.marks.mergeable
    };

    let updated = marks::revision(topic.updated_at, glance.asked);
    let subject = Subject {
        topic,
        is_pull: true,
        revision: marks::hash(&(updated, topic.comments, pull.review_comments, &pull.head.sha)),
    };
    let timeline = conversation::read(repo, &subject, want, &mut reading).await?;
    // A review can change what is in the way of a merge.
    if reading.remarks.is_none() && !marks::status_moved(want, reading.marks) {
        return Ok(reading);
    }

    reading.checks = match statuses {
        Some(Ok(statuses)) => Some(statuses.into_checks(repo).await?),
        Some(Err(gap)) => Some(Checks {
            head: pull.head.sha.clone(),
            gap: Some(gap),
            ..Checks::default()
        }),
        None => None,
    };
    let mut details = outline(pull, conflicting);
    details.state = state_of(repo, pull, timeline).await?;
    details.author_trusted = match repo.people().await {
        Ok(people) => people.trusts(topic.user.as_ref()),
        Err(error) => gap_of(error).map(|_| false)?,
    };
    details.merging.base_tip = Some(pull.base.sha.clone())
        .filter(|sha| !sha.is_empty())
        .map(|sha| CommitRef {
            id: repo.id.to_string(),
            sha,
        });
    if let Some(checks) = &reading.checks {
        let verdicts = verdicts(repo, &subject).await?;
        match repo.named("/branches", &pull.base.branch).await {
            Ok(branch) => apply_rules(&mut details, &branch, checks, verdicts.as_ref()),
            Err(error) => details.required = Err(gap_of(error)?),
        }
        details.reviews = verdicts.map(|verdicts| verdicts.reviews);
        // A partial read is worth another try at once. A list that is too long is not, so it keeps its mark.
        let mut gaps = checks.gap.iter().chain(details.required.as_ref().err());
        if gaps.any(|gap| *gap != Incomplete::TooLong) {
            reading.marks.status = None;
        }
    }
    reading.pull = Some(details);
    Ok(reading)
}

/// As much as its own fields say.
fn outline(pull: &wire::Pull, conflicting: Option<bool>) -> Pull {
    let repository = pull.base.repo.as_ref();
    Pull {
        state: PullState::Open,
        head: pull.head.sha.clone(),
        base: intake::name(pull.base.branch.clone()),
        conflicting,
        merge_state: None,
        required: Err(Incomplete::Partial("the rules of its base were not read".into())),
        test_merge: None,
        ejection: None,
        title: intake::name(pull.topic.title.clone()),
        author_trusted: false,
        merging: Merging {
            draft: pull.draft,
            off_default: repository.is_some_and(|it| it.default_branch != pull.base.branch),
            merge_commit: pull.merge_commit_sha.clone().filter(|_| pull.merged),
            ..Merging::default()
        },
        reviews: None,
    }
}

async fn state_of(
    repo: &Repo<'_>,
    pull: &wire::Pull,
    timeline: Option<Vec<wire::Event>>,
) -> Result<PullState, ReadError> {
    if pull.merged {
        return Ok(PullState::Merged(login(pull.merged_by.as_ref())));
    }
    if pull.topic.state == State::Open {
        return Ok(PullState::Open);
    }
    let timeline = match timeline {
        Some(timeline) => timeline,
        None => conversation::timeline(repo, pull.topic.number)
            .await
            .or_else(|error| gap_of(error).map(|_| Vec::new()))?,
    };
    let close = timeline.iter().rfind(|event| event.kind == EventKind::Close);
    Ok(PullState::Closed(close.and_then(|it| login(it.comment.user.as_ref()))))
}

/// They cost a request for each review, so they are not read again for a new status. `None` if they cannot be read.
async fn verdicts(repo: &Repo<'_>, subject: &Subject<'_>) -> Result<Option<Verdicts>, ReadError> {
    let number = subject.topic.number;
    let remembered = repo.notes(number, |notes| notes.verdicts.clone());
    if let Some((_, verdicts)) = remembered.filter(|(revision, _)| *revision == subject.revision) {
        return Ok(Some(verdicts));
    }
    let read = async {
        let people = repo.people().await?;
        let reviews = review_pages::read(repo, number).await?;
        Ok(reviews.map(|reviews| Verdicts::new(&reviews, people)))
    };
    let verdicts = read.await.or_else(|error| gap_of(error).map(|_| None))?;
    repo.notes(number, |notes| {
        notes.verdicts = verdicts.clone().map(|it| (subject.revision, it))
    });
    Ok(verdicts)
}

/// Gitea's `mergeable` knows nothing of a branch's rules, so the merge state is worked out from those that it shows.
fn apply_rules(pull: &mut Pull, branch: &wire::Branch, checks: &Checks, verdicts: Option<&Verdicts>) {
    let required = required::names(branch, &checks.rows);
    let has_passed = |outcome| matches!(outcome, Outcome::Success | Outcome::Neutral | Outcome::Skipped);
    let mut unpassed = checks.rows.iter().filter(|row| !has_passed(row.outcome));
    // A rule that names no check asks for all of them, even one that a watch ignores.
    let awaits_checks = branch.enable_status_check
        && unpassed.any(|row| required.is_empty() || required.iter().any(|it| it.name == row.name));
    pull.required = Ok(required);
    pull.merging.decision = verdicts.and_then(|it| it.decision(branch.required_approvals));
    let awaits_review = pull.merging.decision.is_some_and(|it| it != Decision::Approved);
    pull.merge_state = match pull.conflicting {
        _ if pull.merging.draft => Some(MergeState::Blocked),
        None => None,
        Some(true) => Some(MergeState::Dirty),
        Some(false) if awaits_checks || awaits_review => Some(MergeState::Blocked),
        Some(false) => verdicts.map(|_| MergeState::Clean),
    };
}
