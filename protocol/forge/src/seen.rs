//! Which remarks a watch has [`Seen`], and how far a list has to be read to bring it up to date.
//!
//! A watch keeps each post's stamp, and each list's [`Tally`]. A list is explained when its last total, plus the new
//! posts, is its present total. A deletion upsets that sum, and so sends the read on to the end of the list.

use std::collections::BTreeSet;

use jiff::Timestamp;
use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use crate::{
    Entry, ListId, Listing, MAX_PAGES, Post, Remarks,
    remarks::{PostId, Stamp},
};

/// How many deleted posts are remembered, in case a lagging server lists one again.
const MAX_DELETED: usize = 1000;

/// The remarks that one watch has seen. Its maps are sorted lists, since most hold only a few entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    #[serde(with = "pairs")]
    posts: LiteMap<PostId, Stamp>,
    /// The lists that are not empty.
    #[serde(with = "pairs")]
    lists: LiteMap<ListId, Tally>,
}

/// A list as it last stood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Tally {
    total: usize,
    /// Where the baseline stopped, if it left older posts unread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    floor: Option<Timestamp>,
}

/// What a post is to one watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Novelty {
    Unchanged,
    /// From before the baseline, which did not read that far.
    Old,
    Edited,
    Dismissed,
    New,
}

/// What is new to one watch in a read.
#[derive(Debug)]
pub struct Fresh<'a> {
    /// The posts that are new, edited or newly dismissed, oldest first, each with whether it is an edit.
    pub posts: Vec<(&'a Post, bool)>,
    /// How many more are new, and lie beyond the ten pages that were read.
    pub unread: usize,
}

impl Seen {
    /// Marks all of `remarks` as seen, and all that is older too. From [`Seen::default`] every post is new.
    pub fn advance<'a>(&mut self, remarks: &'a Remarks) -> Fresh<'a> {
        let (mut news, mut unread) = (Vec::new(), 0);
        let mut old_lists = BTreeSet::new();
        for list in &remarks.lists {
            let novelties = self.judge(list.id, &list.listing);
            let is_burst = list.listing.more && !self.tolerates(list.id, &list.listing);
            if is_burst {
                unread += list.listing.count().saturating_sub(self.expected(list.id, &novelties));
                // It begins again from the newest, as a baseline does.
                self.lists.remove(&list.id);
            }
            for (entry, novelty) in list.listing.items.iter().zip(novelties).rev() {
                let known = self.posts.insert(entry.id(), entry.version.stamp).is_some();
                if !known && novelty != Novelty::New {
                    old_lists.insert(entry.child_list());
                }
                if entry.children == 0 {
                    self.lists.remove(&entry.child_list());
                }
                let moved = !matches!(novelty, Novelty::Unchanged | Novelty::Old);
                if moved && !entry.placeholder && !old_lists.contains(&list.id) {
                    news.push((&entry.post, novelty == Novelty::Edited));
                }
            }
            self.record(list.id, &list.listing);
        }
        self.forget_deleted(remarks);
        news.sort_by_key(|(post, edit)| post.edited.filter(|_| *edit).unwrap_or(post.published));
        Fresh { posts: news, unread }
    }

    /// Whether it has seen this post as it now stands.
    pub fn has(&self, entry: &Entry) -> bool {
        self.posts
            .get(&entry.id())
            .is_some_and(|seen| entry.version.reads_as(*seen))
    }

    fn record(&mut self, id: ListId, listing: &Listing<Entry>) {
        let floor = match self.lists.remove(&id) {
            _ if !listing.more => None,
            Some(tally) => tally.floor,
            None => listing.items.last().map(|oldest| oldest.rank),
        };
        if listing.count() > 0 {
            self.lists.insert(
                id,
                Tally {
                    total: listing.count(),
                    floor,
                },
            );
        }
    }

    /// Only a read of the whole conversation can show which posts are gone.
    fn forget_deleted(&mut self, remarks: &Remarks) {
        let entries = || remarks.entries();
        if self.posts.len() <= entries().count() + MAX_DELETED {
            return;
        }
        let whole: BTreeSet<_> = remarks
            .lists
            .iter()
            .filter(|list| !list.listing.more)
            .map(|list| list.id)
            .collect();
        if whole.len() == remarks.lists.len()
            && entries().all(|entry| entry.children == 0 || whole.contains(&entry.child_list()))
        {
            let listed: BTreeSet<_> = entries().map(Entry::id).collect();
            self.posts.retain(|id, _| listed.contains(id));
            self.lists.retain(|id, _| whole.contains(id));
        }
    }

    fn tally(&self, id: ListId) -> Tally {
        self.lists.get(&id).copied().unwrap_or_default()
    }

    fn judge(&self, id: ListId, listing: &Listing<Entry>) -> Vec<Novelty> {
        let floor = self.tally(id).floor;
        let last_known = listing
            .items
            .iter()
            .rposition(|entry| self.posts.contains_key(&entry.id()));
        let mut doubtful = Vec::new();
        let mut novelties = Vec::new();
        for (place, entry) in listing.items.iter().enumerate() {
            let post = &entry.post;
            novelties.push(match (self.posts.get(&entry.id()), floor) {
                (Some(seen), _) if entry.version.stamp.is_dismissed() && !seen.is_dismissed() => Novelty::Dismissed,
                (Some(seen), _) if entry.version.reads_as(*seen) => Novelty::Unchanged,
                (Some(_), _) => Novelty::Edited,
                (None, None) => Novelty::New,
                (None, Some(floor)) if post.published > floor => Novelty::New,
                // Time cannot order the posts of the floor's own second, but their places can.
                (None, Some(_)) if last_known.is_none_or(|last| place > last) => Novelty::Old,
                (None, Some(floor)) if post.published == floor && post.edited.is_none() => Novelty::New,
                (None, Some(floor)) => {
                    doubtful.push(place);
                    if post.edited >= Some(floor) {
                        Novelty::Edited
                    } else {
                        Novelty::Old
                    }
                }
            });
        }
        // An early post that moved up is an old one, unless the total says that it has only just appeared.
        for place in doubtful
            .into_iter()
            .take(listing.count().saturating_sub(self.expected(id, &novelties)))
        {
            novelties[place] = Novelty::New;
        }
        novelties
    }

    /// The list's total, if nothing was deleted and nothing new is still unread.
    fn expected(&self, id: ListId, novelties: &[Novelty]) -> usize {
        self.tally(id).total + novelties.iter().filter(|novelty| **novelty == Novelty::New).count()
    }

    /// Whether the unread rest of a list can be taken as unchanged.
    fn explains(&self, id: ListId, listing: &Listing<Entry>) -> bool {
        let novelties = self.judge(id, listing);
        self.expected(id, &novelties) == listing.count() && novelties.last() == Some(&Novelty::Unchanged)
    }

    /// Whether, with no more pages to be had, deletions would explain what is left over.
    fn tolerates(&self, id: ListId, listing: &Listing<Entry>) -> bool {
        let novelties = self.judge(id, listing);
        let expected = self.expected(id, &novelties);
        if novelties.contains(&Novelty::Unchanged) {
            expected >= listing.count()
        } else {
            expected == listing.count() && novelties.last() == Some(&Novelty::New)
        }
    }
}

/// Whether a list's next page is needed by any of its watches. A watch that is `None` is taking its baseline.
pub fn needs_page(id: ListId, listing: &Listing<Entry>, watches: &[Option<&Seen>], afresh: bool) -> bool {
    let is_explained = || {
        watches
            .iter()
            .all(|seen| seen.is_some_and(|seen| seen.explains(id, listing)))
    };
    listing.more && listing.pages < MAX_PAGES && (afresh || !is_explained())
}

/// Whether a post's children are needed by any of its watches.
pub fn needs_children(parent: &Entry, watches: &[Option<&Seen>], afresh: bool) -> bool {
    let counted = |seen: &Seen| seen.tally(parent.child_list()).total == parent.children;
    parent.children > 0 && (afresh || !watches.iter().all(|seen| seen.is_some_and(counted)))
}

/// Stores a map as a list of pairs, since serde cannot read numeric keys back from inside a tagged enum.
mod pairs {
    use litemap::LiteMap;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(
        map: &LiteMap<impl Serialize, impl Serialize>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map.iter())
    }

    pub(super) fn deserialize<'de, D, K, V>(deserializer: D) -> Result<LiteMap<K, V>, D::Error>
    where
        D: Deserializer<'de>,
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
    {
        Vec::<(K, V)>::deserialize(deserializer).map(LiteMap::from_iter)
    }
}

#[cfg(test)]
mod tests;
