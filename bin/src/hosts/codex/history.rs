//! What a thread's past shows: whether a wake has reached it, and whether its user has interrupted it.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use wakeful_protocol::{ThreadView, Wake};

use super::daemon::{Daemon, Failure};

const PAGE: u32 = 25;
/// The seconds that Codex may take to record the message which began a turn.
const RECORDING_LAG: i64 = 30;

/// A thread's turns since its oldest watch started, newest first.
pub(super) struct History(Vec<Turn>);

/// Times are in whole seconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Turn {
    id: String,
    status: String,
    started_at: Option<i64>,
    completed_at: Option<i64>,
    /// Only its first message and its last.
    items: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    client_id: Option<String>,
}

impl Item {
    fn is(&self, wake: &Wake) -> bool {
        self.client_id.as_deref() == Some(wake.id.as_str())
    }
}

impl History {
    pub(super) fn began_a_turn(&self, wake: &Wake) -> bool {
        self.0.iter().flat_map(|turn| &turn.items).any(|item| item.is(wake))
    }

    pub(super) fn running_turn(&self) -> Option<&str> {
        self.0
            .first()
            .filter(|turn| turn.status == "inProgress")
            .map(|turn| &*turn.id)
    }

    /// Whether a message has left the queue, and is not yet to be seen in its turn.
    pub(super) fn is_unsettled(&self, now: i64) -> bool {
        self.0.first().is_some_and(|turn| {
            let is_new = turn.started_at.is_none_or(|start| now - start < RECORDING_LAG);
            turn.items.is_empty() && turn.completed_at.is_none() && is_new
        })
    }

    /// Watches that started before this second were there when the user last interrupted a turn.
    pub(super) fn interrupted_before(&self) -> Option<i64> {
        // A turn that a crash cut short is "interrupted" too, but has no end.
        let at = self
            .0
            .iter()
            .position(|turn| turn.status == "interrupted" && turn.completed_at.is_some())?;
        let end = self.0[at].completed_at?;
        // A watch from that very second is the interrupted turn's, unless another turn had begun.
        let is_shared = self.0[..at].iter().any(|later| later.started_at == Some(end));
        Some(if is_shared { end } else { end + 1 })
    }
}

impl Daemon {
    pub(super) async fn history(&mut self, view: &ThreadView) -> Result<History, Failure> {
        let since = view
            .watches
            .iter()
            .map(|watch| watch.started_at.as_second())
            .min()
            .unwrap_or(0);
        let is_older = |turn: &Turn| turn.started_at.is_some_and(|start| start < since);
        Ok(History(
            self.pages("thread/turns/list", json!({ "threadId": view.id }), is_older)
                .await?,
        ))
    }

    /// Whether a wake that was steered into `turn` has been read there.
    pub(super) async fn turn_holds(&mut self, turn: &str, wake: &Wake) -> Result<bool, Failure> {
        #[derive(Deserialize)]
        struct Entry {
            item: Item,
        }
        let params = json!({ "threadId": wake.thread, "turnId": turn, "sortDirection": "desc" });
        let is_wake = |entry: &Entry| entry.item.is(wake);
        Ok(self
            .pages("thread/items/list", params, is_wake)
            .await?
            .iter()
            .any(is_wake))
    }

    /// The wake's id in the thread's queue, if it is there.
    pub(super) async fn queued(&mut self, wake: &Wake) -> Result<Option<Value>, Failure> {
        let is_wake = |entry: &Value| entry["clientUserMessageId"] == wake.id.as_str();
        let queue = self
            .pages("thread/queue/list", json!({ "threadId": wake.thread }), is_wake)
            .await?;
        Ok(queue.into_iter().find(is_wake).map(|mut entry| entry["id"].take()))
    }

    /// Reads a list to its end, or to the page with an entry that `is_enough`.
    async fn pages<T: DeserializeOwned>(
        &mut self,
        method: &'static str,
        mut params: Value,
        is_enough: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page<T> {
            data: Vec<T>,
            next_cursor: Option<Value>,
        }
        params["limit"] = PAGE.into();
        let mut entries = Vec::new();
        loop {
            let Page { data, next_cursor } = self.call(method, params.clone()).await?;
            let goes_on = !data.is_empty() && !data.iter().any(&is_enough);
            entries.extend(data);
            match next_cursor.filter(|cursor| goes_on && *cursor != params["cursor"]) {
                Some(cursor) => params["cursor"] = cursor,
                None => return Ok(entries),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(turns: &[(&str, i64, Option<i64>)]) -> History {
        let turn = |&(status, start, completed_at): &(&str, _, _)| Turn {
            id: String::new(),
            status: status.into(),
            started_at: Some(start),
            completed_at,
            items: Vec::new(),
        };
        History(turns.iter().map(turn).collect())
    }

    #[test]
    fn a_crash_is_not_an_interrupt() {
        assert_eq!(
            history(&[("interrupted", 10, None), ("completed", 1, Some(2))]).interrupted_before(),
            None
        );
    }

    #[test]
    fn an_interrupt_spares_the_watches_of_the_next_turn() {
        let interrupted = ("interrupted", 1, Some(5));
        assert_eq!(
            history(&[("completed", 9, Some(9)), interrupted]).interrupted_before(),
            Some(6)
        );
        assert_eq!(
            history(&[("completed", 5, Some(9)), interrupted]).interrupted_before(),
            Some(5)
        );
    }

    #[test]
    fn a_turn_with_no_message_is_unsettled_only_for_a_while() {
        let starting = history(&[("interrupted", 10, None)]);
        assert!(starting.is_unsettled(11) && !starting.is_unsettled(10 + RECORDING_LAG));
    }
}
