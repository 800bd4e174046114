//! Sorts a log's lines into steps by the runner's markers, and keeps the steps that can explain the failure.

use super::MAX_LOG_BYTES;
use super::mask::KeyBlock;
use super::step::{Line, Step};

/// The budget, and the line feed that the last line may not have had.
const MAX_HEAD_BYTES: usize = MAX_LOG_BYTES + 1;

/// How much a step counts beside the first that failed, which is the likeliest cause.
const SIDE_STEP_SHARE: f32 = 0.75;

/// A failed step with no more lines than this, header and exit included, may only pass on an earlier step's verdict.
const MAX_VERDICT_LINES: u64 = 3;

#[derive(Default)]
enum Place {
    #[default]
    Output,
    /// After `##[group]Run …`, which a program can print too. The next line tells whether a step starts.
    AfterRun(String),
    /// In the runner's echo of a step's script, inputs and environment.
    Preamble,
}

#[derive(Default)]
pub(super) struct Job {
    place: Place,
    key_block: KeyBlock,
    /// The start of the log, up to the first line over the budget.
    head: String,
    has_markers: bool,
    cleaning_up: bool,
    current: Step,
    first_failed: Option<Step>,
    /// The second step that failed and the last. The first may have been allowed to fail, and the last may only report.
    later_failed: Vec<Step>,
    /// Before any step failed: the latest that counted failures and passed all the same.
    suspect: Option<Step>,
    /// Before any step failed: the latest, unless it is the suspect or part of the clean-up.
    last_passed: Option<Step>,
}

impl Job {
    pub(super) fn push(&mut self, line: &str) {
        if self.key_block.hides(line) {
            return;
        }
        if self.head.len() <= MAX_HEAD_BYTES {
            self.head.push_str(line);
            self.head.push('\n');
        }
        let line = line.trim_ascii_end();
        self.has_markers |= line.starts_with("##[");
        match std::mem::take(&mut self.place) {
            Place::Output => self.push_output(line),
            Place::AfterRun(header) if starts_preamble(&header, line) => {
                self.end_step();
                self.current.push(&header);
                self.push_preamble(line);
            }
            Place::AfterRun(header) => {
                self.current.push(&header);
                self.push_output(line);
            }
            Place::Preamble => self.push_preamble(line),
        }
    }

    /// All of a plain command's output, if it is short.
    pub(super) fn short_output(&self) -> Option<&str> {
        let is_short = self.head.len() <= MAX_HEAD_BYTES;
        (is_short && !self.has_markers).then_some(&self.head)
    }

    /// The lines to choose from, numbered so that only neighbours in the log have neighbouring numbers.
    pub(super) fn finish(mut self) -> Vec<Line> {
        if let Place::AfterRun(header) = &self.place {
            self.current.push(header);
        }
        self.end_step();
        let is_explained = self
            .first_failed
            .as_ref()
            .is_some_and(|step| step.len() > MAX_VERDICT_LINES);
        let suspect = self.suspect.filter(|_| !is_explained);
        let main = self.first_failed.or(self.last_passed);
        let mut lines: Vec<Line> = Vec::new();
        let later = self.later_failed.into_iter().map(|step| (Some(step), SIDE_STEP_SHARE));
        for (step, share) in [(suspect, SIDE_STEP_SHARE), (main, 1.0)].into_iter().chain(later) {
            let offset = lines.last().map_or(0, |line| line.number + 2);
            for mut line in step.map(Step::finish).unwrap_or_default() {
                line.number += offset;
                line.share *= share;
                lines.push(line);
            }
        }
        lines
    }

    fn push_preamble(&mut self, line: &str) {
        if line.starts_with("##[error]") {
            self.push_output(line);
        } else if line != "##[endgroup]" {
            self.place = Place::Preamble;
        }
    }

    fn push_output(&mut self, line: &str) {
        if matches!(line, "Post job cleanup." | "Cleaning up orphan processes") {
            self.end_step();
            self.cleaning_up = true;
        }
        match line.strip_prefix("##[").and_then(|marked| marked.split_once(']')) {
            Some(("group", title)) if title.starts_with("Run ") => self.place = Place::AfterRun(title.to_owned()),
            Some(("group", title)) => self.current.push(title),
            Some(("endgroup" | "debug", _)) => {}
            Some((marker, _)) if marker.starts_with("start-action") || marker.starts_with("end-action") => {}
            Some(("error", message)) => {
                self.current.push(line);
                self.current.mark_failed();
                if message.starts_with("Process completed with exit code") {
                    self.end_step();
                }
            }
            _ => self.current.push(line),
        }
    }

    fn end_step(&mut self) {
        let step = std::mem::take(&mut self.current);
        if self.first_failed.is_some() {
            if step.failed() {
                self.later_failed.truncate(1);
                self.later_failed.push(step);
            }
        } else if step.failed() {
            self.first_failed = Some(step);
            self.last_passed = None;
        } else if step.len() > 0 && !self.cleaning_up {
            if step.counted_failures() {
                self.suspect = Some(step);
                self.last_passed = None;
            } else {
                self.last_passed = Some(step);
            }
        }
    }
}

/// The runner follows a step's header with the script, whose first line the header repeats, or with its settings.
fn starts_preamble(header: &str, line: &str) -> bool {
    let command = header.trim_start_matches("Run ").trim();
    let line = line.trim();
    line.starts_with(command) || line.starts_with("shell: ") || matches!(line, "with:" | "env:" | "##[endgroup]")
}
