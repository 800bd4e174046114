//! Spends a budget on the lines that were kept.
//!
//! The line that is worth most is taken next. A line is worth its own sign, less if its words were already shown. A
//! line that is taken lends most of its worth to its neighbours, so that a cause grows into a passage.

use std::collections::HashMap;

use super::mask::mask_tokens;
use super::sign::Sign;
use super::step::Line;

/// The line that stands for lines left out.
pub(super) const GAP: &str = "…";
const GAP_BYTES: usize = GAP.len() + 1;

const MAX_SHOWN_LINE_BYTES: usize = 480;
/// A longer line has to be worth more to be taken.
const USUAL_LINE_BYTES: f32 = 120.0;
/// Budget is left unspent before a line worth less than this is taken.
const MIN_WORTH: f32 = 11.0;

/// The part of a line's worth that it lends to the next line, and to the one before. Details mostly follow.
const LENT_DOWN: f32 = 0.88;
const LENT_UP: f32 = 0.78;
/// A count needs less around it than a cause does.
const LENT_BY_SUMMARY: f32 = 0.7;

/// What a step's last line is worth for its place alone, and the part of that left with each line further up.
const END_WORTH: f32 = 70.0;
const END_DECAY: f32 = 0.96;

struct Candidate {
    line: Line,
    /// Its words, as indexes that all candidates share.
    words: Vec<usize>,
    /// The part of its words that no taken line has.
    novelty: f32,
    /// Its worth for being near a taken line or the step's end.
    lent: f32,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Taken,
    Refused,
}

/// The best of `lines` as text, in at most `budget` bytes.
pub(super) fn choose(mut lines: Vec<Line>, budget: usize) -> String {
    for line in &mut lines {
        line.text = shown_text(line, MAX_SHOWN_LINE_BYTES.min(budget / 2));
    }
    let whole = render(lines.iter(), None);
    let is_complete = lines.last().is_none_or(|last| last.number < lines.len() as u64 + 2);
    if is_complete && whole.len() <= budget {
        return whole;
    }
    let mut choice = Choice::new(lines);
    choice.spend(budget);
    let taken = choice
        .candidates
        .iter()
        .filter(|candidate| candidate.state == State::Taken);
    let last = choice.candidates.last().map(|candidate| candidate.line.number);
    let text = render(taken.map(|candidate| &candidate.line), last);
    // A tiny budget has no room even for a gap.
    if text.len() <= budget { text } else { String::new() }
}

struct Choice {
    candidates: Vec<Candidate>,
    /// For each word that is not shown yet, the candidates that have it.
    unshown: Vec<Vec<usize>>,
}

impl Choice {
    fn new(lines: Vec<Line>) -> Self {
        let mut indexes: HashMap<String, usize> = HashMap::new();
        let mut unshown: Vec<Vec<usize>> = Vec::new();
        let mut candidates = Vec::new();
        for line in lines {
            let mut words = Vec::new();
            for word in line.text.split(|c: char| !c.is_alphanumeric() && c != '_') {
                if word.starts_with(|c: char| !c.is_ascii_digit()) {
                    let next = indexes.len();
                    words.push(*indexes.entry(word.to_owned()).or_insert(next));
                }
            }
            words.sort_unstable();
            words.dedup();
            unshown.resize(indexes.len(), Vec::new());
            for &word in &words {
                unshown[word].push(candidates.len());
            }
            candidates.push(Candidate {
                line,
                words,
                novelty: 1.0,
                lent: 0.0,
                state: State::Open,
            });
        }
        let mut from_end = 0.0;
        for candidate in candidates.iter_mut().rev() {
            if candidate.line.ends_step {
                from_end = END_WORTH * candidate.line.share;
            }
            candidate.lent = from_end;
            from_end *= END_DECAY;
        }
        Self { candidates, unshown }
    }

    fn spend(&mut self, budget: usize) {
        let mut left = budget.saturating_sub(GAP_BYTES);
        while let Some((index, worth)) = self.best() {
            let neighbours = [self.before(index), self.after(index)];
            let joined = neighbours
                .iter()
                .flatten()
                .filter(|&&at| self.candidates[at].state == State::Taken)
                .count();
            let candidate = &mut self.candidates[index];
            // A line alone splits a gap in two, and one between two taken lines closes it.
            let cost = candidate.line.text.len() + 1 + usize::from(candidate.line.after_blank) + GAP_BYTES;
            match (left + joined * GAP_BYTES).checked_sub(cost) {
                Some(rest) => {
                    left = rest;
                    self.take(index, worth);
                }
                None => candidate.state = State::Refused,
            }
        }
    }

    fn best(&self) -> Option<(usize, f32)> {
        let open = self
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, candidate)| candidate.state == State::Open);
        let worths = open.map(|(index, candidate)| (index, candidate.worth(), candidate.brevity()));
        let worthy = worths.filter(|&(_, worth, brevity)| worth * brevity >= MIN_WORTH);
        // Of equals, `max_by` gives the last, and the first is wanted.
        let (index, worth, _) = worthy.rev().max_by(|a, b| (a.1 * a.2).total_cmp(&(b.1 * b.2)))?;
        Some((index, worth))
    }

    fn take(&mut self, index: usize, worth: f32) {
        self.candidates[index].state = State::Taken;
        for word in self.candidates[index].words.clone() {
            for other in std::mem::take(&mut self.unshown[word]) {
                let other = &mut self.candidates[other];
                other.novelty = (other.novelty - 1.0 / other.words.len() as f32).max(0.0);
            }
        }
        let taken = &self.candidates[index];
        let (up, down) = match taken.line.sign {
            // What follows the header is set-up.
            Sign::Header => return,
            Sign::Summary => (LENT_UP * LENT_BY_SUMMARY, LENT_DOWN * LENT_BY_SUMMARY),
            // A row of carets belongs to the line above it.
            _ if taken.words.is_empty() && taken.line.text.contains('^') => (1.0, LENT_DOWN),
            _ => (LENT_UP, LENT_DOWN),
        };
        if let Some(before) = self.before(index) {
            let lent = worth * up * self.candidates[index].closeness();
            self.candidates[before].lend(lent);
        }
        if let Some(after) = self.after(index) {
            let lent = worth * down * self.candidates[after].closeness();
            self.candidates[after].lend(lent);
        }
    }

    fn before(&self, index: usize) -> Option<usize> {
        index.checked_sub(1).filter(|&before| self.after(before).is_some())
    }

    fn after(&self, index: usize) -> Option<usize> {
        let next = self.candidates.get(index + 1)?;
        (next.line.number == self.candidates[index].line.number + 1).then_some(index + 1)
    }
}

impl Candidate {
    fn worth(&self) -> f32 {
        let freshness = self.novelty.sqrt();
        let own = self.line.sign.weight() * self.line.share * (0.15 + 0.85 * freshness);
        let fit = match self.line.sign {
            Sign::Routine => 0.15,
            Sign::Warning | Sign::ForeignFrame => 0.55,
            Sign::Location => 0.85 + 0.2 * freshness,
            // A short line such as `}` or `left: 3` is never new, and its passage still needs it.
            _ if self.words.len() < 3 => 1.0,
            Sign::Plain | Sign::Hint => 0.7 + 0.3 * freshness,
            _ => 0.4 + 0.6 * freshness,
        };
        own.max(self.lent * fit)
    }

    fn brevity(&self) -> f32 {
        (USUAL_LINE_BYTES / self.line.text.len() as f32).min(1.0).sqrt().sqrt()
    }

    /// How closely it belongs to the line before it.
    fn closeness(&self) -> f32 {
        if self.line.after_blank { 0.9 } else { 1.0 }
    }

    fn lend(&mut self, worth: f32) {
        self.lent = self.lent.max(worth);
    }
}

/// The line masked, and then cut in the middle, since a message often follows a long command or path.
fn shown_text(line: &Line, max_bytes: usize) -> String {
    let mut text = mask_tokens(&line.text);
    if text.len() > max_bytes {
        let head_end = text.floor_char_boundary(max_bytes * 2 / 3);
        let tail_start = text.ceil_char_boundary(text.len() - max_bytes / 3);
        text.replace_range(head_end..tail_start, GAP);
    }
    if line.times > 1 {
        text += &format!(" [{} times]", line.times);
    }
    text
}

/// Joins the lines and marks the gaps. `last` is the number of the last line that could have been among them.
fn render<'a>(lines: impl Iterator<Item = &'a Line>, last: Option<u64>) -> String {
    let mut shown = Vec::new();
    let mut next = 0;
    for line in lines {
        if line.number != next {
            shown.push(GAP);
        } else if line.after_blank && next > 0 {
            shown.push("");
        }
        shown.push(&line.text);
        next = line.number + 1;
    }
    if last.is_some_and(|last| last >= next) {
        shown.push(GAP);
    }
    shown.join("\n")
}
