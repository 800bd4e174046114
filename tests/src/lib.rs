//! Rigs for wakeful: a simulated [`github`], the real actors on [`sim`]ulated time, the [`chaos`] harness, and the real
//! binary as a [`node`], under [`kills`] and waking real [`agents`].

pub mod agents;
pub mod bench;
pub mod chaos;
mod client;
pub mod cluster;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod kills;
pub mod members;
pub mod node;
pub mod postgres;
pub mod sim;
pub mod stage;
