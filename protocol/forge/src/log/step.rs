//! Keeps what may be worth showing of one step: its first line, its last lines, and those around its best signs.

use std::collections::VecDeque;

use super::lines::cut_at_word;
use super::sign::Sign;

const MAX_LINE_BYTES: usize = 1024;
const MAX_RECENT_BYTES: usize = 32 * 1024;
const MAX_EARLIER_BYTES: usize = 96 * 1024;

/// How many lines before a sign are kept with it.
const LINES_BEFORE: usize = 5;
/// The part of a sign's claim that passes from each line to its neighbour.
const CLAIM_DECAY: f32 = 0.92;
/// A line with a lower claim is dropped once it is no longer recent.
const MIN_CLAIM: f32 = 18.0;

/// This many of a step's first causes count as if they came last, since later errors often follow from them.
const FIRST_CAUSES: u32 = 3;
/// Signs that differ only in their numbers count in full this many times.
const MAX_ALIKE: u8 = 3;
const SHAPE_SLOTS: usize = 1024;
/// How much a cause counts right after another, so that a list is shown from its top.
const LISTED_SHARE: f32 = 0.8;

pub(super) struct Line {
    /// Its place among the lines that are neither blank nor repeats.
    pub(super) number: u64,
    pub(super) text: String,
    pub(super) sign: Sign,
    /// How many times in a row it was printed.
    pub(super) times: u64,
    pub(super) after_blank: bool,
    pub(super) ends_step: bool,
    /// How much its sign counts where it stands, up to 1.
    pub(super) share: f32,
    is_first_cause: bool,
    /// Its claim to stay in memory, from its own sign or one nearby.
    claim: f32,
}

impl Line {
    pub(super) fn new(number: u64, text: &str) -> Self {
        let text = if text.len() > MAX_LINE_BYTES {
            cut_at_word(text, MAX_LINE_BYTES)
        } else {
            text.to_owned()
        };
        let is_header = number == 0 && text.starts_with("Run ");
        Self {
            number,
            sign: if is_header { Sign::Header } else { Sign::of(&text) },
            text,
            times: 1,
            after_blank: false,
            ends_step: false,
            share: 1.0,
            is_first_cause: false,
            claim: 0.0,
        }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.text.len()
    }
}

#[derive(Default)]
pub(super) struct Step {
    recent: VecDeque<Line>,
    recent_bytes: usize,
    earlier: Vec<Line>,
    earlier_bytes: usize,
    len: u64,
    after_blank: bool,
    /// The claim that the last line passes on.
    carried: f32,
    causes: u32,
    counted_failures: bool,
    /// The number of the last line that the runner marked as an error.
    last_error: Option<u64>,
    /// Hashes of recent signs without their digits, and how often each came.
    shapes: Vec<(u32, u8)>,
}

impl Step {
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn failed(&self) -> bool {
        self.last_error.is_some()
    }

    pub(super) fn counted_failures(&self) -> bool {
        self.counted_failures
    }

    /// Notes that the line just pushed is the runner's word that the step failed.
    pub(super) fn mark_failed(&mut self) {
        self.last_error = self.recent.back().map(|line| line.number);
    }

    pub(super) fn push(&mut self, text: &str) {
        if text.is_empty() {
            self.after_blank = true;
            return;
        }
        let after_blank = std::mem::take(&mut self.after_blank);
        if let Some(last) = self.recent.back_mut().filter(|last| last.text == text) {
            last.times += 1;
            return;
        }
        let mut line = Line::new(self.len, text);
        line.after_blank = after_blank;
        self.len += 1;
        self.weigh(&mut line);
        self.recent_bytes += line.bytes();
        self.recent.push_back(line);
        while self.recent_bytes > MAX_RECENT_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= oldest.bytes();
            self.retire(oldest);
        }
    }

    /// The lines that were kept, in order.
    pub(super) fn finish(self) -> Vec<Line> {
        let end = self.last_error.unwrap_or(self.len.saturating_sub(1));
        let mut lines = self.earlier;
        lines.sort_unstable_by_key(|line| line.number);
        lines.extend(self.recent);
        for line in &mut lines {
            line.ends_step = line.number == end;
            line.share *= if line.is_first_cause {
                1.0
            } else {
                nearness(line.number, end)
            };
        }
        lines
    }

    fn weigh(&mut self, line: &mut Line) {
        if line.sign == Sign::Cause && self.recent.back().is_some_and(|last| last.sign == Sign::Cause) {
            line.share = LISTED_SHARE;
        }
        let mut own = line.sign.weight() * line.share;
        if own >= MIN_CLAIM && self.count_alike(&line.text) > MAX_ALIKE {
            own /= 3.0;
        }
        if line.sign == Sign::Cause && self.causes < FIRST_CAUSES {
            self.causes += 1;
            line.is_first_cause = true;
            own *= 2.0;
        }
        self.counted_failures |= line.sign == Sign::Summary;
        line.claim = own.max(self.carried);
        self.carried = if line.claim < MIN_CLAIM {
            0.0
        } else {
            line.claim * CLAIM_DECAY
        };
        if line.number == 0 {
            line.claim = f32::MAX;
        }
        if own >= MIN_CLAIM {
            for before in self.recent.iter_mut().rev().take(LINES_BEFORE) {
                own *= CLAIM_DECAY;
                before.claim = before.claim.max(own);
            }
        }
    }

    fn count_alike(&mut self, text: &str) -> u8 {
        self.shapes.resize(SHAPE_SLOTS, (0, 0));
        let letters = text.bytes().filter(|byte| !byte.is_ascii_digit());
        let shape = letters.fold(0_u32, |hash, byte| hash.wrapping_mul(33) ^ u32::from(byte));
        let slot = &mut self.shapes[shape as usize % SHAPE_SLOTS];
        let count = if slot.0 == shape { slot.1.saturating_add(1) } else { 1 };
        *slot = (shape, count);
        count
    }

    fn retire(&mut self, line: Line) {
        if line.claim < MIN_CLAIM {
            return;
        }
        self.earlier_bytes += line.bytes();
        self.earlier.push(line);
        while self.earlier_bytes > MAX_EARLIER_BYTES {
            let rank = |line: &Line| line.claim * nearness(line.number, self.len);
            let half = self.earlier.len() / 2;
            self.earlier
                .select_nth_unstable_by(half, |a, b| rank(b).total_cmp(&rank(a)));
            self.earlier.truncate(half);
            self.earlier_bytes = self.earlier.iter().map(Line::bytes).sum();
        }
    }
}

/// From 1 at the step's end down to 0.6 far from it. Tools sum up last, and passing tests print errors too.
fn nearness(number: u64, end: u64) -> f32 {
    0.6 + 0.4 / (1.0 + end.abs_diff(number) as f32 / 200.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_holds_a_bounded_amount_when_every_line_is_a_new_error() {
        for padding in [0, 5000] {
            let mut step = Step::default();
            for n in 0..5000 {
                let name: String = n
                    .to_string()
                    .bytes()
                    .map(|digit| char::from(digit - b'0' + b'a'))
                    .collect();
                step.push(&format!("error: {name} {}", "y ".repeat(padding)));
            }
            let held: usize = step.earlier.iter().chain(&step.recent).map(Line::bytes).sum();
            assert!(held <= MAX_RECENT_BYTES + MAX_EARLIER_BYTES, "{held}");
        }
    }
}
