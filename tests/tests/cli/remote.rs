//! The port: its token and its TLS.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use wakeful_tests::node::Node;

use crate::{text, types};

/// Starts the node on a free loopback port, and points later commands at that.
pub(crate) fn listen(node: &mut Node, flags: &[&str]) {
    node.env.insert("WAKEFUL_TOKEN", "the-token-of-this-test".into());
    node.start(&[&["--listen", "127.0.0.1:0"], flags].concat());
    let url = text(&node.one(&["status"])["url"]).to_owned();
    node.env.insert("WAKEFUL_ADDR", url);
}

pub(crate) fn write_certificate(node: &Node, name: &str) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(node.work().join(format!("{name}.pem")), made.cert.pem()).unwrap();
    fs::write(
        node.work().join(format!("{name}.key")),
        made.signing_key.serialize_pem(),
    )
    .unwrap();
}

#[test]
fn the_port_serves_only_the_holder_of_the_token() {
    let mut node = Node::stopped();
    listen(&mut node, &[]);
    assert_eq!(types(&node.ok(&["watch", "timer", "10ms", "--wait"])[1]), ["timer"]);
    node.call(&["shutdown"]).refused("not_permitted", "port");
    for token in ["another-token", ""] {
        node.env.insert("WAKEFUL_TOKEN", token.into());
        node.call(&["ls"]).refused("unauthenticated", "WAKEFUL_TOKEN");
    }
}

#[test]
fn the_port_speaks_plain_http_too() {
    let mut node = Node::stopped();
    listen(&mut node, &[]);
    let mut stream = TcpStream::connect(node.env["WAKEFUL_ADDR"].trim_start_matches("http://")).unwrap();
    stream
        .write_all(b"GET /nothing HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")
        .unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 404"), "{answer}");
}

#[test]
fn tls_works_with_the_right_authority_and_no_other() {
    let mut node = Node::stopped();
    write_certificate(&node, "node");
    write_certificate(&node, "other");
    listen(&mut node, &["--tls-cert", "node.pem", "--tls-key", "node.key"]);
    node.env.insert("WAKEFUL_TLS_CA", "node.pem".into());
    assert!(text(&node.one(&["status"])["url"]).starts_with("https://"));
    node.env.insert("WAKEFUL_TLS_CA", "other.pem".into());
    node.call(&["status"]).refused("unavailable", "WAKEFUL_TLS_CA");
}

#[test]
fn a_port_that_is_wrongly_set_up_stops_the_node_with_the_cause() {
    let mut node = Node::stopped();
    let serve = |node: &Node, flags: &str| {
        node.call(
            &["serve", "--listen"]
                .into_iter()
                .chain(flags.split(' '))
                .collect::<Vec<_>>(),
        )
    };
    serve(&node, "127.0.0.1:0").refused("invalid", "WAKEFUL_TOKEN");
    node.env.insert("WAKEFUL_TOKEN", "the-token-of-this-test".into());
    write_certificate(&node, "node");
    write_certificate(&node, "other");
    serve(&node, "7420").refused("invalid", "not an address");
    serve(&node, "127.0.0.1:0 --tls-cert lost.pem --tls-key node.key").refused("invalid", "lost.pem");
    serve(&node, "127.0.0.1:0 --tls-cert node.pem --tls-key other.key").refused("invalid", "its key");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    serve(&node, &taken.local_addr().unwrap().to_string()).refused("unavailable", "cannot listen");
}
