//! The agent's tools for a pull request.

use wakeful_protocol::{Error, ErrorCode, Item, Kind, PullRequestSpec, Section, Spec, WatchId, WatchState, WatchView};

use crate::tool::{
    Action, Arguments, CONVERSATION, IGNORE_CHECKS, ITEM, NOTE, PACE, Parameter, Picker, ToolCall, ToolEntry, Type,
    events, item, remarks,
};

pub(super) const TOOLS: &[ToolEntry] = &[
    ToolEntry {
        name: "watch_pull_request",
        action: Action::Start(spec),
        description: "Be woken when a pull request's checks fail or pass, someone remarks, it conflicts, becomes ready to \
            merge, or is merged or closed. A wake has the failed log and what blocks the merge. It follows new pushes, and \
            goes on after each wake for up to 7 days.",
        required: &[],
        parameters: &[
            ITEM,
            NOTE,
            PACE,
            CONVERSATION,
            IGNORE_CHECKS,
            &[
                Parameter(
                    "on",
                    Type::List(&Type::Text),
                    "More events to wake for: head_changed, check_finished.",
                ),
                Parameter(
                    "ignore",
                    Type::List(&Type::Text),
                    "Events not to wake for, such as remark, checks_passed, merged.",
                ),
            ],
        ],
    },
    ToolEntry {
        name: "unwatch_pull_request",
        action: Action::CancelPicked(picker),
        description: "Stop watching a pull request.",
        required: &[],
        parameters: &[ITEM],
    },
];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    let mut spec = PullRequestSpec::new(item(arguments)?);
    spec.on = events(arguments, "on")?;
    spec.ignore = events(arguments, "ignore")?;
    spec.ignore_checks = arguments.list("ignoreChecks")?;
    spec.remarks = remarks(arguments)?;
    Ok(Spec::PullRequest(spec))
}

fn picker(arguments: &Arguments) -> Result<Picker, Error> {
    let mut item = item(arguments)?;
    item.section.take_if(|section| *section != Section::MergeRequests);
    item.section.get_or_insert(Section::Pull);
    Ok(Box::new(move |watches| pick(watches, &item)))
}

fn pick(watches: &[WatchView], item: &Item) -> Result<WatchId, Error> {
    let pulls = watches.iter().filter(|watch| watch.kind == Kind::PullRequest);
    let mut pending = pulls.filter(|watch| watch.state == WatchState::Pending);
    match pending.find(|watch| watch.target.parse().is_ok_and(|watched| item.is_spelling_of(&watched))) {
        Some(watch) => Ok(watch.id.clone()),
        None => Err(Error::new(
            ErrorCode::NotFound,
            format!("{item} is not being watched; list_watches shows what is"),
        )),
    }
}
