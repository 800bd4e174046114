//! Takes the fingerprints of many merge requests and issues, in as few requests as the complexity limit allows.

use std::collections::{BTreeMap, VecDeque};

use serde::Deserialize;
use serde_json::{Map, json};
use wakeful_forge::ReadError;

use crate::{
    fingerprint::Fingerprint,
    project::Project,
    queries::{self, ItemKind},
    server::{Answer, Server, is_too_complex},
    shapes::Page,
};

/// The most that are asked of one project at once.
pub(crate) const BATCH: usize = 25;
/// The complexity of asking for the token's account.
const OVERHEAD: usize = 2;

/// A merge request or an issue.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) project: Project,
    pub(crate) kind: ItemKind,
    pub(crate) iid: u32,
}

/// A fingerprint, with where its project turned out to be.
pub(crate) type Printed = Result<(Subject, Fingerprint), ReadError>;

/// Subjects of one kind in one project.
struct Group {
    project: Project,
    kind: ItemKind,
    /// The place of each among the subjects, and its number.
    members: Vec<(usize, u32)>,
    has_moved: bool,
}

#[derive(Deserialize)]
struct Selected {
    items: Option<Page<Option<Fingerprint>>>,
}

/// Each subject comes with a place, by which its result is given.
pub(crate) async fn read(server: &Server, subjects: Vec<(usize, Subject)>) -> BTreeMap<usize, Printed> {
    let mut queue = groups(subjects);
    let mut results = BTreeMap::new();
    while !queue.is_empty() {
        let batch = next_batch(&mut queue, server.complexity());
        let is_divisible = batch.len() > 1 || batch[0].members.len() > 1;
        match ask(server, &batch).await {
            Ok(mut answer) => {
                for (place, mut group) in batch.into_iter().enumerate() {
                    match group.take(server, &mut answer, place).await {
                        Ok(Some(prints)) => results.extend(group.results(&prints)),
                        Ok(None) => queue.push_back(group),
                        Err(error) => results.extend(group.failures(&error)),
                    }
                }
            }
            Err(error) if is_too_complex(&error) && is_divisible => {
                server.lower_complexity(OVERHEAD + batch.iter().map(Group::complexity).sum::<usize>());
                queue.extend(batch);
            }
            Err(error) => results.extend(batch.iter().flat_map(|group| group.failures(&error))),
        }
    }
    results
}

fn groups(subjects: Vec<(usize, Subject)>) -> VecDeque<Group> {
    let mut by_project: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (place, Subject { project, kind, iid }) in subjects {
        by_project.entry((project, kind)).or_default().push((place, iid));
    }
    let group = |((project, kind), members)| Group {
        project,
        kind,
        members,
        has_moved: false,
    };
    by_project.into_iter().map(group).collect()
}

/// Takes as many groups as fit, or part of the first if that is too much alone.
fn next_batch(queue: &mut VecDeque<Group>, limit: usize) -> Vec<Group> {
    let mut first = queue.pop_front().expect("the queue is not empty");
    let fits = |count: &usize| OVERHEAD + first.kind.complexity(*count) <= limit;
    let most = (1..=BATCH).rev().find(fits).unwrap_or(1);
    if first.members.len() > most {
        queue.push_front(Group {
            project: first.project.clone(),
            members: first.members.split_off(most),
            ..first
        });
    }
    let mut spent = OVERHEAD + first.complexity();
    let mut batch = vec![first];
    while let Some(next) = queue.pop_front_if(|next| next.members.len() <= BATCH && spent + next.complexity() <= limit)
    {
        spent += next.complexity();
        batch.push(next);
    }
    batch
}

async fn ask(server: &Server, batch: &[Group]) -> Result<Answer, ReadError> {
    let mut variables = Map::new();
    for (place, group) in batch.iter().enumerate() {
        let iids: Vec<_> = group.members.iter().map(|(_, iid)| iid.to_string()).collect();
        variables.insert(format!("path{place}"), json!(group.project.path));
        variables.insert(format!("first{place}"), json!(iids.len()));
        variables.insert(format!("iids{place}"), json!(iids));
    }
    let operation = queries::fingerprints(batch.iter().map(|group| group.kind));
    server.ask(&operation, variables.into()).await
}

impl Group {
    fn complexity(&self) -> usize {
        self.kind.complexity(self.members.len())
    }

    /// Its fingerprints, or `None` if its project has moved and has to be asked again.
    async fn take(
        &mut self,
        server: &Server,
        answer: &mut Answer,
        place: usize,
    ) -> Result<Option<Vec<Fingerprint>>, ReadError> {
        match self.project.recognise(answer.take(&self.kind.alias(place))?) {
            Some(Selected { items }) => Ok(Some(items.into_iter().flat_map(|page| page.nodes).flatten().collect())),
            None if self.has_moved => Err(self.project.absent()),
            None => {
                self.has_moved = true;
                self.project.follow(server).await?;
                Ok(None)
            }
        }
    }

    fn results(&self, prints: &[Fingerprint]) -> Vec<(usize, Printed)> {
        let result = |iid: u32| {
            let print = prints.iter().find(|print| print.iid == iid.to_string());
            let subject = Subject {
                project: self.project.clone(),
                kind: self.kind,
                iid,
            };
            let print = print.ok_or_else(|| subject.absent())?;
            Ok((subject, print.clone()))
        };
        self.members.iter().map(|(place, iid)| (*place, result(*iid))).collect()
    }

    fn failures(&self, error: &ReadError) -> Vec<(usize, Printed)> {
        self.members
            .iter()
            .map(|(place, _)| (*place, Err(error.clone())))
            .collect()
    }
}

impl Subject {
    pub(crate) fn absent(&self) -> ReadError {
        self.project.lacks(format_args!("{} {}", self.kind.noun(), self.iid))
    }

    /// Its route within its project.
    pub(crate) fn within(&self) -> String {
        format!("{}/{}", self.kind.route(), self.iid)
    }
}
