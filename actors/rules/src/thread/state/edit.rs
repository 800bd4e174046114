//! Changes a watch's options. Its unsent news stays, less any words that it may no longer quote.

use std::sync::Arc;

use jiff::Timestamp;
use wakeful_protocol::{Error, EventKind, Quote, WatchId, WatchOptions};

use super::ThreadState;
use crate::settings::Timing;

impl ThreadState {
    /// Does nothing if the thread has no such watch.
    pub fn edit(&mut self, id: &WatchId, options: &WatchOptions, timing: &Timing, now: Timestamp) -> Result<(), Error> {
        let Some(record) = self.record(id) else { return Ok(()) };
        let before = record.progress().and_then(|progress| progress.watch.describe().quote);
        self.watches.insert(id.clone(), record.edited(options, timing, now)?);
        let quotes_fewer = matches!(
            (before, options.remarks.quote),
            (Some(Quote::All), Some(Quote::Trusted)) | (Some(_), Some(Quote::None))
        );
        if quotes_fewer {
            Arc::make_mut(&mut self.outbox).revise(id, |event| Some(unquoted(event)));
        }
        Ok(())
    }
}

/// An event does not say whether its author is trusted, so it loses everyone's words.
fn unquoted(mut event: EventKind) -> EventKind {
    match &mut event {
        EventKind::Remark(remark) => {
            remark.snippet = None;
            remark.body = None;
            remark.added = None;
            remark.reply_to = None;
            remark.path = None;
        }
        EventKind::ChecksFailed { checks, .. } => {
            for check in checks {
                check.log = None;
            }
        }
        EventKind::TitleChanged(change) | EventKind::BodyEdited(change) | EventKind::Answered(change) => {
            change.title = None;
            change.snippet = None;
        }
        _ => {}
    }
    event
}
