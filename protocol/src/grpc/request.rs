//! Requests on the wire. Each is made with `new` and checked with `read`.

use std::collections::BTreeSet;

use super::{
    scalar::{Numbered, number, read_duration, read_time, send_duration, send_time, unknown},
    v1::{self, start_watch_request as start, timer_spec::Due},
};
use crate::{
    Answer, Caller, Deadline, Error, EventType, Generation, Mode, PullRequestSpec, RemarkOptions, Spec, ThreadAction,
    ThreadId, ThreadUpdate, TimerSpec, WakeId, WatchRequest,
};

impl v1::StartWatchRequest {
    /// Asks for a watch.
    pub fn new(thread: &ThreadId, request: WatchRequest) -> Self {
        let WatchRequest { spec, every, deadline, note, caller, generation } = request;
        Self {
            thread: thread.to_string(),
            every: every.map(send_duration),
            deadline: match deadline {
                Deadline::Default => None,
                Deadline::Never => Some(start::Deadline::NoDeadline(true)),
                Deadline::After(after) => Some(start::Deadline::DeadlineAfter(send_duration(after))),
            },
            note,
            caller: caller.number(),
            generation: generation.map(|generation| generation.0),
            spec: Some(send_spec(spec)),
        }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, WatchRequest), Error> {
        let request = WatchRequest {
            spec: read_spec(self.spec.ok_or_else(|| unknown("spec"))?)?,
            every: self.every.map(|every| read_duration(every, "every")).transpose()?,
            deadline: match self.deadline {
                None | Some(start::Deadline::NoDeadline(false)) => Deadline::Default,
                Some(start::Deadline::NoDeadline(true)) => Deadline::Never,
                Some(start::Deadline::DeadlineAfter(after)) => Deadline::After(read_duration(after, "deadline_after")?),
            },
            note: self.note,
            caller: Caller::asked(self.caller, "caller")?.unwrap_or_default(),
            generation: self.generation.map(Generation),
        };
        Ok((self.thread.parse()?, request))
    }
}

fn send_spec(spec: Spec) -> start::Spec {
    match spec {
        Spec::PullRequest(PullRequestSpec { target, on, ignore, remarks }) => {
            let RemarkOptions { ignore_authors, quote, own } = remarks;
            start::Spec::PullRequest(v1::PullRequestSpec {
                target: target.to_string(),
                on: on.into_iter().map(Numbered::number).collect(),
                ignore: ignore.into_iter().map(Numbered::number).collect(),
                remarks: Some(v1::RemarkOptions {
                    ignore_authors: ignore_authors.into_iter().collect(),
                    quote: number(quote),
                    own: number(own),
                }),
            })
        }
        Spec::Timer(timer) => start::Spec::Timer(v1::TimerSpec {
            due: Some(match timer {
                TimerSpec::After(after) => Due::After(send_duration(after)),
                TimerSpec::At(at) => Due::At(send_time(at)),
            }),
        }),
    }
}

fn read_spec(spec: start::Spec) -> Result<Spec, Error> {
    Ok(match spec {
        start::Spec::PullRequest(pull) => {
            let remarks = pull.remarks.unwrap_or_default();
            Spec::PullRequest(PullRequestSpec {
                target: pull.target.parse()?,
                on: read_events(pull.on, "on")?,
                ignore: read_events(pull.ignore, "ignore")?,
                remarks: RemarkOptions {
                    ignore_authors: remarks.ignore_authors.into_iter().collect(),
                    quote: Numbered::asked(remarks.quote, "quote")?,
                    own: Numbered::asked(remarks.own, "own")?,
                },
            })
        }
        start::Spec::Timer(timer) => Spec::Timer(match timer.due.ok_or_else(|| unknown("timer.due"))? {
            Due::After(after) => TimerSpec::After(read_duration(after, "after")?),
            Due::At(at) => TimerSpec::At(read_time(at).ok_or_else(|| Error::invalid("`at` is not a valid time"))?),
        }),
    })
}

fn read_events(numbers: Vec<i32>, field: &str) -> Result<BTreeSet<EventType>, Error> {
    numbers.into_iter().map(|number| EventType::known(number).ok_or_else(|| unknown(field))).collect()
}

impl v1::UpdateThreadRequest {
    /// Reports on a thread.
    pub fn new(thread: &ThreadId, ThreadUpdate { turn, mode, access, subagent, private }: ThreadUpdate) -> Self {
        let thread = thread.to_string();
        Self { thread, turn: number(turn), mode: number(mode), access: number(access), subagent, private }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, ThreadUpdate), Error> {
        let update = ThreadUpdate {
            turn: Numbered::asked(self.turn, "turn")?,
            mode: Numbered::asked(self.mode, "mode")?,
            access: Numbered::asked(self.access, "access")?,
            subagent: self.subagent,
            private: self.private,
        };
        Ok((self.thread.parse()?, update))
    }
}

impl v1::ActOnThreadRequest {
    /// Asks for a step in a thread's life.
    pub fn new(thread: &ThreadId, action: ThreadAction) -> Self {
        Self { thread: thread.to_string(), action: action.number() }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, ThreadAction), Error> {
        Ok((self.thread.parse()?, ThreadAction::known(self.action).ok_or_else(|| unknown("action"))?))
    }
}

impl v1::SubscribeRequest {
    /// Asks for a thread's wakes.
    pub fn new(thread: &ThreadId, mode: Option<Mode>) -> Self {
        Self { thread: thread.to_string(), mode: number(mode) }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, Option<Mode>), Error> {
        Ok((self.thread.parse()?, Mode::asked(self.mode, "mode")?))
    }
}

impl v1::AcknowledgeRequest {
    /// Answers the offer of a wake.
    pub fn new(wake: &WakeId, answer: Answer) -> Self {
        let (answer, reason) = match answer {
            Answer::Accepted => (v1::Answer::Accepted, String::new()),
            Answer::TurnStarted => (v1::Answer::TurnStarted, String::new()),
            Answer::Busy => (v1::Answer::Busy, String::new()),
            Answer::Gone => (v1::Answer::Gone, String::new()),
            Answer::Retry(reason) => (v1::Answer::Retry, reason),
        };
        Self { wake: wake.to_string(), answer: answer.into(), reason }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(WakeId, Answer), Error> {
        let answer = match v1::Answer::try_from(self.answer).map_err(|_| unknown("answer"))? {
            v1::Answer::Unspecified | v1::Answer::Accepted => Answer::Accepted,
            v1::Answer::TurnStarted => Answer::TurnStarted,
            v1::Answer::Busy => Answer::Busy,
            v1::Answer::Gone => Answer::Gone,
            v1::Answer::Retry => Answer::Retry(self.reason),
        };
        Ok((self.wake.parse()?, answer))
    }
}
