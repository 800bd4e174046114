//! What a look at a long command asks, and what it finds.

use std::sync::Arc;

use jiff::Timestamp;
use regex::{Regex, RegexBuilder};
use wakeful_protocol::{CommandLine, Error, text};

use super::MAX_OUTPUT_BYTES;

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 1024;
/// Room for the line that counts those that did not fit.
const COUNT_BYTES: usize = 64;
const CUT: &str = "…\n";

pub struct RunOrder {
    /// The command to make ready. Only the first look has one, so nothing can run it twice.
    pub launch: Option<Arc<CommandLine>>,
    /// A pattern for lines, and the offset in the output from which to look for them.
    pub search: Option<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunReport {
    pub state: RunState,
    /// The lines that matched, and the offset up to which they were looked for.
    pub matched: Option<(String, u64)>,
    /// The end of its output or, if it failed, the lines that explain that.
    pub text: String,
    /// The file that has its output, once it has ended.
    pub log: Option<String>,
}

/// How a long command stands. Internal.
#[derive(Clone, Debug, PartialEq)]
pub enum RunState {
    /// It cannot be started.
    Refused(Error),
    Running,
    Exited {
        code: i32,
        at: Timestamp,
    },
    Killed {
        signal: i32,
        at: Timestamp,
    },
    /// It is gone, and left no status.
    Lost,
}

impl RunReport {
    pub fn bare(state: RunState) -> Self {
        Self {
            state,
            matched: None,
            text: String::new(),
            log: None,
        }
    }
}

/// Gathers the lines that match a pattern: the first that fit, and a count of the others.
pub struct Matcher {
    pattern: Regex,
    lines: String,
    more: u64,
}

impl Matcher {
    pub fn new(pattern: &str) -> Result<Self, Error> {
        if !(1..=MAX_PATTERN_BYTES).contains(&pattern.len()) {
            return Err(Error::invalid(format!("a pattern has 1 to {MAX_PATTERN_BYTES} bytes")));
        }
        let compiled = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build();
        let pattern = compiled.map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::invalid(format!(
                "{} is not a regular expression ({cause}); put `\\` before a character that is meant as it is",
                text::excerpt(pattern)
            ))
        })?;
        Ok(Self {
            pattern,
            lines: String::new(),
            more: 0,
        })
    }

    /// Takes whole lines.
    pub fn push(&mut self, output: &str) {
        for line in output.lines().filter(|line| self.pattern.is_match(line)) {
            let room = MAX_OUTPUT_BYTES - COUNT_BYTES - self.lines.len();
            if self.more == 0 && line.len().min(MAX_LINE_BYTES) < room {
                self.lines += &text::shortened(line, MAX_LINE_BYTES);
                self.lines.push('\n');
            } else {
                self.more += 1;
            }
        }
    }

    pub fn matches(&self, line: &str) -> bool {
        self.pattern.is_match(line)
    }

    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn text(&self) -> String {
        match self.more {
            0 => self.lines.trim_end().into(),
            more => format!("{}[and {more} more that match]", self.lines),
        }
    }
}

/// Keeps of each line only what was drawn last, as a terminal does with a progress bar.
pub fn last_frames(output: &[u8]) -> Vec<u8> {
    let is_break = |byte: &u8| b"\n\r".contains(byte);
    let mut shown = Vec::with_capacity(output.len());
    for line in output.split_inclusive(|byte| *byte == b'\n') {
        let frame = line.rsplit(is_break).find(|frame| !frame.is_empty());
        shown.extend_from_slice(frame.unwrap_or_default());
        if line.last().is_some_and(is_break) {
            shown.push(b'\n');
        }
    }
    shown
}

/// The end of some output, as much as fits in an event. It begins with a line, unless that would cost most of it.
pub fn last_lines(output: &str) -> String {
    let output = output.trim_end();
    if output.len() <= MAX_OUTPUT_BYTES {
        return output.into();
    }
    let end = &output[output.ceil_char_boundary(output.len() - MAX_OUTPUT_BYTES + CUT.len())..];
    match end.split_once('\n') {
        Some((part, lines)) if part.len() <= MAX_LINE_BYTES => format!("{CUT}{lines}"),
        _ => format!("{}{end}", CUT.trim_end()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_past_the_limit_are_counted() {
        let mut matcher = Matcher::new("^err").unwrap();
        matcher.push("no error\n");
        assert!(!matcher.has_lines());
        matcher.push(&"error: again\nfine\n".repeat(1000));
        let text = matcher.text();
        let shown = text.matches("again").count();
        assert!(text.len() <= MAX_OUTPUT_BYTES, "{}", text.len());
        assert!(
            text.ends_with(&format!("[and {} more that match]", 1000 - shown)),
            "{text}"
        );
    }

    #[test]
    fn a_bad_pattern_is_refused_with_its_fault() {
        for (pattern, fault) in [("a(", "unclosed group"), ("", "1 to 1024"), ("\\w{999}{999}", "limit")] {
            let message = Matcher::new(pattern).err().unwrap().message;
            assert!(message.contains(fault), "{message}");
        }
    }

    #[test]
    fn the_end_of_some_output_begins_with_a_line() {
        assert_eq!(last_lines("a\nb\n\n"), "a\nb");
        assert!(last_lines(&"line\n".repeat(3000)).starts_with("…\nline\n"));
        let long = last_lines(&format!("{}=42\nend", "é".repeat(3000)));
        assert!(long.starts_with("…é") && long.ends_with("=42\nend") && long.len() <= MAX_OUTPUT_BYTES);
    }

    #[test]
    fn a_progress_bar_is_one_line() {
        assert_eq!(
            last_frames(b"a\r\n\n\r1%\r50%\r100%\r\nb\r1%\r2%\r"),
            b"a\n\n100%\n2%\n"
        );
    }
}
