//! The API as a client in any language sees it.

use tonic::{Code, transport::Channel};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};
use wakeful_protocol::{
    Spec, WatchRequest,
    grpc::{
        CODE_TRAILER,
        v1::{self, wakeful_client::WakefulClient},
    },
};
use wakeful_tests::node::Node;

use crate::text;

async fn connect(url: String) -> Channel {
    tonic::transport::Endpoint::new(url).unwrap().connect().await.unwrap()
}

async fn on_socket(node: &Node) -> Channel {
    connect(format!("unix://{}", node.home().join("node.sock").display())).await
}

async fn services(channel: Channel) -> Result<Vec<String>, tonic::Status> {
    let ask = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    };
    let mut answers = ServerReflectionClient::new(channel)
        .server_reflection_info(tokio_stream::once(ask))
        .await?;
    match answers
        .get_mut()
        .message()
        .await?
        .and_then(|answer| answer.message_response)
    {
        Some(MessageResponse::ListServicesResponse(list)) => Ok(list.service.into_iter().map(|s| s.name).collect()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn on_the_port_only_health_needs_no_token() {
    let mut node = Node::stopped();
    node.env.insert("WAKEFUL_TOKEN", "the-token-of-this-test".into());
    node.start(&["--listen", "127.0.0.1:0"]);
    let url = text(&node.one(&["status"])["url"]).to_owned();
    node.runtime().block_on(async {
        let port = connect(url).await;
        let health = HealthClient::new(port.clone())
            .check(HealthCheckRequest {
                service: "wakeful.v1.Wakeful".into(),
            })
            .await;
        assert_eq!(health.unwrap().get_ref().status(), ServingStatus::Serving);
        let status = WakefulClient::new(port.clone())
            .get_status(v1::GetStatusRequest {})
            .await;
        assert_eq!(status.unwrap_err().code(), Code::Unauthenticated);
        assert_eq!(services(port).await.unwrap_err().code(), Code::Unauthenticated);
        assert!(
            services(on_socket(&node).await)
                .await
                .unwrap()
                .contains(&"wakeful.v1.Wakeful".into())
        );
    });
}

#[test]
fn a_refusal_has_a_status_and_its_own_code() {
    let node = Node::started();
    node.ok(&["thread", "archive", "t"]);
    let start = v1::StartWatchRequest::new(
        &"t".parse().unwrap(),
        WatchRequest::new(Spec::Timer("1h".parse().unwrap())),
    );
    let refusal = node
        .runtime()
        .block_on(async { WakefulClient::new(on_socket(&node).await).start_watch(start).await });
    let refusal = refusal.unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition);
    assert_eq!(refusal.metadata().get(CODE_TRAILER).unwrap(), "thread_inactive");
}

#[test]
fn a_host_lists_the_tools_and_calls_them_with_restricted_access_unless_it_says() {
    let node = Node::started();
    node.runtime().block_on(async {
        let mut client = WakefulClient::new(on_socket(&node).await);
        let listed = client.list_tools(v1::ListToolsRequest {}).await.unwrap().into_inner();
        let tool = listed
            .tools
            .iter()
            .find(|tool| tool.effect() == v1::Effect::RunsCommands)
            .unwrap();
        assert!(listed.instructions.contains("[wakeful]") && tool.input_schema_json.contains("\"command\""));
        let call = |arguments: &str| v1::CallToolRequest {
            thread: "t".into(),
            name: tool.name.clone(),
            arguments_json: arguments.into(),
            directory: Some(node.work().display().to_string()),
            ..Default::default()
        };
        assert_eq!(
            client.call_tool(call("{")).await.unwrap_err().code(),
            Code::InvalidArgument
        );
        let command = call(r#"{"command": "true"}"#);
        assert_eq!(
            client.call_tool(command.clone()).await.unwrap_err().code(),
            Code::PermissionDenied
        );
        let allowed = v1::CallToolRequest {
            assume_access: v1::Access::Full.into(),
            ..command
        };
        assert!(
            client
                .call_tool(allowed)
                .await
                .unwrap()
                .get_ref()
                .structured_json
                .contains("watchId")
        );
    });
}

#[test]
fn ls_pages_through_more_threads_than_a_page_holds() {
    let node = Node::started();
    let threads: Vec<_> = (0..510).map(|n| format!("thread-{n:03}")).collect();
    node.runtime().block_on(async {
        let client = WakefulClient::new(on_socket(&node).await);
        let starts = threads.iter().map(|thread| async {
            let timer = WatchRequest::new(Spec::Timer("1h".parse().unwrap()));
            client
                .clone()
                .start_watch(v1::StartWatchRequest::new(&thread.parse().unwrap(), timer))
                .await
        });
        futures::future::try_join_all(starts).await.unwrap();
    });
    assert_eq!(
        node.ok(&["ls"])
            .iter()
            .map(|watch| text(&watch["thread"]))
            .collect::<Vec<_>>(),
        threads
    );
}

#[test]
fn older_tools_find_reflection_under_its_earlier_name() {
    use tonic_reflection::pb::v1alpha::{self, server_reflection_request, server_reflection_response};

    let node = Node::started();
    let symbol = server_reflection_request::MessageRequest::FileContainingSymbol("wakeful.v1.Wake".into());
    let ask = v1alpha::ServerReflectionRequest {
        host: String::new(),
        message_request: Some(symbol),
    };
    let answer = node.runtime().block_on(async {
        let mut client = v1alpha::server_reflection_client::ServerReflectionClient::new(on_socket(&node).await);
        client
            .server_reflection_info(tokio_stream::once(ask))
            .await?
            .get_mut()
            .message()
            .await
    });
    let answer = answer.unwrap().unwrap().message_response;
    assert!(matches!(
        answer,
        Some(server_reflection_response::MessageResponse::FileDescriptorResponse(_))
    ));
}

#[test]
fn one_stream_has_the_wakes_of_a_prefix_and_another_its_changes() {
    let node = Node::started();
    node.one(&["watch", "timer", "10ms", "--thread", "app/early"]);
    node.one(&["watch", "timer", "10ms", "--thread", "other"]);
    let prefix = || "app/".to_owned();
    let (mut client, mut wakes, mut changes) = node.runtime().block_on(async {
        let mut client = WakefulClient::new(on_socket(&node).await);
        let wakes = client.subscribe_all(v1::SubscribeAllRequest { prefix: prefix() }).await;
        let changes = client
            .follow_changes(v1::FollowChangesRequest { prefix: prefix() })
            .await;
        (client, wakes.unwrap().into_inner(), changes.unwrap().into_inner())
    });
    node.one(&["watch", "timer", "1h", "--thread", "other"]);
    node.one(&["watch", "timer", "10ms", "--thread", "app/late"]);
    node.runtime().block_on(async {
        for thread in ["app/early", "app/late"] {
            let Some(v1::notice::Kind::Wake(wake)) = wakes.message().await.unwrap().unwrap().kind else {
                panic!("not a wake")
            };
            assert_eq!(wake.thread, thread);
            let accept = v1::AcknowledgeRequest {
                wake: wake.id,
                ..Default::default()
            };
            client.acknowledge(accept).await.unwrap();
        }
        loop {
            match changes.message().await.unwrap().unwrap().thread.as_deref() {
                Some("app/late") => break,
                other => assert_eq!(other, Some("app/early")),
            }
        }
        let _newer = client.subscribe_all(v1::SubscribeAllRequest { prefix: prefix() }).await;
        let ended = wakes.message().await.unwrap_err();
        assert_eq!(ended.metadata().get(CODE_TRAILER).unwrap(), "replaced");
    });
    assert_eq!(node.one(&["status"])["wakes"], 2);
}
