//! The page's files, which are compiled in as they are. They hold no data, so they need no token.

use axum::{Router, http::header, routing::get};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
    (
        "/style.css",
        "text/css; charset=utf-8",
        include_str!("assets/style.css"),
    ),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("/api.js", SCRIPT, include_str!("assets/api.js")),
    ("/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/feed.js", SCRIPT, include_str!("assets/feed.js")),
    ("/form.js", SCRIPT, include_str!("assets/form.js")),
    ("/heading.js", SCRIPT, include_str!("assets/heading.js")),
    ("/list.js", SCRIPT, include_str!("assets/list.js")),
    ("/main.js", SCRIPT, include_str!("assets/main.js")),
    ("/node.js", SCRIPT, include_str!("assets/node.js")),
    ("/pointer.js", SCRIPT, include_str!("assets/pointer.js")),
    ("/stops.js", SCRIPT, include_str!("assets/stops.js")),
    ("/thread.js", SCRIPT, include_str!("assets/thread.js")),
    ("/time.js", SCRIPT, include_str!("assets/time.js")),
    ("/toasts.js", SCRIPT, include_str!("assets/toasts.js")),
    ("/wake.js", SCRIPT, include_str!("assets/wake.js")),
    ("/watch.js", SCRIPT, include_str!("assets/watch.js")),
    ("/words.js", SCRIPT, include_str!("assets/words.js")),
];

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut routes = Router::new();
    for &(path, kind, text) in FILES {
        routes = routes.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)));
    }
    routes
}
