//! What people wrote: the top-level lists of a [`ConversationKind`] first, then the children that its watches may not
//! have seen, which are a review's inline comments or a discussion comment's replies.

use wakeful_forge::{
    Answered, Entry, Incomplete, List, ListId, Listing, Post, ReadError, Remarks, Seen, Version, Words, needs_children,
    needs_page,
};
use wakeful_protocol::{Section, Verdict, text};

use super::reactions::has_reactions;
use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{
        ACTIVITY, CommentAuthorAssociation, DISCUSSION_ACTIVITY, DISCUSSION_REPLIES, ISSUE_ACTIVITY, Operation,
        REVIEW_COMMENTS, discussion_activity, discussion_replies, pull_activity, review_comments,
    },
    intake, listing,
    listing::{Pair, page},
};

/// What an agent puts in a remark to show that it wrote it.
const MARKER: &str = "<!-- wakeful -->";

/// A conversation, and the watches that it is read for.
pub(super) struct RemarksRequest<'a> {
    pub(super) node: &'a str,
    /// What each has seen; `None` for one that is taking its baseline.
    pub(super) watches: Vec<Option<&'a Seen>>,
    pub(super) afresh: bool,
    /// Whether it is known to be empty, and need not be asked for.
    pub(super) silent: bool,
}

type Lists = Pair<Entry, Entry>;

/// An operation, and how its nodes are decoded.
type Source = (&'static Operation, fn(&Part) -> Result<Lists, Miss>);

/// How the conversations of one kind of item are read.
pub(super) struct ConversationKind {
    pub(super) section: Section,
    top_level: Source,
    /// What its backward list holds. A forward one always holds comments.
    backward: ListId,
    children: Option<Source>,
    /// Whether a change can be anywhere in it, so that every read takes all of it.
    unordered: bool,
}

pub(super) const CONVERSATION_KINDS: [ConversationKind; 3] = [
    ConversationKind {
        section: Section::Pull,
        top_level: (&ACTIVITY, decode_pull),
        backward: ListId::REVIEWS,
        children: Some((&REVIEW_COMMENTS, decode_inlines)),
        unordered: false,
    },
    ConversationKind {
        section: Section::Issues,
        top_level: (&ISSUE_ACTIVITY, decode_issue),
        backward: ListId::REVIEWS,
        children: None,
        unordered: false,
    },
    ConversationKind {
        section: Section::Discussions,
        top_level: (&DISCUSSION_ACTIVITY, decode_discussion),
        backward: ListId::DISCUSSION,
        children: Some((&DISCUSSION_REPLIES, decode_replies)),
        unordered: true,
    },
];

pub(super) async fn read(
    pass: &mut Pass<'_>,
    kind: &ConversationKind,
    requests: &[RemarksRequest<'_>],
) -> Vec<Result<Result<Remarks, Incomplete>, ReadError>> {
    let mut conversations = read_top_level(pass, kind, requests).await;
    read_children(pass, kind, requests, &mut conversations).await;
    let account = pass.connection.account();
    for list in conversations
        .iter_mut()
        .flatten()
        .flat_map(|remarks| &mut remarks.lists)
    {
        for entry in &mut list.listing.items {
            credit(&mut entry.post, account.as_deref());
        }
    }
    conversations.into_iter().map(Miss::split).collect()
}

async fn read_top_level(
    pass: &mut Pass<'_>,
    kind: &ConversationKind,
    requests: &[RemarksRequest<'_>],
) -> Vec<Result<Remarks, Miss>> {
    let asked: Vec<_> = requests.iter().filter(|request| !request.silent).collect();
    let ids: Vec<_> = asked.iter().map(|request| request.node.to_owned()).collect();
    let needs = |index: usize, lists: &Lists| {
        let RemarksRequest { watches, afresh, .. } = asked[index];
        let whole = *afresh || kind.unordered;
        let forward = needs_page(ListId::COMMENTS, &lists.forward, watches, whole);
        Ok((forward, needs_page(kind.backward, &lists.backward, watches, whole)))
    };
    let (operation, decode) = kind.top_level;
    let mut answers = listing::read(pass, operation, &ids, decode, needs).await.into_iter();
    let conversation = |request: &RemarksRequest<'_>| {
        let answer = if request.silent {
            None
        } else {
            answers.next().transpose()?
        };
        let (forward, backward) = answer.map(|lists| (lists.forward, lists.backward)).unwrap_or_default();
        let lists = [(ListId::COMMENTS, forward), (kind.backward, backward)];
        Ok(Remarks {
            lists: lists.map(|(id, listing)| List { id, listing }).into(),
        })
    };
    requests.iter().map(conversation).collect()
}

async fn read_children(
    pass: &mut Pass<'_>,
    kind: &ConversationKind,
    requests: &[RemarksRequest<'_>],
    conversations: &mut [Result<Remarks, Miss>],
) {
    let Some((operation, decode)) = kind.children else {
        return;
    };
    let (mut parents, mut ids) = (Vec::new(), Vec::new());
    for (index, (conversation, request)) in conversations.iter().zip(requests).enumerate() {
        for entry in conversation
            .iter()
            .flat_map(|remarks| &remarks.lists)
            .flat_map(|list| &list.listing.items)
        {
            if needs_children(entry, &request.watches, request.afresh || kind.unordered) {
                parents.push((index, entry.child_list(), entry.post.clone()));
                ids.push(entry.node.clone());
            }
        }
    }
    let needs = |parent: usize, lists: &Lists| {
        let (index, id, _) = parents[parent];
        Ok((false, needs_page(id, &lists.backward, &requests[index].watches, true)))
    };
    let answers = listing::read(pass, operation, &ids, decode, needs).await;
    for ((index, id, parent), answer) in parents.into_iter().zip(answers) {
        match (&mut conversations[index], answer.map_err(Miss::of_a_dependent)) {
            (
                Ok(remarks),
                Ok(Pair {
                    backward: mut listing, ..
                }),
            ) => {
                for entry in &mut listing.items {
                    inherit(&mut entry.post, &parent);
                }
                remarks.lists.push(List { id, listing });
            }
            (conversation @ Ok(_), Err(miss)) | (conversation, Err(miss @ Miss::Failed(_))) => {
                *conversation = Err(miss);
            }
            (Err(_), _) => {}
        }
    }
}

fn inherit(child: &mut Post, parent: &Post) {
    // An inline comment is dated from its draft, but nobody saw it before its review.
    child.published = child.published.max(parent.published);
    // Only a review says whether its author may push.
    child.trusted |= parent.trusted && parent.review.is_some() && child.author == parent.author;
    if parent.review.is_none() {
        child.answers = Some(Answered {
            snippet: parent.snippet.clone(),
            trusted: parent.trusted || parent.by_account,
        });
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
        let bot = $node
            .author
            .as_ref()
            .is_some_and(|author| matches!(author.on, $module::AuthorOn::Bot));
        // A bot's login is spelled as the viewer's would be, so that a person of the same name is not taken for it.
        let suffix = if bot { "[bot]" } else { "" };
        Entry {
            node: $node.id,
            version: Version::new($node.last_edited_at, &$node.body, false),
            rank: $node.created_at,
            children: 0,
            placeholder: false,
            post: Post {
                url: intake::link($node.url).unwrap_or_default(),
                author: $node
                    .author
                    .map(|author| intake::name(author.login.replace("[bot]", "")) + suffix),
                bot,
                trusted: bot || $node.author_association != CommentAuthorAssociation::Outsider,
                by_account: $node.viewer_did_author,
                marked: $node.body.contains(MARKER),
                blank: text::trim(&$node.body).is_empty(),
                snippet: text::snippet(&$node.body),
                words: Words::new(&$node.body, $node.last_edited_at.is_some()),
                published: $node.created_at,
                edited: $node.last_edited_at,
                ..Post::default()
            },
        }
    }};
}

fn decode_pull(node: &Part) -> Result<Lists, Miss> {
    let activity: pull_activity::Activity = node.decode_whole()?;
    let reviews = activity.reviews.ok_or_else(Incomplete::gap)?;
    Ok(Pair::new(
        page!(forward activity.comments, comment)?,
        page!(backward reviews, review)?,
    ))
}

fn decode_issue(node: &Part) -> Result<Lists, Miss> {
    let activity: pull_activity::Activity = node.decode_whole()?;
    Ok(Pair::new(
        page!(forward activity.comments, comment)?,
        Listing::default(),
    ))
}

fn decode_discussion(node: &Part) -> Result<Lists, Miss> {
    let activity: discussion_activity::Activity = node.decode_whole()?;
    Ok(Pair::new(
        Listing::default(),
        page!(backward activity.comments, discussion_comment)?,
    ))
}

fn decode_replies(node: &Part) -> Result<Lists, Miss> {
    let parent: discussion_replies::Replies = node.decode_whole()?;
    Ok(Pair::new(Listing::default(), page!(backward parent.replies, reply)?))
}

fn decode_inlines(node: &Part) -> Result<Lists, Miss> {
    let review: review_comments::Inlines = node.decode_whole()?;
    Ok(Pair::new(Listing::default(), page!(backward review.comments, inline)?))
}

fn comment(node: pull_activity::Note) -> Option<Entry> {
    let mut entry = entry!(pull_activity, node);
    entry.rank = node.updated_at;
    entry.post.has_reactions = has_reactions!(node);
    Some(entry)
}

fn discussion_comment(node: discussion_activity::Note) -> Option<Entry> {
    let children = node.replies.total_count.try_into().unwrap_or(0);
    Some(Entry {
        children,
        placeholder: node.deleted_at.is_some(),
        ..entry!(discussion_activity, node)
    })
}

fn reply(node: discussion_replies::Reply) -> Option<Entry> {
    Some(Entry {
        placeholder: node.deleted_at.is_some(),
        ..entry!(discussion_replies, node)
    })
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
    // An app's token sees a private member as a stranger.
    let trusted = entry.post.trusted || node.author_can_push_to_repository;
    Some(Entry {
        node: entry.node,
        version: Version::new(node.last_edited_at, &node.body, verdict == Verdict::Dismissed),
        rank: published,
        children: node.comments.total_count.try_into().unwrap_or(0),
        placeholder: false,
        post: Post {
            review: Some(verdict),
            published,
            trusted,
            ..entry.post
        },
    })
}

fn inline(node: review_comments::Inline) -> Option<Entry> {
    if matches!(node.state, review_comments::PullRequestReviewCommentState::PENDING) {
        return None;
    }
    let mut entry = entry!(review_comments, node);
    entry.post.path = Some(intake::name(node.path));
    // Once the code has changed under it, it has only the line that it was written on.
    entry.post.line = node.line.or(node.original_line).and_then(|line| line.try_into().ok());
    entry.post.opener = Some(node.reply_to.as_ref().map_or(&entry.node, |first| &first.id).clone());
    entry.post.answers = node.reply_to.map(|first| Answered {
        snippet: text::snippet(&first.body),
        trusted: first.viewer_did_author
            || first.author_association != CommentAuthorAssociation::Outsider
            || matches!(
                first.author.map(|author| author.on),
                Some(review_comments::AuthorOn::Bot)
            ),
    });
    Some(entry)
}
