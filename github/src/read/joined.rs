//! Some pull requests need their detail whatever their fingerprint says, so one request asks for both.
//!
//! This is only a short cut. Whatever it does not give is read by the usual stages, whose queries are lighter.

use wakeful_forge::{Known, ReadError, ReadMode, Want};

use super::{
    checks::{self, Reported},
    details::{self, Details},
    fingerprint::{self, Fingerprint, Kind, Subject},
};
use crate::{
    answer::Part,
    batch::{Arguments, Form, Pass},
    fault::Fault,
    features::Feature,
    graphql::Operation,
};

pub(crate) const JOINED: Operation = Operation {
    name: "PullsJoined",
    text: concat!(
        include_str!("joined.graphql"),
        "\n",
        include_str!("../../queries/pull_fingerprints.graphql"),
        "\n",
        include_str!("../../queries/pull_details.graphql"),
        "\n",
        include_str!("../../queries/commit_checks.graphql"),
    ),
    batch: 25,
    basic: None,
};

/// Whether it is a pull request that is being read afresh, or has a check in flight.
pub(super) fn suits(want: &Want, mode: ReadMode) -> bool {
    let is_needed_by = |known: &Known| (known.in_flight && !want.thrifty) || known.marks.status.is_none();
    let needs_detail = want.afresh || want.known.iter().any(is_needed_by);
    needs_detail && Kind::of(&want.target) == Kind::Pull && matches!(mode, ReadMode::Routine | ReadMode::Awaited)
}

pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Fingerprint, ReadError>> {
    let mut prints = Vec::with_capacity(ids.len());
    for batch in ids.chunks(JOINED.batch) {
        if pass.lacks(Feature::PullFingerprints) || pass.quirks.is_backing_off(&JOINED) {
            break;
        }
        match pass.ask_nodes(&JOINED, batch, Arguments::default()).await {
            Ok((nodes, form)) => {
                pass.quirks.clear_backoff(&JOINED);
                prints.extend(nodes.iter().map(|node| decode(node, form, pass)));
            }
            Err(Fault::Halt(_)) => break,
            Err(fault) => {
                pass.quirks.back_off(&JOINED, pass.connection.reread());
                // If one of them hangs, asking for them all again would only double the wait.
                if matches!(fault, Fault::Failed(_)) && !pass.is_alone {
                    prints.extend(batch.iter().map(|_| Err(fault.clone().into())));
                }
                break;
            }
        }
    }
    let rest = &ids[prints.len()..];
    prints.extend(fingerprint::read(pass, Kind::Pull, rest, false).await);
    prints
}

fn decode(node: &Part, form: Form, pass: &Pass<'_>) -> Result<Fingerprint, ReadError> {
    let mut print = fingerprint::decode(node, Kind::Pull, form, pass.connection)?;
    print.detail = detail(node, &print.subject, form).map(Box::new);
    Ok(print)
}

fn detail(node: &Part, subject: &Subject, form: Form) -> Option<(Reported, Details)> {
    let Subject::Pull { open: true, head, .. } = subject else {
        return None;
    };
    let commit = node.at(&["head".into(), "nodes".into(), 0.into(), "commit".into()]);
    if commit.peek::<String>("/oid")? != *head {
        return None;
    }
    Some((checks::of_one_page(head, &commit)?, details::decode(node, form).ok()?))
}
