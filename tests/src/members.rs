//! A [`Cluster`] of real nodes on a throwaway PostgreSQL, with one simulated GitHub.

use serde_json::Value;
use tonic::transport::Endpoint;

use crate::{
    client::{self, Client},
    node::{Node, until},
    postgres::PostgresServer,
};

/// The operator's token.
pub const TOKEN: &str = "the-operators-token";

/// The nodes end before their database.
pub struct Cluster {
    /// Each takes commands on its own socket.
    pub nodes: Vec<Node>,
    /// What they share.
    pub database: PostgresServer,
}

impl Cluster {
    /// No nodes yet. Where PostgreSQL is not installed, this says that `purpose` was left out.
    pub fn empty(purpose: &str) -> Option<Self> {
        let database = PostgresServer::started(purpose)?;
        Some(Self {
            nodes: Vec::new(),
            database,
        })
    }

    /// Some nodes, with the shards shared out. `prepare` can change each before it starts.
    pub fn of(count: usize, purpose: &str, prepare: impl Fn(&mut Node)) -> Option<Self> {
        let mut cluster = Self::empty(purpose)?;
        for _ in 0..count {
            cluster.join(&prepare);
        }
        cluster.balanced(0, count);
        Some(cluster)
    }

    /// A home that is set up for this cluster, with a lease of 2 s.
    pub fn home(&self) -> Node {
        let beside = |first: &Node| Node::stopped_beside(first.github.clone());
        let mut node = self.nodes.first().map_or_else(Node::stopped, beside);
        node.env.insert("WAKEFUL_DATABASE_URL", self.database.url());
        node.env.insert("WAKEFUL_TOKEN", TOKEN.into());
        node.configure("lease = '2s'\n");
        node
    }

    /// Starts one more node, on a free port.
    pub fn join(&mut self, prepare: impl Fn(&mut Node)) {
        let mut node = self.home();
        prepare(&mut node);
        node.start(&["--listen", "127.0.0.1:0"]);
        self.nodes.push(node);
    }

    /// The URL of a node's port.
    pub fn url(&self, node: usize) -> String {
        self.nodes[node].one(&["status"])["url"].as_str().unwrap().into()
    }

    /// A client of a node's port, which connects again after a failure. It runs on the first node's runtime.
    pub(crate) fn client(&self, node: usize) -> Client {
        let _runtime = self.nodes[0].runtime().enter();
        client::over(Endpoint::new(self.url(node)).unwrap().connect_lazy(), Some(TOKEN))
    }

    /// Waits until a node sees `count` nodes with even shares.
    pub fn balanced(&self, asked: usize, count: usize) {
        until("the shards are shared out", || {
            let status = self.nodes[asked].one(&["status"]);
            let nodes = status["cluster"]["nodes"].as_array().unwrap();
            let shards = |node: &Value| node["shards"].as_u64().unwrap() as usize;
            nodes.len() == count
                && nodes.iter().map(shards).sum::<usize>() == 256
                && nodes.iter().all(|node| shards(node) >= 256 / count)
        });
    }
}
