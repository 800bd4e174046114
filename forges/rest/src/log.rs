//! Downloads a job's log, and picks from it as it comes.

use bytes::Bytes;
use futures::TryStreamExt;
use http::Method;
use wakeful_forge::LogPicker;
use wakeful_github::{Chunks, is_loopback};

use crate::{
    Api,
    api::{MAX_REDIRECTS, redirect},
};

/// The longest log that is read.
const MAX_BYTES: usize = 64 << 20;

impl Api {
    /// The lines that explain a failure, in the log at `path`, if that can be had. The caller limits the time.
    pub async fn pick_log(&self, path: &[&str]) -> Option<String> {
        let mut chunks = self.download(path).await?;
        let (mut picker, mut left) = (LogPicker::default(), MAX_BYTES);
        while let Some(chunk) = chunks.try_next().await.ok()? {
            // The start of a log, without its end, would mislead.
            left = left.checked_sub(chunk.len())?;
            picker.push(&chunk);
        }
        Some(self.mask(&picker.finish()).await)
    }

    /// A log may be kept on another server, which gets no token.
    async fn download(&self, path: &[&str]) -> Option<Chunks> {
        let token = self.token(None).await.ok()?;
        let mut url = self.url(path);
        for _ in 0..=MAX_REDIRECTS {
            let request = self.request(&Method::GET, &url, Bytes::new(), &token).ok()?;
            let response = self.options().transport.stream(request).await.ok()?;
            if self.is_own(&url) {
                self.note(response.status(), response.headers()).ok()?;
            }
            if response.status().is_success() {
                // A server that wants a login answers with a page.
                let kind = response.headers().get(http::header::CONTENT_TYPE);
                let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
                return (!is_page).then(|| response.into_body());
            }
            url = redirect(&url, response.status(), response.headers())?;
            // A remote server has no business pointing into this machine.
            if self.options().is_remote() && is_loopback(url.as_str()) {
                return None;
            }
        }
        None
    }
}
