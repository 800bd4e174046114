//! Downloads a job's log, and picks from it as it comes.

use futures::TryStreamExt;
use http::{StatusCode, header};
use wakeful_forge::LogPicker;
use wakeful_protocol::Repository;

use crate::connection::Connection;

/// The most that is downloaded of one log.
const MAX_BYTES: u64 = 64 << 20;
/// The first request asks for this much, which is nearly always all. Its answer gives the size of the rest.
const FIRST_BYTES: u64 = 8 << 20;

/// The lines that explain a job's failure, if its log can be had.
pub(crate) async fn pick(connection: &Connection, repository: &Repository, job: i64) -> Option<String> {
    let job = job.to_string();
    let owner = repository.owner();
    let path = ["repos", owner, repository.name(), "actions", "jobs", &job, "logs"];
    let mut download = Download {
        link: connection.link_of(&path).await.ok()??,
        connection,
        picker: LogPicker::default(),
        left: MAX_BYTES,
    };
    let size = download.take(0, FIRST_BYTES).await?;
    if size > FIRST_BYTES {
        // A failure is nearer the end, so it is the middle that is skipped.
        let from = size.saturating_sub(download.left).max(FIRST_BYTES);
        download.take(from, size).await?;
    }
    Some(download.picker.finish())
}

struct Download<'a> {
    connection: &'a Connection,
    link: String,
    picker: LogPicker,
    /// The bytes that may still be read.
    left: u64,
}

impl Download<'_> {
    /// Reads a range. Gives the log's size, or 0 if the host has sent all of it instead.
    async fn take(&mut self, from: u64, to: u64) -> Option<u64> {
        let range = format!("bytes={from}-{}", to - 1);
        let response = self.connection.download(&self.link, &range).await?;
        let size = match response.status() {
            StatusCode::OK if from == 0 => 0,
            StatusCode::PARTIAL_CONTENT => {
                let range = response.headers().get(header::CONTENT_RANGE)?.to_str().ok()?;
                range.rsplit_once('/')?.1.parse().ok()?
            }
            _ => return None,
        };
        let mut chunks = response.into_body();
        while let Some(chunk) = chunks.try_next().await.ok()? {
            // The start of a log, without its end, would mislead.
            self.left = self.left.checked_sub(chunk.len() as u64)?;
            self.picker.push(&chunk);
        }
        Some(size)
    }
}
