//! What happens to every request: the token, the rate limit and the log.

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response, StatusCode, header};
use wakeful_github::{Transport, TransportError};

use super::{HOST, SimGitLab, TOKEN, graph, rest, world::World};
use crate::sim::MINUTE;

/// What sort of server it is.
pub struct Settings {
    /// The fields that its schema lacks, as a free or an older server's does.
    pub missing_fields: Vec<&'static str>,
    /// A field that is answered with an error.
    pub broken_field: Option<&'static str>,
    /// The most that a query may cost.
    pub max_complexity: usize,
    /// Its rate limit.
    pub requests_a_minute: u32,
    /// Whether it sends `RateLimit-*` headers.
    pub shows_limit: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            missing_fields: Vec::new(),
            broken_field: None,
            max_complexity: 250,
            requests_a_minute: 2000,
            shows_limit: true,
        }
    }
}

/// A request that it received.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logged {
    /// The operation's name, a REST path, or the status with which it was refused.
    pub name: String,
    /// What a query cost.
    pub complexity: usize,
}

impl Transport for SimGitLab {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Bytes>, TransportError>> {
        assert_eq!(request.uri().host(), Some(HOST));
        let response = receive(&mut self.world(), &request);
        Box::pin(async { Ok(response) })
    }
}

fn receive(world: &mut World, request: &Request<Bytes>) -> Response<Bytes> {
    let now = world.clock.now();
    if now >= world.window.0 {
        world.window = (now + MINUTE, 0);
    }
    world.window.1 += 1;
    let (reset, used) = world.window;
    let limit = world.settings.requests_a_minute;
    let token = request.headers().get(header::AUTHORIZATION);
    let mut response = if used > limit {
        let mut response = refusal(world, StatusCode::TOO_MANY_REQUESTS, "Retry later\n");
        let wait = reset.duration_since(now).as_secs() + 1;
        response.headers_mut().insert(header::RETRY_AFTER, wait.into());
        response
    } else if token.is_none_or(|token| *token != format!("Bearer {TOKEN}")) {
        refusal(world, StatusCode::UNAUTHORIZED, r#"{"message":"401 Unauthorized"}"#)
    } else {
        route(world, request)
    };
    if world.settings.shows_limit {
        let headers = response.headers_mut();
        headers.insert("ratelimit-limit", limit.into());
        headers.insert("ratelimit-remaining", limit.saturating_sub(used).into());
        headers.insert("ratelimit-reset", (reset.as_second() + 1).into());
    }
    response
}

fn route(world: &mut World, request: &Request<Bytes>) -> Response<Bytes> {
    let path = request.uri().path();
    if let Some(route) = path.strip_prefix("/api/v4/projects/") {
        log(world, route);
        return rest::answer(world, route);
    }
    assert_eq!(path, "/api/graphql");
    let (logged, body) = graph::answer(world, &serde_json::from_slice(request.body()).expect("JSON"));
    world.log.push(logged);
    Response::new(body.to_string().into())
}

fn refusal(world: &mut World, status: StatusCode, body: &'static str) -> Response<Bytes> {
    log(world, status.as_str());
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
}

fn log(world: &mut World, name: &str) {
    let name = name.into();
    world.log.push(Logged { name, complexity: 0 });
}
