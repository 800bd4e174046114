//! The real OpenCode.

use super::{Agent, Dialect};
use crate::node::Node;

pub(super) struct OpenCode;

impl Agent for OpenCode {
    const NAME: &str = "opencode";
    const DIALECT: Dialect = Dialect { hear: |_, _| None, speak: |_| String::new() };

    fn configure(_: &mut Node, _: &str) {
        panic!("the driver for OpenCode is not written")
    }

    fn start(_: &Node) -> Self {
        Self
    }

    fn open_thread(&mut self) -> String {
        String::new()
    }

    fn prompt(&mut self, _: &str, _: &str) {}

    fn is_idle(&mut self, _: &str) -> bool {
        false
    }
}
