//! Every forge: one set of [`scenarios`] on each, and the traps of each.

mod gitea;
mod github;
mod gitlab;
mod scenarios;
