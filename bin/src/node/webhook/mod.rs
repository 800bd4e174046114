//! `POST /webhook`. A delivery with [`Proof`] of the secret becomes a hint, and nothing else in it is believed.

mod payload;
mod proof;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use secrecy::{ExposeSecret, SecretString};
use tokio::{sync::Semaphore, time::timeout};

use self::proof::Proof;
use super::cluster::Front;

/// Several times the largest event that concerns a watch.
const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_AT_ONCE: usize = 64;
/// GitHub itself gives up after this long.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

type Reply = (StatusCode, &'static str);

const UNSIGNED: Reply = (
    StatusCode::UNAUTHORIZED,
    "the signature or token does not match WAKEFUL_WEBHOOK_SECRET\n",
);
const BUSY: Reply = (
    StatusCode::TOO_MANY_REQUESTS,
    "too many deliveries at once; polling will find the change\n",
);

struct Receiver {
    front: Front,
    secret: SecretString,
    permits: Semaphore,
}

pub(super) fn routes(front: &Front, secret: &SecretString) -> Router {
    let receiver = Receiver {
        front: front.clone(),
        secret: secret.clone(),
        permits: Semaphore::new(MAX_AT_ONCE),
    };
    Router::new()
        .route("/webhook", post(receive))
        .with_state(Arc::new(receiver))
}

async fn receive(State(receiver): State<Arc<Receiver>>, headers: HeaderMap, body: Body) -> Result<Reply, Reply> {
    let proof = Proof::find(&headers).ok_or(UNSIGNED)?;
    let _permit = receiver.permits.try_acquire().map_err(|_| BUSY)?;
    let body = read(body).await?;
    if !proof.holds(receiver.secret.expose_secret(), &body) {
        return Err(UNSIGNED);
    }
    let Some(hint) = payload::read(&body) else {
        return Ok((
            StatusCode::OK,
            "this concerns no pull request, ticket, commit or release\n",
        ));
    };
    tracing::debug!(?hint, "a webhook came");
    receiver.front.spread(hint).await.map_err(|_| BUSY)?;
    Ok((StatusCode::ACCEPTED, "the watches concerned will look now\n"))
}

async fn read(body: Body) -> Result<Bytes, Reply> {
    let read = timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    let read = read.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body took over 10 s\n"))?;
    read.map_err(|_| {
        (
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is over 1 MiB, or was cut off\n",
        )
    })
}
