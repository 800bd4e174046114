//! What each listener serves. Both are axum routers, so plain HTTP routes can stand beside the gRPC ones.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use secrecy::SecretString;
use tonic::{Status, server::NamedService, service::Routes, transport::Server};
use wakeful_protocol::{
    Error, ErrorCode,
    grpc::{
        DESCRIPTORS,
        peer::peer_server::PeerServer,
        v1::{node_server::NodeServer, wakeful_server::WakefulServer},
    },
};

use super::{
    cluster::Front,
    health,
    listener::Listener,
    metrics,
    principal::{CLIENT_HEADER, Principal, Tokens},
    signal_url, webhook,
};

/// Room for the largest environment that a start may carry.
const MAX_REQUEST_BYTES: usize = 512 * 1024;
/// A host holds a stream for each of its threads.
const MAX_STREAMS_A_CONNECTION: u32 = 16 * 1024;
/// Finds subscribers that vanished without closing their connection.
const PING_EVERY: Duration = Duration::from_secs(30);

pub(super) fn server() -> Server {
    Server::builder().max_concurrent_streams(MAX_STREAMS_A_CONNECTION)
}

pub(super) fn network_server() -> Server {
    server().accept_http1(true).http2_keepalive_interval(Some(PING_EVERY))
}

pub(super) async fn on_socket(front: &Front) -> Routes {
    finish(
        api(front).layer(Extension(Principal::Operator)),
        front,
        Listener::Socket,
    )
    .await
}

pub(super) async fn on_port(front: &Front, tokens: Tokens, webhook_secret: Option<SecretString>) -> Routes {
    let guard = middleware::from_fn_with_state(Arc::new(tokens), require_token);
    let guarded = api(front).merge(for_the_operator(front)).route_layer(guard);
    let webhook = webhook_secret.map(|secret| webhook::routes(front, &secret));
    let open = signal_url::routes(front)
        .merge(health::routes(front.peers.clone()))
        .merge(webhook.unwrap_or_default());
    finish(guarded.merge(open), front, Listener::Port).await
}

fn for_the_operator(front: &Front) -> Router {
    let peer = PeerServer::new(front.clone()).max_decoding_message_size(MAX_REQUEST_BYTES);
    metrics::routes(front)
        .route_service(&format!("/{}/{{*method}}", PeerServer::<Front>::NAME), peer)
        .route_layer(middleware::from_fn(require_operator))
}

fn api(front: &Front) -> Router {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let valid = "the descriptors were compiled with this binary";
    Routes::new(WakefulServer::new(front.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(NodeServer::new(front.local.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(
            reflection()
                .build_v1()
                .expect(valid)
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(
            reflection()
                .build_v1alpha()
                .expect(valid)
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .into_axum_router()
}

/// Adds what needs no token: the health check, which probes call, and the answer to an unknown path.
async fn finish(api: Router, front: &Front, listener: Listener) -> Routes {
    let (reporter, health) = tonic_health::server::health_reporter();
    health::report(reporter, front.peers.clone(), front.local.stop.clone()).await;
    let routes = Routes::from(api).add_service(health.max_decoding_message_size(MAX_REQUEST_BYTES));
    routes
        .into_axum_router()
        .fallback(unknown_path)
        .layer(Extension(listener))
        .into()
}

async fn unknown_path(headers: HeaderMap) -> Response {
    if is_grpc(&headers) {
        Status::unimplemented("").into_http()
    } else {
        StatusCode::NOT_FOUND.into_response()
    }
}

fn is_grpc(headers: &HeaderMap) -> bool {
    headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

async fn require_token(State(tokens): State<Arc<Tokens>>, mut request: Request, next: Next) -> Response {
    match identify(request.headers(), &tokens) {
        Ok(principal) => {
            request.extensions_mut().insert(principal);
            next.run(request).await
        }
        Err(refusal) => refuse(request.headers(), refusal),
    }
}

async fn require_operator(request: Request, next: Next) -> Response {
    if request.extensions().get() == Some(&Principal::Operator) {
        return next.run(request).await;
    }
    refuse(
        request.headers(),
        Error::new(ErrorCode::NotPermitted, "only the operator may ask for that"),
    )
}

fn refuse(headers: &HeaderMap, refusal: Error) -> Response {
    if is_grpc(headers) {
        return Status::from(refusal).into_http();
    }
    if refusal.code == ErrorCode::NotPermitted {
        return (StatusCode::FORBIDDEN, refusal.message).into_response();
    }
    (
        StatusCode::UNAUTHORIZED,
        [(header::WWW_AUTHENTICATE, "Bearer")],
        refusal.message,
    )
        .into_response()
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn identify(headers: &HeaderMap, tokens: &Tokens) -> Result<Principal, Error> {
    // A name that is not text must be refused, and not taken for no name.
    let client = headers
        .get(CLIENT_HEADER)
        .map(|name| String::from_utf8_lossy(name.as_bytes()));
    tokens.identify(bearer_token(headers), client.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_token_opens_the_port() {
        let tokens = Tokens::gather("sesame".into(), &[]).unwrap();
        let opens = |value: &str| {
            identify(
                &HeaderMap::from_iter([(header::AUTHORIZATION, value.parse().unwrap())]),
                &tokens,
            )
            .is_ok()
        };
        assert!(opens("Bearer sesame") && opens("bearer  sesame"));
        for wrong in [
            "Bearer sesam",
            "Bearer sesame2",
            "Bearer SESAME",
            "Bearer ",
            "Basic sesame",
            "sesame",
        ] {
            assert!(!opens(wrong), "{wrong}");
        }
        assert!(identify(&HeaderMap::new(), &tokens).is_err());
    }
}
