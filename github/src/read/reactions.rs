//! Bots' reactions to a pull request's description, and to the agents' own comments on it.

use std::collections::BTreeSet;

use wakeful_forge::{Emoji, Post, Reacted, Target};

use super::{Job, Jobs};
use crate::{
    answer::Part,
    batch::Pass,
    graphql::{REACTIONS, ReactionContent, reactions},
    intake,
};

/// Only this many of each agent's newest comments are asked about.
const MAX_COMMENTS: usize = 10;

/// Whether the counts of any generated type show a reaction of the sort that bots give.
macro_rules! has_reactions {
    ($node:ident) => {
        $node
            .reaction_groups
            .iter()
            .flatten()
            .any(|group| group.content != $crate::graphql::ReactionContent::Other && group.reactors.total_count > 0)
    };
}
pub(super) use has_reactions;

pub(super) async fn read(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    for job in jobs.0.iter_mut().flatten() {
        if matches!(job.want.target, Target::Pull(_)) && matches!(job.reading.remarks, Some(Ok(_))) {
            job.reading.reactions = Some(Vec::new());
        }
    }
    let (owners, subjects) = jobs.choose_many(reacted_to);
    let (ids, urls): (Vec<_>, Vec<_>) = subjects.into_iter().unzip();
    let answers = pass.batches(&REACTIONS, &ids, |node, _| Ok(given(node))).await;
    let of_bots = |given: Vec<reactions::Given>, url: &str| {
        let reactions = given.into_iter().filter_map(|it| of_a_bot(it, url));
        reactions.collect::<Vec<_>>()
    };
    let answers = answers.into_iter().zip(urls);
    let answers = answers.map(|(answer, url)| answer.map(|given| of_bots(given, &url)));
    jobs.apply(owners, answers.collect(), |job, found| {
        job.reading.reactions.get_or_insert_default().extend(found);
    });
}

/// The id and the link of each thing whose reactions are worth asking for.
fn reacted_to(job: &Job) -> Vec<(String, String)> {
    let reading = &job.reading;
    let (Some(Ok(remarks)), Some(_)) = (&reading.remarks, &reading.reactions) else {
        return Vec::new();
    };
    let description = (reading.node.id.clone(), reading.node.url.clone());
    let agents = BTreeSet::from_iter(job.want.known.iter().map(|known| known.as_login.as_deref()));
    let comments = agents.into_iter().flat_map(|agent| {
        let of_agent = remarks
            .entries()
            .filter(move |entry| is_by(&entry.post, agent) && entry.post.has_reactions);
        of_agent.take(MAX_COMMENTS)
    });
    let mut asked = BTreeSet::new();
    let comments = comments.filter(|entry| asked.insert(&entry.node));
    let comments = comments.map(|entry| (entry.node.clone(), entry.post.url.clone()));
    comments.chain(job.print.has_reactions.then_some(description)).collect()
}

/// An agent with no login of its own writes as the token's account.
fn is_by(post: &Post, agent: Option<&str>) -> bool {
    match agent {
        Some(login) => post
            .author
            .as_deref()
            .is_some_and(|author| author.eq_ignore_ascii_case(login)),
        None => post.by_account,
    }
}

fn given(node: &Part) -> Vec<reactions::Given> {
    let nodes = node.optional::<reactions::Reacted>().and_then(|it| it.reactions.nodes);
    nodes.into_iter().flatten().flatten().collect()
}

fn of_a_bot(given: reactions::Given, url: &str) -> Option<Reacted> {
    let emoji = match given.content {
        ReactionContent::ThumbsUp => Emoji::ThumbsUp,
        ReactionContent::Eyes => Emoji::Eyes,
        ReactionContent::Other => return None,
    };
    let login = given.user?.login;
    Some(Reacted {
        id: given.id,
        // Here, unlike in an author, a bot's login keeps its suffix.
        author: intake::name(login.strip_suffix("[bot]")?.into()),
        emoji,
        at: given.created_at,
        url: url.into(),
    })
}
