//! Lists that come in pages. A [`Listing`] is the pages read so far, and a [`Pair`] is the lists of one node.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{
    Incomplete, ReadError,
    answer::{Miss, Part},
    batch::{Arguments, Pass},
    connection::Fault,
    graphql::Operation,
};

/// The most pages that are read of one list.
pub(crate) const MAX_PAGES: usize = 10;
/// The page size that the queries ask for.
pub(crate) const PAGE: usize = 100;

const PAGE_TRIES: u32 = 3;
const PAGE_PAUSE: Duration = Duration::from_millis(100);
/// A page that takes longer than this to fail is not tried again while other targets wait.
const SHARED_PATIENCE: Duration = Duration::from_secs(1);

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
    /// How many came as null.
    withheld: usize,
    cursor: Option<String>,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0, pages: 1, more: false, skipped: 0, withheld: 0, cursor: None }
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
        let nodes = nodes.ok_or_else(gap)?;
        let total = usize::try_from(total).ok().filter(|_| !more || cursor.is_some()).ok_or_else(gap)?;
        let withheld = nodes.iter().filter(|node| node.is_none()).count();
        let read = nodes.len() - withheld;
        let items: Vec<T> = nodes.into_iter().flatten().filter_map(keep).collect();
        Ok(Self { skipped: read - items.len(), withheld, items, total, pages: 1, more, cursor })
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
        self.withheld += next.withheld;
        self.pages += 1;
        (self.more, self.cursor) = (next.more, next.cursor);
        Ok(())
    }

    /// Checks that nothing came twice, and that a list that has ended adds up to its total.
    pub(crate) fn verify(&self) -> Result<(), Incomplete> {
        let distinct = self.items.iter().map(Listed::node).collect::<BTreeSet<_>>().len();
        let adds_up = self.more || distinct + self.skipped + self.withheld == self.total;
        if distinct == self.items.len() && adds_up { Ok(()) } else { Err(shifted()) }
    }
}

/// A node's lists, by the direction that each is read in.
pub(crate) struct Pair<F, B> {
    pub(crate) forward: Listing<F>,
    pub(crate) backward: Listing<B>,
    /// Why they are not all that there is.
    pub(crate) gap: Option<Incomplete>,
}

impl<F: Listed, B: Listed> Pair<F, B> {
    pub(crate) fn new(forward: Listing<F>, backward: Listing<B>) -> Self {
        Self { forward, backward, gap: None }
    }

    pub(crate) fn verify(&self) -> Result<(), Incomplete> {
        self.forward.verify().and(self.backward.verify())
    }

    /// Why part of the lists is missing, whether or not GitHub gave a reason.
    pub(crate) fn missing(&self) -> Option<Incomplete> {
        self.gap.clone().or_else(|| (self.forward.withheld + self.backward.withheld > 0).then(gap))
    }
}

/// Reads the lists of each node: first pages in batches, and later ones singly, for as long as `needs` asks for the
/// next page of the forward or the backward list of the node at that index. Part of a list is of no use.
pub(crate) async fn read<F: Listed, B: Listed>(
    pass: &mut Pass<'_>,
    operation: &Operation,
    ids: &[String],
    decode: impl Fn(&Part) -> Result<Pair<F, B>, Miss>,
    needs: impl Fn(usize, &Pair<F, B>) -> Result<(bool, bool), Incomplete>,
) -> Vec<Result<Pair<F, B>, Miss>> {
    let whole = |pair: Pair<F, B>| pair.missing().map_or(Ok(pair), |gap| Err(gap.into()));
    read_partly(pass, operation, ids, decode, needs).await.into_iter().map(|pair| pair.and_then(whole)).collect()
}

/// The same, but lists that cannot be finished are given as far as they go.
pub(crate) async fn read_partly<F: Listed, B: Listed>(
    pass: &mut Pass<'_>,
    operation: &Operation,
    ids: &[String],
    decode: impl Fn(&Part) -> Result<Pair<F, B>, Miss>,
    needs: impl Fn(usize, &Pair<F, B>) -> Result<(bool, bool), Incomplete>,
) -> Vec<Result<Pair<F, B>, Miss>> {
    let mut results = pass.batches(operation, ids, |node, _| decode(node)).await;
    for (index, result) in results.iter_mut().enumerate() {
        let Ok(pair) = result else { continue };
        match read_on(pass, operation, &ids[index..=index], pair, &decode, |pair| needs(index, pair)).await {
            Ok(()) => {}
            Err(Miss::Incomplete(gap)) => pair.gap = Some(gap),
            Err(failed) => *result = Err(failed),
        }
    }
    results
}

/// Adds the later pages of one node's lists.
async fn read_on<F: Listed, B: Listed>(
    pass: &mut Pass<'_>,
    operation: &Operation,
    id: &[String],
    pair: &mut Pair<F, B>,
    decode: impl Fn(&Part) -> Result<Pair<F, B>, Miss>,
    needs: impl Fn(&Pair<F, B>) -> Result<(bool, bool), Incomplete>,
) -> Result<(), Miss> {
    loop {
        pair.verify()?;
        let (forward, backward) = needs(pair)?;
        if !forward && !backward {
            return Ok(());
        }
        let (after, before) = (pair.forward.cursor.as_deref(), pair.backward.cursor.as_deref());
        let next = decode(&ask_page(pass, operation, id, Arguments { after, before, ..Arguments::default() }).await?)?;
        pair.gap = pair.gap.take().or(next.gap);
        if forward {
            pair.forward.append(next.forward)?;
        }
        if backward {
            pair.backward.append(next.backward)?;
        }
    }
}

/// Tries a page a few times, since giving up throws away the pages before it.
async fn ask_page(
    pass: &mut Pass<'_>,
    operation: &Operation,
    id: &[String],
    cursors: Arguments<'_>,
) -> Result<Part, ReadError> {
    let (began, mut tries) = (Instant::now(), 1);
    loop {
        match pass.ask_nodes(operation, id, cursors).await {
            Ok((mut nodes, _)) => return Ok(nodes.remove(0)),
            Err(Fault::Failed(_)) if tries < PAGE_TRIES && (pass.is_alone || began.elapsed() < SHARED_PATIENCE) => {
                sleep(PAGE_PAUSE * tries).await;
                tries += 1;
            }
            Err(fault) => return Err(fault.into()),
        }
    }
}
