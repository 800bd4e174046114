//! The runtime's subscriptions and changes, as gRPC streams.

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tonic::Status;
use wakeful_actors::{Changed, Changes, Notice, PrefixSubscription, Subscription};
use wakeful_protocol::{
    Error, Wake,
    grpc::v1::{self, notice},
};

use super::size;

pub(super) type Stream<T> = BoxStream<'static, Result<T, Status>>;

pub(super) fn of_thread(subscription: Subscription) -> Stream<v1::Notice> {
    stream::try_unfold(subscription, async |mut subscription| {
        let kind = match subscription.next().await? {
            Notice::Wake(wake) => Some(offer(wake)),
            Notice::Drained => Some(notice::Kind::Drained(notice::Drained {})),
            _ => None,
        };
        Ok(Some((v1::Notice { kind }, subscription)))
    })
    .boxed()
}

pub(super) fn of_prefix(subscription: PrefixSubscription) -> Stream<v1::Notice> {
    stream::try_unfold(subscription, async |mut subscription| {
        let kind = Some(offer(subscription.next().await?));
        Ok(Some((v1::Notice { kind }, subscription)))
    })
    .boxed()
}

fn offer(wake: Wake) -> notice::Kind {
    notice::Kind::Wake(size::fit(wake.into()))
}

pub(super) fn changes(changes: Changes) -> Stream<v1::Changed> {
    stream::try_unfold(changes, async |mut changes| {
        let thread = match changes.next().await {
            Some(Changed::Thread(thread)) => Some(thread.to_string()),
            Some(_) => None,
            None => return Err(Error::unavailable("the node has stopped").into()),
        };
        Ok(Some((v1::Changed { thread }, changes)))
    })
    .boxed()
}
