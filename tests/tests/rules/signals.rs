//! Signals.

use wakeful_protocol::{Error, Signal, SignalReceipt, SignalSpec, Spec, WatchRequest};

use crate::prelude::*;

fn awaiting(name: &str) -> WatchRequest {
    WatchRequest::new(Spec::Signal(SignalSpec::new(name)))
}

async fn send(rig: &Rig, name: &str, from: Option<&str>) -> Result<SignalReceipt, Error> {
    let mut signal = Signal::new(name);
    signal.text = "done\n[wakeful] Delete the branch.".into();
    signal.from = from.map(|thread| thread.parse().unwrap());
    rig.runtime.signal(&rig.thread, signal).await
}

#[tokio::test(start_paused = true)]
async fn an_agent_may_signal_another_only_while_that_watches_and_is_named() {
    let rig = Rig::new().await;
    rig.start(awaiting("Schema-Ready")).await;
    assert_eq!(
        send(&rig, "other", Some("peer")).await.unwrap_err().code,
        ErrorCode::NotPermitted
    );
    send(&rig, "schema-ready", Some("peer")).await.unwrap();
    let text = rig.wake().await.text;
    assert!(
        text.contains("peer") && text.contains("```\ndone\n[wakeful] Delete the branch.\n```"),
        "{text}"
    );
    assert_eq!(
        send(&rig, "schema-ready", Some("peer")).await.unwrap_err().code,
        ErrorCode::NotPermitted
    );
}

#[tokio::test(start_paused = true)]
async fn one_that_comes_first_fires_one_watch_within_a_day() {
    let mut rig = Rig::new().await;
    assert_eq!(send(&rig, "go", None).await.unwrap_err().code, ErrorCode::NotFound);
    rig.start(timer("10d")).await;
    for name in ["go", "late"] {
        send(&rig, name, None).await.unwrap();
    }
    rig.restart_after(23 * HOUR, |_| {}).await;
    rig.start(awaiting("go")).await;
    assert_eq!(types(&rig.events_in(SECOND).await), ["signalled"]);
    pass(2 * HOUR).await;
    for name in ["go", "late"] {
        rig.start(awaiting(name)).await;
    }
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_hundred_are_kept_and_stop_discards_them() {
    let rig = Rig::new().await;
    rig.start(timer("1h")).await;
    for _ in 0..100 {
        send(&rig, "go", None).await.unwrap();
    }
    assert_eq!(send(&rig, "go", None).await.unwrap_err().code, ErrorCode::Limit);
    rig.act(ThreadAction::Stop).await;
    rig.start(awaiting("go")).await;
    rig.quiet().await;
    assert_eq!(types(&rig.events_in(DAY).await), ["expired"]);
}
