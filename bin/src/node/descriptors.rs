//! The node's limit on open files, and who gets the last of them.
//!
//! A new file takes the lowest free descriptor, so a high one shows that all below it were in use. The highest are
//! refused to whoever could hold them for long, which keeps them for Stop and other short calls.

use std::os::fd::AsRawFd;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wakeful_protocol::{Error, ErrorCode};

/// The limits to try for. Commands inherit the limit, and some close every descriptor up to it, so it is not the hard
/// one where that is huge. macOS may refuse more than the second.
const WANTED: [u64; 2] = [65_536, 10_240];
/// How many descriptors are kept from waiters, under all but the smallest limits.
const RESERVE: u64 = 64;

/// Raises the soft limit as far as is wanted and allowed.
pub(super) fn raise_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    for wanted in WANTED {
        let wanted = maximum.map_or(wanted, |maximum| wanted.min(maximum));
        if limit() >= wanted
            || setrlimit(
                Resource::Nofile,
                Rlimit {
                    current: Some(wanted),
                    maximum,
                },
            )
            .is_ok()
        {
            return;
        }
    }
}

fn limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

fn reserve(limit: u64) -> u64 {
    RESERVE.min(limit / 4)
}

/// The number of a connection's descriptor. Every gRPC request has one among its extensions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Descriptor(u64);

impl Descriptor {
    pub(super) fn of(stream: &impl AsRawFd) -> Self {
        Self(stream.as_raw_fd().unsigned_abs().into())
    }

    /// Refuses a waiter whose connection is in the reserve.
    pub(super) fn admit_waiter(self) -> Result<(), Error> {
        let limit = limit();
        if self.suits_waiter(limit) {
            return Ok(());
        }
        let message = format!(
            "the node is near its limit of {limit} open files, so it takes no more waiters; \
             end some waits, or restart it under a higher `ulimit -n`"
        );
        Err(Error::new(ErrorCode::Limit, message))
    }

    /// Whether a connection from the network may keep this descriptor.
    pub(super) fn admits_network(self) -> bool {
        self.suits_network(limit())
    }

    fn suits_waiter(self, limit: u64) -> bool {
        self.0 < limit - reserve(limit)
    }

    /// Anyone can open a connection and leave it idle, so half of the reserve is for the socket alone.
    fn suits_network(self, limit: u64) -> bool {
        self.0 < limit - reserve(limit) / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiters_are_refused_first_and_the_network_next() {
        for (limit, number, waiter, network) in [
            (1024, 959, true, true),
            (1024, 960, false, true),
            (1024, 992, false, false),
            (64, 47, true, true),
            (64, 48, false, true),
            (64, 56, false, false),
        ] {
            assert_eq!(Descriptor(number).suits_waiter(limit), waiter, "{number} of {limit}");
            assert_eq!(Descriptor(number).suits_network(limit), network, "{number} of {limit}");
        }
    }
}
