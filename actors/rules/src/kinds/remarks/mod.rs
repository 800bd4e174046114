//! Which remarks count, and which are quoted.

mod lines;

use std::{collections::BTreeSet, sync::Arc};

use lines::KnownLines;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Post, Reacted, Reading, Seen};
use wakeful_protocol::{
    Error, EventKind, IgnoredRemarks, Own, Quote, Remark, RemarkOptions, Verdict, WatchOptions, text,
};

use crate::{
    kind::Urgency,
    source::{StepContext, is_since_start},
};

/// The most remarks that a start lists as standing.
const MAX_STANDING: usize = 100;
const MAX_IGNORED_AUTHORS: usize = 100;
const MAX_LOGIN_BYTES: usize = 100;

/// A watch's options for remarks, and those that it has seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Conversation {
    ignored: BTreeSet<String>,
    pub(super) quote: Quote,
    pub(super) own: Own,
    /// The agent's login, if it is not the token's account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) as_login: Option<Arc<str>>,
    /// `None` until a read of them has been complete.
    pub(super) seen: Option<Arc<Seen>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lines: Option<Arc<KnownLines>>,
    /// The remarks that were no news.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) passed_over: Option<IgnoredRemarks>,
}

impl Conversation {
    pub(super) fn new(options: &RemarkOptions) -> Result<Self, Error> {
        let ignored = ignored_logins(options);
        if ignored.len() > MAX_IGNORED_AUTHORS {
            return Err(Error::invalid(format!(
                "a watch ignores at most {MAX_IGNORED_AUTHORS} authors; name fewer"
            )));
        }
        ignored.iter().try_for_each(|name| check_login(name))?;
        let as_login = options.as_login.as_deref().map(login);
        as_login.as_deref().map_or(Ok(()), check_login)?;
        Ok(Self {
            as_login: as_login.map(Arc::from),
            ignored,
            quote: options.quote.unwrap_or_default(),
            own: options.own.unwrap_or_default(),
            seen: None,
            lines: None,
            passed_over: None,
        })
    }

    pub(super) fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        let mut all = options.remarks.clone();
        let mut kept = self.ignored.clone();
        for author in &options.unignore_authors {
            if !kept.remove(&login(author)) {
                let author = text::excerpt(author);
                return Err(Error::invalid(format!("the watch does not ignore {author}")));
            }
        }
        all.ignore_authors.extend(kept);
        all.as_login = match all.as_login {
            Some(name) if text::trim(&name).is_empty() => None,
            Some(name) => Some(name),
            None => self.as_login.as_deref().map(String::from),
        };
        let checked = Self::new(&all)?;
        self.ignored = checked.ignored;
        self.as_login = checked.as_login;
        self.quote = all.quote.unwrap_or(self.quote);
        self.own = all.own.unwrap_or(self.own);
        Ok(())
    }

    /// The remarks that never count, in words.
    pub(super) fn in_words(&self) -> Vec<String> {
        let agent = self.agent_in_words();
        let mut words = vec![match self.own {
            Own::Marked => format!("remarks by {agent} that contain <!-- wakeful -->"),
            _ => format!("all remarks by {agent} (if you share it with the agent, use --own marked)"),
        }];
        if !self.ignored.is_empty() {
            let authors = Vec::from_iter(self.ignored.iter().map(String::as_str));
            words.push(format!("remarks by {}", authors.join(", ")));
        }
        words
    }

    pub(super) fn agent_in_words(&self) -> String {
        match &self.as_login {
            Some(name) => format!("the account {name}"),
            None => "the token's account".into(),
        }
    }

    pub(super) fn differs_from(&self, asked: &RemarkOptions) -> [(&'static str, bool); 4] {
        let as_login = asked.as_login.as_deref().map(login);
        [
            ("ignore_authors", !ignored_logins(asked).is_subset(&self.ignored)),
            ("quote", asked.quote.is_some_and(|quote| quote != self.quote)),
            ("own", asked.own.is_some_and(|own| own != self.own)),
            (
                "as",
                as_login.is_some() && as_login.as_deref() != self.as_login.as_deref(),
            ),
        ]
    }

    /// Marks what was read as seen, and gives what is news. An incomplete list does neither.
    pub(super) fn fold(&mut self, reading: &Reading, is_on: bool, step: StepContext<'_>) -> Vec<EventKind> {
        let Some(Ok(remarks)) = &reading.remarks else {
            return Vec::new();
        };
        // With no baseline, only its time can say that a remark is new.
        let by_time = self.seen.is_none();
        let fresh = Arc::make_mut(self.seen.get_or_insert_default()).advance(remarks);
        let mut events = Vec::new();
        for (post, edited) in fresh.posts {
            let edited = if by_time {
                edit_since_start(post, reading, step)
            } else {
                Some(edited)
            };
            let added = self.added_by(post, is_on);
            let Some(edited) = edited.filter(|_| !step.is_baseline() && !is_wrapper(post)) else {
                continue;
            };
            if is_on && self.counts(post) {
                let mut remark = self.remark(post);
                remark.edited = edited;
                remark.added = added.filter(|_| edited);
                events.push(EventKind::Remark(remark));
            } else {
                self.pass_over(post);
            }
        }
        if fresh.unread > 0 && !by_time {
            events.push(EventKind::MoreRemarks {
                count: fresh.unread.try_into().unwrap_or(u32::MAX),
            });
        }
        events
    }

    /// The remarks that still ask for something: requests for changes, and those in threads that are not resolved.
    pub(super) fn standing(&self, reading: &Reading) -> Vec<EventKind> {
        let Some(Ok(remarks)) = &reading.remarks else {
            return Vec::new();
        };
        let reviews = reading.pull.as_ref().and_then(|pull| pull.reviews.as_ref());
        let objects = |post: &Post| reviews.is_some_and(|it| it.objections.iter().any(|it| it.url == post.url));
        let mut posts: Vec<_> = remarks
            .entries()
            .map(|entry| &entry.post)
            .filter(|post| self.counts(post) && (objects(post) || post.resolved == Some(false)))
            .collect();
        posts.sort_by_key(|post| (post.bot, post.review.is_none(), post.published));
        let unlisted = posts.len().saturating_sub(MAX_STANDING) as u32;
        let listed = posts.iter().take(MAX_STANDING);
        listed
            .map(|post| EventKind::Remark(self.remark(post)))
            .chain((unlisted > 0).then_some(EventKind::MoreRemarks { count: unlisted }))
            .collect()
    }

    /// Remembers the lines of a post whose edits would be quoted, and gives the new ones.
    fn added_by(&mut self, post: &Post, is_on: bool) -> Option<String> {
        // Bots leave these by the hundred, and would crowd out the rest.
        let is_nit = post.bot && post.path.is_some();
        if !is_on || !self.counts(post) || !self.quotes(post.trusted) || is_nit {
            return None;
        }
        Arc::make_mut(self.lines.get_or_insert_default()).update(post)
    }

    fn pass_over(&mut self, post: &Post) {
        let mut counts = self.passed_over.unwrap_or_default();
        let count = if self.is_own(post) {
            &mut counts.own
        } else if self.ignores(post.author.as_deref()) {
            &mut counts.authors
        } else {
            &mut counts.event_off
        };
        *count = count.saturating_add(1);
        self.passed_over = Some(counts);
    }

    fn counts(&self, post: &Post) -> bool {
        !self.is_own(post) && !is_wrapper(post) && !self.ignores(post.author.as_deref())
    }

    fn is_own(&self, post: &Post) -> bool {
        self.is_by_agent(post) && (self.own == Own::Account || post.marked)
    }

    fn is_by_agent(&self, post: &Post) -> bool {
        match &self.as_login {
            Some(name) => post.author.as_deref().is_some_and(|author| login(author) == **name),
            None => post.by_account,
        }
    }

    /// Whether `name` is the login that the agent acts under.
    pub(super) fn is_agent(&self, name: &str, reading: &Reading) -> bool {
        let agent = self.as_login.as_deref().or(reading.account.as_deref());
        agent.is_some_and(|agent| login(agent) == login(name))
    }

    /// Whether a reaction is another's, to the description or to a comment of this watch's agent. A read is shared, so
    /// it also holds the reactions to other agents' comments.
    pub(super) fn hears(&self, reacted: &Reacted, reading: &Reading) -> bool {
        let mut entries = reading.remarks.iter().flatten().flat_map(|remarks| remarks.entries());
        let is_for_another = entries.any(|entry| entry.post.url == reacted.url && !self.is_by_agent(&entry.post));
        !is_for_another && !self.is_agent(&reacted.author, reading) && !self.ignores(Some(&reacted.author))
    }

    fn ignores(&self, author: Option<&str>) -> bool {
        author.is_some_and(|author| self.ignored.contains(&login(author)))
    }

    pub(super) fn quotes(&self, trusted: bool) -> bool {
        self.quote == Quote::All || (self.quote == Quote::Trusted && trusted)
    }

    fn remark(&self, post: &Post) -> Remark {
        let mut remark = Remark::default();
        remark.author = post.author.clone();
        remark.url = post.url.clone();
        remark.review = post.review;
        remark.bot = post.bot;
        remark.line = post.line;
        remark.resolved = post.resolved;
        if self.quotes(post.trusted) {
            remark.snippet = Some(post.snippet.clone());
            remark.body = Some(post.words.body());
            remark.path = post.path.clone();
        }
        let answered = post.answers.as_ref().filter(|answered| self.quotes(answered.trusted));
        remark.reply_to = answered.map(|answered| answered.snippet.clone());
        remark
    }
}

/// GitHub wraps each reply in an empty review.
fn is_wrapper(post: &Post) -> bool {
    post.blank && post.review == Some(Verdict::Commented)
}

/// A bot's comments and edits are mostly reports of progress. Its reviews are not.
pub(super) fn urgency(event: &EventKind) -> Urgency {
    match event {
        EventKind::Remark(remark) if remark.bot && remark.edited => Urgency::Repetitive,
        EventKind::Remark(remark) if remark.bot && remark.is_top_level() => Urgency::Lingers,
        _ => Urgency::AtOnce,
    }
}

/// Whether a post is news as an edit, or as a new post. `None` if it is as it was at the watch's start.
fn edit_since_start(post: &Post, reading: &Reading, step: StepContext<'_>) -> Option<bool> {
    if is_since_start(post.published, reading, step) {
        return Some(false);
    }
    post.edited
        .filter(|at| is_since_start(*at, reading, step))
        .map(|_| true)
}

pub(super) fn is_remark(event: &EventKind) -> bool {
    matches!(event, EventKind::Remark(_) | EventKind::MoreRemarks { .. })
}

fn ignored_logins(options: &RemarkOptions) -> BTreeSet<String> {
    options.ignore_authors.iter().map(|name| login(name)).collect()
}

fn check_login(name: &str) -> Result<(), Error> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_plain && (1..=MAX_LOGIN_BYTES).contains(&name.len()) {
        return Ok(());
    }
    let name = text::excerpt(name);
    Err(Error::invalid(format!(
        "{name} is not a login; name one author at a time"
    )))
}

/// One spelling for `@Name`, `name[bot]` and `app/name`.
pub(super) fn login(name: &str) -> String {
    let name = text::trim(name).to_ascii_lowercase();
    name.trim_start_matches('@')
        .trim_start_matches("app/")
        .trim_end_matches("[bot]")
        .into()
}
