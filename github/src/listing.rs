//! Lists that come in pages. A [`Listing`] is the pages read so far, and a [`Pair`] is the lists of one node.

use std::collections::BTreeSet;

use crate::{
    Incomplete, ReadError,
    answer::{Miss, Part},
    batch::{Cursors, Pass},
    graphql::Operation,
};

/// The most pages that are read of one list.
pub(crate) const MAX_PAGES: usize = 10;
/// The page size that the queries ask for.
pub(crate) const PAGE: usize = 100;

/// Something that a list holds once.
pub(crate) trait Listed {
    fn node(&self) -> &str;
}

#[derive(Clone, Debug)]
pub(crate) struct Listing<T> {
    /// In the order of paging.
    pub(crate) items: Vec<T>,
    /// GitHub's count of the whole list.
    pub(crate) total: usize,
    pub(crate) pages: usize,
    pub(crate) more: bool,
    /// How many nodes were read and not kept.
    skipped: usize,
    cursor: Option<String>,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0, pages: 1, more: false, skipped: 0, cursor: None }
    }
}

pub(crate) fn shifted() -> Incomplete {
    Incomplete::Partial("the list changed while it was read".into())
}

pub(crate) fn gap() -> Incomplete {
    Incomplete::Partial("GitHub left out part of the list".into())
}

/// Makes a [`Listing`] of one page of any generated connection. A page read `backward` is turned round.
macro_rules! page {
    (forward $page:expr, $keep:expr) => {
        page!($page, has_next_page, end_cursor, $keep)
    };
    (backward $page:expr, $keep:expr) => {
        page!($page, has_previous_page, start_cursor, $keep).map(|mut listing| {
            listing.items.reverse();
            listing
        })
    };
    ($page:expr, $more:ident, $cursor:ident, $keep:expr) => {{
        let page = $page;
        $crate::listing::Listing::new(page.total_count, page.nodes, page.page_info.$more, page.page_info.$cursor, $keep)
    }};
}
pub(crate) use page;

impl<T: Listed> Listing<T> {
    /// One page, less the nodes that `keep` turns down.
    pub(crate) fn new<N>(
        total: i64,
        nodes: Option<Vec<Option<N>>>,
        more: bool,
        cursor: Option<String>,
        keep: impl Fn(N) -> Option<T>,
    ) -> Result<Self, Incomplete> {
        let nodes: Vec<N> = nodes.and_then(|nodes| nodes.into_iter().collect()).ok_or_else(gap)?;
        let total = usize::try_from(total).ok().filter(|_| !more || cursor.is_some()).ok_or_else(gap)?;
        let read = nodes.len();
        let items: Vec<T> = nodes.into_iter().filter_map(keep).collect();
        Ok(Self { skipped: read - items.len(), items, total, pages: 1, more, cursor })
    }

    /// The total, less what was turned down.
    pub(crate) fn count(&self) -> usize {
        self.total.saturating_sub(self.skipped)
    }

    pub(crate) fn append(&mut self, next: Self) -> Result<(), Incomplete> {
        if next.total != self.total {
            return Err(shifted());
        }
        self.items.extend(next.items);
        self.skipped += next.skipped;
        self.pages += 1;
        (self.more, self.cursor) = (next.more, next.cursor);
        Ok(())
    }

    /// Checks that nothing came twice, and that a list that has ended adds up to its total.
    pub(crate) fn verify(&self) -> Result<(), Incomplete> {
        let distinct = self.items.iter().map(Listed::node).collect::<BTreeSet<_>>().len();
        let adds_up = self.more || distinct + self.skipped == self.total;
        if distinct == self.items.len() && adds_up { Ok(()) } else { Err(shifted()) }
    }
}

/// A node's lists, by the direction that each is read in.
pub(crate) struct Pair<F, B> {
    pub(crate) forward: Listing<F>,
    pub(crate) backward: Listing<B>,
}

/// Reads the lists of each node: first pages in batches, and later ones singly, for as long as `needs` asks for the
/// next page of the forward or the backward list of the node at that index.
pub(crate) async fn read<F: Listed, B: Listed>(
    pass: &mut Pass<'_>,
    operation: &Operation,
    ids: &[String],
    decode: impl Fn(&Part) -> Result<Pair<F, B>, Miss>,
    needs: impl Fn(usize, &Pair<F, B>) -> Result<(bool, bool), Incomplete>,
) -> Vec<Result<Pair<F, B>, Miss>> {
    let firsts = pass.batches(operation, ids, |node, _| decode(node)).await;
    let mut results = Vec::with_capacity(ids.len());
    for (index, first) in firsts.into_iter().enumerate() {
        let rest = async {
            let mut pair = first?;
            loop {
                pair.forward.verify().and(pair.backward.verify())?;
                let (forward, backward) = needs(index, &pair)?;
                if !forward && !backward {
                    return Ok(pair);
                }
                let cursors =
                    Cursors { after: pair.forward.cursor.as_deref(), before: pair.backward.cursor.as_deref() };
                let asked = pass.ask_nodes(operation, &ids[index..=index], cursors).await;
                let next = decode(&asked.map_err(ReadError::from)?.0[0])?;
                if forward {
                    pair.forward.append(next.forward)?;
                }
                if backward {
                    pair.backward.append(next.backward)?;
                }
            }
        };
        results.push(rest.await);
    }
    results
}
