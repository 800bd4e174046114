//! What the read of every sort of target does with its [`Want`] and its [`Reading`].

use wakeful_forge::{Checks, Incomplete, Known, Marks, Node, Reading, Want};

use crate::server::Server;

/// A reading that has only its fingerprint.
pub(crate) fn bare(server: &Server, node: Node, marks: Marks) -> Reading {
    Reading::bare(node, marks, server.api.account(), server.api.skew())
}

/// Whether some watch `needs` a part, as all do at a reread.
pub(crate) fn any_watch(want: &Want, needs: impl Fn(&Known) -> bool) -> bool {
    want.afresh || want.known.iter().any(needs)
}

/// Checks that were too long are not worth asking for again before a reread. A watch may know a commit by a short SHA.
pub(crate) fn wants_checks(want: &Want, head: &str) -> bool {
    any_watch(want, |known| {
        known.checks_too_long.as_ref().is_none_or(|sha| !head.starts_with(sha))
    })
}

/// A partial list drops the mark, so that the next look tries again.
pub(crate) fn add_checks(reading: &mut Reading, checks: Checks) {
    if checks.gap.as_ref().is_some_and(|gap| *gap != Incomplete::TooLong) {
        reading.marks.status = None;
    }
    reading.checks = Some(checks);
}
