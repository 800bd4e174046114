//! .

pub mod github;
