//! The agent's tools, called with no transport.

use serde_json::{Value, json};
use wakeful_actors::tools::{self, Effect, ToolCall};
use wakeful_protocol::{Access, Error};

use crate::prelude::*;

async fn call(rig: &Rig, name: &str, arguments: Value) -> Result<Value, Error> {
    let mut call = ToolCall::new(name, arguments);
    call.directory = Some("/work".into());
    Ok(rig.runtime.call_tool(&rig.thread, call).await?.structured)
}

#[tokio::test(start_paused = true)]
async fn each_start_makes_its_kind_of_watch_with_its_options() {
    let rig = Rig::new().await;
    rig.set(Access::Full).await;
    let pull = rig.repo.open_pull("A change");
    for (name, arguments, kind, seconds) in [
        (
            "watch_pull_request",
            json!({"repository": "acme/app", "number": 1.0, "on": "head_changed", "note": null}),
            "pr",
            60,
        ),
        (
            "watch_ci",
            json!({"repository": "acme/app", "sha": pull.head().sha(), "failFast": true}),
            "ci",
            30,
        ),
        (
            "watch_deployment",
            json!({"repository": "acme/app", "sha": pull.head().sha(), "environment": "production"}),
            "deploy",
            30,
        ),
        (
            "watch_release",
            json!({"repository": "acme/app", "tag": "v*", "prereleases": true}),
            "release",
            300,
        ),
        (
            "watch_ticket",
            json!({"url": pull.url(), "intervalSeconds": "120", "noDeadline": true}),
            "ticket",
            120,
        ),
        (
            "watch_until",
            json!({"command": "probe", "exitCodes": [3], "deadlineMinutes": 0.5}),
            "cmd",
            30,
        ),
        (
            "watch_command",
            json!({"command": "show", "everyMinutes": 2, "label": "the log"}),
            "output",
            120,
        ),
        ("watch_timer", json!({"duration": "5m"}), "timer", 0),
    ] {
        let started = call(&rig, name, arguments).await.unwrap();
        let watches = rig.view().await.watches;
        let watch = watches
            .iter()
            .find(|watch| started["watchId"] == watch.id.as_str())
            .unwrap();
        assert_eq!(
            (watch.kind.as_str(), watch.interval.unwrap_or_default().as_secs()),
            (kind, seconds)
        );
        assert!(started["text"].as_str().unwrap().contains("End your turn"));
    }
    assert_eq!(
        call(&rig, "list_watches", Value::Null).await.unwrap()["watches"]
            .as_array()
            .unwrap()
            .len(),
        8
    );
}

#[tokio::test(start_paused = true)]
async fn an_agent_sees_and_cancels_only_its_own_watches() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let theirs = rig
        .runtime
        .start(&"other".parse().unwrap(), pr(&pull))
        .await
        .unwrap()
        .watch
        .id;
    assert_eq!(
        call(&rig, "cancel_watch", json!({"watchId": theirs}))
            .await
            .unwrap_err()
            .code,
        ErrorCode::NotFound
    );
    assert!(
        !call(&rig, "list_watches", json!({}))
            .await
            .unwrap()
            .to_string()
            .contains(theirs.as_str())
    );
    assert_eq!(
        call(&rig, "unwatch_pull_request", json!({"url": "Acme/App#1"}))
            .await
            .unwrap()["state"],
        "cancelled"
    );
    assert_eq!(
        call(&rig, "unwatch_pull_request", json!({"url": pull.url()}))
            .await
            .unwrap_err()
            .code,
        ErrorCode::NotFound
    );
}

#[tokio::test(start_paused = true)]
async fn a_bad_call_is_refused_with_its_cause() {
    let rig = Rig::new().await;
    for (name, arguments, cause) in [
        (
            "watch_timer",
            json!({"duration": "5m", "thread": "other"}),
            "takes no `thread`",
        ),
        ("watch_timer", json!({}), "`duration` is missing"),
        (
            "watch_timer",
            json!({"duration": {"minutes": 5}}),
            "`duration` does not fit",
        ),
        (
            "watch_pull_request",
            json!({"number": 1}),
            "both `repository` and `number`",
        ),
        (
            "watch_until",
            json!({"command": "true", "exitCodes": [256]}),
            "`exitCodes`",
        ),
        ("watch_until", json!({"command": "true"}), "full access"),
        ("watch_until", json!({"command": ["ls", "-l"]}), "give one string"),
        (
            "watch_ticket",
            json!({"url": "acme/app#1", "intervalSeconds": 0}),
            "`intervalSeconds` cannot be 0; leave it out",
        ),
        (
            "watch_ticket",
            json!({"url": "acme/app#1", "noDeadline": true, "deadlineMinutes": 0}),
            "leave it out",
        ),
        ("list_watches", json!({"thread": "other"}), "takes no arguments"),
        ("sleep", json!({}), "no tool `sleep`"),
    ] {
        let refusal = call(&rig, name, arguments).await.unwrap_err().message;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(rig.view().await.watches, []);
}

#[test]
fn the_tools_that_run_commands_say_so() {
    let tools = tools::definitions()
        .into_iter()
        .filter(|tool| tool.effect == Effect::RunsCommands);
    assert_eq!(
        tools.map(|tool| tool.name).collect::<Vec<_>>(),
        ["watch_run", "watch_until", "watch_command"]
    );
}

#[tokio::test(start_paused = true)]
async fn arguments_are_read_as_models_write_them() {
    let rig = Rig::new().await;
    rig.set(Access::Full).await;
    rig.repo.open_pull("A change");
    rig.commands.set("probe", exit(2, "", ""));
    call(&rig, "watch_until", json!({"command": "probe", "exitCodes": "[0, 2]"}))
        .await
        .unwrap();
    pass(MINUTE).await;
    assert_eq!(rig.watch().await.state, WatchState::Fired);
    call(&rig, "watch_command", json!({"command": "show", "addedLines": "True"}))
        .await
        .unwrap();
    let pull = json!({"url": "https://github.com/acme/app", "number": 1, "on": [""], "ignore": "[\"remark\"]"});
    assert_eq!(call(&rig, "watch_pull_request", pull).await.unwrap()["kind"], "pr");
    let listed = call(&rig, "list_watches", json!({"random_string": "x"})).await.unwrap();
    assert_eq!(listed["watches"].as_array().unwrap().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_host_is_asked_for_access_before_a_command_is_refused() {
    let rig = Rig::new().await;
    let start = async || call(&rig, "watch_until", json!({"command": "probe"})).await;
    rig.host.will_report(Access::Restricted);
    assert!(start().await.unwrap_err().message.contains("is restricted"));
    rig.host.will_report(Access::Full);
    start().await.unwrap();
}
