//! Stop is final, and a start that was answered is never lost.

use wakeful_protocol::{ErrorCode, WatchState};

use super::{Case, Verdict, ensure};
use crate::chaos::history::{Fact, Order};

/// A Stop that returned: its thread, and the places at which it was last sent and returned.
struct Stop {
    thread: usize,
    sent: usize,
    returned: usize,
}

pub(super) fn check(case: &Case<'_>) -> Verdict {
    for (returned, fact) in case.facts() {
        match fact {
            Fact::Started { thread, watch, .. } => {
                let is_listed = case.listed(case.ended).any(|view| view.id == *watch);
                ensure(is_listed, *thread, || {
                    format!("watch {watch} was started, and then lost")
                })?;
            }
            Fact::Obeyed(thread, Order::Cancel(watch), _) => {
                let lives = case
                    .listed(case.settled)
                    .any(|view| view.id == *watch && view.state == WatchState::Pending);
                ensure(!lives, *thread, || format!("watch {watch} survived being cancelled"))?;
            }
            Fact::Refused {
                thread,
                number,
                code: ErrorCode::Stopped,
            } => {
                let explained = case
                    .facts()
                    .take(returned)
                    .any(|(_, fact)| matches!(fact, Fact::Ordered(other, order) if other == thread && order.halts()));
                let begun = case.first(|fact| match fact {
                    Fact::Start {
                        number: other,
                        generation_from,
                        ..
                    } if other == number => Some(*generation_from),
                    _ => None,
                });
                let begun = begun.map_or(0, |(asked, queued)| queued.unwrap_or(asked));
                // A Stop returns after it has taken effect, so only one that returned later can have come between.
                let overlapped = case
                    .facts()
                    .skip(begun)
                    .any(|(_, fact)| matches!(fact, Fact::Obeyed(other, order, _) if other == thread && order.halts()));
                ensure(explained && overlapped, *thread, || {
                    format!("watch {number} was refused for a Stop that was over")
                })?;
            }
            Fact::Obeyed(thread, order, running) if order.halts() || *order == Order::Restrict(true) => {
                ensure(*running == 0, *thread, || {
                    format!("a command was still running when {order:?} returned")
                })?;
                let sent = case
                    .facts()
                    .take(returned)
                    .filter(|(_, fact)| matches!(fact, Fact::Ordered(other, _) if other == thread));
                if let Some((sent, _)) = sent.last().filter(|_| order.halts()) {
                    nothing_follows(
                        case,
                        &Stop {
                            thread: *thread,
                            sent,
                            returned,
                        },
                    )?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn nothing_follows(case: &Case<'_>, stop: &Stop) -> Verdict {
    let thread = stop.thread;
    let starts = case.all(|fact| match fact {
        Fact::Start {
            thread: other,
            number,
            generation_from,
            ..
        } if *other == thread => Some((*number, *generation_from)),
        _ => None,
    });
    // A queued call was begun when it took its generation.
    let begun_before = |number: usize| {
        starts
            .iter()
            .any(|(asked, (other, queued))| *other == number && queued.unwrap_or(*asked) <= stop.sent)
    };
    for (_, fact) in case.facts().skip(stop.returned) {
        match fact {
            Fact::Offered(other, wake) if *other == thread => {
                let stale = wake
                    .events
                    .iter()
                    .filter_map(|event| case.watches.get(&event.watch))
                    .any(|watch| begun_before(watch.number));
                ensure(!stale, thread, || {
                    format!("wake {} came after Stop, from a watch begun before it", wake.id)
                })?;
            }
            Fact::Launched { number, .. } => ensure(!begun_before(*number), thread, || {
                format!("watch {number} ran a command after Stop")
            })?,
            Fact::Settled(threads) => {
                for view in threads[thread]
                    .watches
                    .iter()
                    .filter(|view| view.state == WatchState::Pending)
                {
                    let survived = case
                        .watches
                        .get(&view.id)
                        .is_some_and(|watch| begun_before(watch.number));
                    ensure(!survived, thread, || {
                        format!("watch {} was begun before Stop, and survived it", view.id)
                    })?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
