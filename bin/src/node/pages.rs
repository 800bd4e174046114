//! Cuts a listing of threads into pages.

use prost::Message;
use wakeful_protocol::grpc::v1;

use super::size;

const DEFAULT_PAGE_THREADS: usize = 100;
const MAX_PAGE_BYTES: usize = size::MAX_ANSWER_BYTES;

/// The most threads that a request wants.
pub(super) fn limit(request: &v1::ListThreadsRequest) -> usize {
    match request.page_size {
        0 => DEFAULT_PAGE_THREADS,
        size => size as usize,
    }
}

/// As many of `threads` as fit in a page, and at least one.
pub(super) fn fill(threads: impl IntoIterator<Item = v1::Thread>) -> v1::ListThreadsResponse {
    let mut page = v1::ListThreadsResponse::default();
    let mut bytes = 0;
    for mut thread in threads {
        thread.wakes.clear();
        bytes += thread.encoded_len();
        if bytes > MAX_PAGE_BYTES && !page.threads.is_empty() {
            break;
        }
        page.next_page_token.clone_from(&thread.id);
        page.threads.push(thread);
    }
    page
}

/// One page from those of several nodes. It ends where the first of them does, since that node may have more.
pub(super) fn merge(pages: Vec<v1::ListThreadsResponse>, limit: usize) -> v1::ListThreadsResponse {
    let ends = pages.iter().filter_map(|page| page.threads.last());
    let end = ends.map(|thread| thread.id.clone()).min().unwrap_or_default();
    let mut threads = Vec::from_iter(pages.into_iter().flat_map(|page| page.threads));
    threads.retain(|thread| thread.id <= end);
    threads.sort_by(|one, other| one.id.cmp(&other.id));
    threads.dedup_by(|one, other| one.id == other.id);
    fill(threads.into_iter().take(limit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread(id: &str, bytes: usize) -> v1::Thread {
        v1::Thread {
            id: id.into(),
            name: Some("x".repeat(bytes)),
            ..Default::default()
        }
    }

    #[test]
    fn a_page_stops_at_its_size_and_always_makes_progress() {
        let half = MAX_PAGE_BYTES / 2;
        assert_eq!(
            fill([thread("a", 1), thread("b", half), thread("c", half)]).next_page_token,
            "b"
        );
        assert_eq!(fill([thread("a", 3 * half), thread("b", 1)]).next_page_token, "a");
        assert_eq!(fill([]).next_page_token, "");
    }

    #[test]
    fn merged_pages_skip_nothing_that_a_node_has_yet_to_list() {
        let pages = |ids: [&str; 3]| ids.map(|ids| fill(ids.split_whitespace().map(|id| thread(id, 0))));
        assert_eq!(merge(pages(["a c", "b e f", ""]).into(), 9), pages(["a b c"; 3])[0]);
        assert_eq!(merge(pages(["a c", "b e f", ""]).into(), 2).next_page_token, "b");
        assert_eq!(merge(pages([""; 3]).into(), 9), fill([]));
    }
}
