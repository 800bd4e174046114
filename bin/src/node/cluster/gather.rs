//! Answers that are put together from those of every node.

use std::{collections::BTreeMap, time::Duration};

use futures::future::{join, join_all};
use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Request, Response, metadata::BinaryMetadataValue, transport::Channel};
use wakeful_actors::Membership;
use wakeful_protocol::{
    Error,
    grpc::v1::{self, wakeful_server::Wakeful},
    shard::ShardSet,
};

use super::{
    Peers,
    peers::{TRY_AGAIN, api},
};
use crate::node::{
    pages,
    service::{Reply, Service},
};

/// On one node's page of threads: the shards that it covers.
const COVERS: &str = "wakeful-covers-bin";
/// How long a node gets, where its part can be done without.
const BRIEFLY: Duration = Duration::from_secs(1);

pub(super) fn copy<T: Clone>(request: &Request<T>) -> Request<T> {
    Request::from_parts(
        request.metadata().clone(),
        request.extensions().clone(),
        request.get_ref().clone(),
    )
}

/// What the other nodes said within some time.
pub(super) struct Answers<A> {
    given: Vec<Response<A>>,
    /// By address.
    failures: BTreeMap<String, Error>,
}

pub(super) async fn from_others<Q: Clone, A, F>(
    peers: &Peers,
    request: &Request<Q>,
    patience: Duration,
    call: impl Fn(Channel, Request<Q>) -> F,
) -> Answers<A>
where
    F: Future<Output = Reply<A>>,
{
    let others = peers.membership.others();
    let asked = others
        .iter()
        .map(|address| timeout(patience, peers.ask(address, request, &call)));
    let mut answers = Answers {
        given: Vec::new(),
        failures: BTreeMap::new(),
    };
    for (address, outcome) in others.iter().zip(join_all(asked).await) {
        let failure = match outcome {
            Ok(Ok(answer)) => {
                answers.given.push(answer);
                continue;
            }
            Ok(Err(failure)) if failure.code() == Code::Unauthenticated => Error::unavailable(format!(
                "the node {address} refused the token; give every node the same ones"
            )),
            Ok(Err(failure)) => failure.into(),
            Err(_) => Error::unavailable(format!("the node {address} gave no answer in time")),
        };
        answers.failures.insert(address.clone(), failure);
    }
    answers
}

/// This node's page. It covers nothing if a shard came or went meanwhile.
pub(super) async fn own_threads(
    local: &Service,
    peers: &Peers,
    request: Request<v1::ListThreadsRequest>,
) -> Reply<v1::ListThreadsResponse> {
    let held = peers.membership.held();
    let mut page = local.list_threads(request).await?;
    if held == peers.membership.held() {
        let shards = BinaryMetadataValue::from_bytes(&Vec::from_iter(held.shards()));
        page.metadata_mut().insert_bin(COVERS, shards);
    }
    Ok(page)
}

/// A page of all threads. Where some shard has no node it is refused, since a listing with holes would mislead.
pub(super) async fn threads(
    local: &Service,
    peers: &Peers,
    request: Request<v1::ListThreadsRequest>,
) -> Reply<v1::ListThreadsResponse> {
    let mut end = None;
    loop {
        let call = |channel, request| async { api(channel).list_threads(request).await };
        let others = from_others(peers, &request, Duration::MAX, call);
        let (
            own,
            Answers {
                given: mut answers,
                failures,
            },
        ) = join(own_threads(local, peers, copy(&request)), others).await;
        answers.push(own?);
        let covered = |answer: &Response<_>| answer.metadata().get_bin(COVERS)?.to_bytes().ok();
        answers.retain(|answer| covered(answer).is_some());
        if ShardSet::from_iter(answers.iter().filter_map(covered).flatten()) == ShardSet::ALL {
            let pages = answers.into_iter().map(Response::into_inner).collect();
            return Ok(Response::new(pages::merge(pages, pages::limit(request.get_ref()))));
        }
        if *end.get_or_insert(Instant::now() + Membership::PATIENCE) <= Instant::now() {
            let failure = failures
                .into_values()
                .next()
                .filter(|_| peers.membership.database_error().is_none());
            return Err(failure.unwrap_or_else(|| peers.membership.unplaced()).into());
        }
        sleep(4 * TRY_AGAIN).await;
    }
}

/// This node's status, with the counts of the others that answer.
pub(super) async fn status(
    local: &Service,
    peers: &Peers,
    request: Request<v1::GetStatusRequest>,
) -> Reply<v1::Status> {
    let call = |channel, request| async { api(channel).get_status(request).await };
    let others = from_others(peers, &request, BRIEFLY, call).await;
    let mut status = local.get_status(request).await?;
    for other in others.given {
        add(status.get_mut(), other.into_inner());
    }
    for node in status
        .get_mut()
        .cluster
        .iter_mut()
        .flat_map(|cluster| &mut cluster.nodes)
    {
        node.error = others.failures.get(&node.address).map(Error::to_string);
    }
    Ok(status)
}

fn add(sum: &mut v1::Status, other: v1::Status) {
    sum.threads += other.threads;
    sum.watches += other.watches;
    sum.wakes += other.wakes;
    sum.wake_wait_seconds += other.wake_wait_seconds;
    sum.restarts += other.restarts;
    sum.store_writes += other.store_writes;
    sum.store_write_seconds += other.store_write_seconds;
    sum.damaged_records += other.damaged_records;
    for host in other.github {
        let Some(known) = sum
            .github
            .iter_mut()
            .find(|it| it.host == host.host && it.identity == host.identity)
        else {
            sum.github.push(host);
            continue;
        };
        known.requests += host.requests;
        known.points += host.points;
        known.slowed_to_seconds = known.slowed_to_seconds.max(host.slowed_to_seconds);
        known.paused_until = known.paused_until.or(host.paused_until);
        known.last_error = known.last_error.take().or(host.last_error);
    }
}

/// The latest snapshot that any node has.
pub(super) async fn ticket(
    local: &Service,
    peers: &Peers,
    request: Request<v1::GetTicketRequest>,
) -> Reply<v1::TicketSnapshot> {
    let call = |channel, request| async { api(channel).get_ticket(request).await };
    let others = from_others(peers, &request, BRIEFLY, call).await;
    let own = local.get_ticket(request).await;
    let read_at = |answer: &Reply<v1::TicketSnapshot>| {
        let time = answer.as_ref().ok()?.get_ref().read_at?;
        Some((time.seconds, time.nanos))
    };
    let later = |one, other| if read_at(&other) > read_at(&one) { other } else { one };
    others.given.into_iter().map(Ok).fold(own, later)
}
