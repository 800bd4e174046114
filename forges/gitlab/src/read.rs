//! One pass over some targets: the fingerprints together, and then whatever each needs.

use futures::{FutureExt, StreamExt, stream};
use wakeful_forge::{ReadError, Reading, Target, Want};
use wakeful_protocol::Section;

use crate::{
    batch::{self, Printed, Subject},
    commit, item,
    project::Project,
    queries::ItemKind,
    releases,
    server::Server,
};

/// How many targets of a pass are read at a time.
const AT_ONCE: usize = 4;

pub(crate) async fn read(server: &Server, wants: Vec<Want>) -> Vec<Result<Reading, ReadError>> {
    let placed = |(place, want)| Some((place, subject(server, want)?));
    let subjects = wants.iter().enumerate().filter_map(placed).collect();
    let mut prints = batch::read(server, subjects).await;
    let reads: Vec<_> = wants
        .iter()
        .enumerate()
        .map(|(place, want)| one(server, want, prints.remove(&place)).boxed())
        .collect();
    stream::iter(reads).buffered(AT_ONCE).collect().await
}

fn subject(server: &Server, want: &Want) -> Option<Subject> {
    let (kind, item) = match &want.target {
        Target::Pull(item) => (ItemKind::MergeRequest, item),
        Target::Ticket(item) if item.section == Some(Section::MergeRequests) => (ItemKind::MergeRequest, item),
        Target::Ticket(item) => (ItemKind::Issue, item),
        _ => return None,
    };
    Some(Subject {
        project: Project::of(server, want),
        kind,
        iid: item.number,
    })
}

async fn one(server: &Server, want: &Want, printed: Option<Printed>) -> Result<Reading, ReadError> {
    match (&want.target, printed.transpose()?) {
        (_, Some((subject, print))) => item::read(server, want, subject, print).await,
        (Target::Commit { sha, .. }, _) => commit::read(server, want, sha).await,
        (Target::Releases { tag, .. }, _) => releases::read(server, want, tag.as_deref()).await,
        _ => Err(ReadError::Mistaken("that cannot be watched on GitLab".into())),
    }
}
