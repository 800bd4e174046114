//! .

pub mod github;
pub mod node;
