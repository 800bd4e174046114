//! Every kind of watch and every event has its place on each surface, so none can be added by halves.

use std::{collections::BTreeSet, process};

use prost::Message;
use serde_json::{Value, json};
use wakeful_actors::{
    News,
    tools::{self, Effect, ToolCall},
};
use wakeful_protocol::{
    Access, CiSpec, CmdSpec, CommandLine, DeploySpec, Event, EventKind, EventType, Kind, OutputSpec, PidSpec,
    PullRequestSpec, ReleaseSpec, RunSpec, SignalSpec, Spec, ThreadId, TicketSpec, Timestamp, Wake, WatchRequest,
    WatchView, grpc::v1,
};
use wakeful_tests::{github::Pull, node::Node, sim::Rig};

/// How each surface asks for one kind of watch.
struct Example {
    tool: &'static str,
    tool_arguments: Value,
    /// What follows `wakeful watch KIND`.
    command_arguments: Vec<String>,
    spec: Spec,
}

fn example(kind: Kind, pull: &Pull) -> Example {
    let url = pull.url();
    let sha = pull.head().sha();
    let command = CommandLine::new(["true"], "/work");
    match kind {
        Kind::PullRequest => Example {
            tool: "watch_pull_request",
            tool_arguments: json!({"url": url}),
            spec: Spec::PullRequest(PullRequestSpec::new(url.parse().unwrap())),
            command_arguments: vec![url],
        },
        Kind::Timer => Example {
            tool: "watch_timer",
            tool_arguments: json!({"duration": "5m"}),
            spec: Spec::Timer("5m".parse().unwrap()),
            command_arguments: vec!["5m".into()],
        },
        Kind::Ci => Example {
            tool: "watch_ci",
            tool_arguments: json!({"repository": "acme/app", "sha": sha}),
            spec: Spec::Ci(CiSpec::new("acme/app".parse().unwrap(), &sha)),
            command_arguments: vec![sha, "--repo".into(), "acme/app".into()],
        },
        Kind::Cmd => Example {
            tool: "watch_until",
            tool_arguments: json!({"command": "true"}),
            spec: Spec::Cmd(CmdSpec::new(command)),
            command_arguments: vec!["--".into(), "true".into()],
        },
        Kind::Output => Example {
            tool: "watch_command",
            tool_arguments: json!({"command": "true"}),
            spec: Spec::Output(OutputSpec::new(command)),
            command_arguments: vec!["--".into(), "true".into()],
        },
        Kind::Ticket => Example {
            tool: "watch_ticket",
            tool_arguments: json!({"url": url}),
            spec: Spec::Ticket(TicketSpec::new(url.parse().unwrap())),
            command_arguments: vec![url],
        },
        Kind::Deploy => Example {
            tool: "watch_deployment",
            tool_arguments: json!({"repository": "acme/app", "sha": sha, "environment": "live"}),
            spec: Spec::Deploy(DeploySpec::new("acme/app".parse().unwrap(), &sha, "live")),
            command_arguments: vec![format!("acme/app@{sha}"), "--environment=live".into()],
        },
        Kind::Release => Example {
            tool: "watch_release",
            tool_arguments: json!({"repository": "acme/app"}),
            spec: Spec::Release(ReleaseSpec::new("acme/app".parse().unwrap())),
            command_arguments: vec!["acme/app".into()],
        },
        Kind::Run => Example {
            tool: "watch_run",
            tool_arguments: json!({"command": "true"}),
            spec: Spec::Run(RunSpec::new(command)),
            command_arguments: vec!["--".into(), "true".into()],
        },
        Kind::Pid => Example {
            tool: "watch_process",
            tool_arguments: json!({"pid": process::id()}),
            spec: Spec::Pid(PidSpec::new(process::id())),
            command_arguments: vec![process::id().to_string()],
        },
        Kind::Signal => Example {
            tool: "watch_signal",
            tool_arguments: json!({"name": "go"}),
            spec: Spec::Signal(SignalSpec::new("go")),
            command_arguments: vec!["go".into()],
        },
        _ => panic!("the kind `{kind}` needs a tool, a `wakeful watch` command, a gRPC spec, and an example here"),
    }
}

fn kinds() -> impl Iterator<Item = Kind> {
    Kind::ALL.iter().copied().filter(|kind| *kind != Kind::Unknown)
}

/// An event of this type, which takes the fields that it has from one object.
fn event(name: EventType) -> Event {
    let fields = json!({
        "watch": "w", "type": name, "head": "head", "checks": [{"name": "n", "url": "u", "conclusion": "c"}],
        "missing": ["m"], "author": "author", "url": "url", "edited": true, "snippet": "snippet", "path": "path",
        "review": "dismissed", "count": 3, "base": "base", "cause": "cause", "actor": "actor",
        "due": "2030-01-31T09:00:00.5Z", "late_seconds": 4, "last_seen": "seen", "reason": "wake_limit",
        "title": "title", "text": "text", "code": 5, "bot": true, "content": "thumbs_up",
        "signal": 9, "seconds": 6, "log": "log", "name": "name", "from": "from", "sender": "agent",
        "state": "failure", "environment": "environment", "tag": "tag", "prerelease": true,
    });
    let event: Event = serde_json::from_value(fields).unwrap_or_else(|error| panic!("`{name}` needs more: {error}"));
    assert_eq!(event.kind.event_type(), Some(name));
    event
}

fn thread() -> ThreadId {
    "t".parse().unwrap()
}

fn over_the_wire<M: Message + Default>(message: M) -> M {
    M::decode(&*message.encode_to_vec()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn every_kind_has_a_tool_that_says_whether_it_runs_commands() {
    let rig = Rig::new().await;
    rig.set(Access::Full).await;
    rig.machine.spawn_process(process::id());
    let pull = rig.repo.open_pull("A change");
    for kind in kinds() {
        let example = example(kind, &pull);
        let tool = tools::definitions()
            .into_iter()
            .find(|tool| tool.name == example.tool)
            .expect(example.tool);
        assert_eq!(tool.effect == Effect::RunsCommands, kind.runs_commands(), "{kind}");
        let mut call = ToolCall::new(tool.name, example.tool_arguments);
        call.directory = Some("/work".into());
        let started = rig.runtime.call_tool(&rig.thread, call).await.unwrap();
        assert_eq!(started.structured["kind"], kind.as_str());
    }
}

#[test]
fn every_kind_has_a_command() {
    let node = Node::started();
    let pull = node.github.repo("acme/app").open_pull("A change");
    for kind in kinds() {
        let example = example(kind, &pull);
        let mut arguments = vec!["watch", kind.as_str()];
        arguments.extend(example.command_arguments.iter().map(String::as_str));
        assert_eq!(node.one(&arguments)["kind"], kind.as_str());
    }
}

#[tokio::test(start_paused = true)]
async fn every_kind_survives_grpc_as_a_spec_and_in_a_view() {
    let pull = Rig::new().await.repo.open_pull("A change");
    for kind in kinds() {
        let request = WatchRequest::new(example(kind, &pull).spec);
        assert_eq!(request.spec.kind(), kind);
        let sent = v1::StartWatchRequest::new(&thread(), request.clone());
        assert_eq!(over_the_wire(sent).read(), Ok((thread(), request)));

        let view = WatchView::new("w".parse().unwrap(), thread(), kind, Timestamp::UNIX_EPOCH);
        assert_eq!(
            WatchView::try_from(over_the_wire(v1::Watch::from(view.clone()))).unwrap(),
            view
        );
    }
}

#[test]
fn every_event_has_words_of_its_own() {
    let lines_of = |events: Vec<EventKind>| -> BTreeSet<String> {
        let watch = WatchView::new("w".parse().unwrap(), thread(), Kind::PullRequest, Timestamp::UNIX_EPOCH);
        News::default_text(&[News::new(watch, events)])
            .lines()
            .map(String::from)
            .collect()
    };
    let frame = lines_of(Vec::new());
    let words_for = |event| &lines_of(vec![event]) - &frame;
    let fallback = words_for(EventKind::Unknown);
    let mut taken = BTreeSet::new();
    for &name in EventType::ALL {
        let words = words_for(event(name).kind);
        assert!(
            !words.is_empty() && words.is_disjoint(&fallback),
            "a wake has no words for `{name}`: {words:?}"
        );
        assert!(taken.insert(words), "`{name}` has the words of another event");
    }
}

#[test]
fn every_event_survives_grpc() {
    for &name in EventType::ALL {
        let wake = Wake::new("k".parse().unwrap(), thread(), "text".into(), vec![event(name)]);
        assert_eq!(
            Wake::try_from(over_the_wire(v1::Wake::from(wake.clone()))).unwrap(),
            wake
        );
    }
}
