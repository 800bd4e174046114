//! The way to the other nodes.

use std::{
    collections::BTreeMap,
    error::Error as StdError,
    iter,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tonic::{
    Request, Response, Status,
    metadata::{AsciiMetadataValue, MetadataMap},
    transport::Channel,
};
use wakeful_actors::{Membership, Place};
use wakeful_protocol::{
    Error,
    grpc::{CODE_TRAILER, v1::wakeful_client::WakefulClient},
    shard::Tag,
};

use crate::{
    client::{MAX_ANSWER_BYTES, remote},
    node::principal::CLIENT_HEADER,
};

/// On a call that one node has passed to another, which answers it alone.
const FORWARDED: &str = "wakeful-forwarded";
/// On the refusal of such a call by a node that does not run its thread, and so did nothing.
const MOVED: &str = "wakeful-moved";
/// The headers that say who is calling.
const CREDENTIALS: [&str; 2] = ["authorization", CLIENT_HEADER];
pub(super) const TRY_AGAIN: Duration = Duration::from_millis(25);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Finds a node that has vanished, even while the database cannot say so.
const PING_EVERY: Duration = Duration::from_secs(10);

pub(super) type Api = WakefulClient<Channel>;

pub(in crate::node) struct Peers {
    pub(in crate::node) membership: Membership,
    /// Calls sent to other nodes, and those that got no answer.
    pub(in crate::node) forwarded: AtomicU64,
    pub(in crate::node) unanswered: AtomicU64,
    operator: AsciiMetadataValue,
    allow_plaintext: bool,
    channels: Mutex<BTreeMap<String, Channel>>,
}

pub(super) fn is_forwarded<T>(request: &Request<T>) -> bool {
    request.metadata().contains_key(FORWARDED)
}

pub(super) fn api(channel: Channel) -> Api {
    WakefulClient::new(channel).max_decoding_message_size(MAX_ANSWER_BYTES)
}

impl Peers {
    pub(in crate::node) fn new(membership: Membership, allow_plaintext: bool) -> Result<Self, Error> {
        Ok(Self {
            membership,
            forwarded: AtomicU64::new(0),
            unanswered: AtomicU64::new(0),
            operator: remote::authorization()?,
            allow_plaintext,
            channels: Mutex::default(),
        })
    }

    /// Has the node that runs the threads with `tag` answer a call. Gives its address too, or `None` if it is this one.
    pub(super) async fn ask_holder<Q: Clone, A, F>(
        &self,
        tag: Tag,
        request: &Request<Q>,
        call: impl Fn(Channel, Request<Q>) -> F,
    ) -> Result<Option<(String, A)>, Status>
    where
        F: Future<Output = Result<Response<A>, Status>>,
    {
        if is_forwarded(request) {
            return match self.membership.place_now(tag) {
                Some(Place::Here) => Ok(None),
                _ => Err(moved(self.membership.unplaced())),
            };
        }
        let end = Instant::now() + Membership::PATIENCE;
        loop {
            let Place::At(address) = self.membership.place(tag).await? else {
                return Ok(None);
            };
            let answer = tokio::select! {
                answer = self.ask(&address, request, &call) => answer,
                lost = self.loss_of(tag, &address) => return Err(lost),
            };
            match answer {
                Ok(answer) => return Ok(Some((address, answer.into_inner()))),
                Err(refusal) if refusal.metadata().contains_key(MOVED) && Instant::now() < end => {
                    sleep(TRY_AGAIN).await
                }
                Err(refusal) => return Err(Error::from(refusal).into()),
            }
        }
    }

    /// Returns once the node at `address` no longer holds the threads with `tag`.
    pub(super) async fn loss_of(&self, tag: Tag, address: &str) -> Status {
        let membership = &self.membership;
        let holds = |holder: Option<&str>| holder == Some(address);
        membership
            .until(|roster| !holds(roster.other_holder(tag.shard()).map(|it| &*it.address)))
            .await;
        Error::unavailable(format!("the thread has left the node {address}; try again")).into()
    }

    /// Sends a call to one node, as whoever made it. It is given up if that node leaves the cluster.
    pub(super) async fn ask<Q: Clone, A, F>(
        &self,
        address: &str,
        request: &Request<Q>,
        call: impl FnOnce(Channel, Request<Q>) -> F,
    ) -> Result<Response<A>, Status>
    where
        F: Future<Output = Result<Response<A>, Status>>,
    {
        self.forwarded.fetch_add(1, Relaxed);
        let mut passed = Request::new(request.get_ref().clone());
        *passed.metadata_mut() = self.headers(request.metadata());
        let failure = tokio::select! {
            answer = call(self.channel(address)?, passed) => match answer {
                Err(failure) if !failure.metadata().contains_key(CODE_TRAILER) => failure,
                answer => return answer,
            },
            () = self.departure_of(address) => Status::unavailable("it has left the cluster"),
        };
        let count = self.unanswered.fetch_add(1, Relaxed) + 1;
        let cause = causes(&failure)
            .last()
            .map_or_else(|| failure.message().into(), ToString::to_string);
        // Calls are tried again many times a second, so ever fewer are logged.
        if count.is_power_of_two() {
            tracing::warn!(address, cause, count, "another node did not answer");
        }
        let error = Error::unavailable(format!("the node {address} did not answer: {cause}"));
        Err(if was_never_sent(&failure) {
            moved(error)
        } else {
            error.into()
        })
    }

    pub(super) async fn departure_of(&self, address: &str) {
        let membership = &self.membership;
        membership
            .until(|roster| roster.others().all(|it| it.address != address))
            .await;
    }

    /// A call that came by the socket has no token, and is the operator's.
    fn headers(&self, given: &MetadataMap) -> MetadataMap {
        let mut headers = MetadataMap::new();
        headers.insert("authorization", self.operator.clone());
        headers.insert(FORWARDED, AsciiMetadataValue::from_static("1"));
        for (name, value) in CREDENTIALS
            .into_iter()
            .filter_map(|name| Some((name, given.get(name)?)))
        {
            let mut value = value.clone();
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        headers
    }

    fn channel(&self, address: &str) -> Result<Channel, Error> {
        let mut channels = self.channels.lock();
        if let Some(channel) = channels.get(address) {
            return Ok(channel.clone());
        }
        let url = remote::checked_url(address, self.allow_plaintext).map_err(|_| {
            Error::unavailable(format!(
                "the node {address} has no TLS, and this one lacks --allow-plaintext"
            ))
        })?;
        let endpoint = remote::endpoint(&url)?.connect_timeout(CONNECT_TIMEOUT);
        let channel = endpoint.http2_keep_alive_interval(PING_EVERY).connect_lazy();
        let members = self.membership.others();
        channels.retain(|known, _| members.contains(known));
        channels.insert(address.into(), channel.clone());
        Ok(channel)
    }
}

fn moved(error: Error) -> Status {
    let mut status = Status::from(error);
    status
        .metadata_mut()
        .insert(MOVED, AsciiMetadataValue::from_static("1"));
    status
}

/// Any other failure may have come after the call was carried out, so the call cannot be repeated.
fn was_never_sent(failure: &Status) -> bool {
    causes(failure).any(|cause| cause.is::<tonic::ConnectError>())
}

fn causes(failure: &Status) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    iter::successors(failure.source(), |cause| (*cause).source())
}
