//! Small examples that the rules' tests are built from. Times are seconds from [`at`]`(0)`, when each watch starts.

use std::{sync::Arc, time::Duration};

use jiff::SignedDuration;
use wakeful_forge::{
    Capabilities, CheckRow, Checks, Entry, List, ListId, Listing, Marks, Merging, Node, Outcome, Post, Pull, PullState,
    Reading, Remarks, Reporter, Reviews, Version, Words, WorkflowRun,
};
use wakeful_protocol::{
    Check, CiSpec, CmdSpec, CommandLine, Error, EventKind, OutputSpec, PullRequestSpec, Spec, TicketSpec, TimerSpec,
    WatchId, WatchRequest,
};

use crate::{
    kind::Findings,
    kinds::Watch,
    settings::{Limits, Timing},
    source::{CommandOutcome, LookReason, Observation, StepContext},
    thread::ThreadState,
    time::{MINUTE, at},
    watch::{Draft, Progress, Step},
    wording::{self, Wording},
};

pub(crate) const FORGE: Capabilities = Capabilities {
    name: "GitHub",
    batch: 25,
    least_interval: Duration::from_secs(15),
    target_cost: 0.3,
    batch_cost: 5.0,
    limits_time: false,
    ships: true,
    nests: false,
};

pub(crate) const HEAD: &str = "aaaaaaaa";

pub(crate) fn pr() -> Spec {
    Spec::PullRequest(PullRequestSpec::new("acme/app#1".parse().unwrap()))
}

pub(crate) fn ci() -> Spec {
    Spec::Ci(CiSpec::new("acme/app".parse().unwrap(), HEAD))
}

pub(crate) fn ticket(attach: bool) -> Spec {
    let mut spec = TicketSpec::new("acme/app#1".parse().unwrap());
    spec.attach = attach;
    Spec::Ticket(spec)
}

pub(crate) fn cmd() -> Spec {
    Spec::Cmd(CmdSpec::new(CommandLine::new(["probe"], "/")))
}

pub(crate) fn output() -> Spec {
    Spec::Output(OutputSpec::new(CommandLine::new(["probe"], "/")))
}

pub(crate) fn timer(seconds: u64) -> Spec {
    Spec::Timer(TimerSpec::After(Duration::from_secs(seconds)))
}

pub(crate) fn draft(spec: Spec) -> Draft {
    Draft::new(WatchRequest::new(spec), None, &Timing::default(), at(0)).unwrap()
}

pub(crate) fn watch(spec: Spec) -> Watch {
    draft(spec).watch
}

/// Folds what was seen. At second 0 it is the first look.
pub(crate) fn fold(watch: &mut Watch, seen: Observation<'_>, second: i64) -> Result<Findings, Error> {
    let reason = if second == 0 {
        LookReason::First
    } else {
        LookReason::Routine
    };
    let step = StepContext {
        now: at(second),
        started_at: at(0),
        reason,
        every: MINUTE,
        timing: &Timing::default(),
    };
    let mut findings = watch.fold(seen, step)?;
    findings.events.retain(|event| watch.event_rule(event).is_on);
    Ok(findings)
}

/// What a new watch tells of each read, a minute apart: its events' names, and `end` if it ends.
pub(crate) fn tell(spec: Spec, readings: &[Reading]) -> Vec<String> {
    let mut watch = watch(spec);
    let told =
        |(minute, reading): (i64, _)| words(&fold(&mut watch, Observation::Reading(reading), minute * 60).unwrap());
    (0_i64..).zip(readings).map(told).collect()
}

pub(crate) fn words(findings: &Findings) -> String {
    let mut words = names(&findings.events);
    words.extend(findings.failure.as_ref().map(|_| "failure"));
    words.extend(findings.end.as_ref().map(|_| "end"));
    words.join(" ")
}

pub(crate) fn names<'a>(events: impl IntoIterator<Item = &'a EventKind>) -> Vec<&'static str> {
    events
        .into_iter()
        .map(|event| event.event_type().unwrap().as_str())
        .collect()
}

/// A read in which nothing had moved.
pub(crate) fn unchanged() -> Reading {
    let node = Node {
        id: "node".into(),
        url: "https://github.com/acme/app/pull/1".into(),
    };
    let marks = Marks {
        status: Some(1),
        remarks: Some(1),
        ..Marks::default()
    };
    Reading::bare(node, marks, Some("agent".into()), SignedDuration::ZERO)
}

/// A commit with one workflow run, which has these jobs.
pub(crate) fn commit(head: &str, jobs: &[(&str, Outcome)]) -> Reading {
    let row = |(name, outcome): &(&str, Outcome)| CheckRow {
        id: (*name).into(),
        serial: 1,
        name: (*name).into(),
        reporter: Reporter::App(Some(1)),
        suite: Some("suite".into()),
        outcome: *outcome,
        waiting: false,
        started: Some(at(0)),
        ended: (*outcome != Outcome::Pending).then_some(at(0)),
        url: None,
    };
    let is_running = jobs.iter().any(|(_, outcome)| *outcome == Outcome::Pending);
    let run = WorkflowRun {
        suite: "suite".into(),
        serial: 1,
        workflow: "ci".into(),
        name: "CI".into(),
        event: "pull_request".into(),
        outcome: if is_running { Outcome::Pending } else { Outcome::Success },
        awaits_reviewer: false,
        url: None,
        attempt: Some(1),
    };
    let runs = if jobs.is_empty() { Vec::new() } else { vec![run] };
    let checks = Checks {
        head: head.into(),
        rows: jobs.iter().map(row).collect(),
        runs,
        gap: None,
    };
    Reading {
        checks: Some(checks),
        ..unchanged()
    }
}

/// An open pull request whose head is such a commit, after `change`.
pub(crate) fn pull(head: &str, jobs: &[(&str, Outcome)], change: impl FnOnce(&mut Pull)) -> Reading {
    let mut pull = Pull {
        state: PullState::Open,
        head: head.into(),
        base: "main".into(),
        conflicting: Some(false),
        merge_state: None,
        required: Ok(Vec::new()),
        test_merge: None,
        ejection: None,
        title: "A change".into(),
        author_trusted: true,
        merging: Merging::default(),
        reviews: Some(Reviews::default()),
    };
    change(&mut pull);
    Reading {
        pull: Some(pull),
        ..commit(head, jobs)
    }
}

/// Comments by these authors, oldest first.
pub(crate) fn comments(authors: &[&str]) -> Reading {
    let entry = |(number, author): (usize, &&str)| Entry {
        node: number.to_string(),
        version: Version::new(None, "hello", false),
        rank: at(0),
        children: 0,
        placeholder: false,
        post: Post {
            url: format!("https://github.com/acme/app/pull/1#{number}"),
            author: Some((*author).into()),
            trusted: *author != "stranger",
            by_account: *author == "agent",
            snippet: "hello".into(),
            words: Words::new("hello", false),
            published: at(0),
            ..Post::default()
        },
    };
    let newest_first = authors.iter().enumerate().rev().map(entry).map(Some).collect();
    let listing = Listing::new(authors.len() as i64, Some(newest_first), false, None, Some).unwrap();
    Reading {
        remarks: Some(Ok(Remarks {
            lists: vec![List {
                id: ListId::COMMENTS,
                listing,
            }],
        })),
        ..unchanged()
    }
}

pub(crate) fn failed_check(name: &str) -> Check {
    Check::new(name.into(), None, "failure".into())
}

pub(crate) fn exit(code: i32, stdout: &str, stderr: &str) -> CommandOutcome {
    CommandOutcome::Exited {
        code,
        stdout: stdout.into(),
        stderr: stderr.into(),
    }
}

pub(crate) fn id(name: &str) -> WatchId {
    format!("w-{name}").parse().unwrap()
}

pub(crate) fn wording() -> Wording {
    Arc::new(wording::wake)
}

pub(crate) fn more_remarks() -> EventKind {
    EventKind::MoreRemarks { count: 1 }
}

/// Thread `t` with these pending watches, which are named `w-a`, `w-b` and so on.
pub(crate) fn thread(specs: impl IntoIterator<Item = Spec>) -> ThreadState {
    let mut state = ThreadState::blank("t".parse().unwrap(), 0);
    for (name, spec) in ["a", "b", "c", "d", "e"].into_iter().zip(specs) {
        let draft = draft(spec);
        let step = Step {
            progress: Progress::new(draft.watch.clone()),
            findings: Findings::default(),
        };
        state.add(&id(name), &draft, step, at(0));
    }
    state
}

/// Has a watch find an event, at second 0.
pub(crate) fn report(state: &mut ThreadState, name: &str, event: EventKind) {
    let progress = Progress::clone(state.progress(&id(name)).unwrap());
    state.apply(
        &id(name),
        Step {
            progress,
            findings: Findings {
                events: vec![event],
                ..Findings::default()
            },
        },
        at(0),
    );
}

pub(crate) fn freeze(state: &mut ThreadState) {
    state.freeze(&"wake-1".parse().unwrap(), &wording(), &Limits::default(), at(0));
}

/// A thread whose one pull request watch has news that is not yet frozen.
pub(crate) fn thread_with_news() -> ThreadState {
    let mut state = thread([pr()]);
    report(&mut state, "a", more_remarks());
    state
}
