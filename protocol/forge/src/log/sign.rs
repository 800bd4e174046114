//! What one line is a sign of, going by words and forms that many tools share.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

/// Ordered by how much the line says about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    /// Progress, or a test that passed or was skipped.
    Routine,
    /// A stack frame in a dependency or a runtime.
    ForeignFrame,
    Plain,
    Warning,
    /// A file and a line in it.
    Location,
    /// Words that often come with a failure, and often without one.
    Hint,
    /// The report that a command failed, without the reason.
    Exit,
    /// A sentence about something that went wrong.
    Trouble,
    /// The command that the step ran.
    Header,
    /// A diagnostic, an assertion, a crash, or the name of a failed test.
    Cause,
    /// A count of failures.
    Summary,
}

#[rustfmt::skip]
const ROUTINE_STARTS: &[&str] = &[
    "ok ", "ok\t", "PASS", "--- PASS", "--- SKIP", "=== RUN", "=== PAUSE", "=== CONT", "SKIP", "XFAIL", "XPASS",
    "Passed ", "> Task ", "√", "○", "?   \t", "[       OK ]", "[ RUN      ]", "Compiling ", "Checking ", "Downloading ",
    "Downloaded ", "Collecting ", "Installing ", "Requirement already", "Unpacking ", "Setting up ", "Get:",
    "go: downloading", "[INFO] Download", "[command]", "test result: ok",
];

const ROUTINE_ENDS: &[&str] = &[
    "... ok",
    "... ignored",
    ".Passed",
    "Skipped",
    " UP-TO-DATE",
    " FROM-CACHE",
    " NO-SOURCE",
    " CACHED",
    "s done",
];

#[rustfmt::skip]
const CAUSE_STARTS: &[&str] = &[
    "E   ", "E: ", "e: ", "not ok ", "● ", "×", "Diff in ", "diff --git ", "@@ -", "Expected", "Received", "Actual",
    "expected:", "actual:", "left:", "right:", "got:", "want:", "Killed", "##[error]",
];

/// Words whose meaning depends on how they are written and on what stands beside them.
#[rustfmt::skip]
const VERDICTS: &[&str] = &[
    "error", "errors", "errored", "err!", "fail", "fails", "failed", "failing", "failure", "failures", "fatal",
    "exception", "panic", "problem", "problems", "offense", "offenses", "violation", "violations", "issues",
];

#[rustfmt::skip]
const PHRASES: &[(Sign, &[&str])] = &[
    (Sign::Cause, &[
        "panicked at", "assertion failed", "assertion `", "caused by:", "segmentation fault", "sigsegv", "sigabrt",
        "sigkill", "core dumped", "out of memory", "oomkilled", "no space left", "stack overflow", "data race",
        "addresssanitizer", "undefined reference", "undefined symbol", "command not found", "what went wrong",
        "would reformat", "would be reformatted", "eresolve", "resolutionimpossible", "conflict is caused",
        "conflict (", "cmake error", "execution failed", "test timed out", "exceeded the maximum", "but was", "but got",
        "✕", "✗", "✘", "✖", "❌", "⨯",
    ]),
    (Sign::Trouble, &[
        "traceback", "cannot", "can't", "could not", "couldn't", "unable to", "not found", "no such file", "denied",
        "refused", "timed out", "deadline exceeded", "unauthorized", "forbidden", "unexpected", "mismatch",
        "does not match", "does not exist", "not equal", "no matching", "aborted", "crashed", "deadlock", "rejected",
        "unresolved", "out of date", "not formatted", "not met", "is not defined",
    ]),
    (Sign::Hint, &[
        "expected", "assert", "invalid", "missing", "timeout", "incompatible", "unsupported", "unknown", "unused",
        "undefined", "conflict", "must", "should be", "please", "did not", "not allowed", "exceeded", "killed", "help:",
        "hint:", "vulnerabilities",
    ]),
    (Sign::Exit, &["exit code", "exit status", "exited with", "elifecycle"]),
    (Sign::Warning, &["warning", "warn", "deprecated"]),
    (Sign::Routine, &["pass", "passed", "skipped", "xfail", "✓", "✔"]),
];

const FRAME_STARTS: &[&str] = &["at ", "File \"", "from /", "# /", "❯ node_modules"];

#[rustfmt::skip]
const FOREIGN_PLACES: &[&str] = &[
    "node_modules", "node:", "site-packages", "/lib/python", "<frozen ", "/rustc/", ".cargo/registry", "/gems/",
    "/vendor/", "/pkg/mod/", "/src/runtime/", "/src/testing/", "at java.", "at jdk.", "at org.junit.", "at org.gradle.",
    "at org.apache.", "at System.", "at Microsoft.",
];

struct Vocabulary {
    searcher: AhoCorasick,
    /// The sign of each pattern. A verdict has none of its own.
    signs: Vec<Option<Sign>>,
    foreign: AhoCorasick,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let verdicts = VERDICTS.iter().map(|word| (word, None));
    let phrases = PHRASES
        .iter()
        .flat_map(|(sign, phrases)| phrases.iter().map(|phrase| (phrase, Some(*sign))));
    let (patterns, signs): (Vec<&str>, _) = verdicts.chain(phrases).unzip();
    let searcher = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::DFA))
        .build(patterns)
        .expect("the patterns are few and short");
    let foreign = AhoCorasick::new(FOREIGN_PLACES).expect("the patterns are few and short");
    Vocabulary {
        searcher,
        signs,
        foreign,
    }
});

impl Sign {
    pub(super) fn of(line: &str) -> Self {
        let line = line.trim_ascii_start();
        if line.starts_with("##[error]Process completed") {
            return Self::Exit;
        }
        if starts_with_any(line, CAUSE_STARTS) {
            return Self::Cause;
        }
        if starts_with_any(line, ROUTINE_STARTS) || ROUTINE_ENDS.iter().any(|end| line.ends_with(end)) {
            return if line.contains("FAIL") && !line.contains("XFAIL") {
                Self::Cause
            } else {
                Self::Routine
            };
        }
        if is_backtrace_symbol(line) {
            return Self::ForeignFrame;
        }
        if starts_with_any(line, FRAME_STARTS) {
            return if VOCABULARY.foreign.is_match(line) {
                Self::ForeignFrame
            } else {
                Self::Location
            };
        }
        match by_words(line) {
            Self::Plain | Self::Hint if is_diagnostic(line) => Self::Trouble,
            Self::Plain if has_location(line.as_bytes()) => Self::Location,
            sign => sign,
        }
    }

    /// What the line is worth alone, out of 100.
    pub(super) fn weight(self) -> f32 {
        match self {
            Self::Routine | Self::ForeignFrame | Self::Plain => 0.0,
            Self::Warning => 10.0,
            Self::Location => 22.0,
            Self::Hint => 30.0,
            Self::Exit => 45.0,
            Self::Trouble => 60.0,
            Self::Header => 70.0,
            Self::Cause => 90.0,
            Self::Summary => 100.0,
        }
    }
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    let first = line.as_bytes().first();
    starts
        .iter()
        .any(|start| start.as_bytes().first() == first && line.starts_with(start))
}

fn by_words(line: &str) -> Sign {
    let vocabulary = &*VOCABULARY;
    let bytes = line.as_bytes();
    let mut best = Sign::Plain;
    let mut is_warning = false;
    let mut is_exit = false;
    for found in vocabulary.searcher.find_iter(bytes) {
        let word = Word {
            before: &bytes[..found.start()],
            text: &bytes[found.range()],
            after: &bytes[found.end()..],
        };
        let sign = match vocabulary.signs[found.pattern()] {
            None => word.verdict(),
            Some(sign) if word.stands_alone() => sign,
            Some(_) => continue,
        };
        match sign {
            // A test's name may hold any word, so the verdict beside it decides.
            Sign::Routine if word.is_upper_case() && (best < Sign::Trouble || word.ends_test_line()) => {
                return Sign::Routine;
            }
            Sign::Warning => is_warning |= best < Sign::Trouble,
            Sign::Exit => is_exit = true,
            _ => {}
        }
        best = best.max(sign);
    }
    match best {
        Sign::Cause | Sign::Summary if is_warning => Sign::Trouble,
        _ if is_warning => Sign::Warning,
        Sign::Trouble if is_exit => Sign::Exit,
        _ => best,
    }
}

/// A word of the vocabulary, in its line.
struct Word<'a> {
    before: &'a [u8],
    text: &'a [u8],
    after: &'a [u8],
}

impl Word<'_> {
    fn verdict(&self) -> Sign {
        if self.ends_type_name() {
            return if matches!(self.after, [] | [b':', ..] | [b' ', b':' | b'[', ..]) {
                Sign::Cause
            } else {
                Sign::Hint
            };
        }
        if !self.stands_alone() {
            return Sign::Plain;
        }
        let is_singular_label = matches!(self.after, [b':' | b'[', ..]) && !self.text.ends_with(b"s");
        match self.count() {
            Some(b"0" | b"no" | b"No") => Sign::Plain,
            _ if is_singular_label || self.is_upper_case() => Sign::Cause,
            Some(_) => Sign::Summary,
            None if self.text == b"exception" => Sign::Hint,
            None if self.is_label() => Sign::Cause,
            None if self.text.ends_with(b"s") => Sign::Hint,
            None => Sign::Trouble,
        }
    }

    /// Whether it is not part of a name, a path or an option.
    fn stands_alone(&self) -> bool {
        let joins = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'/' | b'\\');
        let joined_before = match self.before {
            [.., name, b'.'] => name.is_ascii_alphanumeric(),
            [.., b':', b':'] => true,
            before => before.last().is_some_and(joins),
        };
        let joined_after = match self.after {
            [b'.', name, ..] => name.is_ascii_alphanumeric(),
            [b':', b':', ..] => true,
            // `Failure/Error:` is two verdicts and no path.
            [b'/', b'A'..=b'Z', ..] => false,
            after => after.first().is_some_and(joins),
        };
        let ends_in_letter = self.text.last().is_some_and(u8::is_ascii_alphabetic);
        !(joined_before || joined_after && ends_in_letter)
    }

    fn is_upper_case(&self) -> bool {
        !self.text.iter().any(u8::is_ascii_lowercase)
    }

    /// As in `test_a PASSED` and `test_a PASSED [ 5%]`.
    fn ends_test_line(&self) -> bool {
        self.text == b"PASSED" && (self.after.is_empty() || self.after.ends_with(b"%]"))
    }

    /// As in `TypeError` and `IOException`.
    fn ends_type_name(&self) -> bool {
        matches!(self.text, b"Error" | b"Exception" | b"Failure")
            && self.before.last().is_some_and(u8::is_ascii_alphabetic)
            && !self.after.first().is_some_and(u8::is_ascii_alphanumeric)
    }

    /// Whether it opens the line, follows a location, or is set apart as in `....Failed` and `3:1  error  unused`.
    fn is_label(&self) -> bool {
        matches!(
            self.before,
            [] | [.., b'.', b'.'] | [.., b'*' | b'['] | [.., b' ', b' '] | [.., b')', b':', b' ']
        ) || matches!(self.before, [.., b'0'..=b'9', b' ', b'-', b' '] | b"npm ")
    }

    /// The number in `2 failed`, `2 tests failed`, `no errors` or `Failures: 2`.
    fn count(&self) -> Option<&[u8]> {
        let is_number = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
        if let [b':', b' ', rest @ ..] | [b'=', rest @ ..] = self.after
            && !self.text.eq_ignore_ascii_case(b"error")
        {
            let mut words = rest.trim_ascii_start().split(|byte| matches!(byte, b' ' | b',' | b';'));
            return words.next().filter(|word| is_number(word));
        }
        let mut words = self
            .before
            .strip_suffix(b" ")?
            .rsplit(|byte| matches!(byte, b' ' | b'('));
        let mut word = words.next()?;
        if matches!(word, b"test" | b"tests" | b"specs" | b"checks" | b"previous") {
            word = words.next()?;
        }
        (is_number(word) || word.eq_ignore_ascii_case(b"no")).then_some(word)
    }
}

/// As in `3: app::main`. The line after it has the place, and tells whose frame it is.
fn is_backtrace_symbol(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < line.len() && rest.starts_with(": ") && rest.contains("::") && by_words(rest) < Sign::Trouble
}

/// Whether the line opens with a location and goes on to a message, as a linter's do.
fn is_diagnostic(line: &str) -> bool {
    memchr::memchr(b' ', line.as_bytes()).is_some_and(|end| {
        let first = &line.as_bytes()[..end];
        first.ends_with(b":") && has_location(first)
    })
}

/// Whether it holds something like `name.ext:12` or `name.ext(12`.
fn has_location(text: &[u8]) -> bool {
    memchr::memchr2_iter(b':', b'(', text).any(|at| {
        let extension = text[..at]
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_lowercase())
            .count();
        text.get(at + 1).is_some_and(u8::is_ascii_digit) && extension > 0 && text[..at - extension].ends_with(b".")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_judged_by_how_its_words_are_used() {
        let cases = [
            ("error[E0425]: cannot find value `x`", Sign::Cause),
            ("src/a.ts(3,1): error TS2304: Unknown name", Sign::Cause),
            ("  4:2  error  'x' is never read  no-unused-vars", Sign::Cause),
            ("java.lang.IllegalStateException: closed", Sign::Cause),
            ("     Failure/Error: expect(total).to eq(4)", Sign::Cause),
            ("2/9 Test #2: parse ......***Failed    0.01 sec", Sign::Cause),
            ("> Task :app:test FAILED", Sign::Cause),
            ("web:test:   ✕ adds up", Sign::Cause),
            ("Tests run: 9, Failures: 2, Errors: 0", Sign::Summary),
            ("3 tests failed", Sign::Summary),
            ("app/cart.py:3:1: F401 `os` is never read", Sign::Trouble),
            ("a.c:3:1: warning: cannot inline this", Sign::Warning),
            ("    at total (src/cart.js:3:9)", Sign::Location),
            ("    at run (node_modules/runner/index.js:3:9)", Sign::ForeignFrame),
            ("Tests run: 9, Failures: 0, Errors: 0", Sign::Plain),
            ("9 passed, 0 failed", Sign::Plain),
            ("cc -Werror -c src/error.c -o error_page.o", Sign::Plain),
            ("test reports_an_error ... ok", Sign::Routine),
            ("tests/test_a.py::test_b[error: bad] PASSED", Sign::Routine),
            ("web:test:   ✓ throws an error", Sign::Routine),
        ];
        for (line, sign) in cases {
            assert_eq!(Sign::of(line), sign, "{line}");
        }
    }
}
