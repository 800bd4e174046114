//! Which threads a page shows, and which have just had news. Pure: it is handed each thread as it changes.

use std::{cmp::Reverse, collections::BTreeMap};

use wakeful_protocol::{Delivery, ThreadId, Timestamp, WakeId, WatchState};

use super::card::Card;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Attention,
    Waiting,
    /// It has an attached ticket, or a wake on its way.
    Live,
    Ended,
}

struct Entry {
    place: (Rank, Reverse<Option<Timestamp>>),
    matches: bool,
    waiting: bool,
    attention: usize,
    unsent: usize,
    accepted: Option<WakeId>,
}

#[derive(Default)]
pub(super) struct Index {
    entries: BTreeMap<ThreadId, Entry>,
}

impl Index {
    /// Takes a thread as it now stands. Says whether it has a wake that it did not have before.
    pub(super) fn note(&mut self, card: &Card) -> bool {
        let thread = &card.thread;
        let before = self.entries.remove(&thread.id);
        if thread.watches.is_empty() && thread.wakes.is_empty() && thread.error.is_none() {
            return false;
        }
        let (accepted, unsent): (Vec<_>, Vec<_>) = thread
            .wakes
            .iter()
            .partition(|wake| matches!(wake.delivery, Delivery::Accepted { .. }));
        let is_live = !unsent.is_empty() || thread.watches.iter().any(|watch| watch.state == WatchState::Pending);
        let rank = if card.attention() > 0 {
            Rank::Attention
        } else if thread.waiting {
            Rank::Waiting
        } else if is_live {
            Rank::Live
        } else {
            Rank::Ended
        };
        let entry = Entry {
            place: (rank, Reverse(thread.watches.iter().map(|watch| watch.started_at).max())),
            matches: card.is_found(),
            waiting: thread.waiting,
            attention: card.attention(),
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
        self.entries.values().filter(|entry| entry.waiting).count()
    }

    pub(super) fn attention(&self) -> usize {
        self.entries.values().map(|entry| entry.attention).sum()
    }
}

#[cfg(test)]
mod tests {
    use wakeful_protocol::{Gate, Hold, Kind, ThreadView, WakeView, WatchView};

    use super::{super::search::Search, *};

    fn card(thread: &ThreadView, search: &str) -> Card {
        Card::new(thread.clone(), &Search::new(search), Timestamp::UNIX_EPOCH)
    }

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
        let mut index = Index::default();
        for thread in [
            thread("fix-a", false, 9),
            thread("fix-b", true, 1),
            thread("Fix-c", true, 2),
            thread("d", true, 3),
        ] {
            index.note(&card(&thread, " FIX "));
        }
        assert_eq!(
            index.first(2),
            (vec!["Fix-c".parse().unwrap(), "fix-b".parse().unwrap()], 3)
        );
        assert_eq!(index.waiting(), 3);
    }

    #[test]
    fn what_needs_attention_comes_first_and_is_counted_whatever_the_filter() {
        let mut red = thread("red", false, 0);
        red.watches[0].current.checks = Some(Gate::Failed);
        let mut index = Index::default();
        index.note(&card(&red, ""));
        index.note(&card(&thread("new", true, 9), ""));
        assert_eq!(index.first(1), (vec![red.id.clone()], 2));
        index.note(&card(&red, "new"));
        assert_eq!((index.first(9).1, index.attention()), (1, 1));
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
        let mut index = Index::default();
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
            assert_eq!(index.note(&card(&thread, "")), is_new, "{:?}", thread.wakes);
        }
    }
}
