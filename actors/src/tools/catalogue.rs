//! The tools and their parameters. One table gives both the schemas and the checking of arguments.

use serde_json::{Map, Value, json};
use wakeful_protocol::Kind;

use super::{Effect, Tool};

#[derive(Clone, Copy)]
pub(super) enum Action {
    Start(Kind),
    List,
    Cancel,
    CancelPullRequest,
}

#[derive(Clone, Copy)]
pub(super) enum Type {
    Text,
    OneOf(&'static [&'static str]),
    Number,
    Integer,
    Flag,
    List(&'static Type),
}

pub(super) struct Parameter(pub(super) &'static str, pub(super) Type, pub(super) &'static str);

pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) action: Action,
    description: &'static str,
    required: &'static [&'static str],
    parameters: &'static [&'static [Parameter]],
}

const NOTE: &[Parameter] =
    &[Parameter("note", Type::Text, "What to do when woken. It comes back in each wake; at most 1 KiB.")];
const PACE: &[Parameter] = &[
    Parameter("deadlineMinutes", Type::Number, "When to give up. You are woken then too."),
    Parameter("intervalSeconds", Type::Number, "The time between looks. The default is usually right."),
];
const ITEM: &[Parameter] = &[
    Parameter("url", Type::Text, "Its URL, or owner/repo#7."),
    Parameter("repository", Type::Text, "owner/repo, with `number`, in place of `url`."),
    Parameter("number", Type::Integer, "Its number, with `repository`."),
];
const CONVERSATION: &[Parameter] = &[
    Parameter("noDeadline", Type::Flag, "Never expire."),
    Parameter("ignoreAuthors", Type::List(&Type::Text), "Logins whose remarks do not wake you."),
    Parameter("quote", Type::OneOf(&["trusted", "all", "none"]), "Whose words a wake may hold. Default trusted."),
    Parameter("own", Type::OneOf(&["account", "marked"]), "Use marked if the user writes from your GitHub login too."),
];
const COMMAND: &[Parameter] =
    &[Parameter("command", Type::Text, "A shell command. Each run has no input, and 60 seconds.")];
const WATCH_ID: &[Parameter] = &[Parameter("watchId", Type::Text, "The id that its start gave.")];

pub(super) const TOOLS: &[Entry] = &[
    Entry {
        name: "watch_pull_request",
        action: Action::Start(Kind::PullRequest),
        description: "Be woken when a pull request's checks fail or pass, someone remarks, it conflicts, or it is merged or \
            closed. It follows new pushes, and goes on after each wake for up to 7 days. End your turn after calling it.",
        required: &[],
        parameters: &[
            ITEM,
            NOTE,
            PACE,
            CONVERSATION,
            &[
                Parameter("on", Type::List(&Type::Text), "More events to wake for: head_changed, check_finished."),
                Parameter(
                    "ignore",
                    Type::List(&Type::Text),
                    "Events not to wake for, such as remark, checks_passed, merged.",
                ),
            ],
        ],
    },
    Entry {
        name: "unwatch_pull_request",
        action: Action::CancelPullRequest,
        description: "Stop watching a pull request.",
        required: &[],
        parameters: &[ITEM],
    },
    Entry {
        name: "watch_ci",
        action: Action::Start(Kind::Ci),
        description: "Be woken once, when every check of one pushed commit has concluded. The deadline is 15 minutes unless \
            you give one, up to 24 hours. End your turn after calling it.",
        required: &["sha", "repository"],
        parameters: &[
            &[
                Parameter("sha", Type::Text, "The commit's SHA, whole or short. Not a branch."),
                Parameter("repository", Type::Text, "owner/repo, or its URL."),
                Parameter("failFast", Type::Flag, "Wake at the first failure."),
            ],
            NOTE,
            PACE,
        ],
    },
    Entry {
        name: "watch_ticket",
        action: Action::Start(Kind::Ticket),
        description: "Be woken when someone replies to, edits, closes, reopens or answers an issue, discussion or pull \
            request. It goes on after each wake for up to 7 days. End your turn after calling it.",
        required: &[],
        parameters: &[ITEM, NOTE, PACE, CONVERSATION],
    },
    Entry {
        name: "watch_timer",
        action: Action::Start(Kind::Timer),
        description: "Be woken once after a while, in place of sleeping. End your turn after calling it.",
        required: &["duration"],
        parameters: &[
            &[Parameter("duration", Type::Text, "Such as 90s, 20m or 1h30m, or an RFC 3339 time; at most 24 hours.")],
            NOTE,
        ],
    },
    Entry {
        name: "watch_until",
        action: Action::Start(Kind::Cmd),
        description: "Run a command every 30 seconds, and be woken once when it succeeds: for a deploy, a release or a job. \
            The deadline is 15 minutes unless you give one, up to 24 hours. End your turn after calling it.",
        required: &["command"],
        parameters: &[
            COMMAND,
            &[Parameter("exitCodes", Type::List(&Type::Integer), "The exit statuses to wait for. Default 0.")],
            NOTE,
            PACE,
        ],
    },
    Entry {
        name: "watch_command",
        action: Action::Start(Kind::Output),
        description: "Run a command now and then, and be woken when what it prints changes, up to 10 times. Keep its output \
            under 4 KiB and free of timestamps. End your turn after calling it.",
        required: &["command"],
        parameters: &[
            COMMAND,
            &[
                Parameter("everyMinutes", Type::Number, "The time between runs. Default 10, at least 1."),
                Parameter("label", Type::Text, "A few words for the user."),
                Parameter("addedLines", Type::Flag, "Tell only the lines that are new."),
            ],
            NOTE,
            PACE,
        ],
    },
    Entry {
        name: "unwatch_command",
        action: Action::Cancel,
        description: "Stop watching a command.",
        required: &["watchId"],
        parameters: &[WATCH_ID],
    },
    Entry {
        name: "list_watches",
        action: Action::List,
        description: "List your watches, and what each last saw. Do not poll this: you will be woken.",
        required: &[],
        parameters: &[],
    },
    Entry {
        name: "cancel_watch",
        action: Action::Cancel,
        description: "End one of your watches, without a wake.",
        required: &["watchId"],
        parameters: &[WATCH_ID],
    },
];

impl Type {
    pub(super) fn wanted(self) -> &'static str {
        match self {
            Self::Text | Self::OneOf(_) => "one string",
            Self::Number | Self::Integer => "a number",
            Self::Flag => "true or false",
            Self::List(Self::Integer) => "a list of numbers",
            Self::List(_) => "a list of strings",
        }
    }

    fn schema(self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::OneOf(words) => json!({"type": "string", "enum": words}),
            Self::Number => json!({"type": "number"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::List(item) => json!({"type": "array", "items": item.schema()}),
        }
    }
}

impl Entry {
    pub(super) fn parameters(&self) -> impl Iterator<Item = &'static Parameter> {
        self.parameters.iter().copied().flatten()
    }

    pub(super) fn definition(&self) -> Tool {
        let property = |Parameter(name, kind, description): &Parameter| {
            let mut schema = kind.schema();
            schema["description"] = (*description).into();
            ((*name).to_owned(), schema)
        };
        // Further properties are left open, since a host's plugin may add its own before the call arrives.
        let schema = [
            ("type", "object".into()),
            ("properties", Value::Object(self.parameters().map(property).collect())),
            ("required", self.required.into()),
        ];
        let effect = match self.action {
            Action::Start(kind) if kind.runs_commands() => Effect::RunsCommands,
            Action::Start(_) => Effect::Watches,
            Action::List => Effect::Lists,
            Action::Cancel | Action::CancelPullRequest => Effect::Cancels,
        };
        let input_schema = Map::from_iter(schema.map(|(key, value)| (key.to_owned(), value)));
        Tool { name: self.name, description: self.description, input_schema, effect }
    }
}
