//! Rigs for wakeful: a simulated [`github`], the real actors on [`sim`]ulated time, the [`chaos`] harness, and the real
//! binary as a [`node`] and under [`kills`].

pub mod chaos;
pub mod github;
pub mod kills;
pub mod node;
pub mod sim;
