//! A ticket watch, waited on or attached, for an issue, a pull request or a discussion.

use wakeful_protocol::{Change, Spec, TicketSpec, TicketState, WatchRequest};
use wakeful_tests::github::{Association, CloseReason, Ticket};

use crate::prelude::*;

fn request(target: &str, attach: bool) -> WatchRequest {
    let mut spec = TicketSpec::new(target.parse().unwrap());
    spec.attach = attach;
    WatchRequest::new(Spec::Ticket(spec))
}

pub(crate) fn waited(ticket: &Ticket) -> WatchRequest {
    request(&ticket.url(), false)
}

fn attached(ticket: &Ticket) -> WatchRequest {
    request(&ticket.url(), true)
}

/// An issue, a pull request and a discussion, each with a rig of its own.
async fn each_kind() -> [(Rig, Ticket); 3] {
    let rigs = [Rig::new().await, Rig::new().await, Rig::new().await];
    let mut tickets = [
        rigs[0].repo.open_issue("alice", "A bug"),
        Ticket::clone(&rigs[1].repo.open_pull("A change")),
        rigs[2].repo.open_discussion("alice", "A question"),
    ]
    .into_iter();
    rigs.map(|rig| (rig, tickets.next().unwrap()))
}

/// The events to come, each as its name and then who, the title, the reason and the snippet where it has them.
pub(crate) async fn told(rig: &Rig, ticket: &Ticket) -> Vec<String> {
    use EventKind::*;
    let line = |event: &EventKind| {
        let (url, details) = match event {
            Remark(remark) => (&remark.url, vec![&remark.author, &remark.snippet]),
            Merged(change)
            | Closed(change)
            | Reopened(change)
            | ReadyForReview(change)
            | TitleChanged(change)
            | BodyEdited(change)
            | Answered(change) => {
                let Change {
                    url,
                    actor,
                    title,
                    reason,
                    snippet,
                    ..
                } = change;
                (url, vec![actor, title, reason, snippet])
            }
            other => panic!("not a change: {other:?}"),
        };
        assert_eq!(url.split('#').next().unwrap(), ticket.url());
        let details = details.into_iter().flatten().map(String::as_str);
        types([event]).into_iter().chain(details).collect::<Vec<_>>().join(", ")
    };
    rig.events().await.iter().map(line).collect()
}

#[tokio::test(start_paused = true)]
async fn one_wake_lists_each_change_to_an_issue_and_closing_does_not_end_the_watch() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    rig.start(waited(&issue)).await;
    issue.edit_title("bob", "A crash");
    issue.close_as("carol", CloseReason::NotPlanned);
    issue.edit_body("dave", "Steps");
    issue.comment("erin", "Sorry");
    let events = types(rig.wake().await.events.iter().map(|event| &event.kind));
    assert_eq!(events, ["title_changed", "closed", "body_edited", "remark"]);
    assert_eq!(rig.events_in(2 * HOUR).await, []);
    assert!(rig.view().await.waiting);
    issue.reopen("frank");
    issue.edit_title("bob", "A hang");
    assert_eq!(
        told(&rig, &issue).await,
        ["reopened, frank", "title_changed, bob, A hang"]
    );
}

#[tokio::test(start_paused = true)]
async fn edits_and_remarks_are_told_with_who_made_them() {
    for (rig, ticket) in each_kind().await {
        rig.start(request(&ticket.reference(), false)).await;
        ticket.edit_body("bob", "New <!-- hidden -->\n steps");
        let comment = ticket.comment("carol", "Seen");
        assert_eq!(
            told(&rig, &ticket).await,
            ["body_edited, bob, New steps", "remark, carol, Seen"]
        );
        comment.edit("Seen twice");
        assert_eq!(told(&rig, &ticket).await, ["remark, carol, Seen twice"]);
        comment.delete();
        rig.quiet().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_close_and_a_reopening_between_polls_are_both_told() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    rig.start(waited(&issue)).await;
    issue.close_as("bob", CloseReason::NotPlanned);
    issue.reopen("carol");
    assert_eq!(
        told(&rig, &issue).await,
        ["closed, bob, not_planned", "reopened, carol"]
    );
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_pull_request_tells_of_readiness_reviews_and_its_merge_once_and_not_of_checks() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(waited(&pull)).await;
    pull.make_draft("bob");
    pull.push().check("test").fail();
    rig.quiet().await;
    pull.make_ready("bob");
    pull.review("carol", Verdict::Approved, "Good");
    assert_eq!(
        told(&rig, &pull).await,
        ["ready_for_review, bob", "remark, carol, Good"]
    );
    pull.merge("dave");
    assert_eq!(told(&rig, &pull).await, ["merged, dave"]);
    assert_eq!(rig.events_in(2 * HOUR).await, []);
    assert_eq!(rig.watch().await.state, WatchState::Pending);
}

#[tokio::test(start_paused = true)]
async fn a_discussion_tells_of_its_title_answer_and_state_without_a_timeline() {
    let rig = Rig::new().await;
    let talk = rig.repo.open_discussion("alice", "A question");
    let comment = talk.comment("bob", "Try this");
    rig.start(waited(&talk)).await;
    for _ in 0..2 {
        comment.choose_as_answer("alice");
        assert_eq!(told(&rig, &talk).await, ["answered, alice, Try this"]);
        talk.withdraw_answer();
        rig.quiet().await;
    }
    talk.edit_title("alice", "Why?");
    talk.close_as("alice", CloseReason::Outdated);
    assert_eq!(told(&rig, &talk).await, ["closed, outdated", "title_changed, Why?"]);
    talk.reopen("alice");
    assert_eq!(told(&rig, &talk).await, ["reopened"]);
}

#[tokio::test(start_paused = true)]
async fn replies_in_a_discussion_are_remarks_and_a_placeholder_is_not() {
    let rig = Rig::new().await;
    let talk = rig.repo.open_discussion("alice", "A question");
    let oldest = talk.comment("bob", "First");
    for _ in 0..120 {
        talk.comment("bob", "old");
    }
    for _ in 0..120 {
        oldest.reply("bob", "old");
    }
    rig.start(waited(&talk)).await;
    let reply = oldest.reply("carol", "Agreed");
    oldest.reply(Author::viewer(), "Thanks");
    assert_eq!(told(&rig, &talk).await, ["remark, carol, Agreed"]);
    oldest.delete();
    assert_eq!(rig.events_in(HOUR).await, []);
    reply.edit("Not agreed");
    assert_eq!(types(&rig.events_in(HOUR).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn what_stood_at_the_start_is_only_a_baseline() {
    for (rig, ticket) in each_kind().await {
        ticket.edit_title("bob", "Renamed");
        ticket.edit_body("bob", "Edited");
        let comment = ticket.comment("bob", "Said");
        let is_discussion = ticket.url().contains("discussions");
        if is_discussion {
            comment.choose_as_answer("alice");
        }
        ticket.close("bob");
        let summary = rig.start(waited(&ticket)).await.watch.current.summary;
        assert_eq!(summary, if is_discussion { "closed, answered" } else { "closed" });
        assert_eq!(rig.events_in(2 * HOUR).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ticket_that_cannot_be_found_is_refused() {
    for (rig, ticket) in each_kind().await {
        ticket.hide();
        for target in [ticket.url(), ticket.reference()] {
            assert_eq!(
                rig.try_start(request(&target, false)).await.unwrap_err().code,
                ErrorCode::NotFound
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_accounts_own_changes_never_count() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.make_draft("bob");
    pull.close("bob");
    rig.start(waited(&pull)).await;
    pull.reopen(Author::viewer());
    pull.make_ready(Author::viewer());
    pull.edit_title(Author::viewer(), "Mine");
    pull.edit_body(Author::viewer(), "Mine");
    pull.comment(Author::viewer(), "Mine");
    assert_eq!(rig.events_in(HOUR).await, []);
    pull.edit_title("bob", "Theirs");
    pull.edit_title(Author::viewer(), "Mine again");
    assert_eq!(told(&rig, &pull).await, ["title_changed, bob, Theirs"]);
}

#[tokio::test(start_paused = true)]
async fn the_accounts_close_merge_or_answer_wakes_a_waiting_thread_and_not_an_attached_one() {
    for (attach, news) in [(false, &["answered", "closed", "merged"][..]), (true, &[])] {
        let rig = Rig::new().await;
        let (issue, talk) = (
            rig.repo.open_issue("alice", "A bug"),
            rig.repo.open_discussion("alice", "A question"),
        );
        let (pull, comment) = (rig.repo.open_pull("A change"), talk.comment("bob", "Try this"));
        for ticket in [&issue, &talk, &pull] {
            rig.start(request(&ticket.url(), attach)).await;
        }
        issue.close(Author::viewer());
        pull.merge(Author::viewer());
        comment.choose_as_answer(Author::viewer());
        let mut told = rig.news().await;
        told.sort_unstable();
        assert_eq!(told, news);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hosts_footer_is_no_part_of_the_description() {
    let footer = |badge| format!("\r\n\r\n<!-- wakeful:begin -->\n{badge}\n<!-- wakeful:end -->\n");
    for (rig, ticket) in each_kind().await {
        ticket.edit_body("alice", "Steps");
        rig.start(waited(&ticket)).await;
        for body in [
            format!("Steps{}", footer("one")),
            format!("Steps{}", footer("two")),
            " Steps ".into(),
        ] {
            ticket.edit_body(Author::bot("host"), &body);
            rig.quiet().await;
        }
        ticket.edit_body("bob", &format!("Steps{}More", footer("two")));
        assert_eq!(told(&rig, &ticket).await, ["body_edited, bob, Steps More"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_to_a_description_is_news_only_if_it_shows() {
    for (rig, ticket) in each_kind().await {
        ticket.edit_body("alice", "- [ ] Steps <!-- 1 -->");
        rig.start(waited(&ticket)).await;
        ticket.edit_body(Author::bot("notes"), "- [ ] Steps <!-- 2 -->\n\n[//]: # (two)");
        rig.quiet().await;
        ticket.edit_body("bob", "- [x] Steps <!-- 2 -->");
        assert_eq!(told(&rig, &ticket).await, ["body_edited, bob, - [x] Steps"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_strangers_reply_is_not_quoted_for_being_under_a_members_comment() {
    let rig = Rig::new().await;
    let talk = rig.repo.open_discussion("alice", "A question");
    let comment = talk.comment("bob", "Try this");
    rig.start(waited(&talk)).await;
    comment.reply(Author::user("eve", Association::None), "Unvetted");
    assert_eq!(told(&rig, &talk).await, ["remark, eve"]);
}

#[tokio::test(start_paused = true)]
async fn a_strangers_words_are_not_quoted() {
    let rig = Rig::new().await;
    let stranger = || Author::user("eve", Association::None);
    let issue = rig.repo.open_issue(stranger(), "A bug");
    rig.start(waited(&issue)).await;
    issue.edit_title(stranger(), "Unvetted");
    issue.edit_body(stranger(), "Unvetted");
    issue.comment(stranger(), "Unvetted");
    assert_eq!(
        told(&rig, &issue).await,
        ["title_changed, eve", "body_edited, eve", "remark, eve"]
    );
    issue.edit_title("bob", "Vetted");
    assert_eq!(told(&rig, &issue).await, ["title_changed, bob, Vetted"]);

    let talk = rig.repo.open_discussion("alice", "A question");
    let comment = talk.comment(stranger(), "Unvetted");
    rig.start(waited(&talk)).await;
    comment.choose_as_answer("alice");
    assert_eq!(told(&rig, &talk).await, ["answered, alice"]);
    assert!(rig.host.offered().iter().all(|wake| !wake.text.contains("Unvetted")));
}

#[tokio::test(start_paused = true)]
async fn an_attached_ticket_is_not_waited_on_and_outlasts_the_deadline_of_one_that_is() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    let hourly = |mut request: WatchRequest| {
        request.every = Some(HOUR);
        request
    };
    let watch = rig.start(hourly(attached(&issue))).await.watch;
    assert_eq!(
        (watch.attached, watch.deadline, rig.view().await.waiting),
        (true, None, false)
    );
    assert!(rig.start(request(&issue.reference(), true)).await.existing);
    assert!(!rig.start(hourly(waited(&issue))).await.existing && rig.view().await.waiting);
    assert_eq!(rig.events_in(7 * DAY - MINUTE).await, []);
    assert_eq!(rig.news().await, ["expired"]);
    assert!(!rig.view().await.waiting);
    issue.comment("bob", "Still here");
    assert_eq!(types(&rig.events_in(2 * HOUR).await), ["remark"]);
    rig.runtime.cancel(&watch.id, None).await.unwrap();
    issue.comment("bob", "Detached");
    assert_eq!(rig.events_in(2 * HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn ten_wakes_of_only_remarks_end_a_wait_and_not_an_attachment() {
    for (attach, state) in [(false, WatchState::Failed), (true, WatchState::Pending)] {
        let rig = Rig::new().await;
        let issue = rig.repo.open_issue("alice", "A bug");
        rig.start(request(&issue.url(), attach)).await;
        for round in 1..=10 {
            issue.comment("bob", "Again");
            assert_eq!(
                rig.news().await,
                ["remark", "gave_up"][..if round == 10 && !attach { 2 } else { 1 }]
            );
        }
        assert_eq!(rig.watch().await.state, state);
    }
}

#[tokio::test(start_paused = true)]
async fn eight_failed_reads_end_a_wait_and_not_an_attachment() {
    for (rig, ticket) in each_kind().await {
        rig.start(attached(&ticket)).await;
        rig.start(waited(&ticket)).await;
        ticket.hide();
        ticket.comment("bob", "Meanwhile");
        assert_eq!(types(&rig.events_in(6 * HOUR).await), ["degraded", "gave_up"]);
        assert!(!rig.view().await.waiting);
        ticket.show();
        assert_eq!(types(&rig.events_in(HOUR).await), ["remark"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_during_an_outage_catches_up_on_what_happened_since_and_no_more() {
    for (rig, ticket) in each_kind().await {
        ticket.edit_title("bob", "Before");
        ticket.edit_body("bob", "Before");
        ticket.comment("bob", "Before");
        pass(MINUTE).await;
        rig.github.fail(Fault::BadGateway);
        rig.start(waited(&ticket)).await;
        pass(5 * SECOND).await;
        ticket.comment("carol", "Since");
        ticket.close("carol");
        rig.github.heal();
        assert_eq!(
            types(&rig.events_in(HOUR).await),
            ["closed", "remark"],
            "{}",
            ticket.url()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_ticket_is_read_once_a_minute_however_many_threads_hold_it() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    for (n, seconds) in [60, 60, 70, 90, 100, 135, 300].into_iter().enumerate() {
        let mut request = request(&if n % 2 == 0 { issue.url() } else { issue.reference() }, n % 3 == 0);
        request.every = Some(seconds * SECOND);
        rig.runtime
            .start(&format!("t{n}").parse().unwrap(), request)
            .await
            .unwrap();
        pass(7 * SECOND).await;
    }
    rig.github.requests_in(20 * MINUTE).await;
    let times: Vec<_> = rig.github.log().iter().map(|request| request.at.as_second()).collect();
    assert!(
        times.len() >= 15 && times.windows(2).all(|pair| pair[1] - pair[0] >= 60),
        "{times:?}"
    );
    issue.comment("bob", "To all");
    assert_eq!(types(&rig.events_in(7 * MINUTE).await), ["remark"; 7]);
}

#[tokio::test(start_paused = true)]
async fn the_snapshot_costs_no_request_and_goes_with_the_last_watch() {
    for (rig, ticket) in each_kind().await {
        let snapshot = |target: String| rig.runtime.ticket(&target.parse().unwrap());
        assert_eq!(snapshot(ticket.url()), None);
        rig.start(attached(&ticket)).await;
        assert_eq!(snapshot(ticket.url()).unwrap().state, TicketState::Open);
        ticket.edit_title("bob", "Renamed");
        ticket.comment("bob", "Said");
        ticket.close("bob");
        pass(10 * MINUTE + SECOND).await;
        rig.github.take_log();
        let seen = snapshot(ticket.reference()).unwrap();
        assert_eq!(
            (seen.url, &*seen.title, seen.state, seen.comments),
            (ticket.url(), "Renamed", TicketState::Closed, 1)
        );
        assert!(rig.github.now().duration_since(seen.read_at) <= SignedDuration::from_mins(1));
        rig.act(ThreadAction::Stop).await;
        pass(SECOND).await;
        assert_eq!((snapshot(ticket.url()), rig.github.log()), (None, vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn fifty_tickets_of_any_kind_cost_two_requests_a_quiet_pass_and_no_write() {
    let mut rig = Rig::new().await;
    for n in 0..50 {
        let ticket = match n % 3 {
            0 => rig.repo.open_issue("alice", "A bug"),
            1 => rig.repo.open_discussion("alice", "A question"),
            _ => Ticket::clone(&rig.repo.open_pull("A change")),
        };
        ticket.comment("bob", "Said");
        rig.start(attached(&ticket)).await;
        pass(SECOND).await;
    }
    pass(2 * MINUTE).await;
    let commits = rig.store.commits();
    assert_eq!(rig.github.requests_in(10 * MINUTE).await, [(25, 1); 20]);
    rig.restart().await;
    assert_eq!(rig.github.requests_in(2 * MINUTE - SECOND).await, [(25, 1); 2]);
    assert_eq!(rig.events_in(2 * HOUR).await, []);
    assert_eq!(rig.store.commits(), commits);
}

#[tokio::test(start_paused = true)]
async fn a_restart_in_mid_wait_loses_nothing_and_repeats_nothing() {
    for attach in [false, true] {
        for (mut rig, ticket) in each_kind().await {
            rig.start(request(&ticket.url(), attach)).await;
            ticket.edit_title("bob", "Renamed");
            ticket.comment("bob", "Before");
            assert_eq!(rig.news().await, ["title_changed", "remark"]);
            rig.restart_after(HOUR, |_| ticket.close("bob")).await;
            assert_eq!((rig.news().await, rig.view().await.waiting), (vec!["closed"], !attach));
            rig.restart().await;
            assert_eq!(rig.events_in(HOUR).await, []);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_set_back_hides_no_change() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    rig.start(waited(&issue)).await;
    let back = jiff::SignedDuration::from_mins(30);
    rig.clock.jump(-back);
    rig.github.set_skew(back);
    issue.edit_title("alice", "First");
    issue.edit_title("alice", "Second");
    assert_eq!(rig.news().await, ["title_changed", "title_changed"]);
}
