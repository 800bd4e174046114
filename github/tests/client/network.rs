//! The real transport, against a server on loopback that gives one canned answer.

use bytes::Bytes;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpSocket},
};
use wakeful_github::{HttpTransport, Transport, TransportError};

async fn send(url: String) -> Result<http::Response<Bytes>, TransportError> {
    HttpTransport::default()
        .send(http::Request::post(url).body(Bytes::new()).unwrap())
        .await
}

async fn exchange(head: &str, body: Vec<u8>) -> Result<http::Response<Bytes>, TransportError> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/graphql", listener.local_addr().unwrap());
    let answer = [format!("HTTP/1.1 {head}\r\n\r\n").into_bytes(), body].concat();
    tokio::spawn(async move {
        let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
        while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
        // The client may hang up first.
        lines.into_inner().write_all(&answer).await.ok();
    });
    send(url).await
}

#[tokio::test]
async fn a_redirect_is_an_answer() {
    let response = exchange("307 Moved\r\nlocation: /elsewhere", b"body".into())
        .await
        .unwrap();
    assert_eq!((response.status().as_u16(), &response.body()[..]), (307, &b"body"[..]));
    assert_eq!(response.headers()["location"], "/elsewhere");
}

#[tokio::test]
async fn an_answer_over_the_limit_is_not_read() {
    assert_eq!(
        exchange("200 OK", vec![b' '; (8 << 20) + 1]).await.unwrap_err(),
        TransportError::TooLarge
    );
}

#[tokio::test]
async fn a_cut_off_answer_is_broken_and_not_offline() {
    let outcome = exchange("200 OK\r\ncontent-length: 9", b"{".into()).await;
    assert!(matches!(outcome, Err(TransportError::Broken(_))), "{outcome:?}");
}

#[tokio::test]
async fn a_port_that_does_not_listen_is_offline() {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let outcome = send(format!("http://{}", socket.local_addr().unwrap())).await;
    assert!(matches!(outcome, Err(TransportError::Offline(_))), "{outcome:?}");
}

#[tokio::test]
async fn a_failed_handshake_is_broken_and_not_offline() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let mut stream = listener.accept().await.unwrap().0;
        stream.write_all(b"HTTP/1.1 400 This is not TLS\r\n\r\n").await.unwrap();
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok();
    });
    let outcome = send(url).await;
    assert!(matches!(outcome, Err(TransportError::Broken(_))), "{outcome:?}");
}
