//! What the page's filter finds. Every word of it must be found, in a thread or in one of its watches.

use wakeful_protocol::{Delivery, Item, ThreadView, WatchView};

use crate::attention::Concern;

pub(super) struct Search(Vec<Word>);

struct Word {
    /// In lower case.
    text: String,
    /// The same, if it spells a pull request or a ticket.
    item: Option<Item>,
}

impl Search {
    pub(super) fn new(typed: &str) -> Self {
        let word = |word: &str| Word {
            text: word.to_lowercase(),
            item: word.parse().ok(),
        };
        Self(typed.split_whitespace().map(word).collect())
    }

    /// Whether the thread matches by itself, whatever its watches are.
    pub(super) fn finds_thread(&self, thread: &ThreadView) -> bool {
        let words = thread_words(thread);
        self.0.iter().all(|word| word.is_in(&words, None))
    }

    pub(super) fn finds_watch(&self, watch: &WatchView, thread: &ThreadView, concern: Option<Concern>) -> bool {
        let words = format!("{}\n{}", thread_words(thread), watch_words(watch, concern));
        let item = watch.target.parse().ok();
        self.0.iter().all(|word| word.is_in(&words, item.as_ref()))
    }
}

impl Word {
    fn is_in(&self, words: &str, target: Option<&Item>) -> bool {
        let Some(target) = target else {
            return words.contains(&self.text);
        };
        // A number is matched whole, or #1 would find #1500.
        if let Some(sought) = &self.item
            && sought.section.is_some()
        {
            return sought.is_spelling_of(target);
        }
        match self.text.split_once(['#', '!']) {
            Some((place, number)) if number.parse::<u32>().is_ok() => {
                number == target.number.to_string() && target.repository.to_string().ends_with(place)
            }
            _ => words.contains(&self.text),
        }
    }
}

fn thread_words(thread: &ThreadView) -> String {
    let route = thread
        .live_route()
        .map(|route| format!("{}:{}", route.host, route.address));
    let words = [
        Some(thread.id.as_str()),
        thread.name.as_deref(),
        thread.project.as_deref(),
        route.as_deref(),
        Some(thread.turn.as_str()),
        Some(thread.state.as_str()),
        thread.waiting.then_some("waiting"),
        thread.error.is_some().then_some("attention"),
    ];
    joined(&words)
}

fn watch_words(watch: &WatchView, concern: Option<Concern>) -> String {
    let delivery = match &watch.delivery {
        Some(Delivery::Held { why }) => format!("held {}", why.explain()),
        Some(Delivery::Accepted { .. }) => "accepted".into(),
        Some(_) => "offered".into(),
        None => String::new(),
    };
    let words = [
        Some(watch.id.as_str()),
        Some(&watch.target),
        Some(&watch.label),
        Some(watch.kind.as_str()),
        Some(watch.state.as_str()),
        Some(&delivery),
        watch.note.as_deref(),
        watch.current.title.as_deref(),
        watch.current.directory.as_deref(),
        watch.current.checks.map(|gate| gate.as_str()),
        concern.map(Concern::words),
        concern.map(|_| "attention"),
    ];
    joined(&words)
}

fn joined(words: &[Option<&str>]) -> String {
    Vec::from_iter(words.iter().flatten().copied())
        .join("\n")
        .to_lowercase()
}

#[cfg(test)]
mod tests {
    use wakeful_protocol::{Hold, Kind, Route, Timestamp};

    use super::*;

    #[test]
    fn a_watch_is_found_by_all_that_the_page_shows_of_it() {
        let mut thread = ThreadView::new("t".parse().unwrap());
        thread.name = Some("The Invoice Fix".into());
        thread.project = Some("/src/billing".into());
        thread.route = Some(Route::new("exec", "notify"));
        let started = Timestamp::UNIX_EPOCH;
        let mut watch = WatchView::new("w".parse().unwrap(), thread.id.clone(), Kind::PullRequest, started);
        watch.target = "https://github.com/acme/app/pull/1500".into();
        watch.current.title = Some("Retry the Upload".into());
        watch.delivery = Some(Delivery::Held { why: Hold::TurnRunning });
        let finds = |typed| Search::new(typed).finds_watch(&watch, &thread, None);
        for typed in [
            "app#1500",
            "#1500",
            "Acme/App#1500",
            "github.com/acme/app/pull/1500/files",
            " UPLOAD ",
            "held",
            "billing held",
            "exec:notify",
        ] {
            assert!(finds(typed), "{typed}");
        }
        for typed in [
            "app#150",
            "web#1500",
            "https://github.com/acme/app/pull/1",
            "held failed",
        ] {
            assert!(!finds(typed), "{typed}");
        }
        assert!(Search::new("invoice fix").finds_thread(&thread) && !Search::new("held").finds_thread(&thread));
    }
}
