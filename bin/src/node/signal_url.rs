//! `POST /signal/WATCH/SECRET`. The secret signals that one watch, so the route needs no bearer token.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Path, State},
    http::StatusCode,
    routing::post,
};
use tokio::{sync::Semaphore, time::timeout};
use wakeful_actors::MAX_SIGNAL_BYTES;
use wakeful_protocol::{ErrorCode, WatchId};

use super::cluster::Front;

const MAX_AT_ONCE: usize = 64;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

type Reply = (StatusCode, &'static str);

/// The same for a wrong secret as for a watch that has ended, so that it tells nothing of either.
const NOT_FOUND: Reply = (StatusCode::NOT_FOUND, "no watch waits at this address\n");
const TOO_LARGE: Reply = (
    StatusCode::PAYLOAD_TOO_LARGE,
    "the message is over 4 KiB, or was cut off\n",
);
const TOO_SLOW: Reply = (StatusCode::REQUEST_TIMEOUT, "the message took over 10 s\n");
const BUSY: Reply = (StatusCode::TOO_MANY_REQUESTS, "too many requests at once; try again\n");
const NOT_STORED: Reply = (
    StatusCode::SERVICE_UNAVAILABLE,
    "the signal could not be stored; try again\n",
);

struct Receiver {
    front: Front,
    permits: Semaphore,
}

/// What each watch's URL begins with, on a port that is reached at `url`.
pub(super) fn base(url: &str) -> String {
    format!("{}/signal", url.trim_end_matches('/'))
}

pub(super) fn routes(front: &Front) -> Router {
    let receiver = Receiver {
        front: front.clone(),
        permits: Semaphore::new(MAX_AT_ONCE),
    };
    Router::new()
        .route("/signal/{watch}/{secret}", post(receive))
        .with_state(Arc::new(receiver))
}

async fn receive(
    State(receiver): State<Arc<Receiver>>,
    Path((watch, secret)): Path<(String, String)>,
    body: Body,
) -> Result<Reply, Reply> {
    let watch: WatchId = watch.parse().map_err(|_| NOT_FOUND)?;
    let _permit = receiver.permits.try_acquire().map_err(|_| BUSY)?;
    let body = timeout(BODY_TIMEOUT, to_bytes(body, MAX_SIGNAL_BYTES)).await;
    let body = body.map_err(|_| TOO_SLOW)?.map_err(|_| TOO_LARGE)?;
    let text = String::from_utf8_lossy(&body);
    match receiver.front.signal_by_url(&watch, secret, text.into()).await {
        Ok(()) => Ok((StatusCode::ACCEPTED, "the signal is stored\n")),
        Err(error) => Err(match error.code {
            ErrorCode::NotFound => NOT_FOUND,
            ErrorCode::Invalid => TOO_LARGE,
            ErrorCode::Limit => BUSY,
            _ => NOT_STORED,
        }),
    }
}
