//! Two unsent events that tell of one thing become one.

use wakeful_protocol::{Check, EventKind, Remark, text, text::MAX_BODY_BYTES};

use crate::source::{MAX_EXPLAINED, MAX_OUTPUT_BYTES};

pub(super) fn tell_of_one_thing(old: &EventKind, new: &EventKind) -> bool {
    use EventKind::{CheckFinished, ChecksFailed, ChecksPassed, MoreRemarks, Ready, Remark};
    match (old, new) {
        (ChecksFailed { head, .. }, ChecksFailed { head: other, .. })
        | (CheckFinished { head, .. }, CheckFinished { head: other, .. })
        | (ChecksPassed { head }, ChecksPassed { head: other })
        | (Ready { head }, Ready { head: other }) => head == other,
        (Remark(old), Remark(new)) => old.url == new.url,
        (MoreRemarks { .. }, MoreRemarks { .. }) => true,
        _ => false,
    }
}

pub(super) fn merge(old: &mut EventKind, new: EventKind) {
    use EventKind::{CheckFinished, ChecksFailed, MoreRemarks, Remark};
    match (old, new) {
        (ChecksFailed { checks, .. }, ChecksFailed { checks: more, .. })
        | (CheckFinished { checks, .. }, CheckFinished { checks: more, .. }) => {
            checks.retain(|check| !more.iter().any(|other| other.is_same(check)));
            checks.extend(more);
            keep_few_logs(checks);
        }
        (Remark(old), Remark(mut new)) => {
            // A remark that is edited before it was told is still a new one.
            new.edited &= old.edited;
            new.added = added_by_both(old, &new).filter(|_| new.edited);
            *old = new;
        }
        (MoreRemarks { count }, MoreRemarks { count: more }) => *count = count.saturating_add(more),
        _ => {}
    }
}

/// Keeps the detail of the first few, with one job of each matrix ahead of its siblings.
fn keep_few_logs(checks: &mut [Check]) {
    let mut explained: Vec<_> = (0..checks.len())
        .filter(|place| checks[*place].step.is_some() || checks[*place].log.is_some())
        .collect();
    let has_elder = |place: usize| {
        let is_elder = |other: &Check| other.log.is_some() && other.family() == checks[place].family();
        checks[..place].iter().any(is_elder)
    };
    explained.sort_by_key(|place| (checks[*place].is_cancelled(), has_elder(*place)));
    for place in explained.into_iter().skip(MAX_EXPLAINED) {
        checks[place].step = None;
        checks[place].log = None;
    }
}

/// What two edits added, less what the second took away again.
fn added_by_both(first: &Remark, second: &Remark) -> Option<String> {
    let body = second.body.as_deref()?;
    // A person's line may still be there, past the end of what is kept. A bot's has usually been replaced.
    let may_be_unseen = !second.bot && body.ends_with('…');
    let stays = |line: &&str| may_be_unseen || body.lines().any(|other| other == *line);
    let mut lines: Vec<_> = first.added.as_deref()?.lines().filter(stays).collect();
    lines.extend(second.added.iter().flat_map(|added| added.lines()));
    (!lines.is_empty()).then(|| text::shortened(&lines.join("\n"), MAX_BODY_BYTES))
}

/// Lines and then more of them, cut with a mark where they grow too long.
pub(super) fn joined(lines: &str, more: &str) -> String {
    text::shortened(&format!("{lines}\n{more}"), MAX_OUTPUT_BYTES)
}

/// Puts an edit's new lines at the start of its body. It is done last, since merging needs the body as it was written.
pub(super) fn lead_with_added(event: &mut EventKind) {
    if let EventKind::Remark(remark) = event
        && let (Some(body), Some(added)) = (&mut remark.body, &remark.added)
        && !body.starts_with(added)
    {
        *body = text::shortened(&format!("{added}\n\n{body}"), MAX_BODY_BYTES);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::failed_check;

    fn remark(body: &str, added: Option<&str>) -> EventKind {
        let mut remark = Remark::default();
        remark.edited = added.is_some();
        remark.body = Some(body.into());
        remark.added = added.map(String::from);
        EventKind::Remark(remark)
    }

    #[test]
    fn edits_merge_into_the_last_and_lead_with_all_that_still_stands_of_what_they_added() {
        for (first, second, expected) in [
            (("a\nb", Some("b")), ("a\nb\nc", Some("c")), "b\nc\n\na\nb\nc"),
            (("a\nb", Some("b")), ("a\nc", Some("c")), "c\n\na\nc"),
            (("a", None), ("a\nc", Some("c")), "a\nc"),
        ] {
            let mut event = remark(first.0, first.1);
            merge(&mut event, remark(second.0, second.1));
            lead_with_added(&mut event);
            lead_with_added(&mut event);
            assert!(
                matches!(&event, EventKind::Remark(remark) if remark.body.as_deref() == Some(expected)),
                "{event:?}"
            );
        }
    }

    #[test]
    fn a_late_failure_of_another_kind_takes_the_log_of_a_sibling() {
        let mut checks = ["test (1)", "test (2)", "test (3)", "lint"].map(failed_check);
        for check in &mut checks {
            check.log = Some("error".into());
        }
        keep_few_logs(&mut checks);
        assert_eq!(checks.map(|check| check.log.is_some()), [true, true, false, true]);
    }
}
