//! Reads a merge request or an issue as far as its fingerprint says that its watches need.

use serde::de::IgnoredAny;
use wakeful_forge::{Known, Marks, ReadError, Reading, Target, Want};
use wakeful_protocol::{TicketSnapshot, TicketState, text};
use wakeful_rest::intake;

use crate::{
    batch::Subject,
    details::{self, Details, Settings},
    fingerprint::Fingerprint,
    notes, pipelines,
    pull::{self, People},
    reading::{self, any_watch},
    server::Server,
    shapes::User,
    ticket,
};

pub(crate) async fn read(
    server: &Server,
    want: &Want,
    mut subject: Subject,
    print: Fingerprint,
) -> Result<Reading, ReadError> {
    let is_pull = matches!(want.target, Target::Pull(_));
    let now = server.api.now() + server.api.skew();
    let marks = if is_pull {
        print.pull_marks(now)
    } else {
        print.ticket_marks(now)
    };
    let node = subject.project.node(&subject.within(), &print.web_url)?;
    let mut reading = reading::bare(server, node, marks);
    if !is_pull {
        reading.snapshot = Some(snapshot(server, &print, &reading.node.url));
    } else if print.awaits_check() {
        // Only a REST read has GitLab look for a conflict. If that fails, the next look asks again.
        subject
            .project
            .get::<IgnoredAny>(server, &subject.within(), &[])
            .await
            .ok();
    }

    let needs_remarks = any_watch(want, |known| {
        known.seen.is_none() || known.marks.remarks != marks.remarks
    });
    if !needs_remarks && !any_watch(want, |known| has_moved(known, marks)) {
        return Ok(reading);
    }
    let (details, settings) = details::read(server, &mut subject, &print).await?;
    if is_pull {
        add_pull(server, want, &mut subject, &details, &settings, &mut reading).await?;
    } else {
        let events = details::state_events(server, &subject).await?;
        let is_trusted = details::trusts_author(server, &mut subject, &details).await?;
        reading.ticket = Some(ticket::ticket(subject.kind, &details, &events, is_trusted));
        // The details may come from a replica that lags, so the mark must be theirs.
        reading.marks.status = details.print.ticket_marks(now).status;
    }
    if needs_remarks {
        let count = details.print.user_notes_count.unwrap_or_default();
        let remarks = notes::remarks(server, &mut subject, count, &details.activity.nodes).await?;
        if remarks.is_err() {
            reading.marks.remarks = None;
        }
        reading.remarks = Some(remarks);
    }
    // It has ended since its fingerprint, which may therefore lack the last remarks.
    if details.print.state() != print.state() {
        reading.marks.status = None;
        reading.marks.remarks = None;
    }
    Ok(reading)
}

fn has_moved(known: &Known, now: Marks) -> bool {
    let differs = |now: Option<u8>, then| now.is_some() && now != then;
    known.in_flight
        || now.status != known.marks.status
        || differs(now.mergeable, known.marks.mergeable)
        || differs(now.merge_state, known.marks.merge_state)
}

fn snapshot(server: &Server, print: &Fingerprint, url: &str) -> TicketSnapshot {
    let title = text::one_line(&print.title(), intake::MAX_BYTES);
    let mut snapshot = TicketSnapshot::new(url.into(), title, print.state(), server.api.now());
    snapshot.draft = print.draft;
    snapshot.comments = print.user_notes_count.unwrap_or_default();
    snapshot
}

async fn add_pull(
    server: &Server,
    want: &Want,
    subject: &mut Subject,
    details: &Details,
    settings: &Settings,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let print = &details.print;
    let people = People {
        author_trusted: details::trusts_author(server, subject, details).await?,
        closed_by: closed_by(server, subject, print).await?,
    };
    let mut pull = pull::pull(details, settings, &subject.project, people);
    // A watch hears of these from the details, so the marks must be theirs.
    reading.marks = Marks {
        remarks: reading.marks.remarks,
        ..print.pull_marks(server.api.now())
    };
    if print.state() == TicketState::Open && reading::wants_checks(want, &pull.head) {
        // GitLab gives a head pipeline only if it is for this head, whichever commit it runs on.
        let pipeline = print.head_pipeline.as_ref();
        let roots = Vec::from_iter(pipeline.map(|it| it.of_merge_request()));
        let mut read = pipelines::read(server, &pull.head, roots).await?;
        // The details and the jobs disagree, so one is out of date, and the word on the merge may be too.
        if read.status.is_some() && read.status.as_ref() != pipeline.map(|it| &it.status) {
            pull.merge_state = None;
            reading.marks.merge_state = None;
            reading.marks.status = None;
        }
        pull::allow_skipped(&mut pull, &mut read.checks, settings);
        reading::add_checks(reading, read.checks);
    }
    reading.pull = Some(pull);
    Ok(())
}

async fn closed_by(server: &Server, subject: &Subject, print: &Fingerprint) -> Result<Option<String>, ReadError> {
    if print.state() != TicketState::Closed {
        return Ok(None);
    }
    let events = details::state_events(server, subject).await?;
    let close = events.last().filter(|event| event.state == "closed");
    Ok(close.and_then(|event| event.user.as_ref()).map(User::login))
}
