use super::*;

const EXIT: &str = "##[error]Process completed with exit code 1.";

fn pick_in_chunks(log: &[u8], size: usize) -> String {
    let mut picker = LogPicker::default();
    for chunk in log.chunks(size) {
        picker.push(chunk);
    }
    let picked = picker.finish();
    assert!(picked.len() <= MAX_LOG_BYTES, "{} bytes", picked.len());
    picked
}

fn pick(log: &str) -> String {
    pick_in_chunks(log.as_bytes(), usize::MAX)
}

fn step(command: &str, output: &str) -> String {
    format!(
        "##[group]Run {command}\n\x1b[36;1m{command}\x1b[0m\nshell: bash\nenv:\n  MODE: ci\n##[endgroup]\n{output}\n"
    )
}

/// A log as the runner writes it, with set-up before the steps and clean-up after them.
fn job(steps: &[String]) -> String {
    let log = format!(
        "Runner image\n{}Post job cleanup.\nerror: no cache to save\n",
        steps.concat()
    );
    log.lines()
        .map(|line| format!("\u{feff}2026-01-02T03:04:05.1234567Z {line}\r\n"))
        .collect()
}

/// Lines that differ in their letters, each the template with a name in place of `{}`.
fn many(template: &str, count: usize) -> String {
    let name = |n: usize| {
        n.to_string()
            .bytes()
            .map(|digit| char::from(digit - b'0' + b'g'))
            .collect::<String>()
    };
    (0..count).map(|n| template.replace("{}", &name(n)) + "\n").collect()
}

fn buried(failure: &str) -> String {
    let chatter = many("built part {} of the site", 600) + &many("test handles_error_{} ... ok", 300);
    job(&[step("make check", &format!("{chatter}{failure}\n{chatter}{EXIT}"))])
}

#[test]
fn a_short_failed_step_is_given_whole_and_alone() {
    let log = job(&[
        step("make deps", "error: mirror is down"),
        step("make test", &format!("one\n\ntwo\n{EXIT}")),
    ]);
    assert_eq!(pick(&log), format!("Run make test\none\n\ntwo\n{EXIT}"));
}

#[test]
fn a_short_plain_output_comes_back_unchanged() {
    let full = "x".repeat(MAX_LOG_BYTES);
    for output in ["", "\n", "done", "a\na\n\n\n\tb  \n", "grep '^[[:alpha:]]' é\n", &full] {
        assert_eq!(pick(output), output);
    }
}

#[test]
fn only_what_a_terminal_would_show_is_kept() {
    let cases = [
        ("\x1b[1;31mred\x1b[0m\x1b(B", "red"),
        ("^[[31mred^[[0m", "red"),
        ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x07", "link"),
        ("10%\r50%\r100%\r\x1b[0m\n", "100%\n"),
        ("a\u{202e}b\0c\u{85}d\u{2028}e\u{feff}", "abcde"),
    ];
    for (output, shown) in cases {
        assert_eq!(pick(output), shown);
    }
}

#[test]
fn a_cause_far_above_the_end_is_shown_with_its_context() {
    let failures = [
        "    def test_sum():\n>       assert total() == 4\nE       assert 3 == 4\n\ntest_cart.py:9: AssertionError",
        "Traceback (most recent call last):\n  File \"cart.py\", line 3, in total\n    prices[sku]\nKeyError: 'hat'",
        "error[E0425]: cannot find value `sku`\n --> src/cart.rs:3:5\n  |\n3 |     sku\n  |     ^^^",
        "thread 'total' panicked at src/cart.rs:9:5:\nassertion `left == right` failed\n  left: 3\n right: 4",
        "    cart_test.go:9: total is 3\n--- FAIL: TestTotal (0.00s)",
        "  ● cart › adds up\n\n    Expected: 4\n    Received: 3\n\n      at it (cart.test.js:9:3)",
        "/app/cart.js\n  3:7  error  'sku' is never read  no-unused-vars",
        "[ERROR] /app/Cart.java:[3,9] cannot find symbol\n  symbol: variable sku",
        "cart.o: in function `total':\ncart.c:3: undefined reference to `price'",
        "  1) Cart adds up\n     Failure/Error: expect(total).to eq(4)\n     # ./spec/cart_spec.rb:9",
        "│ Error: Unsupported argument\n│\n│   on main.tf line 3:\n│    3:   colour = 1",
        "Diff in /app/src/cart.rs:3:\n-fn total(){\n+fn total() {",
        "run.sh: line 3: 71 Segmentation fault (core dumped) ./cart",
    ];
    for failure in failures {
        let picked = pick(&buried(failure));
        assert!(picked.contains(failure), "{failure}\nis not in\n{picked}");
        assert!(
            picked.starts_with("Run make check\n…\n") && picked.ends_with(EXIT),
            "{picked}"
        );
        assert!(!picked.contains("... ok"), "{picked}");
    }
}

#[test]
fn a_long_plain_output_keeps_its_cause_and_its_end() {
    let picked = pick(&format!("{0}fatal: bad object\n{0}bye\n", many("copied {}", 2000)));
    assert!(
        picked.starts_with("…\n") && picked.contains("fatal: bad object") && picked.ends_with("bye"),
        "{picked}"
    );
}

#[test]
fn a_flood_of_errors_keeps_the_first_the_odd_one_and_the_count() {
    let flood = many("src/{}.c:1:1: error: unknown type name", 3000);
    let picked = pick(&format!(
        "a.h:1:1: error: stray brace\n{flood}6001 errors generated.\n{flood}ld: fatal: no input\n"
    ));
    for wanted in ["stray brace", "6001 errors generated.", "no input"] {
        assert!(picked.contains(wanted), "{wanted} is not in\n{picked}");
    }
}

#[test]
fn a_later_step_that_fails_too_does_not_hide_the_first() {
    let upload = format!("{}##[error]No report to upload", many("error: no file {}", 500));
    let picked = pick(&job(&[
        step("make test", &format!("3 is not 4\n{EXIT}")),
        step("upload", &upload),
    ]));
    assert!(
        picked.starts_with(&format!("Run make test\n3 is not 4\n{EXIT}\n…\n")),
        "{picked}"
    );
    assert!(picked.ends_with("No report to upload"), "{picked}");
}

#[test]
fn a_failure_between_two_others_is_shown() {
    let steps = ["optional", "needed", "report"].map(|name| step(name, &format!("{name} broke\n{EXIT}")));
    assert!(pick(&job(&steps)).contains("needed broke"));
}

#[test]
fn a_step_that_only_passes_on_a_verdict_brings_the_step_that_counted_failures() {
    let picked = pick(&job(&[
        step("make test || true", "FAIL total\n1 failed"),
        step("exit 1", EXIT),
    ]));
    assert_eq!(
        picked,
        format!("Run make test || true\nFAIL total\n1 failed\n…\nRun exit 1\n{EXIT}")
    );
}

#[test]
fn a_log_without_an_error_gives_its_last_step() {
    assert_eq!(
        pick(&job(&[step("make deps", "fetched"), step("make test", "waiting")])),
        "Run make test\nwaiting"
    );
}

#[test]
fn a_programs_own_group_is_not_a_step() {
    let picked = pick(&job(&[step(
        "./ci",
        &format!("##[group]Run tests\n3 is not 4\n##[endgroup]\n{EXIT}"),
    )]));
    assert_eq!(picked, format!("Run ./ci\nRun tests\n3 is not 4\n{EXIT}"));
}

#[test]
fn repeats_are_collapsed() {
    assert_eq!(pick(&"retrying\n".repeat(1000)), "retrying [1000 times]");
}

#[test]
fn no_cut_leaves_part_of_a_token() {
    let secret = "q7Zx".repeat(9);
    let around_cuts = (250..330).chain(960..1030).chain(16_330..16_390);
    for offset in around_cuts {
        for token in [format!("ghp_{secret}"), format!("https://me:{secret}@host")] {
            let padding = if offset < 2000 {
                " ".repeat(offset)
            } else {
                "\0".repeat(offset)
            };
            let picked = pick(&format!("##[error]{padding} {token} {}", "y".repeat(offset % 200)));
            assert!(!picked.contains("q7"), "{picked}");
        }
    }
}

#[test]
fn a_private_key_is_hidden_even_when_its_first_line_is_left_out() {
    let body = many(&format!("#5 {{}}{}", "q7Zx".repeat(15)), 50);
    let picked = pick(&buried(&format!(
        "#5 -----BEGIN {0}-----\n{body}#5 -----END {0}-----\nerror: bad",
        "PRIVATE KEY"
    )));
    assert!(picked.contains("error: bad") && !picked.contains("q7"), "{picked}");
}

#[test]
fn any_chunking_gives_the_same_result() {
    let log = buried(&format!("1%\r2%\r\x1b[31m✕ café\x1b[0m\nerror: {}", "é ".repeat(9000)));
    let whole = pick(&log);
    for size in [1, 2, 3, 7, 64, 4097] {
        assert_eq!(pick_in_chunks(log.as_bytes(), size), whole, "chunks of {size}");
    }
}

#[test]
fn any_bytes_give_clean_text_within_the_budget() {
    let pieces = "\n|\n|\n|\r| | |\x1b|[|]|^[[|é|…|error|: |0|=|://|@|token|ghp_|eyJ|-----BEGIN|PRIVATE KEY-----|\
                  ##[error]|##[group]Run |env:|##[endgroup]|2026-01-02T03:04:05Z |a.rs:1";
    let pieces: Vec<&[u8]> = pieces
        .split('|')
        .map(str::as_bytes)
        .chain([&b"\xff"[..], b"\xe2"])
        .collect();
    let mut state = 1_u64;
    for round in 0..40 {
        let mut log = Vec::new();
        for _ in 0..round * 150 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            log.extend_from_slice(pieces[(state >> 33) as usize % pieces.len()]);
        }
        let picked = pick_in_chunks(&log, 100);
        assert!(picked.chars().all(|c| c == '\n' || !c.is_control()), "{picked:?}");
        assert!(shorten_log(&picked, 256).len() <= 256);
    }
}

#[test]
fn a_shortened_log_keeps_the_cause() {
    let cause = "error: 3 is not 4\n --> src/cart.rs:3:5";
    let picked = pick(&format!("{0}{cause}\n{0}", many("built part {} of the site", 600)));
    assert_eq!(shorten_log(&picked, MAX_LOG_BYTES), picked);
    for bytes in [256, 300, 512] {
        let short = shorten_log(&picked, bytes);
        assert!(short.len() <= bytes && short.contains(cause), "{short}");
    }
}
