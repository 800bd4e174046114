//! How wakes reach a host, and what is left afterwards.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{Mode, Turn, WakeId};

use super::{Case, Verdict, Violation, ensure};
use crate::{
    chaos::{
        agent::{THREADS, thread_number},
        history::{Fact, Order},
    },
    github::SIGNATURE,
};

const TURN_LAPSE: Duration = Duration::from_secs(3600);
/// Longer than a failing disk, with the backoff after it, keeps an acceptance from being stored.
const LONGEST_OUTAGE: Duration = Duration::from_secs(15 * 60);
/// Longer than it takes from the write of some news to its offer, and from there to the write of its acceptance.
const ONE_DELIVERY: Duration = Duration::from_secs(15);
/// The harness's supervisor, two for the root, the shard actor and the scheduler's sleep. The scheduler, the coalescer
/// and the runner are three each, with their supervisors.
const RESIDENT_TASKS: usize = 5 + 3 * 3;

pub(super) fn check(case: &Case<'_>) -> Verdict {
    an_id_keeps_its_text(case)?;
    secrets_stay_where_they_are(case)?;
    an_accepted_wake_is_not_sent_again(case)?;
    for thread in 0..THREADS {
        turns_are_respected(case, thread)?;
    }
    quiet_is_free(case)?;
    the_end_is_clean(case)
}

fn an_id_keeps_its_text(case: &Case<'_>) -> Verdict {
    let mut first = BTreeMap::new();
    for (_, (thread, wake)) in case.offers() {
        let first_offer = *first.entry(&wake.id).or_insert(wake);
        ensure(first_offer == wake, thread, || {
            format!("wake {} changed between offers", wake.id)
        })?;
    }
    Ok(())
}

fn secrets_stay_where_they_are(case: &Case<'_>) -> Verdict {
    for (_, (thread, wake)) in case.offers() {
        ensure(!format!("{wake:?}").contains(SIGNATURE), thread, || {
            format!("wake {} holds a signed link", wake.id)
        })?;
    }
    if case.facts().any(|(_, fact)| *fact == Fact::TokenLeaked) {
        return Err(Violation {
            thread: None,
            problem: "the token went to the host of logs".into(),
        });
    }
    Ok(())
}

/// Only a crash between the host's answer and its commit excuses another offer.
fn an_accepted_wake_is_not_sent_again(case: &Case<'_>) -> Verdict {
    let mut confirmed: [Vec<(Duration, &WakeId)>; THREADS] = Default::default();
    for entry in &case.history.entries {
        match &entry.fact {
            Fact::Confirmed(thread, wake) => confirmed[*thread].push((entry.elapsed, wake)),
            fact if ends_a_thread(fact) => {
                for wakes in &mut confirmed {
                    wakes.pop_if(|(at, _)| entry.elapsed < *at + LONGEST_OUTAGE);
                }
            }
            Fact::Offered(thread, wake) => {
                let again = confirmed[*thread].iter().any(|(_, accepted)| **accepted == wake.id);
                ensure(!again, *thread, || {
                    format!("wake {} was sent after it was accepted", wake.id)
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn ends_a_thread(fact: &Fact) -> bool {
    match fact {
        Fact::Panic(point) => point.starts_with("thread") || *point == "shard",
        _ => matches!(fact, Fact::Crash(_)),
    }
}

/// From when a report has returned until the next is sent, it holds wakes.
fn turns_are_respected(case: &Case<'_>, thread: usize) -> Verdict {
    let (mut turn, mut may_steer, mut lapse) = (Turn::Idle, false, Timestamp::MAX);
    for entry in &case.history.entries {
        if turn == Turn::Running && entry.wall >= lapse {
            turn = Turn::Idle;
        }
        match &entry.fact {
            Fact::Ordered(other, Order::Turn(_)) if *other == thread => {
                turn = Turn::Idle;
                lapse = entry.wall + TURN_LAPSE;
            }
            Fact::Obeyed(other, Order::Turn(now), _) if *other == thread => turn = *now,
            Fact::Ordered(other, Order::Mode(Mode::Steer)) if *other == thread => may_steer = true,
            Fact::Obeyed(other, Order::Mode(Mode::Queue), _) if *other == thread => may_steer = false,
            Fact::Offered(other, wake) if *other == thread => {
                let allowed = turn == Turn::Idle || (turn == Turn::Running && may_steer);
                ensure(allowed, thread, || {
                    format!("wake {} was sent into a {turn} turn", wake.id)
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// A deadline can still pass in the idle stretch, and a bad target's failures are counted.
fn quiet_is_free(case: &Case<'_>) -> Verdict {
    let from = case.place_at(case.elapsed(case.settled) - ONE_DELIVERY);
    let to = case.place_at(case.elapsed(case.idled) + ONE_DELIVERY);
    let has_news = case
        .between(from..to)
        .any(|entry| matches!(entry.fact, Fact::Offered(..)));
    let has_bad_target = case
        .between(case.healed..case.calm)
        .any(|entry| matches!(entry.fact, Fact::Spoiled(..)));
    match case.history.entries[case.idled].fact {
        Fact::Idled(writes @ 1..) if !has_news && !has_bad_target => Err(Violation {
            thread: None,
            problem: format!("{writes} writes with no news"),
        }),
        _ => Ok(()),
    }
}

fn the_end_is_clean(case: &Case<'_>) -> Verdict {
    let taken = case.taken();
    let broken = |problem| Err(Violation { thread: None, problem });
    for (_, fact) in case.facts() {
        match fact {
            Fact::Ended { tasks, .. } if *tasks > RESIDENT_TASKS => {
                return broken(format!("{tasks} tasks run with no watch left"));
            }
            Fact::Ended {
                builds: builds @ 1.., ..
            } => {
                return broken(format!("{builds} long commands outlived their watches"));
            }
            Fact::ShutDown { tasks: tasks @ 1.. } => return broken(format!("{tasks} tasks outlived the runtime")),
            Fact::Ended { threads, received, .. } => {
                for (thread, (view, received)) in threads.iter().zip(received).enumerate() {
                    ensure(!view.waiting, thread, || "a wait outlived its deadline".into())?;
                    let sent = taken.iter().filter(|(_, wake)| thread_number(&wake.thread) == thread);
                    let once_each = sent.clone().count() == received.len()
                        && sent.zip(received).all(|((_, wake), got)| got.contains(&wake.text));
                    ensure(once_each, thread, || {
                        "the host did not give its agent each wake that it accepted exactly once".into()
                    })?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
