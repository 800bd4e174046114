//! What review bots say through reactions.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Emoji, Reacted};
use wakeful_protocol::{EventKind, Reaction};
use xxhash_rust::xxh3::xxh3_64;

const MAX_SEEN: usize = 200;
const MAX_REVIEWING: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reactions {
    /// The hashes of the ids of thumbs-ups, oldest first.
    seen: Vec<u64>,
    /// The bots that show eyes.
    pub(super) reviewing: Vec<String>,
}

impl Reactions {
    /// Gives the new thumbs-ups that came `since` the head was first seen. `None` is the look that first saw it.
    pub(super) fn fold(&mut self, reactions: &[&Reacted], head: &str, since: Option<Timestamp>) -> Vec<EventKind> {
        let mut events = Vec::new();
        self.reviewing.clear();
        for reacted in reactions.iter().take(MAX_SEEN) {
            let id = xxh3_64(reacted.id.as_bytes());
            match reacted.emoji {
                Emoji::Eyes => self.reviewing.push(reacted.author.clone()),
                Emoji::ThumbsUp if self.seen.contains(&id) => {}
                Emoji::ThumbsUp => {
                    self.seen.push(id);
                    if since.is_some_and(|since| reacted.at.as_second() >= since.as_second()) {
                        events.push(event(reacted, head));
                    }
                }
            }
        }
        self.seen.drain(..self.seen.len().saturating_sub(MAX_SEEN));
        self.reviewing.sort();
        self.reviewing.dedup();
        self.reviewing.truncate(MAX_REVIEWING);
        events
    }
}

fn event(reacted: &Reacted, head: &str) -> EventKind {
    let mut reaction = Reaction::default();
    reaction.author.clone_from(&reacted.author);
    reaction.content = "thumbs_up".into();
    reaction.url.clone_from(&reacted.url);
    reaction.head = head.into();
    EventKind::Reaction(reaction)
}
