//! What people wrote on pull requests: comments and reviews first, then the inline comments of those reviews that
//! the [`Audience`] has not seen.

use wakeful_protocol::{Verdict, text};

use crate::{
    Incomplete, Post, ReadError, Remarks, Seen,
    answer::{Miss, Part},
    batch::Pass,
    graphql::{ACTIVITY, CommentAuthorAssociation, REVIEW_COMMENTS, pull_activity, review_comments},
    intake,
    listing::{self, Listed, Listing, Pair, page},
    model::{Entry, List, ListId, Stamp, needs_children, needs_page},
};

/// What an agent puts in a remark to show that it wrote it.
const MARKER: &str = "<!-- wakeful -->";

/// A conversation, and the watches that it is read for.
pub(super) struct Audience<'a> {
    pub(super) node: &'a str,
    /// What each has seen; `None` for one that is taking its baseline.
    pub(super) watches: Vec<Option<&'a Seen>>,
    pub(super) afresh: bool,
    /// Whether it is known to be empty, and need not be asked for.
    pub(super) silent: bool,
}

type Lists = Pair<Entry, Entry>;

impl Listed for Entry {
    fn node(&self) -> &str {
        &self.node
    }
}

pub(super) async fn read(
    pass: &mut Pass<'_>,
    audiences: &[Audience<'_>],
) -> Vec<Result<Result<Remarks, Incomplete>, ReadError>> {
    let mut conversations = read_top_level(pass, audiences).await;
    read_children(pass, audiences, &mut conversations).await;
    let account = pass.connection.account();
    for list in conversations.iter_mut().flatten().flat_map(|remarks| &mut remarks.lists) {
        list.listing.items.iter_mut().for_each(|entry| credit(&mut entry.post, account.as_deref()));
    }
    conversations.into_iter().map(Miss::split).collect()
}

async fn read_top_level(pass: &mut Pass<'_>, audiences: &[Audience<'_>]) -> Vec<Result<Remarks, Miss>> {
    let asked: Vec<_> = audiences.iter().filter(|audience| !audience.silent).collect();
    let ids: Vec<_> = asked.iter().map(|audience| audience.node.to_owned()).collect();
    let needs = |index: usize, lists: &Lists| {
        let Audience { watches, afresh, .. } = asked[index];
        let comments = needs_page(ListId::COMMENTS, &lists.forward, watches, *afresh)?;
        Ok((comments, needs_page(ListId::REVIEWS, &lists.backward, watches, *afresh)?))
    };
    let mut answers = listing::read(pass, &ACTIVITY, &ids, decode_activity, needs).await.into_iter();
    let conversation = |audience: &Audience<'_>| {
        let answer = if audience.silent { None } else { answers.next().transpose()? };
        let (comments, reviews) = answer.map(|lists| (lists.forward, lists.backward)).unwrap_or_default();
        let lists = [(ListId::COMMENTS, comments), (ListId::REVIEWS, reviews)];
        Ok(Remarks { lists: lists.map(|(id, listing)| List { id, listing }).into() })
    };
    audiences.iter().map(conversation).collect()
}

async fn read_children(pass: &mut Pass<'_>, audiences: &[Audience<'_>], conversations: &mut [Result<Remarks, Miss>]) {
    let (mut parents, mut ids) = (Vec::new(), Vec::new());
    for (index, (conversation, audience)) in conversations.iter().zip(audiences).enumerate() {
        for entry in conversation.iter().flat_map(|remarks| &remarks.lists).flat_map(|list| &list.listing.items) {
            if needs_children(entry, &audience.watches, audience.afresh) {
                parents.push((index, entry.child_list(), entry.post.published));
                ids.push(entry.node.clone());
            }
        }
    }
    let needs = |parent: usize, lists: &Lists| {
        let (index, id, _) = parents[parent];
        Ok((false, needs_page(id, &lists.backward, &audiences[index].watches, true)?))
    };
    let answers = listing::read(pass, &REVIEW_COMMENTS, &ids, decode_inlines, needs).await;
    for ((index, id, submitted), answer) in parents.into_iter().zip(answers) {
        match (&mut conversations[index], answer.map_err(Miss::of_a_dependent)) {
            (Ok(remarks), Ok(Pair { backward: mut listing, .. })) => {
                // An inline comment is dated from its draft, but nobody saw it before its review.
                listing.items.iter_mut().for_each(|entry| entry.post.published = entry.post.published.max(submitted));
                remarks.lists.push(List { id, listing });
            }
            (conversation @ Ok(_), Err(miss)) | (conversation, Err(miss @ Miss::Failed(_))) => {
                *conversation = Err(miss);
            }
            (Err(_), _) => {}
        }
    }
}

/// Backs up `viewerDidAuthor` by comparing logins, and then takes the `[bot]` off the author's.
fn credit(post: &mut Post, account: Option<&str>) {
    let Some(author) = &mut post.author else { return };
    post.by_account |= account.is_some_and(|account| account.eq_ignore_ascii_case(author));
    author.truncate(author.trim_end_matches("[bot]").len());
}

/// Makes an [`Entry`] from the fields that every generated type of remark has.
macro_rules! entry {
    ($module:ident, $node:ident) => {{
        let bot = $node.author.as_ref().is_some_and(|author| matches!(author.on, $module::AuthorOn::Bot));
        // A bot's login is spelled as the viewer's would be, so that a person of the same name is not taken for it.
        let suffix = if bot { "[bot]" } else { "" };
        Entry {
            node: $node.id,
            stamp: Stamp::new($node.last_edited_at, &$node.body, false),
            rank: $node.created_at,
            children: 0,
            post: Post {
                url: intake::link($node.url).unwrap_or_default(),
                author: $node.author.map(|author| intake::name(author.login.replace("[bot]", "")) + suffix),
                trusted: bot || $node.author_association != CommentAuthorAssociation::Outsider,
                by_account: $node.viewer_did_author,
                marked: $node.body.contains(MARKER),
                blank: text::trim(&$node.body).is_empty(),
                snippet: text::snippet(&$node.body),
                path: None,
                review: None,
                published: $node.created_at,
                edited: $node.last_edited_at,
            },
        }
    }};
}

fn decode_activity(node: &Part) -> Result<Lists, Miss> {
    let activity: pull_activity::Activity = node.decode_whole()?;
    let reviews = activity.reviews.ok_or_else(listing::gap)?;
    Ok(Pair { forward: page!(forward activity.comments, comment)?, backward: page!(backward reviews, review)? })
}

fn decode_inlines(node: &Part) -> Result<Lists, Miss> {
    let review: review_comments::Inlines = node.decode_whole()?;
    Ok(Pair { forward: Listing::default(), backward: page!(backward review.comments, inline)? })
}

fn comment(node: pull_activity::Note) -> Option<Entry> {
    Some(Entry { rank: node.updated_at, ..entry!(pull_activity, node) })
}

fn review(node: pull_activity::Review) -> Option<Entry> {
    use pull_activity::PullRequestReviewState as State;

    let verdict = match node.state {
        State::PENDING => return None,
        State::APPROVED => Verdict::Approved,
        State::CHANGES_REQUESTED => Verdict::ChangesRequested,
        State::DISMISSED => Verdict::Dismissed,
        State::COMMENTED | State::Other(_) => Verdict::Commented,
    };
    let published = node.submitted_at.unwrap_or(node.created_at);
    let entry = entry!(pull_activity, node);
    Some(Entry {
        node: entry.node,
        stamp: Stamp::new(node.last_edited_at, &node.body, verdict == Verdict::Dismissed),
        rank: published,
        children: node.comments.total_count.try_into().unwrap_or(0),
        post: Post { review: Some(verdict), published, ..entry.post },
    })
}

fn inline(node: review_comments::Inline) -> Option<Entry> {
    if matches!(node.state, review_comments::PullRequestReviewCommentState::PENDING) {
        return None;
    }
    let mut entry = entry!(review_comments, node);
    entry.post.path = Some(intake::name(node.path));
    Some(entry)
}
