//! The signals that ask a process to end.

use tokio::signal::unix::{SignalKind, signal};
use wakeful_protocol::Error;

/// Catches `kinds` from now on. The future gives the number of the first to arrive.
pub(crate) fn catch(kinds: &[SignalKind]) -> Result<impl Future<Output = i32> + use<>, Error> {
    let mut arrivals = Vec::new();
    for &kind in kinds {
        let mut caught = signal(kind).map_err(|cause| Error::unavailable(format!("cannot catch signals: {cause}")))?;
        arrivals.push(Box::pin(async move {
            caught.recv().await;
            kind.as_raw_value()
        }));
    }
    Ok(async { futures::future::select_all(arrivals).await.0 })
}
