//! The dashboard: a page of [`assets`] and the small JSON API behind it, on a loopback port of its own.
//!
//! Nothing listens until someone first asks for a link. From then on the node listens there whenever it starts.
//! The API is the page's alone, and may change with it.

mod actions;
mod assets;
mod card;
mod guard;
mod index;
mod live;
mod saved;
mod search;
mod source;

use std::{
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{get, post},
    serve::Listener as _,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OnceCell, Semaphore};
use wakeful_actors::Runtime;
use wakeful_protocol::{Error, ErrorCode};

use self::{guard::Credentials, saved::Saved};
use super::accept::NetworkListener;

const MAX_REQUEST_BYTES: usize = 16 * 1024;
/// A browser gives a site six connections, and one must stay free for actions.
const MAX_OPEN_PAGES: usize = 5;

#[derive(Clone)]
pub(super) struct Dashboard {
    file: PathBuf,
    state: Arc<OnceCell<Arc<DashboardState>>>,
}

struct DashboardState {
    runtime: Runtime,
    port: u16,
    credentials: Credentials,
    file: PathBuf,
    saved: Mutex<Saved>,
    pages: Arc<Semaphore>,
}

impl Dashboard {
    /// Listens again where it last did, if it ever has. `file` is where that is kept.
    pub(super) async fn resume(runtime: &Runtime, file: PathBuf) -> Self {
        let state = match Saved::load(&file) {
            Some(saved) => listen(runtime, &file, saved).await,
            None => return Self::closed(file),
        };
        match state {
            Ok(state) => Self {
                file,
                state: Arc::new(state.into()),
            },
            Err(error) => {
                tracing::warn!(%error, "the dashboard's port is taken; `wakeful ui` gives it a new one");
                Self::closed(file)
            }
        }
    }

    fn closed(file: PathBuf) -> Self {
        Self {
            file,
            state: Arc::default(),
        }
    }

    /// A URL that logs a browser in. The code is in its fragment, which no request or referrer carries.
    pub(super) async fn link(&self, runtime: &Runtime, single_use: bool) -> Result<String, Error> {
        // Whoever has the old port may have been sent tokens, so none carries over to a new one.
        let open = || listen(runtime, &self.file, Saved::at(0));
        let state = self.state.get_or_try_init(open).await?;
        Ok(format!(
            "http://127.0.0.1:{}/#login={}",
            state.port,
            state.credentials.issue_code(single_use, Instant::now())
        ))
    }
}

async fn listen(runtime: &Runtime, file: &Path, mut saved: Saved) -> Result<Arc<DashboardState>, Error> {
    let failure = |cause| Error::unavailable(format!("the dashboard cannot listen on 127.0.0.1: {cause}"));
    let listener = NetworkListener::bind((Ipv4Addr::LOCALHOST, saved.port).into())
        .await
        .map_err(failure)?;
    let port = listener.local_addr().map_err(failure)?.port();
    if port != saved.port {
        saved.port = port;
        saved.store(file);
    }
    let state = Arc::new(DashboardState {
        runtime: runtime.clone(),
        port,
        credentials: Credentials::default(),
        file: file.into(),
        saved: Mutex::new(saved),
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
