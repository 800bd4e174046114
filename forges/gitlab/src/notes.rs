//! Notes, which are both what people write and GitLab's own record of what was done.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use wakeful_forge::{
    Answered, Entry, Incomplete, List, ListId, Listing, MAX_PAGES, Post, ReadError, Remarks, Version, Words,
};
use wakeful_protocol::{Verdict, text};
use wakeful_rest::intake;

use crate::{
    batch::Subject,
    queries::{self, ItemKind},
    server::Server,
    shapes::{Page, User},
};

const MARKER: &str = "<!-- wakeful -->";
/// Put before a note that only members can see, so that the agent does not repeat it in public.
const INTERNAL: &str = "[internal note, for members only]";
/// The roles whose words are quoted. A guest is often a customer.
const TRUSTED_ROLES: [&str; 5] = ["Owner", "Maintainer", "Developer", "Reporter", "Planner"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Note {
    pub(crate) id: String,
    url: Option<String>,
    pub(crate) body: String,
    pub(crate) created_at: Timestamp,
    author: Option<User>,
    max_access_level_of_author: Option<String>,
    system_note_metadata: Option<Metadata>,
    internal: Option<bool>,
    last_edited_at: Option<Timestamp>,
    last_edited_by: Option<User>,
    #[serde(default)]
    resolvable: bool,
    #[serde(default)]
    resolved: bool,
    discussion: Option<Discussion>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Metadata {
    action: Option<String>,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    file_path: String,
    new_line: Option<u32>,
    old_line: Option<u32>,
}

#[derive(Deserialize)]
struct Selected {
    item: Option<Commented>,
}

#[derive(Deserialize)]
struct Commented {
    comments: Page<Note>,
}

/// Reads the newest comments, and adds the verdicts in `activity`. `count` is GitLab's count of the comments.
pub(crate) async fn remarks(
    server: &Server,
    subject: &mut Subject,
    count: u32,
    activity: &[Note],
) -> Result<Result<Remarks, Incomplete>, ReadError> {
    let (comments, more) = match comments(server, subject).await {
        Ok(read) => read,
        Err(ReadError::Failed(cause)) => return Ok(Err(Incomplete::Partial(cause))),
        Err(error) => return Err(error),
    };
    let account = server.api.account();
    let mut comments = list(ListId::COMMENTS, comment_entries(&comments, account.as_deref()));
    if more {
        comments.listing.more = true;
        comments.listing.pages = MAX_PAGES;
        comments.listing.total = comments.listing.total.max(count as usize);
    }
    let verdicts = activity.iter().filter_map(|note| note.verdict(account.as_deref()));
    let lists = vec![comments, list(ListId::REVIEWS, verdicts.collect())];
    Ok(Ok(Remarks { lists }))
}

/// The comments, oldest first, and whether there are older ones. Nothing says which was edited, so all are read.
async fn comments(server: &Server, subject: &mut Subject) -> Result<(Vec<Note>, bool), ReadError> {
    let operation = match subject.kind {
        ItemKind::MergeRequest => queries::MERGE_REQUEST_COMMENTS,
        ItemKind::Issue => queries::ISSUE_COMMENTS,
    };
    let mut notes = Vec::new();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let variables = json!({ "iid": subject.iid.to_string(), "cursor": cursor });
        let selected: Selected = subject.project.ask(server, operation, variables).await?;
        let page = selected.item.ok_or_else(|| subject.absent())?.comments;
        notes.splice(..0, page.nodes);
        // Notes that the token may not see are dropped after paging, so a short page is not the last.
        if !page.page_info.more {
            return Ok((notes, false));
        }
        cursor = page.page_info.cursor;
        if cursor.is_none() {
            return Err(ReadError::Failed("GitLab left out part of the list".into()));
        }
    }
    Ok((notes, true))
}

fn list(id: ListId, mut oldest_first: Vec<Entry>) -> List {
    oldest_first.reverse();
    let mut listing = Listing::default();
    listing.total = oldest_first.len();
    listing.items = oldest_first;
    List { id, listing }
}

fn comment_entries(notes: &[Note], account: Option<&str>) -> Vec<Entry> {
    let mut openers = BTreeMap::new();
    let mut entries = Vec::new();
    for note in notes {
        let mut entry = note.entry(&note.shown_body(), account);
        let thread = note.discussion.as_ref().map_or(&note.id, |discussion| &discussion.id);
        let opener: &Note = openers.entry(thread).or_insert(note);
        let post = &mut entry.post;
        if opener.id != note.id {
            post.answers = Some(Answered {
                snippet: text::snippet(&opener.shown_body()),
                trusted: opener.is_trusted() || opener.is_by(account),
            });
        }
        if note.resolvable {
            post.opener = Some(intake::name(opener.id.clone()));
            post.resolved = Some(note.resolved);
        }
        if let Some(position) = &note.position {
            post.path = Some(intake::name(position.file_path.clone()));
            post.line = position.new_line.or(position.old_line);
        }
        entries.push(entry);
    }
    entries
}

impl Note {
    /// What a system note records.
    pub(crate) fn action(&self) -> Option<&str> {
        self.system_note_metadata.as_ref()?.action.as_deref()
    }

    pub(crate) fn author(&self) -> Option<String> {
        self.author.as_ref().map(User::login)
    }

    pub(crate) fn url(&self) -> Option<String> {
        intake::link(self.url.clone()?)
    }

    fn is_by(&self, account: Option<&str>) -> bool {
        account.is_some() && self.author().as_deref() == account
    }

    fn is_by_bot(&self) -> bool {
        self.author.as_ref().is_some_and(User::is_bot)
    }

    fn is_trusted(&self) -> bool {
        let role = self.max_access_level_of_author.as_deref();
        self.is_by_bot() || role.is_some_and(|role| TRUSTED_ROLES.contains(&role))
    }

    fn shown_body(&self) -> String {
        match self.internal {
            Some(true) => format!("{INTERNAL}\n{}", self.body),
            _ => self.body.clone(),
        }
    }

    /// The one sort of system note that is a remark. Its words are GitLab's, so they are left out.
    fn verdict(&self, account: Option<&str>) -> Option<Entry> {
        let verdict = match self.action()? {
            "approved" => Verdict::Approved,
            "unapproved" => Verdict::Dismissed,
            "requested_changes" => Verdict::ChangesRequested,
            _ => return None,
        };
        let mut entry = self.entry("", account);
        entry.post.review = Some(verdict);
        Some(entry)
    }

    fn entry(&self, body: &str, account: Option<&str>) -> Entry {
        // Resolving a note moves its time too, but only an edit has an editor.
        let edited = self.last_edited_at.filter(|_| self.last_edited_by.is_some());
        Entry {
            node: intake::name(self.id.clone()),
            version: Version::new(edited, body, false),
            rank: self.created_at,
            children: 0,
            placeholder: false,
            post: Post {
                url: self.url().unwrap_or_default(),
                author: self.author(),
                bot: self.is_by_bot(),
                trusted: self.is_trusted(),
                by_account: self.is_by(account),
                marked: body.contains(MARKER),
                blank: text::trim(body).is_empty(),
                snippet: text::snippet(body),
                words: Words::new(body, edited.is_some()),
                published: self.created_at,
                edited,
                ..Post::default()
            },
        }
    }
}
