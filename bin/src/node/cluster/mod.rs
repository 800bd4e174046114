//! A node that shares a database. Its [`Front`] answers any call, with the help of the other nodes.

mod everywhere;
mod front;
mod gather;
mod peer_service;
mod peers;
mod setup;

pub(super) use self::{front::Front, peers::Peers, setup::Joining};
