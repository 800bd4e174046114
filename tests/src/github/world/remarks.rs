//! What an [`Author`] writes: a [`Comment`], in the conversation or inline in a thread, and a [`Review`].

use jiff::{SignedDuration, Timestamp};

use super::{
    World,
    pull::{PullRow, Reviewer},
    reactions::Reaction,
    table::Id,
    ticket::{Answer, Section, TicketRow},
};
use crate::github::VIEWER;

/// How an author is related to the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    /// Owns it.
    Owner,
    /// Belongs to its organization.
    Member,
    /// Was invited to it.
    Collaborator,
    /// Has committed to it.
    Contributor,
    /// A stranger.
    None,
}

/// Who did something. A bare login converts to a member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Author {
    pub(crate) account: Account,
    pub(crate) association: Association,
    pub(crate) may_push: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Account {
    User(String),
    Bot(String),
    Deleted,
}

impl Author {
    /// A person.
    pub fn user(login: &str, association: Association) -> Self {
        let may_push = matches!(
            association,
            Association::Owner | Association::Member | Association::Collaborator
        );
        Self {
            account: Account::User(login.into()),
            association,
            may_push,
        }
    }

    /// A member who may push, and whose membership the token cannot see.
    pub fn private_member(login: &str) -> Self {
        Self {
            may_push: true,
            ..Self::user(login, Association::Contributor)
        }
    }

    /// The token's own account.
    pub fn viewer() -> Self {
        VIEWER.into()
    }

    /// An app, whose login has no `[bot]` suffix in GraphQL.
    pub fn bot(login: &str) -> Self {
        Self {
            account: Account::Bot(login.into()),
            association: Association::None,
            may_push: false,
        }
    }

    /// An account that no longer exists, and reads as null.
    pub fn deleted() -> Self {
        Self {
            account: Account::Deleted,
            association: Association::None,
            may_push: false,
        }
    }

    pub(crate) fn is_viewer(&self) -> bool {
        matches!(&self.account, Account::User(login) if login == VIEWER)
    }
}

impl From<&str> for Author {
    fn from(login: &str) -> Self {
        Self::user(login, Association::Member)
    }
}

/// What a submitted review says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may merge.
    Approved,
    /// It may not merge yet.
    ChangesRequested,
    /// Neither.
    Commented,
    /// It no longer counts.
    Dismissed,
}

/// The part that comments and reviews share.
pub(crate) struct Writing {
    pub(crate) ticket: Id<TicketRow>,
    pub(crate) author: Author,
    pub(crate) body: String,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
    pub(crate) edited_at: Option<Timestamp>,
}

impl Writing {
    fn new(ticket: Id<TicketRow>, author: Author, body: &str, now: Timestamp) -> Self {
        Self {
            ticket,
            author,
            body: body.into(),
            created_at: now,
            updated_at: now,
            edited_at: None,
        }
    }

    fn edit(&mut self, body: &str, now: Timestamp) {
        self.body = body.into();
        self.updated_at = now;
        self.edited_at = Some(now);
    }
}

pub(crate) struct CommentRow {
    pub(crate) writing: Writing,
    pub(crate) inline: Option<Inline>,
    /// The first comment of its thread, if it is a reply.
    pub(crate) parent: Option<Id<CommentRow>>,
    pub(crate) replies: Vec<Id<CommentRow>>,
    /// When it became a placeholder that holds its replies.
    pub(crate) deleted_at: Option<Timestamp>,
    /// Whether the review thread that it opens is resolved.
    pub(crate) resolved: bool,
    pub(crate) reactions: Vec<Reaction>,
}

impl CommentRow {
    fn new(writing: Writing) -> Self {
        Self {
            writing,
            inline: None,
            parent: None,
            replies: Vec::new(),
            deleted_at: None,
            resolved: false,
            reactions: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Inline {
    pub(crate) review: Id<ReviewRow>,
    pub(crate) path: String,
    /// `None` for a comment on the whole file.
    pub(crate) line: Option<u32>,
    /// Whether a push has changed that line.
    pub(crate) outdated: bool,
}

pub(crate) struct ReviewRow {
    pub(crate) writing: Writing,
    pub(crate) pull: Id<PullRow>,
    /// `None` while it is pending.
    pub(crate) submitted: Option<(Verdict, Timestamp)>,
    pub(crate) comments: Vec<Id<CommentRow>>,
}

impl ReviewRow {
    pub(crate) fn is_visible(&self) -> bool {
        self.submitted.is_some() || self.writing.author.is_viewer()
    }
}

impl World {
    pub(super) fn add_comment(
        &mut self,
        ticket: Id<TicketRow>,
        parent: Option<Id<CommentRow>>,
        author: Author,
        body: &str,
    ) -> Id<CommentRow> {
        let id = self.comments.add(CommentRow {
            parent,
            ..CommentRow::new(Writing::new(ticket, author, body, self.now))
        });
        self.touch(ticket);
        self.siblings(id).push(id);
        id
    }

    /// The list that a comment belongs in.
    fn siblings(&mut self, id: Id<CommentRow>) -> &mut Vec<Id<CommentRow>> {
        let comment = &self.comments[id];
        match (&comment.inline, comment.parent) {
            (Some(inline), _) => &mut self.reviews[inline.review].comments,
            (None, Some(parent)) => &mut self.comments[parent].replies,
            (None, None) => &mut self.tickets[comment.writing.ticket].comments,
        }
    }

    pub(super) fn add_review(&mut self, pull: Id<PullRow>, author: Author) -> Id<ReviewRow> {
        let writing = Writing::new(self.pulls[pull].ticket, author, "", self.now);
        let id = self.reviews.add(ReviewRow {
            writing,
            pull,
            submitted: None,
            comments: Vec::new(),
        });
        self.pulls[pull].reviews.push(id);
        id
    }

    fn add_inline(&mut self, inline: Inline, parent: Option<Id<CommentRow>>, body: &str) -> Id<CommentRow> {
        let review = &mut self.reviews[inline.review];
        let writing = Writing::new(review.writing.ticket, review.writing.author.clone(), body, self.now);
        let id = self.comments.add(CommentRow {
            inline: Some(inline),
            parent,
            ..CommentRow::new(writing)
        });
        review.comments.push(id);
        id
    }

    /// Gives a review its verdict. It keeps the time at which it was first submitted.
    fn conclude(&mut self, id: Id<ReviewRow>, verdict: Verdict) {
        let review = &mut self.reviews[id];
        review.submitted = Some((verdict, review.submitted.map_or(self.now, |(_, at)| at)));
        review.writing.updated_at = self.now;
        let reviewer = Reviewer::One(review.writing.author.clone());
        self.pulls[review.pull].requested.retain(|asked| *asked != reviewer);
        self.touch(self.reviews[id].writing.ticket);
    }
}

handle! {
    /// A comment, in the conversation, inline, or in reply to one in a discussion.
    Comment(CommentRow in comments, "IC")
}

impl Comment {
    /// Changes its text. Only in the conversation of an issue or a pull request does that move its `updatedAt`.
    pub fn edit(&self, body: &str) {
        self.github.world(|world| {
            let comment = &mut world.comments[self.id];
            comment.writing.edit(body, world.now);
            if comment.inline.is_none() && world.tickets[comment.writing.ticket].section != Section::Discussion {
                world.touch(world.comments[self.id].writing.ticket);
            }
        });
    }

    /// Deletes it. A discussion comment that has replies leaves an empty placeholder.
    pub fn delete(&self) {
        self.github.world(|world| {
            let comment = &mut world.comments[self.id];
            world.tickets[comment.writing.ticket]
                .answer
                .take_if(|answer| answer.comment == self.id);
            if comment.replies.is_empty() {
                world.siblings(self.id).retain(|&id| id != self.id);
            } else {
                comment.writing.edit("", world.now);
                comment.writing.author = Author::deleted();
                comment.deleted_at = Some(world.now);
            }
        });
    }

    /// Makes it the answer of its discussion, which does not move `updatedAt`.
    pub fn choose_as_answer(&self, by: impl Into<Author>) {
        self.github.world(|world| {
            let answer = Answer {
                comment: self.id,
                by: by.into(),
                at: world.now,
            };
            world.tickets[world.comments[self.id].writing.ticket].answer = Some(answer);
        });
    }

    /// Moves its timestamps back, as if it had become visible this long after it was written.
    pub fn backdate(&self, by: std::time::Duration) {
        let by = SignedDuration::from_secs(by.as_secs().cast_signed());
        self.row(|comment| {
            comment.writing.created_at -= by;
            comment.writing.updated_at -= by;
        });
    }

    /// Resolves its review thread, or opens that again. It moves no time and no count.
    pub fn set_resolved(&self, resolved: bool) {
        self.github.world(|world| {
            let opener = world.comments[self.id].parent.unwrap_or(self.id);
            world.comments[opener].resolved = resolved;
        });
    }

    /// Makes an inline comment outdated, so that only its original line is known.
    pub fn outdate(&self) {
        self.row(|comment| comment.inline.as_mut().expect("the comment is inline").outdated = true);
    }

    /// Replies in its thread. An inline reply is wrapped in an empty `COMMENTED` review, as on GitHub. Panics unless it
    /// is inline or in a discussion.
    pub fn reply(&self, by: impl Into<Author>, body: &str) -> Comment {
        let (inline, parent, ticket) = self.row(|row| (row.inline.clone(), row.parent, row.writing.ticket));
        let id = self.github.world(|world| {
            let Some(inline) = inline else {
                assert!(
                    world.tickets[ticket].section == Section::Discussion,
                    "this comment has no thread"
                );
                return world.add_comment(ticket, parent.or(Some(self.id)), by.into(), body);
            };
            let review = world.add_review(world.reviews[inline.review].pull, by.into());
            world.conclude(review, Verdict::Commented);
            world.add_inline(Inline { review, ..inline }, parent.or(Some(self.id)), body)
        });
        Comment::new(&self.github, id)
    }
}

handle! {
    /// A review of a pull request.
    Review(ReviewRow in reviews, "PRR")
}

impl Review {
    /// Adds an inline comment on a file, which starts a thread.
    pub fn comment(&self, path: &str, body: &str) -> Comment {
        self.open_thread(path, None, body)
    }

    /// Adds an inline comment on one line of a file, which starts a thread.
    pub fn comment_on_line(&self, path: &str, line: u32, body: &str) -> Comment {
        self.open_thread(path, Some(line), body)
    }

    fn open_thread(&self, path: &str, line: Option<u32>, body: &str) -> Comment {
        let inline = Inline {
            review: self.id,
            path: path.into(),
            line,
            outdated: false,
        };
        Comment::new(
            &self.github,
            self.github.world(|world| world.add_inline(inline, None, body)),
        )
    }

    /// Submits it. It keeps its place in the list of reviews, and its comments keep their `createdAt`.
    pub fn submit(&self, verdict: Verdict, body: &str) {
        self.row(|review| review.writing.body = body.into());
        self.github.world(|world| world.conclude(self.id, verdict));
    }

    /// Dismisses it.
    pub fn dismiss(&self) {
        self.github.world(|world| world.conclude(self.id, Verdict::Dismissed));
    }

    /// Changes its text.
    pub fn edit(&self, body: &str) {
        self.github
            .world(|world| world.reviews[self.id].writing.edit(body, world.now));
    }
}
