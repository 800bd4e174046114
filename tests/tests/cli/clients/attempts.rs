//! Ben tries every call and every tool on Ann's [`Belongings`]. She then makes the same call, to show that it is good.

use std::time::Duration;

use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::Status;
use wakeful_protocol::grpc::{DESCRIPTORS, v1};
use wakeful_tests::github::SimGitHub;

use self::{Naming::*, Outcome::*};
use super::{
    ANN, BEN, OPERATOR,
    belongings::{Belongings, next_wake},
    caller::{Caller, code, timer},
};

const PATIENCE: Duration = Duration::from_secs(30);
const NOT_PERMITTED: Outcome = Refused("not_permitted");
const NOT_FOUND: Outcome = Refused("not_found");

/// How a call points at what is Ann's.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Naming {
    /// By her thread, or her prefix.
    Thread,
    /// By an id alone, or not at all.
    NoThread,
    /// From a thread of the caller's own.
    OwnThread,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Refused(&'static str),
    /// It is answered, with nothing of hers.
    Blank,
    /// It shows or changes what is hers.
    Reached,
}

/// One call, and what it must come to for each of them.
#[derive(Debug)]
struct Attempt {
    method: String,
    tool: String,
    naming: Naming,
    ben: Outcome,
    ann: Outcome,
}

/// Runs every attempt at a port whose node has the clients of [`super::configure`], and reads `github`.
pub(crate) async fn try_everything(url: &str, github: &SimGitHub) {
    let ann = Caller::connect(url, ANN).await;
    let ben = Caller::connect(url, BEN).await;
    let forwarded_ben = Caller::connect(url, OPERATOR).await.on_behalf_of("ben");
    let tools = ben
        .api()
        .list_tools(v1::ListToolsRequest {})
        .await
        .unwrap()
        .into_inner();
    let mut attempts = Vec::from_iter(methods().iter().flat_map(|method| of_method(method)));
    attempts.extend(tools.tools.iter().flat_map(of_tool));
    for (serial, attempt) in attempts.iter().enumerate() {
        let hers = Belongings::new(&ann, github, serial).await;
        let before = hers.state().await;
        attempt.expect(attempt.ben, &ben, "ben/own", &hers).await;
        attempt
            .expect(attempt.ben, &forwarded_ben, "ben/forwarded", &hers)
            .await;
        assert_eq!(hers.state().await, before, "{attempt:?}");
        attempt.expect(attempt.ann, &ann, &hers.thread, &hers).await;
        hers.stop().await;
    }
}

fn methods() -> Vec<String> {
    let files = FileDescriptorSet::decode(DESCRIPTORS).unwrap().file;
    let methods = files.iter().flat_map(|file| &file.service).flat_map(|it| &it.method);
    let names = Vec::from_iter(methods.map(|method| method.name().to_owned()));
    assert!(names.contains(&"StartWatch".into()) && names.contains(&"Hello".into()));
    names
}

fn of_method(method: &str) -> Vec<Attempt> {
    let by_id = |ann| {
        vec![
            (Thread, NOT_PERMITTED, ann),
            (NoThread, NOT_FOUND, ann),
            (OwnThread, NOT_FOUND, ann),
        ]
    };
    let cases = match method {
        "StartWatch" | "GetThread" | "UpdateThread" | "ActOnThread" | "Subscribe" => {
            vec![(Thread, NOT_PERMITTED, Reached)]
        }
        "EditWatch" | "CancelWatch" | "DiagnoseWatch" => by_id(Reached),
        // Her watch is found, and is then told to have no output.
        "ReadOutput" => by_id(Refused("invalid")),
        "SendSignal" => [Thread, NoThread, OwnThread]
            .map(|it| (it, NOT_PERMITTED, Reached))
            .into(),
        "SubscribeAll" | "FollowChanges" => vec![(Thread, NOT_PERMITTED, Reached), (NoThread, Blank, Reached)],
        "Acknowledge" | "GetTicket" => vec![(NoThread, NOT_FOUND, Reached)],
        "ListThreads" | "GetStatus" => vec![(NoThread, Blank, Reached)],
        // GitHub refuses his token.
        "FindPullRequest" | "CheckGitHub" => vec![(NoThread, Refused("unauthenticated"), Reached)],
        "Hello" | "ListTools" => vec![(NoThread, Blank, Blank)],
        "Shutdown" | "OpenDashboard" | "OfferTokens" => vec![(NoThread, NOT_PERMITTED, NOT_PERMITTED)],
        // Each tool has its own.
        "CallTool" => Vec::new(),
        _ => panic!("the method {method} has no attempt; add one"),
    };
    attempts(method, "", cases)
}

fn of_tool(tool: &v1::Tool) -> Vec<Attempt> {
    let is_local = tool.effect() == v1::Effect::RunsCommands || tool.name == "watch_process";
    let mut cases = vec![(Thread, NOT_PERMITTED, if is_local { NOT_PERMITTED } else { Reached })];
    match tool.effect() {
        v1::Effect::Signals => cases.push((OwnThread, NOT_PERMITTED, Reached)),
        v1::Effect::Lists => cases.push((OwnThread, Blank, Reached)),
        effect if effect == v1::Effect::Cancels || tool.input_schema_json.contains("watchId") => {
            cases.push((OwnThread, NOT_FOUND, Reached));
        }
        _ => {}
    }
    attempts("CallTool", &tool.name, cases)
}

fn attempts(method: &str, tool: &str, cases: Vec<(Naming, Outcome, Outcome)>) -> Vec<Attempt> {
    let attempt = |(naming, ben, ann)| Attempt {
        method: method.into(),
        tool: tool.into(),
        naming,
        ben,
        ann,
    };
    cases.into_iter().map(attempt).collect()
}

impl Attempt {
    async fn expect(&self, expected: Outcome, caller: &Caller, own: &str, hers: &Belongings) {
        let answer = tokio::time::timeout(PATIENCE, Box::pin(self.make(caller, own, hers))).await;
        let answer = answer.unwrap_or_else(|_| panic!("{self:?} from {own} had no answer"));
        let is_expected = match (&answer, expected) {
            (Err(refusal), Refused(expected)) => code(refusal) == expected,
            (Ok(true), Reached) | (Ok(false), Blank) => true,
            _ => false,
        };
        assert!(is_expected, "{self:?} from {own}: {answer:?}");
    }

    /// Gives whether the call reached what is hers. `own` is a thread of the caller's.
    async fn make(&self, caller: &Caller, own: &str, hers: &Belongings) -> Result<bool, Status> {
        let mut api = caller.api();
        let watch = hers.watch.clone();
        let named = match self.naming {
            Thread => Some(hers.thread.clone()),
            NoThread => None,
            OwnThread => Some(own.to_owned()),
        };
        let thread = named.clone().unwrap_or_default();
        match self.method.as_str() {
            "StartWatch" => _ = caller.start(&thread, timer("2h")).await?,
            "EditWatch" => {
                let options = Some(v1::WatchOptions {
                    note: Some("changed".into()),
                    ..Default::default()
                });
                api.edit_watch(v1::EditWatchRequest {
                    watch,
                    thread: named,
                    options,
                })
                .await?;
            }
            "CancelWatch" => {
                _ = api
                    .cancel_watch(v1::CancelWatchRequest { watch, thread: named })
                    .await?
            }
            "DiagnoseWatch" => {
                _ = api
                    .diagnose_watch(v1::DiagnoseWatchRequest { watch, thread: named })
                    .await?
            }
            "ReadOutput" => {
                _ = api
                    .read_output(v1::ReadOutputRequest {
                        watch,
                        thread: named,
                        offset: 0,
                    })
                    .await?
            }
            "SendSignal" => {
                // Naming her thread here is passing for her agent.
                let to = if self.naming == Thread { own } else { &hers.thread };
                let request = v1::SendSignalRequest {
                    thread: to.into(),
                    name: Belongings::SIGNAL.into(),
                    text: String::new(),
                    from: named,
                };
                return Ok(api.send_signal(request).await?.get_ref().watch.is_some());
            }
            "GetThread" => return Ok(!caller.thread(&thread).await?.watches.is_empty()),
            "ListThreads" => return Ok(caller.list(7, "").await?.iter().any(|id| id.starts_with("ann/"))),
            "UpdateThread" => {
                let name = Some("renamed".into());
                api.update_thread(v1::UpdateThreadRequest {
                    thread,
                    name,
                    ..Default::default()
                })
                .await?;
            }
            "ActOnThread" => {
                let action = v1::ThreadAction::Stop.into();
                api.act_on_thread(v1::ActOnThreadRequest { thread, action }).await?;
            }
            "Subscribe" => {
                let mut notices = api
                    .subscribe(v1::SubscribeRequest {
                        thread,
                        ..Default::default()
                    })
                    .await?;
                return Ok(next_wake(notices.get_mut()).await.id == hers.wake);
            }
            "SubscribeAll" => {
                let mut notices = api.subscribe_all(v1::SubscribeAllRequest { prefix: thread }).await?;
                return hears_of_her(caller, own, hers, async || next_wake(notices.get_mut()).await.thread).await;
            }
            "FollowChanges" => {
                let mut changes = api.follow_changes(v1::FollowChangesRequest { prefix: thread }).await?;
                let next = async || {
                    changes
                        .get_mut()
                        .message()
                        .await
                        .unwrap()
                        .unwrap()
                        .thread
                        .unwrap_or_default()
                };
                return hears_of_her(caller, own, hers, next).await;
            }
            "Acknowledge" => {
                let request = v1::AcknowledgeRequest {
                    wake: hers.wake.clone(),
                    answer: v1::Answer::Accepted.into(),
                    reason: String::new(),
                };
                api.acknowledge(request).await?;
            }
            "FindPullRequest" => {
                let request = v1::FindPullRequestRequest {
                    repository: hers.repository.clone(),
                    branch: Belongings::BRANCH.into(),
                    head_owner: None,
                };
                return Ok(api.find_pull_request(request).await?.get_ref().url == hers.pull);
            }
            "GetTicket" => {
                _ = api
                    .get_ticket(v1::GetTicketRequest {
                        target: hers.issue.clone(),
                    })
                    .await?
            }
            "GetStatus" => {
                let status = api.get_status(v1::GetStatusRequest {}).await?.into_inner();
                assert_eq!((status.store_writes, status.wakes), (0, 0));
                return Ok(status.watches > 0 || status.github.iter().any(|host| host.identity() != "client ben"));
            }
            "CheckGitHub" => {
                let host = api
                    .check_git_hub(v1::CheckGitHubRequest {
                        host: "github.com".into(),
                    })
                    .await?;
                return Ok(host.get_ref().identity() == "client ann");
            }
            "ListTools" => return Ok(format!("{:?}", api.list_tools(v1::ListToolsRequest {}).await?).contains("ann/")),
            "CallTool" => {
                let request = v1::CallToolRequest {
                    thread,
                    name: self.tool.clone(),
                    arguments_json: hers.arguments(&self.tool).to_string(),
                    assume_access: v1::Access::Full.into(),
                    directory: Some("/".into()),
                    ..Default::default()
                };
                let answer = api.call_tool(request).await?.into_inner();
                return Ok(self.tool != "list_watches" || answer.text.contains(&hers.watch));
            }
            "Hello" => {
                let hello = caller.node().hello(v1::HelloRequest::default()).await?.into_inner();
                let bare = v1::HelloResponse {
                    version: hello.version.clone(),
                    clustered: hello.clustered,
                    thread_prefix: hello.thread_prefix.clone(),
                    ..Default::default()
                };
                return Ok(hello != bare);
            }
            "Shutdown" => _ = caller.node().shutdown(v1::ShutdownRequest {}).await?,
            "OpenDashboard" => {
                _ = caller
                    .node()
                    .open_dashboard(v1::OpenDashboardRequest::default())
                    .await?
            }
            "OfferTokens" => _ = caller.node().offer_tokens(v1::OfferTokensRequest::default()).await?,
            method => panic!("{method} is listed, but not made"),
        }
        Ok(true)
    }
}

/// Gives a new thread of hers news, and then one of the caller's, whose arrival shows that hers was passed over.
async fn hears_of_her(
    caller: &Caller,
    own: &str,
    hers: &Belongings,
    mut next_thread: impl AsyncFnMut() -> String,
) -> Result<bool, Status> {
    let first = format!("{}/after/{own}", hers.thread);
    let last = format!("{own}/after/{}", hers.thread);
    hers.owner.start(&first, timer("1ms")).await?;
    while hers.owner.thread(&first).await?.wakes.is_empty() {}
    if own != hers.thread {
        caller.start(&last, timer("1ms")).await?;
    }
    loop {
        let thread = next_thread().await;
        if thread.starts_with("ann/") || thread == last {
            return Ok(thread.starts_with("ann/"));
        }
    }
}
