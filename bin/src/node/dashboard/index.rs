//! Which threads a page shows, and which have just had news. Pure: it is handed each thread as it changes.

use std::{cmp::Reverse, collections::BTreeMap};

use wakeful_protocol::{Delivery, Item, ThreadId, ThreadView, Timestamp, WakeId, WatchState};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Waiting,
    /// It has an attached ticket, a wake on its way, or an error.
    Live,
    Ended,
}

struct Entry {
    /// Only a start or an end moves a thread, so that it stays under the pointer.
    place: (Rank, Reverse<Option<Timestamp>>),
    matches: bool,
    unsent: usize,
    accepted: Option<WakeId>,
}

pub(super) struct Index {
    /// In lower case.
    search: String,
    /// The same, if it spells a pull request or a ticket.
    item: Option<Item>,
    entries: BTreeMap<ThreadId, Entry>,
}

impl Index {
    pub(super) fn new(search: &str) -> Self {
        Self {
            search: search.trim().to_lowercase(),
            item: search.parse().ok(),
            entries: BTreeMap::new(),
        }
    }

    /// Takes a thread as it now stands. Says whether it has a wake that it did not have before.
    pub(super) fn note(&mut self, thread: &ThreadView) -> bool {
        let before = self.entries.remove(&thread.id);
        if thread.watches.is_empty() && thread.wakes.is_empty() && thread.error.is_none() {
            return false;
        }
        let (accepted, unsent): (Vec<_>, Vec<_>) = thread
            .wakes
            .iter()
            .partition(|wake| matches!(wake.delivery, Delivery::Accepted { .. }));
        let is_live = !unsent.is_empty() || thread.watches.iter().any(|watch| watch.state == WatchState::Pending);
        let rank = if thread.waiting {
            Rank::Waiting
        } else if is_live || thread.error.is_some() {
            Rank::Live
        } else {
            Rank::Ended
        };
        let words = thread.watches.iter().flat_map(|watch| {
            let title = watch.current.title.as_deref().unwrap_or_default();
            [&*watch.target, &*watch.label, title, watch.id.as_str()]
        });
        let entry = Entry {
            place: (rank, Reverse(thread.watches.iter().map(|watch| watch.started_at).max())),
            matches: words.chain([thread.id.as_str()]).any(|words| self.matches(words)),
            unsent: unsent.len(),
            accepted: accepted.last().and_then(|wake| wake.id.clone()),
        };
        // Counted, since a wake has no id at first, and can lose one.
        let (was_unsent, was_accepted) = before.map_or((0, None), |before| (before.unsent, before.accepted));
        let mut wakes = entry.unsent;
        if entry.accepted.is_some() && entry.accepted != was_accepted {
            wakes += 1;
        }
        let is_woken = wakes > was_unsent;
        self.entries.insert(thread.id.clone(), entry);
        is_woken
    }

    fn matches(&self, words: &str) -> bool {
        match &self.item {
            Some(sought) if let Ok(item) = words.parse::<Item>() => {
                item.repository == sought.repository && item.number == sought.number
            }
            _ => words.to_lowercase().contains(&self.search),
        }
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&ThreadId) -> bool) {
        self.entries.retain(|thread, _| keep(thread));
    }

    /// The first `limit` threads that match, and how many match in all.
    pub(super) fn first(&self, limit: usize) -> (Vec<ThreadId>, usize) {
        let matching = self.entries.iter().filter(|(_, entry)| entry.matches);
        let mut matching: Vec<_> = matching.map(|(thread, entry)| (entry.place, thread)).collect();
        matching.sort_unstable();
        (
            matching
                .iter()
                .take(limit)
                .map(|(_, thread)| (*thread).clone())
                .collect(),
            matching.len(),
        )
    }

    pub(super) fn waiting(&self) -> usize {
        self.entries
            .values()
            .filter(|entry| entry.place.0 == Rank::Waiting)
            .count()
    }
}

#[cfg(test)]
mod tests {
    use wakeful_protocol::{Hold, Kind, WakeView, WatchView};

    use super::*;

    fn thread(id: &str, waiting: bool, started: i64) -> ThreadView {
        let mut thread = ThreadView::new(id.parse().unwrap());
        let started = Timestamp::from_second(started).unwrap();
        thread.watches.push(WatchView::new(
            "w".parse().unwrap(),
            thread.id.clone(),
            Kind::Timer,
            started,
        ));
        thread.waiting = waiting;
        thread
    }

    #[test]
    fn waiting_threads_come_first_and_then_the_newest() {
        let mut index = Index::new(" FIX ");
        for thread in [
            thread("fix-a", false, 9),
            thread("fix-b", true, 1),
            thread("Fix-c", true, 2),
            thread("d", true, 3),
        ] {
            index.note(&thread);
        }
        assert_eq!(
            index.first(2),
            (vec!["Fix-c".parse().unwrap(), "fix-b".parse().unwrap()], 3)
        );
        assert_eq!(index.waiting(), 3);
    }

    #[test]
    fn a_target_is_found_however_it_is_spelt() {
        let finds = |search| Index::new(search).matches("https://github.com/acme/app/pull/17");
        assert!(finds("Acme/App#17") && finds("github.com/acme/app/pull/17/files") && !finds("acme/app/pull/1"));
    }

    #[test]
    fn a_thread_is_found_by_a_title() {
        let mut titled = thread("a", true, 0);
        titled.watches[0].current.title = Some("Retry the Upload".into());
        let mut index = Index::new("upload");
        index.note(&titled);
        index.note(&thread("b", true, 0));
        assert_eq!(index.first(9), (vec![titled.id], 1));
    }

    #[test]
    fn a_wake_is_new_once_however_it_is_delivered() {
        let wake = |id: &str, delivery| WakeView::new(id.parse().ok(), String::new(), delivery);
        let held = Delivery::Held { why: Hold::HostBusy };
        let offered = Delivery::Offered { error: None };
        let accepted = |id| {
            wake(
                id,
                Delivery::Accepted {
                    at: Timestamp::UNIX_EPOCH,
                },
            )
        };
        let mut index = Index::new("");
        let mut thread = thread("t", true, 0);
        for (wakes, is_new) in [
            (vec![wake("", held.clone())], true),
            (vec![wake("1", offered)], false),
            (vec![wake("", held)], false),
            (vec![accepted("2")], false),
            (vec![accepted("2"), accepted("3")], true),
            (vec![accepted("2"), accepted("3")], false),
        ] {
            thread.wakes = wakes;
            assert_eq!(index.note(&thread), is_new, "{:?}", thread.wakes);
        }
    }
}
