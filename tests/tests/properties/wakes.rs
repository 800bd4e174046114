//! No text that goes into a wake can forge a line of it, or push it past its size.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, sample::select};
use wakeful_actors::News;
use wakeful_protocol::{
    Access, Change, Check, CiSpec, CmdSpec, CommandLine, Deadline, EventKind, GiveUp, Kind, OutputSpec, Reaction,
    Remark, Spec, TicketSpec, Timestamp, Turn, Wake, WatchRequest, WatchView,
};
use wakeful_tests::{
    github::{Author, Emoji, Level, Verdict},
    sim::*,
};

use crate::{hostile, reader::assert_unforged, seeded};

/// Every event that carries other people's text, with `a` and `b` in those places.
fn events(a: &str, b: &str) -> Vec<EventKind> {
    use EventKind::*;
    let (a, b) = (|| a.to_owned(), || b.to_owned());
    let checks = || {
        let mut check = Check::new(a(), Some(format!("https://ci.example/{}", b())), "failure".into());
        check.workflow = Some(b());
        check.step = Some(b());
        check.log = Some(a());
        vec![check]
    };
    let mut remark = self::Remark::default();
    remark.author = Some(a());
    remark.url = b();
    remark.snippet = Some(a());
    remark.path = Some(b());
    let mut reply = remark.clone();
    reply.body = Some(a());
    reply.line = Some(7);
    reply.reply_to = Some(b());
    let mut edit = remark.clone();
    edit.edited = true;
    edit.added = Some(b());
    edit.body = Some(b() + "\n" + &a());
    let mut reaction = self::Reaction::default();
    reaction.author = a();
    reaction.content = b();
    reaction.url = b();
    reaction.head = a();
    let mut merged = Change::new(Some(a()), b());
    merged.commit = Some(a());
    let [mut titled, mut closed, mut edited] = [(); 3].map(|()| Change::new(Some(b()), a()));
    titled.title = Some(a());
    closed.reason = Some(a());
    edited.snippet = Some(a());
    vec![
        ChecksFailed {
            head: b(),
            checks: checks(),
        },
        CheckFinished {
            head: b(),
            checks: checks(),
        },
        ChecksPassed { head: a() },
        NoChecks {
            head: b(),
            missing: vec![a(), b()],
        },
        Remark(remark),
        Remark(reply),
        Remark(edit),
        Reaction(reaction),
        Ready { head: a() },
        Merged(merged),
        Conflict { base: a() },
        Behind { base: a() },
        QueueRemoved {
            cause: Some(a()),
            url: Some(b()),
        },
        Degraded { cause: a() },
        TitleChanged(titled),
        Closed(closed),
        BodyEdited(edited),
        Output { text: a() },
        Exited { code: 1, text: a() },
        GaveUp {
            reason: GiveUp::Failures,
            cause: a(),
        },
    ]
}

/// What an agent wrote when it started its watches.
#[derive(Clone, Debug)]
struct Own {
    note: String,
    label: String,
    command: String,
}

fn within(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The wakes of one held turn, in which every kind of watch meets `texts` and then runs into its deadline.
async fn wakes_from(own: &Own, texts: &[String]) -> Vec<Wake> {
    let (rig, text) = (Rig::new().await, &texts[0]);
    let (pull, issue, commit) = (
        rig.repo.open_pull(text),
        rig.repo.open_issue("alice", text),
        rig.repo.push("main"),
    );
    rig.repo.require(&[text]);
    // No process can be given a NUL, so a start refuses one.
    let command = |name| {
        CommandLine::new(
            [format!("{name} {}", within(&own.command.replace('\0', ""), 1000))],
            "/",
        )
    };
    let [prints, fails, exits, waits] = ["prints", "fails", "exits", "waits"].map(command);
    let mut labelled = OutputSpec::new(prints.clone());
    labelled.label = Some(own.label.chars().take(200).collect());
    let specs = [
        pr(&pull).spec,
        Spec::Ticket(TicketSpec::new(issue.url().parse().unwrap())),
        Spec::Ci(CiSpec::new("acme/app".parse().unwrap(), commit.sha())),
        Spec::Output(labelled),
        Spec::Output(OutputSpec::new(fails.clone())),
        Spec::Cmd(CmdSpec::new(exits.clone())),
        Spec::Cmd(CmdSpec::new(waits.clone())),
    ];
    for probe in [&exits, &waits] {
        rig.commands.set(&probe.to_string(), exit(1, text, text));
    }
    for spec in specs {
        let mut request = WatchRequest::new(spec);
        request.every = Some(MINUTE);
        request.deadline = Deadline::After(10 * MINUTE);
        request.note = Some(within(&own.note, 1024).into());
        request.assume_access = Access::Full;
        rig.start(request).await;
    }
    for (command, ran) in [
        (prints, exit(0, within(text, 4096), "")),
        (fails, exit(2, "", text)),
        (exits, exit(0, text, text)),
    ] {
        rig.commands.set(&command.to_string(), ran);
    }
    commit.check(text);
    for (index, text) in texts.iter().enumerate() {
        let name = format!("{index}{text}");
        pull.head().check(&name).fail_in(text, text);
        let job = commit.app_suite("scanner").job(&name);
        job.summarise(text, text);
        if index % 2 == 1 {
            job.annotate(Level::Failure, text, 1, text);
        }
        job.fail();
        let review = pull.review("bob", Verdict::ChangesRequested, text);
        review.comment_on_line(text, 7, text).reply("carol", text);
        issue.comment("bob", text);
    }
    pull.request_review(text.as_str());
    pull.review(text.as_str(), Verdict::ChangesRequested, "no");
    pull.react(Author::bot(text), Emoji::Eyes);
    pull.enqueue()
        .workflow_on(text, "merge_group")
        .job(text)
        .fail_in(text, text);
    pull.eject("failed_checks");
    issue.edit_title("alice", &format!("Now {text}"));
    issue.edit_body("alice", text);
    // Each watch's news alone first, and then all the endings together.
    let mut wakes = rig.wakes_in(9 * MINUTE).await;
    rig.set(Turn::Running).await;
    pass(2 * MINUTE).await;
    rig.set(Turn::Idle).await;
    wakes.extend(rig.wakes_in(MINUTE).await);
    wakes
}

fn assert_safe_through_the_runtime(own: &Own, texts: &[String]) -> Vec<Wake> {
    let tokio = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    let wakes = tokio.block_on(wakes_from(own, texts));
    for wake in &wakes {
        assert!(wake.text.len() <= 16 * 1024, "{} bytes", wake.text.len());
        assert_unforged(
            &wake.text,
            wake.events
                .iter()
                .map(|event| &event.watch)
                .collect::<BTreeSet<_>>()
                .len(),
        );
    }
    let told = types(wakes.iter().flat_map(|wake| &wake.events).map(|event| &event.kind));
    for expected in [
        "checks_failed",
        "remark",
        "title_changed",
        "exited",
        "gave_up",
        "expired",
    ] {
        assert!(told.contains(&expected), "no {expected} in {told:?}");
    }
    wakes
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_wording_keeps_any_text_in_its_place(a in hostile::text(), b in hostile::text(), kind in select(Kind::ALL)) {
        let mut watch = WatchView::new("w".parse().unwrap(), "t".parse().unwrap(), kind, Timestamp::UNIX_EPOCH);
        watch.label = a.clone();
        watch.target = b.clone();
        watch.note = Some(b.clone());
        let mut queued = Check::new(a.clone(), Some(b.clone()), "failure".into());
        queued.log = Some(b.clone());
        watch.current.title = Some(b.clone());
        watch.current.base = Some(a.clone());
        watch.current.queue_checks = vec![queued];
        // One event a section, so that no list is cut short.
        let news: Vec<_> = events(&a, &b).into_iter().map(|event| News::new(watch.clone(), vec![event])).collect();
        assert_unforged(&News::default_text(&news), news.len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 20, ..seeded(12) })]

    #[test]
    fn a_wake_is_bounded_and_unforged_whatever_anyone_wrote(
        (note, label, command) in (hostile::text(), hostile::text(), hostile::text()),
        texts in vec(hostile::text(), 1..12),
    ) {
        assert_safe_through_the_runtime(&Own { note, label, command }, &texts);
    }
}

#[test]
fn the_bulkiest_text_leaves_the_closing_notice_intact() {
    let wide = "𝕨".repeat(1024);
    let own = Own {
        note: wide.clone(),
        label: wide.clone(),
        command: wide.clone(),
    };
    // Backticks cost three times their length, in the output and its two fences.
    for text in [wide, "`".repeat(4096)] {
        let wakes = assert_safe_through_the_runtime(&own, &vec![text; 12]);
        assert!(
            wakes.iter().any(|wake| wake.text.len() > 12 * 1024),
            "some wake comes near the limit"
        );
    }
}
