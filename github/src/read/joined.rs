//! Some pull requests need their detail whatever their fingerprint says, so one request asks for both.
//!
//! This is only a short cut. Whatever it does not give whole is read again, by the usual stages.

use super::{
    checks,
    details::{self, Details},
    fingerprint::{self, Fingerprint, Kind, Subject},
};
use crate::{
    Checks, ReadError, Want,
    answer::Part,
    batch::{Form, Pass},
    graphql::{Operation, SNAPSHOTS, commit_checks::Reports},
};

const JOINED: Operation = Operation {
    name: "PullsJoined",
    text: concat!(
        include_str!("joined.graphql"),
        include_str!("../../queries/pull_fingerprints.graphql"),
        include_str!("../../queries/pull_details.graphql"),
        include_str!("../../queries/commit_checks.graphql"),
    ),
    batch: 25,
    basic: Some(&SNAPSHOTS),
};

/// Whether it is a pull request that is being read afresh, or has a check in flight, on a server that knows every field.
pub(super) fn suits(want: &Want, pass: &Pass<'_>) -> bool {
    let needs_detail = want.afresh || want.known.iter().any(|known| known.in_flight || known.marks.status.is_none());
    needs_detail && Kind::of(&want.target) == Kind::Pull && pass.form(&JOINED) == Form::Full
}

pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Fingerprint, ReadError>> {
    let connection = pass.connection;
    let decode = |node: &Part, form| {
        let mut print = fingerprint::decode(node, Kind::Pull, form, connection)?;
        if form == Form::Full && node.cause().is_none() {
            print.detail = detail(node, &print.subject).map(Box::new);
        }
        Ok(print)
    };
    pass.batches(&JOINED, ids, decode).await
}

fn detail(node: &Part, subject: &Subject) -> Option<(Checks, Details)> {
    let Subject::Pull { open: true, head, .. } = subject else { return None };
    let reports = node.peek::<Reports>("/head/nodes/0/commit").filter(|reports| reports.oid == *head)?;
    Some((checks::of_one_page(reports)?, details::decode(node, Form::Full).ok()?))
}
