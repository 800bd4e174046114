//! A list that comes in pages.

use std::collections::BTreeSet;

use crate::Incomplete;

/// The most pages that are read of one list.
pub const MAX_PAGES: usize = 10;

/// Something that a list holds once.
pub trait Listed {
    /// Its id.
    fn node(&self) -> &str;
}

/// The pages of a list that have been read so far.
#[derive(Clone, Debug)]
pub struct Listing<T> {
    /// In the order of paging.
    pub items: Vec<T>,
    /// The forge's count of the whole list.
    pub total: usize,
    /// How many pages these are.
    pub pages: usize,
    /// Whether there is another.
    pub more: bool,
    /// Where that one begins.
    pub cursor: Option<String>,
    /// How many nodes came as null.
    pub withheld: usize,
    /// How many were read and not kept.
    skipped: usize,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            total: 0,
            pages: 1,
            more: false,
            cursor: None,
            withheld: 0,
            skipped: 0,
        }
    }
}

impl<T: Listed> Listing<T> {
    /// One page, less the nodes that `keep` turns down.
    pub fn new<N>(
        total: i64,
        nodes: Option<Vec<Option<N>>>,
        more: bool,
        cursor: Option<String>,
        keep: impl Fn(N) -> Option<T>,
    ) -> Result<Self, Incomplete> {
        let nodes = nodes.ok_or_else(Incomplete::gap)?;
        let total = usize::try_from(total)
            .ok()
            .filter(|_| !more || cursor.is_some())
            .ok_or_else(Incomplete::gap)?;
        let withheld = nodes.iter().filter(|node| node.is_none()).count();
        let read = nodes.len() - withheld;
        let items: Vec<T> = nodes.into_iter().flatten().filter_map(keep).collect();
        Ok(Self {
            skipped: read - items.len(),
            withheld,
            items,
            total,
            pages: 1,
            more,
            cursor,
        })
    }

    /// The total, less what was turned down.
    pub fn count(&self) -> usize {
        self.total.saturating_sub(self.skipped)
    }

    /// Adds the next page.
    pub fn append(&mut self, next: Self) -> Result<(), Incomplete> {
        if next.total != self.total {
            return Err(Incomplete::shifted());
        }
        self.items.extend(next.items);
        self.skipped += next.skipped;
        self.withheld += next.withheld;
        self.pages += 1;
        self.more = next.more;
        self.cursor = next.cursor;
        Ok(())
    }

    /// Checks that nothing came twice, and that a list that has ended adds up to its total.
    pub fn verify(&self) -> Result<(), Incomplete> {
        let distinct = self.items.iter().map(Listed::node).collect::<BTreeSet<_>>().len();
        let adds_up = self.more || distinct + self.skipped + self.withheld == self.total;
        if distinct == self.items.len() && adds_up {
            Ok(())
        } else {
            Err(Incomplete::shifted())
        }
    }
}
