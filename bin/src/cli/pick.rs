//! Finds the watch that a person means: by its id, by the start of that, or by what it watches.

use wakeful_protocol::{Error, ErrorCode, Item, ThreadId, WatchId, WatchView, text};

use super::{show, target};
use crate::{adapter::is_live, client::Client, hosts::caller};

const ID_BEGINS: &str = "w-";
const WHOLE_ID_BYTES: usize = 16;
const MAX_NAMED: usize = 10;

/// A watch, and the thread that `--thread` demands of it.
pub(super) struct Picked {
    pub(super) id: WatchId,
    pub(super) only_in: Option<ThreadId>,
}

pub(super) async fn watch(client: &Client, given: &str, thread: Option<&str>) -> Result<Picked, Error> {
    let only_in: Option<ThreadId> = thread.map(str::parse).transpose()?;
    let typed = text::trim(given).to_ascii_lowercase();
    let id = if !typed.starts_with(ID_BEGINS) {
        // An agent that names a URL means its own watch, and must not end another's.
        let own = caller::of_shell(thread)?.map(|caller| caller.thread);
        let watches = listed(client, own.as_ref()).await?;
        one_of(given, on_target(&watches, given)?, own.as_ref())?
    } else if typed.len() < WHOLE_ID_BYTES {
        let watches = listed(client, only_in.as_ref()).await?;
        let begun = watches.iter().filter(|watch| watch.id.as_str().starts_with(&typed));
        one_of(given, begun.collect(), only_in.as_ref())?
    } else {
        typed.parse()?
    };
    Ok(Picked { id, only_in })
}

async fn listed(client: &Client, thread: Option<&ThreadId>) -> Result<Vec<WatchView>, Error> {
    let threads = client.one_or_all(thread).await?;
    Ok(threads.into_iter().flat_map(|thread| thread.watches).collect())
}

/// The live watches of a target, or else the latest that has ended.
fn on_target<'a>(watches: &'a [WatchView], given: &str) -> Result<Vec<&'a WatchView>, Error> {
    if text::trim(given).is_empty() {
        return Err(Error::invalid("name a watch by its id, or by its URL"));
    }
    let item = target::items(&[given.into()]).ok().and_then(|mut items| items.pop());
    let is_meant = |watch: &&WatchView| match (&item, watch.target.parse::<Item>()) {
        (Some(meant), Ok(watched)) => meant.is_spelling_of(&watched),
        _ => watch
            .target
            .eq_ignore_ascii_case(text::trim(given).trim_end_matches('/')),
    };
    let (live, ended): (Vec<_>, Vec<_>) = watches.iter().filter(is_meant).partition(|watch| is_live(watch));
    Ok(if live.is_empty() {
        Vec::from_iter(ended.into_iter().max_by_key(|watch| watch.ended_at))
    } else {
        live
    })
}

fn one_of(given: &str, found: Vec<&WatchView>, thread: Option<&ThreadId>) -> Result<WatchId, Error> {
    let given = text::excerpt(given);
    match found[..] {
        [only] => Ok(only.id.clone()),
        [] => {
            let place = thread.map(|thread| format!(" in thread {thread}")).unwrap_or_default();
            let message =
                format!("there is no watch {given}{place}; an id begins with `w-`, and `wakeful ls --all` shows them");
            Err(Error::new(ErrorCode::NotFound, message))
        }
        _ => {
            let line =
                |watch: &&WatchView| format!("\n  {}  {}, in thread {}", watch.id, show::name(watch), watch.thread);
            let lines: String = found.iter().take(MAX_NAMED).map(line).collect();
            Err(Error::invalid(format!(
                "{given} fits {} watches; give more of the id that you mean:{lines}",
                found.len()
            )))
        }
    }
}
