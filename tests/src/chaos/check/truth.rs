//! What was true of one subject, and when, by the world's own account.

use super::Case;
use crate::chaos::history::{Checks, Fact, Gate, Order, Subject};

/// A piece of news, named so that the world's account and a wake can be compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Item {
    /// A remark, a title or an output. The world never uses the same words twice.
    Words(String),
    /// A failure, by the id that its job or run had when it failed.
    Red(u64),
    Green(String),
    /// A commit whose checks were all skipped.
    Skipped(String),
    Conflict,
    /// It is no news, but its end may be.
    Draft,
    /// A head that is green, with nothing else in the way of its merge.
    Mergeable(String),
    /// A thumbs-up, by its bot. The world never uses the same bot twice.
    Reaction(String),
    /// Whether a step of a shipment succeeded.
    Shipped(bool),
    /// What the watch was waiting for.
    Result,
}

impl Item {
    /// Whether a later read can take it back.
    pub(super) fn is_perishable(&self) -> bool {
        !matches!(
            self,
            Self::Words(_) | Self::Reaction(_) | Self::Shipped(_) | Self::Result
        )
    }
}

/// Something that became true in the world.
pub(super) struct Truth {
    pub(super) place: usize,
    pub(super) item: Item,
    /// The place at which it was outdated.
    pub(super) until: Option<usize>,
    /// Whether it is news only once it has lasted a while.
    pub(super) held: bool,
    /// Whether telling it is neither wrong nor owed.
    pub(super) doubtful: bool,
}

impl Truth {
    pub(super) fn stands(&self) -> bool {
        self.until.is_none()
    }
}

/// Replays the world as it bears on one subject.
pub(super) fn truths(case: &Case<'_>, subject: &Subject) -> Vec<Truth> {
    let head = if let Subject::Commit(sha) = subject {
        Some(sha.as_str())
    } else {
        None
    };
    let mut replay = Replay {
        subject,
        place: 0,
        head,
        checks: None,
        conflicting: false,
        draft: false,
        truths: Vec::new(),
    };
    for (place, fact) in case.facts() {
        replay.place = place;
        replay.apply(fact);
        // A time that had come is to come again if the clock is set back.
        if let Subject::Time(due) = subject {
            replay.set(Item::Result, case.latest_time(place) >= *due);
        }
    }
    replay.truths
}

struct Replay<'a> {
    subject: &'a Subject,
    place: usize,
    head: Option<&'a str>,
    /// Those of the head.
    checks: Option<&'a Checks>,
    conflicting: bool,
    draft: bool,
    truths: Vec<Truth>,
}

impl<'a> Replay<'a> {
    fn apply(&mut self, fact: &'a Fact) {
        let words = |text: &String| Item::Words(text.clone());
        match (fact, self.subject) {
            (Fact::Pushed { pull, head }, Subject::Pull(mine)) if pull == mine => {
                self.head = Some(head);
                self.checks = None;
                self.outdate(|truth| {
                    !matches!(truth.item, Item::Words(_) | Item::Conflict | Item::Draft | Item::Result)
                });
            }
            (Fact::Checks { head, checks, .. }, _) if self.head == Some(head) => {
                self.checks = Some(checks);
                self.judge_checks();
            }
            (Fact::Conflicting(pull, conflicting), Subject::Pull(mine)) if pull == mine => {
                self.conflicting = *conflicting;
                self.set(Item::Conflict, *conflicting);
                self.judge_checks();
            }
            (Fact::Draft(pull, draft), Subject::Pull(mine)) if pull == mine => {
                self.draft = *draft;
                self.set(Item::Draft, *draft);
                self.judge_checks();
            }
            (Fact::Reacted(pull, bot), Subject::Pull(mine)) if pull == mine => self.add(Item::Reaction(bot.clone())),
            (Fact::Remark { on, text, own: false } | Fact::BotCommented { on, text }, subject) if on == subject => {
                self.add(words(text))
            }
            (Fact::Edited { on, before, text }, subject) if on == subject => {
                self.set(words(before), false);
                self.add(words(text));
            }
            (Fact::Shipped(step, succeeded), subject) if step == subject => {
                self.add(Item::Shipped(*succeeded));
                self.add(Item::Result);
            }
            (Fact::Retitled(issue, text), Subject::Issue(mine)) if issue == mine => self.add(words(text)),
            (Fact::Printed(which, text), Subject::Output(mine)) if which == mine => {
                self.outdate(|_| true);
                self.add(words(text));
            }
            (Fact::Merged(other), Subject::Pull(mine))
            | (Fact::Ready(other), Subject::Probe(mine))
            | (
                Fact::BuildEnded {
                    number: other,
                    code: Some(_),
                },
                Subject::Build(mine),
            )
            | (Fact::ProcessEnded(other), Subject::Process(mine))
            | (Fact::Signalled(other), Subject::Signal(mine))
                if other == mine =>
            {
                self.add(Item::Result);
            }
            // It kills even if it cannot be stored. `builds` holds such a result to the right thread, and to a signal.
            (Fact::Ordered(_, Order::Restrict(true)), Subject::Build(_)) => self.add_doubtful(Item::Result),
            (Fact::Signalling(other), Subject::Signal(mine)) if other == mine => self.add_doubtful(Item::Result),
            _ => {}
        }
    }

    fn judge_checks(&mut self) {
        let (Some(head), Some(checks)) = (self.head, self.checks) else {
            return;
        };
        self.outdate(|truth| matches!(truth.item, Item::Red(id) if !checks.failed.contains(&id)));
        for &id in &checks.failed {
            self.add(Item::Red(id));
        }
        let gate = match self.subject {
            Subject::Commit(_) => {
                self.set(Item::Result, checks.all != Gate::Pending);
                checks.all
            }
            // GitHub starts no run for a pull request that conflicts.
            _ if self.conflicting && checks.gate == Gate::PassedWithNoRun => Gate::Pending,
            _ => checks.gate,
        };
        self.set_held(Item::Skipped(head.into()), gate == Gate::Skipped);
        let green = Item::Green(head.into());
        self.set(green.clone(), gate == Gate::Passed);
        self.set_held(green.clone(), gate == Gate::PassedWithNoRun);
        let may_be_green = matches!(gate, Gate::Passed | Gate::PassedWithNoRun | Gate::Doubtful);
        self.set(
            Item::Mergeable(head.into()),
            may_be_green && !self.conflicting && !self.draft,
        );
        self.outdate(|truth| truth.doubtful);
        if gate == Gate::Doubtful {
            self.add_doubtful(green);
        }
    }

    fn add_doubtful(&mut self, item: Item) {
        self.truths.push(Truth {
            place: self.place,
            item,
            until: None,
            held: false,
            doubtful: true,
        });
    }

    fn add(&mut self, item: Item) {
        self.set(item, true);
    }

    fn set(&mut self, item: Item, holds: bool) {
        self.restate(item, holds, false);
    }

    fn set_held(&mut self, item: Item, holds: bool) {
        self.restate(item, holds, true);
    }

    fn restate(&mut self, item: Item, holds: bool, held: bool) {
        let is_same = |old: &Truth| old.stands() && !old.doubtful && old.item == item && old.held == held;
        if !holds {
            self.outdate(is_same);
        } else if !self.truths.iter().any(is_same) {
            self.truths.push(Truth {
                place: self.place,
                item,
                until: None,
                held,
                doubtful: false,
            });
        }
    }

    fn outdate(&mut self, is_outdated: impl Fn(&Truth) -> bool) {
        for truth in self.truths.iter_mut().filter(|truth| is_outdated(truth)) {
            truth.until.get_or_insert(self.place);
        }
    }
}
