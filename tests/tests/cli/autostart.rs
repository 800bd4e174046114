//! The node that a command starts: one at a time, detached, and replaced only by a newer release.

use std::fs;

use tokio::{net::UnixListener, sync::watch};
use tokio_stream::wrappers::UnixListenerStream;
use tonic::{Request, Response, Status};
use wakeful_protocol::grpc::v1::{self, node_server};
use wakeful_tests::node::{Node, Running, binary};

use crate::types;

#[test]
fn many_first_commands_start_one_node() {
    let node = Node::autostarting();
    let commands: Vec<_> = (0..6).map(|_| node.spawn(&["status"])).collect();
    let mut pids: Vec<_> = commands
        .into_iter()
        .map(|command| command.finish().objects()[0]["pid"].as_u64())
        .collect();
    pids.dedup();
    assert!(matches!(pids[..], [Some(_)]), "{pids:?}");
    assert!(
        fs::read_to_string(node.home().join("node.log"))
            .unwrap()
            .contains("serving")
    );
}

#[test]
fn the_node_keeps_nothing_of_the_command_that_started_it() {
    let node = Node::autostarting();
    // `finish` waits for the pipe to close, and descriptor 7 is a copy of it.
    let done = Running::new(
        node.program("sh")
            .args(["-c", "\"$0\" status --json 7>&1"])
            .arg(binary()),
    )
    .finish();
    let pid = rustix::process::Pid::from_raw(done.objects()[0]["pid"].as_i64().unwrap() as i32);
    assert_eq!(rustix::process::getsid(pid).ok(), pid);
    #[cfg(target_os = "linux")]
    assert_eq!(
        fs::read_link(format!("/proc/{}/cwd", pid.unwrap())).unwrap().to_str(),
        Some("/")
    );
}

#[test]
fn a_start_that_fails_shows_its_cause() {
    let node = Node::autostarting();
    node.configure("reread = \"soon\"");
    node.call(&["ls"]).refused("invalid", "config.toml:7: `timing.reread`");
}

#[test]
fn shutdown_stops_the_node_and_loses_no_watch() {
    let node = Node::autostarting();
    assert_eq!(node.one(&["shutdown"])["stopped"], false);
    let watch = node.one(&["watch", "timer", "1h"]);
    assert_eq!(node.one(&["shutdown"])["stopped"], true);
    assert_eq!(node.one(&["shutdown"])["stopped"], false);
    assert_eq!(node.one(&["ls"])["id"], watch["id"]);
}

#[test]
fn a_wait_starts_a_node_in_place_of_one_that_has_gone() {
    let node = Node::autostarting();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    let waiting = node.spawn(&["watch", "pr", &pull.url(), "--wait"]);
    waiting.object();
    node.ok(&["shutdown"]);
    pull.merge("alice");
    assert_eq!(types(&waiting.object()), ["merged"]);
}

/// A node of another release, which only greets and exits.
struct OtherRelease {
    hello: v1::HelloResponse,
    exit: watch::Sender<bool>,
}

#[tonic::async_trait]
impl node_server::Node for OtherRelease {
    async fn open_dashboard(
        &self,
        _: Request<v1::OpenDashboardRequest>,
    ) -> Result<Response<v1::OpenDashboardResponse>, Status> {
        Err(Status::unimplemented(""))
    }

    async fn offer_tokens(
        &self,
        _: Request<v1::OfferTokensRequest>,
    ) -> Result<Response<v1::OfferTokensResponse>, Status> {
        Err(Status::unimplemented(""))
    }

    async fn hello(&self, _: Request<v1::HelloRequest>) -> Result<Response<v1::HelloResponse>, Status> {
        Ok(Response::new(self.hello.clone()))
    }

    async fn shutdown(&self, _: Request<v1::ShutdownRequest>) -> Result<Response<v1::ShutdownResponse>, Status> {
        self.exit.send_replace(true);
        Ok(Response::new(v1::ShutdownResponse {}))
    }
}

#[test]
fn only_an_older_node_that_a_command_started_is_replaced() {
    for (version, autostarted, replaced) in [("0.0.1", true, true), ("0.0.1", false, false), ("99.0.0", true, false)] {
        let node = Node::autostarting();
        let (exit, exited) = watch::channel(false);
        let hello = v1::HelloResponse {
            version: version.into(),
            autostarted,
            ..Default::default()
        };
        let lock = fs::File::create(node.home().join("node.lock")).unwrap();
        lock.lock().unwrap();
        let socket = node
            .runtime()
            .block_on(async { UnixListener::bind(node.home().join("node.sock")).unwrap() });
        let mut asked = exited.clone();
        node.runtime().spawn(async move {
            let service = node_server::NodeServer::new(OtherRelease { hello, exit });
            let asked = async move { drop(asked.changed().await) };
            let mut server = tonic::transport::Server::builder();
            let serving = server
                .add_service(service)
                .serve_with_incoming_shutdown(UnixListenerStream::new(socket), asked);
            serving.await.unwrap();
            drop(lock);
        });
        let status = node.call(&["status"]);
        assert_eq!(
            (*exited.borrow(), status.code == Some(0)),
            (replaced, replaced),
            "{version}: {status:?}"
        );
    }
}
