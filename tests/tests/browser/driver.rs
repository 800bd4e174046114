//! Headless Chromium, through the few WebDriver commands that the tests need. Everything blocks, or panics.

use std::{
    env, fs,
    path::Path,
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Client, Method};
use serde_json::{Value, json};
use wakeful_tests::node::{Node, Running, until};

pub(crate) const ENTER: &str = "\u{e007}";
pub(crate) const TAB: &str = "\u{e004}";

/// One browser at a time, so that each has the focus and enough of a core.
static TURN: Mutex<()> = Mutex::new(());

pub(crate) struct Browser<'a> {
    node: &'a Node,
    client: Client,
    session: String,
    _driver: Running,
    _turn: MutexGuard<'static, ()>,
}

impl<'a> Browser<'a> {
    pub(crate) fn start(node: &'a Node) -> Self {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        #[allow(deprecated, reason = "ring needs only a C compiler to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut command: Command = node.program("chromedriver");
        let _driver = Running::new(command.arg("--port=0").env("PATH", env::var_os("PATH").unwrap()));
        let announced = |line: String| {
            Some(
                line.split_once("started successfully on port ")?
                    .1
                    .trim_matches('.')
                    .to_owned(),
            )
        };
        let port = std::iter::repeat_with(|| _driver.line()).find_map(announced).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let mut browser = Self {
            node,
            client,
            session: format!("http://127.0.0.1:{port}/session"),
            _driver,
            _turn,
        };

        let profile = format!("--user-data-dir={}", node.work().join("profile").display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
            &profile,
        ];
        flags.extend([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
        ]);
        flags.extend([
            "--hide-scrollbars",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let started = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.emulate(1100, 800, "light");
        browser
    }

    /// Logs in to the node's dashboard, and waits for its first frame.
    pub(crate) fn on_dashboard(node: &'a Node) -> Self {
        let browser = Self::start(node);
        browser.open(node.one(&["ui"])["url"].as_str().unwrap());
        browser.sees("#totals", "waiting");
        browser
    }

    fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value, reqwest::Error> {
        let request = self
            .client
            .request(method, format!("{}{path}", self.session))
            .body(body.to_string());
        let answer = self
            .node
            .runtime()
            .block_on(async { request.send().await?.bytes().await })?;
        Ok(serde_json::from_slice::<Value>(&answer).unwrap()["value"].take())
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let value = self.send(Method::POST, path, &body).unwrap();
        assert!(value["error"].is_null(), "{path} {body}: {}", value["message"]);
        value
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    pub(crate) fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub(crate) fn emulate(&self, width: u32, height: u32, scheme: &str) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": width < 600 });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
    }

    /// The value of an expression, in which `all(selector)` is an array of elements.
    #[track_caller]
    pub(crate) fn value(&self, expression: &str) -> Value {
        let script = format!("const all = (selector) => [...document.querySelectorAll(selector)]; return {expression}");
        self.post("/execute/sync", json!({ "script": script, "args": [] }))
    }

    /// The text of each element that is displayed.
    pub(crate) fn texts(&self, selector: &str) -> Vec<String> {
        let texts = format!(
            "all({}).filter((one) => one.checkVisibility()).map((one) => one.textContent)",
            json!(selector)
        );
        serde_json::from_value(self.value(&texts)).unwrap()
    }

    /// Waits until such an element shows these words.
    #[track_caller]
    pub(crate) fn sees(&self, selector: &str, words: &str) {
        until(&format!("{selector} shows `{words}`"), || {
            self.texts(selector).iter().any(|text| text.contains(words))
        });
    }

    #[track_caller]
    fn find(&self, selector: &str) -> Value {
        self.post("/element", json!({ "using": "css selector", "value": selector }))
    }

    #[track_caller]
    pub(crate) fn click(&self, selector: &str) {
        let found = self.find(selector);
        let id = found
            .as_object()
            .and_then(|found| found.values().next()?.as_str())
            .unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    pub(crate) fn hover(&self, selector: &str) {
        let moves = json!([{ "type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0 }]);
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": moves }] }),
        );
    }

    /// Presses where the mouse is, whatever has come to be under it.
    pub(crate) fn click_in_place(&self) {
        let steps = ["pointerDown", "pointerUp"].map(|step| json!({ "type": step, "button": 0 }));
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": steps }] }),
        );
    }

    /// Two taps of a finger on one spot.
    pub(crate) fn tap_twice(&self, selector: &str) {
        let aim = json!({ "type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0 });
        let [down, up] = ["pointerDown", "pointerUp"].map(|step| json!({ "type": step, "button": 0 }));
        let finger = json!({ "pointerType": "touch" });
        let steps = json!([aim, down, up, down, up]);
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "finger", "parameters": finger, "actions": steps }] }),
        );
    }

    /// Gives an element the focus and presses Enter, as someone without a mouse would.
    #[track_caller]
    pub(crate) fn enter(&self, selector: &str) {
        self.value(&format!("all({})[0].focus()", json!(selector)));
        self.press(ENTER);
    }

    /// Replaces the filter.
    pub(crate) fn filter(&self, words: &str) {
        self.value("[all('#search')[0].focus(), all('#search')[0].select()]");
        self.press(words);
    }

    pub(crate) fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    pub(crate) fn set_time_zone(&self, zone: &str) {
        self.devtools("Emulation.setTimezoneOverride", json!({ "timezoneId": zone }));
    }

    /// Waits until such elements show exactly these texts.
    #[track_caller]
    pub(crate) fn sees_only(&self, selector: &str, texts: &[&str]) {
        until(&format!("{selector} shows {texts:?}"), || self.texts(selector) == texts);
    }

    /// Types into whatever has the focus.
    pub(crate) fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|stroke| json!({ "type": stroke, "value": key })));
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": Vec::from_iter(strokes) }] }),
        );
    }

    /// Errors in the console, which include every breach of the content policy.
    pub(crate) fn errors(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }

    /// Saves `target/tmp/NAME.png`, for people to look at.
    pub(crate) fn photograph(&self, name: &str) {
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
        fs::write(file, BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap()).unwrap();
    }
}

impl Drop for Browser<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page = json!({ "script": "return document.body.innerText", "args": [] });
            eprintln!("the page: {:?}", self.send(Method::POST, "/execute/sync", &page));
            eprintln!(
                "its console: {:?}",
                self.send(Method::POST, "/se/log", &json!({ "type": "browser" }))
            );
        }
        // The browser would outlive a driver that was only killed.
        self.send(Method::DELETE, "", &json!({})).ok();
    }
}
