//! The real node watches a simulated pull request fail, get a review, pass and merge. It needs no token or network.

use std::{env, io, process::Stdio, thread::sleep, time::Duration};

use clap::Parser;
use wakeful_tests::{github::Verdict, node::Node};

/// Shows wakeful at work on a simulated pull request
#[derive(Parser)]
struct Options {
    /// Open the dashboard too, and wait for Enter before each step
    #[arg(long)]
    ui: bool,
}

/// Time to read one step before the next.
const BEAT: Duration = Duration::from_millis(1200);

const LINT_OUTPUT: &str = "\
error: unused `Result` that must be used
  --> src/upload.rs:42:9
   |
42 |         self.send(chunk);
   |         ^^^^^^^^^^^^^^^^
error: could not compile `app` (lib) due to 1 previous error";

fn main() {
    let Options { ui } = Options::parse();
    let pause = |next: &str| {
        if ui {
            eprint!("\n(Press Enter to {next}) ");
            io::stdin().lines().next();
        } else {
            sleep(BEAT);
        }
    };
    eprintln!("Building wakeful, and starting it beside a simulated GitHub…");
    let node = Node::started();
    let pull = node.github.repo("acme/app").open_pull("Retry failed uploads");
    let run = pull.head().workflow("CI");
    let (lint, _test) = (run.job("lint"), run.job("test"));
    show(
        &node,
        &[
            "watch",
            "pr",
            &pull.url(),
            "--note",
            "tag the release once this is merged",
        ],
    );

    if ui {
        println!("\n$ wakeful ui");
        // The browser needs the person's own screen and home, but must reach the demo's node.
        let mut open = node.command(&["ui"]);
        open.envs(env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("WAKEFUL_")));
        assert!(
            open.stdout(Stdio::inherit())
                .stderr(Stdio::inherit())
                .status()
                .is_ok_and(|status| status.success())
        );
    }

    let scene = |what: &str, happen: &dyn Fn()| {
        pause("go on");
        println!("\n# On GitHub, {what}.");
        node.github.atomically(happen);
        show(&node, &["wait"]);
    };
    scene("lint fails while the tests still run", &|| {
        lint.fail_in("cargo clippy", LINT_OUTPUT)
    });
    scene("a maintainer reviews", &|| {
        let review = pull.start_review("maintainer");
        review.comment_on_line("src/upload.rs", 40, "This retries for ever. Give it a limit.");
        review.submit(Verdict::ChangesRequested, "Nearly there.");
    });
    scene("the agent pushes a fix, and its checks pass", &|| {
        let run = pull.push().workflow("CI");
        for job in [run.job("lint"), run.job("test")] {
            job.pass();
        }
    });
    scene("the pull request is merged", &|| pull.merge("maintainer"));
    println!();
    show(&node, &["ls"]);
    if ui {
        pause("end the demo");
    } else {
        eprintln!("\nTo follow this in the dashboard: cargo run --bin wakeful-demo -- --ui");
    }
}

/// Runs a command as a person would, and prints it with its output.
fn show(node: &Node, arguments: &[&str]) {
    let typed: Vec<_> = arguments
        .iter()
        .map(|word| {
            if word.contains(' ') {
                format!("'{word}'")
            } else {
                word.to_string()
            }
        })
        .collect();
    println!("$ wakeful {}", typed.join(" "));
    let done = node.words(arguments);
    assert_eq!(done.code, Some(0), "{}", done.stderr);
    print!("{}", done.stdout);
}
