//! A [`Table`] holds rows that are never removed, and an [`Id`] is a row's place in one.

use std::{
    hash::{Hash, Hasher},
    marker::PhantomData,
    ops::{Index, IndexMut},
};

/// GitHub's own ids have outgrown 32 bits, so these start beyond them.
const FIRST_DATABASE_ID: u64 = 40_000_000_000;

pub(crate) trait Row {
    /// What the node ids of this kind of row start with.
    const PREFIX: &'static str;
}

pub(crate) struct Id<T>(usize, PhantomData<fn() -> T>);

impl<T> Id<T> {
    pub(crate) fn database_id(self) -> u64 {
        FIRST_DATABASE_ID + self.0 as u64
    }
}

impl<T: Row> Id<T> {
    pub(crate) fn node_id(self) -> String {
        format!("{}_{}", T::PREFIX, self.0)
    }
}

// Deriving these would demand the same traits of the row.
impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

pub(crate) struct Table<T>(Vec<T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    pub(crate) fn next_id(&self) -> Id<T> {
        Id(self.0.len(), PhantomData)
    }

    pub(crate) fn rows(&self) -> impl DoubleEndedIterator<Item = (Id<T>, &T)> {
        self.0
            .iter()
            .enumerate()
            .map(|(index, row)| (Id(index, PhantomData), row))
    }

    pub(crate) fn add(&mut self, row: T) -> Id<T> {
        let id = self.next_id();
        self.0.push(row);
        id
    }
}

impl<T: Row> Table<T> {
    pub(crate) fn find_by_number(&self, database_id: u64) -> Option<Id<T>> {
        let index = usize::try_from(database_id.checked_sub(FIRST_DATABASE_ID)?).ok()?;
        (index < self.0.len()).then_some(Id(index, PhantomData))
    }

    pub(crate) fn find(&self, node_id: &str) -> Option<Id<T>> {
        let index = node_id.strip_prefix(T::PREFIX)?.strip_prefix('_')?.parse().ok()?;
        (index < self.0.len()).then_some(Id(index, PhantomData))
    }
}

impl<T> Index<Id<T>> for Table<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.0]
    }
}

impl<T> IndexMut<Id<T>> for Table<T> {
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.0]
    }
}
