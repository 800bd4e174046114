use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use jiff::Timestamp;
use parking_lot::Mutex;
use wakeful_forge::ReadError;
use wakeful_github::{Transport, TransportError};

use crate::{Api, Options, Token};

/// Gives its answers in turn, and notes each request's URL and whether it had a token. Nothing is sent.
#[derive(Default)]
struct Script {
    answers: Mutex<VecDeque<Response<Bytes>>>,
    asked: Mutex<Vec<(String, bool)>>,
}

impl Transport for Script {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Bytes>, TransportError>> {
        let has_token = request.headers().contains_key("authorization");
        self.asked.lock().push((request.uri().to_string(), has_token));
        Box::pin(async { Ok(self.answers.lock().pop_front().unwrap()) })
    }
}

fn answer(status: u16, headers: &[(&str, &str)], body: &'static str) -> Response<Bytes> {
    let headers = headers.iter();
    let response = headers.fold(Response::builder(), |it, (name, value)| it.header(*name, *value));
    response.status(status).body(body.into()).unwrap()
}

fn api(answers: impl Into<VecDeque<Response<Bytes>>>) -> (Api, Arc<Script>) {
    let script = Arc::new(Script::default());
    *script.answers.lock() = answers.into();
    let began = tokio::time::Instant::now();
    let api = Api::new(Options {
        host: "git.invalid".into(),
        url: "https://git.invalid/code".parse().unwrap(),
        token: Arc::new(|| Box::pin(async { Ok(Token::new("the-secret", "A_TOKEN")) })),
        transport: script.clone(),
        now: Arc::new(move || Timestamp::UNIX_EPOCH + began.elapsed()),
        rate_limit_pause: Duration::from_secs(60),
        max_backoff: Duration::from_secs(900),
        reread: Duration::from_secs(1800),
    });
    (api, script)
}

#[tokio::test(start_paused = true)]
async fn a_redirect_is_followed_only_on_the_server() {
    for elsewhere in [
        "https://other.invalid/x",
        "https://git.invalid:8443/x",
        "http://git.invalid/x",
    ] {
        let (api, script) = api([
            answer(301, &[("location", "/code/new")], ""),
            answer(302, &[("location", elsewhere)], ""),
        ]);
        assert!(matches!(api.get(&["a/b"], &[]).await, Err(ReadError::Outage(_))));
        let own = ["a%2Fb", "new"].map(|path| (format!("https://git.invalid/code/{path}"), true));
        assert_eq!(*script.asked.lock(), own);
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_on_another_server_is_fetched_without_the_token() {
    let (api, script) = api([
        answer(302, &[("location", "https://logs.invalid/1")], ""),
        answer(200, &[], "error: the-secret was refused\n"),
    ]);
    assert_eq!(api.pick_log(&["log"]).await.unwrap().trim(), "error: *** was refused");
    assert_eq!(script.asked.lock()[1], ("https://logs.invalid/1".into(), false));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_while_the_rate_limit_is_nearly_spent() {
    let low = [
        ("ratelimit-limit", "100"),
        ("ratelimit-remaining", "10"),
        ("ratelimit-reset", "30"),
    ];
    let (api, script) = api([
        answer(200, &low, "{}"),
        answer(429, &[("retry-after", "5")], "Retry later"),
    ]);
    api.get(&["a"], &[]).await.unwrap();
    for (wait, until, requests) in [(29, 30, 1), (1, 35, 2), (4, 35, 2)] {
        tokio::time::sleep(Duration::from_secs(wait)).await;
        let until = Timestamp::from_second(until).unwrap();
        assert_eq!(
            api.get(&["a"], &[]).await.unwrap_err(),
            ReadError::RateLimited { until }
        );
        assert_eq!(script.asked.lock().len(), requests);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_api_itself_can_say_that_something_is_absent() {
    let (api, _) = api([
        answer(404, &[], r#"{"message": "not found"}"#),
        answer(404, &[], "<html>"),
        answer(403, &[], r#"{"message": "the-secret lacks the scope read:issue"}"#),
    ]);
    assert!(matches!(api.get(&["a"], &[]).await, Err(ReadError::NotFound(_))));
    assert!(matches!(api.get(&["a"], &[]).await, Err(ReadError::Outage(_))));
    let lacking = api.get(&["a"], &[]).await.unwrap_err().to_string();
    assert!(lacking.ends_with("*** lacks the scope read:issue"), "{lacking}");
}

#[tokio::test]
async fn the_servers_folder_is_no_part_of_a_project() {
    let (api, _) = api([]);
    for (given, project) in [
        ("code/acme/app", "acme/app"),
        ("code/app", "code/app"),
        ("a/b/c", "a/b/c"),
    ] {
        assert_eq!(api.project(&format!("git.invalid/{given}").parse().unwrap()), project);
    }
}
