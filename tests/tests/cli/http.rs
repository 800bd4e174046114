//! Plain HTTP/1.1 requests to a node's ports.

use reqwest::{Certificate, Client, Method, header::HeaderMap};
use wakeful_tests::node::Node;

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

/// Trusts only `node.pem` in the node's folder, if there is one.
pub(crate) fn send(node: &Node, method: Method, url: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    #[allow(deprecated, reason = "ring needs only a C compiler to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let trusted = std::fs::read(node.work().join("node.pem"))
        .ok()
        .map(|pem| Certificate::from_pem(&pem).unwrap());
    let client = Client::builder()
        .no_proxy()
        .http1_only()
        .tls_certs_only(trusted)
        .build()
        .unwrap();
    let request = client.request(method, url).body(body.to_owned());
    let request = headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, *value));
    node.runtime().block_on(async {
        let answer = request.send().await.unwrap();
        Answer {
            status: answer.status().as_u16(),
            headers: answer.headers().clone(),
            body: answer.text().await.unwrap(),
        }
    })
}
