//! Keeps a wake to a size that any client takes. One that is refused would be offered for ever, and block its thread.

use prost::Message;
use wakeful_protocol::grpc::v1::{self, event::Kind};

/// Under the 4 MiB that gRPC clients accept by default.
pub(super) const MAX_ANSWER_BYTES: usize = 3 << 20;

/// Drops long quotations from the last events, and then the last `watches`, until the wake fits.
/// Its text and every event stay.
pub(super) fn fit(mut wake: v1::Wake) -> v1::Wake {
    let mut bytes = wake.encoded_len();
    for event in wake.events.iter_mut().rev() {
        if bytes <= MAX_ANSWER_BYTES {
            break;
        }
        let before = event.encoded_len();
        drop_quotations(event);
        bytes -= before - event.encoded_len();
    }
    while bytes > MAX_ANSWER_BYTES
        && let Some(watch) = wake.watches.pop()
    {
        bytes -= watch.encoded_len();
    }
    wake
}

fn drop_quotations(event: &mut v1::Event) {
    match &mut event.kind {
        Some(Kind::Remark(remark)) => {
            remark.body = None;
            remark.added = None;
            remark.reply_to = None;
        }
        Some(Kind::ChecksFailed(listed) | Kind::CheckFinished(listed)) => {
            for check in &mut listed.checks {
                check.log = None;
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_remarks(count: usize) -> v1::Wake {
        let remark = v1::Remark {
            snippet: Some("x".repeat(200)),
            body: Some("x".repeat(2048)),
            ..Default::default()
        };
        let event = v1::Event {
            watch: "w".into(),
            kind: Some(Kind::Remark(remark)),
        };
        v1::Wake {
            events: vec![event; count],
            watches: vec![v1::Watch::default()],
            ..Default::default()
        }
    }

    #[test]
    fn a_wake_that_fits_is_unchanged() {
        assert!(fit(with_remarks(1000)) == with_remarks(1000));
    }

    #[test]
    fn a_huge_wake_keeps_every_event_and_its_first_bodies() {
        let wake = fit(with_remarks(5000));
        let has_body = |at: usize| matches!(&wake.events[at].kind, Some(Kind::Remark(remark)) if remark.body.is_some());
        assert!(wake.encoded_len() <= MAX_ANSWER_BYTES);
        assert_eq!((has_body(0), has_body(4999), wake.watches.len()), (true, false, 1));
    }

    #[test]
    fn watches_go_when_nothing_else_is_enough() {
        let watch = v1::Watch {
            target: "x".repeat(16 << 10),
            ..Default::default()
        };
        let wake = fit(v1::Wake {
            watches: vec![watch; 256],
            ..with_remarks(1)
        });
        assert!(wake.encoded_len() <= MAX_ANSWER_BYTES && !wake.watches.is_empty());
    }
}
