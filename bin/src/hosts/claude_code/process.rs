//! The Claude Code that runs a hook or a shell.
//!
//! No variable tells a **plain** run, as of `claude -p PROMPT`, from a session. Its command line does.

use std::{fs, process::Command};

use crate::environment::variable;

pub(super) fn id() -> Option<u32> {
    variable("CLAUDE_PID")?.parse().ok()
}

/// Whether it waits for each hook, and prints nothing until its end. `None` if that cannot be told.
pub(super) fn is_plain() -> Option<bool> {
    let id = id()?;
    let line = command_line(id)?;
    // With no terminal to draw on, it runs as if it had `-p`.
    let output = fs::read_link(format!("/proc/{id}/fd/1"));
    let has_terminal = output.map_or(true, |path| {
        ["/dev/pts/", "/dev/tty"]
            .iter()
            .any(|start| path.to_string_lossy().starts_with(start))
    });
    Some(runs_plain(&line, has_terminal))
}

fn command_line(id: u32) -> Option<Vec<String>> {
    let (line, separator) = if cfg!(target_os = "linux") {
        (fs::read(format!("/proc/{id}/cmdline")).ok()?, '\0')
    } else {
        let mut ps = Command::new("/bin/ps");
        (
            ps.args(["-ww", "-o", "args=", "-p", &id.to_string()])
                .output()
                .ok()?
                .stdout,
            ' ',
        )
    };
    Some(
        String::from_utf8_lossy(&line)
            .trim()
            .split(separator)
            .map(String::from)
            .collect(),
    )
}

fn runs_plain(line: &[impl AsRef<str>], has_terminal: bool) -> bool {
    let words: Vec<_> = line.iter().map(AsRef::as_ref).collect();
    let is_fed = words.contains(&"--input-format=stream-json")
        || words.windows(2).any(|pair| pair == ["--input-format", "stream-json"]);
    let prints = words.contains(&"-p") || words.contains(&"--print") || !has_terminal;
    prints && !is_fed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_plain_if_it_prints_and_is_not_fed_a_stream() {
        for (line, has_terminal, is_plain) in [
            ("claude --resume", true, false),
            ("claude -p hello --output-format stream-json", true, true),
            ("claude hello", false, true),
            ("claude -p --input-format stream-json", false, false),
            ("claude --input-format=stream-json", false, false),
        ] {
            assert_eq!(
                runs_plain(&Vec::from_iter(line.split(' ')), has_terminal),
                is_plain,
                "{line}"
            );
        }
    }
}
