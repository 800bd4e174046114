//! Rigs for wakeful: a simulated [`github`], the real actors on [`sim`]ulated time, and the real binary as a [`node`].

pub mod github;
pub mod node;
pub mod sim;
