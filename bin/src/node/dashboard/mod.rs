//! The dashboard: a page of [`assets`] and the small JSON API behind it, on a loopback port of its own.
//!
//! Nothing listens until someone asks for a link. The API is the page's alone, and may change with it.

mod actions;
mod assets;
mod guard;
mod index;
mod live;

use std::{net::Ipv4Addr, sync::Arc, time::Instant};

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{get, post},
    serve::Listener as _,
};
use serde_json::json;
use tokio::sync::{OnceCell, Semaphore};
use wakeful_actors::Runtime;
use wakeful_protocol::{Error, ErrorCode};

use self::guard::Credentials;
use super::accept::NetworkListener;

const MAX_REQUEST_BYTES: usize = 16 * 1024;
/// A browser gives a site six connections, and one must stay free for actions.
const MAX_OPEN_PAGES: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Dashboard(Arc<OnceCell<Arc<DashboardState>>>);

struct DashboardState {
    runtime: Runtime,
    port: u16,
    credentials: Credentials,
    pages: Arc<Semaphore>,
}

impl Dashboard {
    /// A URL that logs a browser in. The code is in its fragment, which no request or referrer carries.
    pub(super) async fn link(&self, runtime: &Runtime, single_use: bool) -> Result<String, Error> {
        let state = self.0.get_or_try_init(|| listen(runtime.clone())).await?;
        Ok(format!(
            "http://127.0.0.1:{}/#login={}",
            state.port,
            state.credentials.issue_code(single_use, Instant::now())
        ))
    }
}

async fn listen(runtime: Runtime) -> Result<Arc<DashboardState>, Error> {
    let failure = |cause| Error::unavailable(format!("the dashboard cannot listen on 127.0.0.1: {cause}"));
    let listener = NetworkListener::bind((Ipv4Addr::LOCALHOST, 0).into())
        .await
        .map_err(failure)?;
    let port = listener.local_addr().map_err(failure)?.port();
    let state = Arc::new(DashboardState {
        runtime,
        port,
        credentials: Credentials::new(),
        pages: Arc::new(Semaphore::new(MAX_OPEN_PAGES)),
    });
    let routes = Router::new()
        .route("/api/about", get(actions::about))
        .route("/api/live", get(live::follow))
        .route("/api/watch", post(actions::watch))
        .route("/api/cancel", post(actions::cancel))
        .route("/api/stop", post(actions::stop))
        .route_layer(from_fn_with_state(state.clone(), guard::require_token))
        .route("/api/login", post(guard::log_in))
        .merge(assets::routes())
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(from_fn_with_state(state.clone(), guard::require_own_origin));
    tokio::spawn(axum::serve(listener, routes.with_state(state.clone())).into_future());
    Ok(state)
}

/// An [`Error`] as the page gets it.
struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        // 401 is kept for the dashboard's own token, so that a GitHub token which was refused logs nobody out.
        let status = match self.0.code {
            ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::Limit => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(json!({ "error": self.0 }))).into_response()
    }
}
