//! A change to a watch's options, on the wire.

use super::{
    scalar::{Numbered, read_duration, read_optional_duration, send_duration},
    spec::{read_events, read_remarks, send_remarks},
    v1::{self, watch_options::Deadline as Wire},
};
use crate::{Deadline, Error, WatchOptions};

pub(super) fn send(options: WatchOptions) -> v1::WatchOptions {
    v1::WatchOptions {
        note: options.note,
        every: options.every.map(send_duration),
        deadline: match options.deadline {
            Deadline::Default => None,
            Deadline::Never => Some(Wire::NoDeadline(true)),
            Deadline::After(after) => Some(Wire::DeadlineAfter(send_duration(after))),
        },
        linger: options.linger.map(send_duration),
        on: options.on.into_iter().map(Numbered::number).collect(),
        ignore: options.ignore.into_iter().map(Numbered::number).collect(),
        remarks: Some(send_remarks(options.remarks)),
        unignore_authors: options.unignore_authors.into_iter().collect(),
        ignore_checks: options.ignore_checks.into_iter().collect(),
        unignore_checks: options.unignore_checks.into_iter().collect(),
        fail_fast: options.fail_fast,
        label: options.label,
    }
}

pub(super) fn read(options: v1::WatchOptions) -> Result<WatchOptions, Error> {
    Ok(WatchOptions {
        note: options.note,
        every: read_optional_duration(options.every, "every")?,
        deadline: match options.deadline {
            None | Some(Wire::NoDeadline(false)) => Deadline::Default,
            Some(Wire::NoDeadline(true)) => Deadline::Never,
            Some(Wire::DeadlineAfter(after)) => Deadline::After(read_duration(after, "deadline_after")?),
        },
        linger: read_optional_duration(options.linger, "linger")?,
        on: read_events(options.on, "on")?,
        ignore: read_events(options.ignore, "ignore")?,
        remarks: read_remarks(options.remarks)?,
        unignore_authors: options.unignore_authors.into_iter().collect(),
        ignore_checks: options.ignore_checks.into_iter().collect(),
        unignore_checks: options.unignore_checks.into_iter().collect(),
        fail_fast: options.fail_fast,
        label: options.label,
    })
}
