//! What is told, and how many pages it takes, against a list that is paged as GitHub pages comments.

use std::{cmp::Reverse, collections::BTreeMap};

use super::*;
use crate::{List, Version};

const PAGE: usize = 100;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn entry(number: i64, second: i64) -> Entry {
    let post = Post {
        url: number.to_string(),
        published: at(second),
        ..Post::default()
    };
    Entry {
        node: number.to_string(),
        version: Version::new(None, "", false),
        rank: at(second),
        children: 0,
        placeholder: false,
        post,
    }
}

fn listing(entries: &[Entry], pages: usize) -> Listing<Entry> {
    let nodes = entries.iter().take(pages * PAGE).cloned().map(Some).collect();
    let more = entries.len() > pages * PAGE;
    let mut listing = Listing::new(entries.len() as i64, Some(nodes), more, Some(String::new()), Some).unwrap();
    listing.pages = pages;
    listing
}

fn told(seen: &mut Seen, lists: Vec<List>) -> String {
    let name = |(post, edit): (&Post, bool)| format!("{}{}", post.url, if edit { " edited" } else { "" });
    seen.advance(&Remarks { lists })
        .posts
        .into_iter()
        .map(name)
        .collect::<Vec<_>>()
        .join(", ")
}

/// A list of comments, and a watch that has taken its baseline.
struct Scene {
    comments: BTreeMap<i64, Entry>,
    seen: Option<Seen>,
    /// As of the last read.
    unread: usize,
}

impl Scene {
    /// Comments `1..=count`, written `step` seconds apart.
    fn new(count: i64, step: i64) -> Self {
        let mut scene = Self {
            comments: (1..=count).map(|n| (n, entry(n, n * step))).collect(),
            seen: None,
            unread: 0,
        };
        scene.read(false);
        scene
    }

    fn add(&mut self, number: i64, second: i64) {
        self.comments.insert(number, entry(number, second));
    }

    fn edit(&mut self, number: i64, second: i64, body: &str) {
        let entry = self.comments.get_mut(&number).unwrap();
        entry.rank = at(second);
        entry.post.edited = Some(at(second));
        entry.version = Version::new(entry.post.edited, body, false);
    }

    /// The pages that were read, and what was told.
    fn read(&mut self, afresh: bool) -> (usize, String) {
        let mut entries: Vec<_> = self.comments.values().rev().cloned().collect();
        entries.sort_by_key(|entry| Reverse(entry.rank));
        let (id, mut pages) = (ListId::COMMENTS, 1);
        while needs_page(id, &listing(&entries, pages), &[self.seen.as_ref()], afresh) {
            pages += 1;
        }
        let (seen, lists) = (
            self.seen.get_or_insert_default(),
            vec![List {
                id,
                listing: listing(&entries, pages),
            }],
        );
        self.unread = seen.clone().advance(&Remarks { lists: lists.clone() }).unread;
        (pages, told(seen, lists))
    }

    #[track_caller]
    fn expect(&mut self, pages: usize, news: &str) {
        assert_eq!(self.read(false), (pages, news.into()));
    }

    #[track_caller]
    fn expect_quiet(&mut self) {
        let before = self.seen.clone();
        self.expect(1, "");
        assert_eq!(self.read(true).1, "");
        assert_eq!(self.seen, before);
    }
}

#[test]
fn remarks_and_edits_in_one_second_are_each_told_once() {
    let mut scene = Scene::new(250, 0);
    scene.add(251, 0);
    scene.add(252, 0);
    scene.expect(1, "251, 252");
    for body in ["one", "two"] {
        scene.edit(7, 1, body);
        scene.expect(1, "7 edited");
    }
    scene.expect_quiet();
}

#[test]
fn a_remark_that_shows_late_is_paged_for() {
    let mut scene = Scene::new(350, 1);
    scene.add(351, 200);
    scene.expect(2, "351");
    scene.expect_quiet();
}

#[test]
fn a_deletion_is_no_news_and_hides_no_late_remark() {
    let mut scene = Scene::new(250, 1);
    scene.comments.remove(&9);
    scene.expect(3, "");
    scene.add(251, 5);
    scene.expect(3, "251");
    scene.expect_quiet();
}

#[test]
fn a_reread_finds_a_late_remark_that_a_deletion_cancelled_out() {
    let mut scene = Scene::new(250, 1);
    scene.comments.remove(&9);
    scene.add(251, 5);
    assert_eq!(scene.read(true), (3, "251".into()));
}

#[test]
fn a_remark_that_vanishes_and_returns_is_not_told_again() {
    let mut scene = Scene::new(3, 1);
    scene.comments.remove(&2);
    scene.expect(1, "");
    scene.add(2, 2);
    scene.expect(1, "");
}

#[test]
fn more_edits_than_fit_a_page_are_all_told() {
    let mut scene = Scene::new(350, 1);
    for number in 1..=150 {
        scene.edit(number, 999, "new");
    }
    let (pages, news) = scene.read(false);
    assert_eq!((pages, news.matches("edited").count()), (2, 150));
}

#[test]
fn a_long_history_stays_seen_and_complete() {
    for step in [0, 1] {
        let mut scene = Scene::new(1200, step);
        scene.expect_quiet();
        scene.add(1201, 1200 * step);
        scene.expect(1, "1201");
        scene.expect_quiet();
        scene.comments.retain(|number, _| !(500..520).contains(number));
        scene.expect(10, "");
        scene.edit(3, 5000, "new");
        scene.expect(1, "3 edited");
        scene.expect_quiet();
        scene.comments.retain(|number, _| *number < 600);
        scene.expect(6, "");
    }
}

#[test]
fn an_old_remark_that_moves_up_is_told_only_if_the_total_grew() {
    let mut scene = Scene::new(1200, 1);
    scene.comments.get_mut(&5).unwrap().rank = at(2000);
    scene.expect(1, "");
    scene.comments.insert(
        1201,
        Entry {
            rank: at(2001),
            ..entry(1201, 6)
        },
    );
    scene.expect(1, "1201");
}

#[test]
fn a_burst_of_more_than_ten_pages_is_counted_and_the_next_remark_is_heard() {
    for (known, new, step) in [
        (0, 1000, 1),
        (0, 1001, 1),
        (5, 1000, 1),
        (5, 1100, 1),
        (5, 1100, 0),
        (1200, 1100, 1),
    ] {
        let mut scene = Scene::new(known, step);
        for number in known + 1..=known + new {
            scene.add(number, number * step);
        }
        assert_eq!(scene.read(false).1.split(", ").count(), 1000);
        assert_eq!(scene.unread, new as usize - 1000, "{known} + {new}");
        scene.expect_quiet();
        scene.add(5000, 5000);
        scene.expect(1, "5000");
    }
}

#[test]
fn paging_goes_on_until_every_watch_is_satisfied() {
    let scene = Scene::new(250, 1);
    let entries: Vec<_> = scene.comments.values().rev().cloned().collect();
    let needs = |watches: &[_]| needs_page(ListId::COMMENTS, &listing(&entries, 1), watches, false);
    let current = scene.seen.as_ref();
    assert!(!needs(&[current, current]));
    assert!(needs(&[current, None]));
    assert!(needs(&[current, Scene::new(20, 1).seen.as_ref()]));
}

#[test]
fn deleted_remarks_are_not_remembered_without_limit() {
    let mut scene = Scene::new(1000, 1);
    scene.comments = (1001..=1010).map(|number| (number, entry(number, number))).collect();
    scene.read(false);
    scene.comments.remove(&1001);
    scene.expect(1, "");
    assert_eq!(scene.seen.unwrap().posts.len(), 9);
}

#[test]
fn a_review_is_told_with_its_children_and_again_when_dismissed() {
    let (mut seen, mut review) = (
        Seen::default(),
        Entry {
            children: 1,
            ..entry(1, 1)
        },
    );
    let reviews = |review: &Entry| List {
        id: ListId::REVIEWS,
        listing: listing(std::slice::from_ref(review), 1),
    };
    let children = List {
        id: review.child_list(),
        listing: listing(&[entry(2, 1)], 1),
    };
    assert!(needs_children(&review, &[Some(&seen)], false));
    assert_eq!(told(&mut seen, vec![reviews(&review), children]), "1, 2");

    assert!(!needs_children(&review, &[Some(&seen)], false));
    assert!(needs_children(&review, &[Some(&seen)], true));
    assert!(needs_children(&review, &[Some(&seen), None], false));
    assert!(needs_children(
        &Entry {
            children: 2,
            ..review.clone()
        },
        &[Some(&seen)],
        false
    ));

    review.version = Version::new(None, "", true);
    assert_eq!(told(&mut seen, vec![reviews(&review)]), "1");
    assert_eq!(told(&mut seen, vec![reviews(&review)]), "");
}

#[test]
fn the_stored_form_does_not_change() {
    let mut scene = Scene::new(1, 1);
    scene.edit(1, 2, "new");
    scene.expect(1, "1 edited");
    let stored = r#"{"posts":[[7335560060985733464,6609395084]],"lists":[[0,{"total":1}]]}"#;
    assert_eq!(serde_json::to_string(&scene.seen).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Option<Seen>>(stored).unwrap(), scene.seen);

    let format_1 = r#"{"posts":[[7335560060985733464,2314427788]],"lists":[[0,{"total":1}]]}"#;
    scene.seen = serde_json::from_str(format_1).unwrap();
    scene.expect(1, "");
    assert_eq!(serde_json::to_string(&scene.seen).unwrap(), stored);
}

#[test]
fn a_deleted_placeholder_is_not_told_but_its_replies_are() {
    let parent = Entry {
        children: 1,
        placeholder: true,
        ..entry(1, 1)
    };
    let replies = List {
        id: parent.child_list(),
        listing: listing(&[entry(2, 2)], 1),
    };
    let comments = List {
        id: ListId::COMMENTS,
        listing: listing(&[parent], 1),
    };
    assert_eq!(told(&mut Seen::default(), vec![comments, replies]), "2");
}

#[test]
fn a_stamp_of_format_1_is_the_same_version_and_is_then_replaced() {
    let edit = xxhash_rust::xxh3::xxh3_64_with_seed(b"two <!-- a -->", 5) as u32;
    let stored = |scene: &Scene| {
        let posts = [(scene.comments[&1].id(), 0), (scene.comments[&2].id(), edit << 1)];
        serde_json::from_value(serde_json::json!({ "posts": posts, "lists": [[0, { "total": 2 }]] })).unwrap()
    };
    let mut scene = Scene::new(2, 1);
    scene.edit(2, 5, "two <!-- a -->");
    scene.seen = stored(&scene);
    scene.expect(1, "");
    scene.edit(1, 6, "<!-- b -->");
    scene.edit(2, 7, "two <!-- b -->");
    scene.expect(1, "");

    scene.edit(1, 8, "one");
    scene.edit(2, 9, "three");
    scene.seen = stored(&scene);
    scene.expect(1, "1 edited, 2 edited");
}
