//! Reads lists page by page. A [`Pair`] is the lists of one node.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use wakeful_forge::{Incomplete, Listed, Listing, MAX_PAGES, ReadError};

use crate::{
    answer::{Miss, Part},
    batch::{Arguments, Pass},
    fault::Fault,
    graphql::Operation,
};

/// The page size that the queries ask for.
pub(crate) const PAGE: usize = 100;

const PAGE_TRIES: u32 = 3;
const PAGE_PAUSE: Duration = Duration::from_millis(100);
/// A page that takes longer than this to fail is not tried again while other targets wait.
const SHARED_PATIENCE: Duration = Duration::from_secs(1);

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
        wakeful_forge::Listing::new(
            page.total_count,
            page.nodes,
            page.page_info.$more,
            page.page_info.$cursor,
            $keep,
        )
    }};
}
pub(crate) use page;

/// A node's lists, by the direction that each is read in.
pub(crate) struct Pair<F, B> {
    pub(crate) forward: Listing<F>,
    pub(crate) backward: Listing<B>,
    /// Why they are not all that there is.
    pub(crate) gap: Option<Incomplete>,
}

impl<F: Listed, B: Listed> Pair<F, B> {
    pub(crate) fn new(forward: Listing<F>, backward: Listing<B>) -> Self {
        Self {
            forward,
            backward,
            gap: None,
        }
    }

    pub(crate) fn verify(&self) -> Result<(), Incomplete> {
        self.forward.verify().and(self.backward.verify())
    }

    /// Why part of the lists is missing, whether or not GitHub gave a reason.
    pub(crate) fn missing(&self) -> Option<Incomplete> {
        self.gap
            .clone()
            .or_else(|| (self.forward.withheld + self.backward.withheld > 0).then(Incomplete::gap))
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
    read_partly(pass, operation, ids, decode, needs)
        .await
        .into_iter()
        .map(|pair| pair.and_then(whole))
        .collect()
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
        match read_on(pass, operation, &ids[index..=index], pair, &decode, |pair| {
            needs(index, pair)
        })
        .await
        {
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
        let next = decode(
            &ask_page(
                pass,
                operation,
                id,
                Arguments {
                    after,
                    before,
                    ..Arguments::default()
                },
            )
            .await?,
        )?;
        pair.gap = pair.gap.take().or(next.gap);
        if forward {
            pair.forward.append(next.forward)?;
        }
        if backward {
            pair.backward.append(next.backward)?;
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

/// Adds pages to the one list of a node, until it ends, `is_enough`, or has as many as are read. A hole is an error.
pub(crate) async fn extend<T: Listed>(
    pass: &mut Pass<'_>,
    operation: &Operation,
    (id, list, direction): (&str, &mut Listing<T>, Direction),
    decode: impl Fn(&Part) -> Result<Listing<T>, Miss>,
    is_enough: impl Fn(&Listing<T>) -> bool,
) -> Result<(), Miss> {
    loop {
        list.verify()?;
        if list.withheld > 0 {
            return Err(Incomplete::gap().into());
        }
        if !list.more || list.pages >= MAX_PAGES || is_enough(list) {
            return Ok(());
        }
        let mut cursors = Arguments::default();
        match direction {
            Direction::Forward => cursors.after = list.cursor.as_deref(),
            Direction::Backward => cursors.before = list.cursor.as_deref(),
        }
        let next = ask_page(pass, operation, &[id.into()], cursors).await?;
        list.append(decode(&next)?)?;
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
