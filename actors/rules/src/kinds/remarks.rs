//! Which remarks count, and which are quoted.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use wakeful_forge::{Post, Reading, Seen};
use wakeful_protocol::{Error, EventKind, Own, Quote, Remark, RemarkOptions, Verdict, text};

use crate::source::{StepContext, is_since_start};

const MAX_IGNORED_AUTHORS: usize = 100;
const MAX_LOGIN_BYTES: usize = 100;

/// A watch's options for remarks, and those that it has seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Conversation {
    ignored: BTreeSet<String>,
    quote: Quote,
    pub(super) own: Own,
    /// `None` until a read of them has been complete.
    pub(super) seen: Option<Arc<Seen>>,
}

impl Conversation {
    pub(super) fn new(options: &RemarkOptions) -> Result<Self, Error> {
        let ignored = ignored_logins(options);
        if ignored.len() > MAX_IGNORED_AUTHORS {
            return Err(Error::invalid(format!(
                "a watch ignores at most {MAX_IGNORED_AUTHORS} authors; name fewer"
            )));
        }
        let is_login = |name: &str| {
            (1..=MAX_LOGIN_BYTES).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if let Some(bad) = ignored.iter().find(|name| !is_login(name)) {
            return Err(Error::invalid(format!(
                "{} is not a GitHub login; name one author at a time",
                text::excerpt(bad)
            )));
        }
        Ok(Self {
            ignored,
            quote: options.quote.unwrap_or_default(),
            own: options.own.unwrap_or_default(),
            seen: None,
        })
    }

    pub(super) fn differs_from(&self, asked: &RemarkOptions) -> [(&'static str, bool); 3] {
        [
            ("ignore_authors", !ignored_logins(asked).is_subset(&self.ignored)),
            ("quote", asked.quote.is_some_and(|quote| quote != self.quote)),
            ("own", asked.own.is_some_and(|own| own != self.own)),
        ]
    }

    /// Marks what was read as seen, and gives what is news. An incomplete list does neither.
    pub(super) fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Vec<EventKind> {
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
            if let Some(edited) = edited.filter(|_| !step.is_baseline() && self.counts(post)) {
                events.push(self.event(post, edited));
            }
        }
        if fresh.unread > 0 && !by_time {
            events.push(EventKind::MoreRemarks {
                count: fresh.unread.try_into().unwrap_or(u32::MAX),
            });
        }
        events
    }

    fn counts(&self, post: &Post) -> bool {
        let own = post.by_account && (self.own == Own::Account || post.marked);
        // GitHub wraps each reply in an empty review.
        let wrapper = post.blank && post.review == Some(Verdict::Commented);
        !own && !wrapper && !self.ignores(post.author.as_deref())
    }

    fn ignores(&self, author: Option<&str>) -> bool {
        author.is_some_and(|author| self.ignored.contains(&login(author)))
    }

    pub(super) fn quotes(&self, trusted: bool) -> bool {
        self.quote == Quote::All || (self.quote == Quote::Trusted && trusted)
    }

    fn event(&self, post: &Post, edited: bool) -> EventKind {
        let mut remark = Remark::default();
        remark.author = post.author.clone();
        remark.url = post.url.clone();
        remark.edited = edited;
        remark.review = post.review;
        remark.bot = post.bot;
        if self.quotes(post.trusted) {
            remark.snippet = Some(post.snippet.clone());
            remark.path = post.path.clone();
        }
        EventKind::Remark(remark)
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

/// One spelling for `@Name`, `name[bot]` and `app/name`.
pub(super) fn login(name: &str) -> String {
    let name = text::trim(name).to_ascii_lowercase();
    name.trim_start_matches('@')
        .trim_start_matches("app/")
        .trim_end_matches("[bot]")
        .into()
}
