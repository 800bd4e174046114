//! A [`Bot`] keeps one comment on a ticket up to date, as those do that report coverage or a preview.

use fastrand::Rng;
use jiff::Timestamp;

use super::history::{Fact, Subject};
use crate::github::{Author, Comment, Ticket};

pub(super) struct Bot {
    ticket: Ticket,
    subject: Subject,
    report: Option<Report>,
}

struct Report {
    comment: Comment,
    visible: String,
    written_at: Timestamp,
}

impl Bot {
    pub(super) fn new(ticket: Ticket, subject: Subject) -> Self {
        Self {
            ticket,
            subject,
            report: None,
        }
    }

    /// Posts its comment or edits it. Half of its edits change only a hidden marker.
    pub(super) fn write(&mut self, words: String, now: Timestamp, rng: &mut Rng) -> Option<Fact> {
        let on = self.subject.clone();
        let marked = |visible: &str| format!("{visible}\n<!-- {} -->", now.as_second());
        let Some(report) = &mut self.report else {
            let comment = self.ticket.comment(Author::bot("coverage"), &marked(&words));
            self.report = Some(Report {
                comment,
                visible: words.clone(),
                written_at: now,
            });
            return Some(Fact::BotCommented { on, text: words });
        };
        // The time of an edit is in whole seconds, so nothing would show a second one within it.
        if report.written_at == now {
            return None;
        }
        let fact = if rng.bool() {
            let before = std::mem::replace(&mut report.visible, words.clone());
            Fact::Edited {
                on,
                before,
                text: words,
            }
        } else {
            Fact::MarkerEdited(on)
        };
        report.comment.edit(&marked(&report.visible));
        report.written_at = now;
        Some(fact)
    }
}
