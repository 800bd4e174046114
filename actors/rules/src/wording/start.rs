//! The answer to a start.

use std::time::Duration;

use wakeful_protocol::{Own, Started, WatchState, duration};

use super::{missing_variables, name};

/// Says how things stand and what the agent should do. `own` is given for a watch that reads remarks, and
/// `run_limit` for a command that may not end within it.
pub fn started(answer: &Started, own: Option<Own>, run_limit: Option<Duration>) -> String {
    let watch = &answer.watch;
    let mut lines = Vec::new();
    if answer.existing {
        lines.push(format!(
            "Already watching {} as {}, which is unchanged.",
            name(watch),
            watch.id
        ));
    } else {
        lines.push(format!("Watching {} as {}.", name(watch), watch.id));
    }
    if !answer.ignored_options.is_empty() {
        lines.push(format!(
            "Ignored: {}. To change those, cancel it and start again.",
            answer.ignored_options.join(", ")
        ));
    }
    if let Some(every) = watch.interval {
        lines.push(format!("Now: {}.", watch.current.summary));
        lines.extend(
            watch
                .last_error
                .iter()
                .map(|error| format!("The last look could not tell: {error}")),
        );
        if watch.state == WatchState::Pending {
            let until = watch
                .deadline
                .map_or_else(|| "with no deadline".into(), |at| format!("until {at:.0}"));
            lines.push(format!("It looks every {}, {until}.", duration::format(every)));
        }
    }
    lines.extend(missing_variables(watch));
    lines.extend(run_limit.map(|limit| {
        format!(
            "A command that takes over {} will be killed and run again each time. To wait for a long job, start it \
             yourself, and watch a quick command that tells when it is done.",
            duration::format(limit)
        )
    }));
    let account = answer.account.as_deref().unwrap_or("the token's account");
    lines.extend(own.map(|own| match own {
        Own::Marked => {
            format!("Add <!-- wakeful --> to each remark that you write: only those of {account} are ignored.")
        }
        _ => format!("Remarks by {account} are ignored."),
    }));
    lines.push(match watch.state {
        WatchState::Pending if watch.attached => {
            "It is attached: nobody waits on it, and changes wake the thread.".into()
        }
        WatchState::Pending => "End your turn now, and do not poll: you will be woken when there is news.".into(),
        _ => "That is settled already. End your turn now: the wake is on its way.".into(),
    });
    lines.join("\n")
}
