//! Picks the lines of a failed job's log that explain the failure, in one pass and with bounded memory.
//!
//! `lines` turns bytes into clean lines. `job` sorts them into steps and knows which steps failed. `sign` says what
//! each line is a sign of, and `step` keeps a step's last lines and those around its best signs. At the end, `choose`
//! spends the budget on what was kept, once `mask` has hidden the tokens in it.

mod choose;
mod job;
mod lines;
mod mask;
mod sign;
mod step;
#[cfg(test)]
mod tests;

use choose::{GAP, choose};
use job::Job;
use lines::LineReader;
pub use mask::mask_tokens;
use step::Line;

/// The most that is picked from one log.
pub const MAX_LOG_BYTES: usize = 4096;

/// Reads a job's log, or any command's output, and keeps what explains its failure.
#[derive(Default)]
pub struct LogPicker {
    reader: LineReader,
    job: Job,
}

impl LogPicker {
    /// Reads the next part of the log. A chunk may end anywhere, even inside a character.
    pub fn push(&mut self, chunk: &[u8]) {
        self.reader.push(chunk, |line| self.job.push(line));
    }

    /// The picked lines in their order, with tokens masked, in at most [`MAX_LOG_BYTES`].
    ///
    /// A line `…` stands for lines that were left out. A short output without the runner's markers comes back whole.
    pub fn finish(mut self) -> String {
        let last_line = self.reader.finish();
        if let Some(line) = &last_line {
            self.job.push(line);
        }
        if let Some(output) = self.job.short_output() {
            let mut output = mask_tokens(output);
            if last_line.is_some() {
                output.pop();
            }
            if output.len() <= MAX_LOG_BYTES {
                return output;
            }
        }
        choose(self.job.finish(), MAX_LOG_BYTES)
    }
}

/// The most telling part of what a [`LogPicker`] picked, in at most `bytes`, which should be 256 or more.
pub fn shorten_log(picked: &str, bytes: usize) -> String {
    if picked.len() <= bytes {
        return picked.to_owned();
    }
    let mut lines = Vec::new();
    let mut number = 0;
    let mut after_blank = false;
    for text in picked.lines() {
        if text.trim().is_empty() {
            after_blank = true;
            continue;
        }
        if text != GAP {
            let mut line = Line::new(number, text);
            line.after_blank = after_blank;
            lines.push(line);
        }
        number += 1;
        after_blank = false;
    }
    if let Some(last) = lines.last_mut() {
        last.ends_step = true;
    }
    choose(lines, bytes)
}
