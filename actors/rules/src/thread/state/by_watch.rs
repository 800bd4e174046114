//! A map whose copies share what they have in common, so that copying, changing and comparing it cost about the same
//! however much it holds.

use std::sync::Arc;

use imbl::{OrdMap, ordmap::DiffItem};
use wakeful_protocol::WatchId;

pub(super) type ByWatch<T> = OrdMap<WatchId, Arc<T>>;

/// The watches whose entries differ between two copies.
pub(super) fn differences<'a, T: Eq>(old: &'a ByWatch<T>, new: &'a ByWatch<T>) -> impl Iterator<Item = &'a WatchId> {
    old.diff(new).map(|difference| match difference {
        DiffItem::Add(id, _) | DiffItem::Update { new: (id, _), .. } | DiffItem::Remove(id, _) => id,
    })
}
