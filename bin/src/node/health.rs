//! The health check, over gRPC and as `GET /health`. A node of a cluster fails it while it has no lease.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::State, http::StatusCode, routing::get};
use tokio_util::sync::CancellationToken;
use tonic::server::NamedService;
use tonic_health::{ServingStatus, server::HealthReporter};
use wakeful_protocol::grpc::v1::wakeful_server::WakefulServer;

use super::cluster::{Front, Peers};

const LOOK_EVERY: Duration = Duration::from_millis(100);

fn is_well(peers: Option<&Peers>) -> bool {
    peers.is_none_or(|peers| peers.membership.is_member() && peers.membership.database_error().is_none())
}

/// Keeps gRPC's answer up to date until the node stops.
pub(super) async fn report(reporter: HealthReporter, peers: Option<Arc<Peers>>, stop: CancellationToken) {
    let set = async move |is_well| {
        let status = if is_well {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        };
        reporter.set_service_status("", status).await;
        reporter.set_service_status(WakefulServer::<Front>::NAME, status).await;
    };
    set(true).await;
    let Some(peers) = peers else { return };
    tokio::spawn(stop.run_until_cancelled_owned(async move {
        let mut was_well = true;
        loop {
            if is_well(Some(&peers)) != was_well {
                was_well = !was_well;
                set(was_well).await;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }));
}

/// It needs no token, so it gives no cause.
pub(super) fn routes(peers: Option<Arc<Peers>>) -> Router {
    let check = async |State(peers): State<Option<Arc<Peers>>>| {
        if is_well(peers.as_deref()) {
            (StatusCode::OK, "ok\n")
        } else {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "the database is away, or the node is leaving; `wakeful status` says which\n",
            )
        }
    };
    Router::new().route("/health", get(check)).with_state(peers)
}
