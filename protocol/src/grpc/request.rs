//! Requests on the wire. Each is made with `new` and checked with `read`.

use super::{
    options,
    scalar::{Numbered, number, read_duration, read_optional_duration, send_duration, unknown},
    spec,
    v1::{self, start_watch_request as start},
};
use crate::{
    Access, Answer, Caller, Deadline, Error, Generation, Mode, Signal, ThreadAction, ThreadId, ThreadUpdate, WakeId,
    WatchId, WatchOptions, WatchRequest,
};

impl v1::StartWatchRequest {
    /// Asks for a watch.
    pub fn new(thread: &ThreadId, request: WatchRequest) -> Self {
        let WatchRequest {
            spec,
            every,
            deadline,
            note,
            caller,
            generation,
            assume_access,
            environment,
            linger,
            project,
        } = request;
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
            assume_access: assume_access.number(),
            environment: environment.map(Into::into),
            linger: linger.map(send_duration),
            project,
            spec: Some(spec::send(spec)),
        }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, WatchRequest), Error> {
        let request = WatchRequest {
            spec: spec::read(self.spec.ok_or_else(|| unknown("spec"))?)?,
            every: read_optional_duration(self.every, "every")?,
            deadline: match self.deadline {
                None | Some(start::Deadline::NoDeadline(false)) => Deadline::Default,
                Some(start::Deadline::NoDeadline(true)) => Deadline::Never,
                Some(start::Deadline::DeadlineAfter(after)) => Deadline::After(read_duration(after, "deadline_after")?),
            },
            note: self.note,
            caller: Caller::asked(self.caller, "caller")?.unwrap_or_default(),
            generation: self.generation.map(Generation),
            assume_access: Access::asked(self.assume_access, "assume_access")?.unwrap_or(Access::Restricted),
            environment: self.environment.map(Into::into),
            linger: read_optional_duration(self.linger, "linger")?,
            project: self.project,
        };
        Ok((self.thread.parse()?, request))
    }
}

impl v1::EditWatchRequest {
    /// Asks for a change to a watch, which must be that thread's if one is named.
    pub fn new(watch: &WatchId, only_in: Option<&ThreadId>, options: WatchOptions) -> Self {
        Self {
            watch: watch.to_string(),
            thread: only_in.map(ToString::to_string),
            options: Some(options::send(options)),
        }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(WatchId, Option<ThreadId>, WatchOptions), Error> {
        let only_in = self.thread.map(ThreadId::try_from).transpose()?;
        let options = options::read(self.options.unwrap_or_default())?;
        Ok((self.watch.parse()?, only_in, options))
    }
}

impl v1::SendSignalRequest {
    /// Signals a thread.
    pub fn new(thread: &ThreadId, Signal { name, text, from }: Signal) -> Self {
        Self {
            thread: thread.to_string(),
            name,
            text,
            from: from.map(|from| from.to_string()),
        }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, Signal), Error> {
        let signal = Signal {
            name: self.name,
            text: self.text,
            from: self.from.map(ThreadId::try_from).transpose()?,
        };
        Ok((self.thread.parse()?, signal))
    }
}

impl v1::CallToolRequest {
    /// Checks who is calling, and the access to assume for them.
    pub fn standing(&self) -> Result<(Caller, Access), Error> {
        let access = Access::asked(self.assume_access, "assume_access")?.unwrap_or(Access::Restricted);
        Ok((Caller::asked(self.caller, "caller")?.unwrap_or_default(), access))
    }
}

impl v1::UpdateThreadRequest {
    /// Reports on a thread.
    pub fn new(
        thread: &ThreadId,
        ThreadUpdate {
            turn,
            mode,
            access,
            subagent,
            private,
            route,
            name,
            title,
        }: ThreadUpdate,
    ) -> Self {
        let thread = thread.to_string();
        Self {
            thread,
            turn: number(turn),
            mode: number(mode),
            access: number(access),
            subagent,
            private,
            route: route.map(Into::into),
            name,
            title,
        }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, ThreadUpdate), Error> {
        let update = ThreadUpdate {
            turn: Numbered::asked(self.turn, "turn")?,
            mode: Numbered::asked(self.mode, "mode")?,
            access: Numbered::asked(self.access, "access")?,
            subagent: self.subagent,
            private: self.private,
            route: self.route.map(Into::into),
            name: self.name,
            title: self.title,
        };
        Ok((self.thread.parse()?, update))
    }
}

impl v1::ActOnThreadRequest {
    /// Asks for a step in a thread's life.
    pub fn new(thread: &ThreadId, action: ThreadAction) -> Self {
        Self {
            thread: thread.to_string(),
            action: action.number(),
        }
    }

    /// Checks the request.
    pub fn read(self) -> Result<(ThreadId, ThreadAction), Error> {
        Ok((
            self.thread.parse()?,
            ThreadAction::known(self.action).ok_or_else(|| unknown("action"))?,
        ))
    }
}

impl v1::SubscribeRequest {
    /// Asks for a thread's wakes.
    pub fn new(thread: &ThreadId, mode: Option<Mode>) -> Self {
        Self {
            thread: thread.to_string(),
            mode: number(mode),
        }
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
        Self {
            wake: wake.to_string(),
            answer: answer.into(),
            reason,
        }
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
