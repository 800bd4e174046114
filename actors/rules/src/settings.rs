//! Every duration and limit that an operator or an embedding host can set.

#![warn(missing_docs)]

use std::{fmt::Debug, ops::RangeInclusive, time::Duration};

use wakeful_protocol::{Error, text};

use crate::time::{DAY, HOUR, MINUTE, SECOND};

/// Declares a table of settings, so that each is a field, a default and a key in one place.
macro_rules! settings {
    ($(#[$meta:meta])* $name:ident: $type:ty, $range:expr, { $($(#[$doc:meta])* $key:ident = $default:expr $(=> $own:expr)?,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $key: $type,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)+ }
            }
        }

        impl $name {
            /// The name of every setting.
            #[doc(hidden)]
            pub const KEYS: &[&str] = &[$(stringify!($key)),+];

            /// Changes a setting by its name.
            #[doc(hidden)]
            pub fn set(&mut self, key: &str, value: $type) -> Result<(), Error> {
                let mut next = self.clone();
                let field = match key {
                    $(stringify!($key) => &mut next.$key,)+
                    _ => {
                        let key = text::excerpt(key);
                        let known = Self::KEYS.join(", ");
                        return Err(Error::invalid(format!("{key} is not a setting; use one of: {known}")));
                    }
                };
                *field = value;
                next.check().map(|()| *self = next)
            }

            #[doc(hidden)]
            pub fn check(&self) -> Result<(), Error> {
                $(within(stringify!($key), &self.$key, $range)?; $(within(stringify!($key), &self.$key, $own)?;)?)+
                Ok(())
            }
        }
    };
}

fn within<T: PartialOrd + Debug>(key: &str, value: &T, (range, words): (RangeInclusive<T>, &str)) -> Result<(), Error> {
    if range.contains(value) {
        Ok(())
    } else {
        Err(Error::invalid(format!("`{key}` must be {words}, not {value:?}")))
    }
}

settings! {
    /// Durations. Each is from 1 ms to 365 days.
    Timing: Duration, (Duration::from_millis(1)..=365 * DAY, "from 1ms to 365d"), {
        /// The shortest interval of a `pr`, `ci` or `cmd` watch. GitHub is polled faster than every 15 s only on loopback.
        min_interval = 15 * SECOND,
        /// The shortest interval of an `output` watch, or of a repeating timer.
        min_output_interval = MINUTE,
        /// The shortest time between two reads of one ticket.
        min_ticket_interval = MINUTE,
        /// The longest interval, but for an `output` watch.
        max_interval = HOUR,
        /// The longest interval of an `output` watch.
        max_output_interval = DAY,
        /// The default interval of a `pr` watch.
        pr_interval = MINUTE,
        /// The default interval of a `ticket` watch.
        ticket_interval = MINUTE,
        /// The default interval of an `output` watch.
        output_interval = 10 * MINUTE,
        /// The default interval of a `ci` or `cmd` watch.
        short_interval = 30 * SECOND,
        /// The default deadline of a `ci` or `cmd` watch.
        short_deadline = 15 * MINUTE,
        /// The default deadline of a `pr`, `ticket`, `release` or `output` watch, and the longest of an `output`, `run`,
        /// `pid` or `deploy` watch.
        long_deadline = 7 * DAY,
        /// The longest timer, and the longest deadline of a `pr`, `ticket`, `release` or `signal` watch.
        max_long_deadline = 30 * DAY,
        /// The longest deadline of a `ci` or `cmd` watch.
        max_short_deadline = DAY,
        /// The default deadline of a `deploy` watch.
        deploy_deadline = 2 * HOUR,
        /// The default deadline of a `run`, `pid` or `signal` watch.
        wait_deadline = DAY,
        /// The default interval of a `release` watch.
        release_interval = 5 * MINUTE,
        /// How long a `run` watch gathers lines that match, by default.
        match_interval = 10 * SECOND,
        /// How long a signal that came before its watch is kept.
        keep_signals = DAY,
        /// How long a start, a last look or a fresh read waits for GitHub, and a `cmd` start for its first run.
        first_read = 10 * SECOND,
        /// How often everything is read afresh, for what no fingerprint shows.
        reread = 30 * MINUTE,
        /// How long after a change a watch keeps its pace while quota is short.
        lively_for = 15 * MINUTE,
        /// How long a head may go without checks before that is news.
        no_checks_after = 15 * MINUTE,
        /// How long pending checks may go without moving before that is news.
        stalled_after = HOUR,
        /// How long one run of a command may take.
        command_timeout = MINUTE,
        /// The first pause after a rate limit that names no time.
        rate_limit_pause = MINUTE,
        /// The longest wait before anything is retried.
        max_backoff = 15 * MINUTE,
        /// How long a deadline that passed in the machine's sleep waits for the network.
        network_grace = 2 * MINUTE,
        /// How long a host has to answer.
        delivery_timeout = 30 * SECOND,
        /// How often a host is asked about a thread that is holding a wake.
        ask_again = 15 * SECOND,
        /// How long a turn counts as running with no word from its host.
        turn_lapse = HOUR,
        /// How long news may go unaccepted before its thread's watches are undeliverable.
        undeliverable_after = 7 * DAY,
        /// How long an ended watch or an empty thread stays listed.
        retention = 7 * DAY,
        /// How long a node of a cluster keeps its shards after it was last heard from.
        lease = 10 * SECOND => (Duration::from_millis(500)..=HOUR, "from 500ms to 1h"),
    }
}

settings! {
    /// Counts. Each is at least 1.
    Limits: u32, (1..=u32::MAX, "at least 1"), {
        /// Pending watches in the whole runtime.
        watches = 200_000,
        /// Pending watches in one thread.
        thread_watches = 100,
        /// Pending `cmd` and `output` watches in one thread.
        thread_commands = 5,
        /// Commands running at once. One of several slots is kept for starts and last looks.
        commands_at_once = 4,
        /// Pending `run` watches in one thread.
        thread_runs = 5,
        /// Pending `run` watches in the whole runtime.
        runs = 64,
        /// Signals that one thread keeps for watches to come.
        thread_signals = 100,
        /// Ended watches that one thread lists. The oldest go first.
        thread_ended_watches = 1000,
        /// Watches with unsent news in one thread, at which it refuses new ones.
        thread_unsent_watches = 5000,
        /// Requests in progress at once. A Stop is never refused.
        requests = 4096,
        /// The part of a GitHub token's hourly quota that may be spent, in percent. Its last tenth never is.
        quota_percent = 50 => (1..=100, "at most 100"),
        /// Failed looks in a row that end a watch.
        failures = 8,
        /// Wakes in a row that trip the loop guard.
        loop_wakes = 10,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_setting_is_named_and_changes_nothing() {
        let mut timing = Timing::default();
        assert!(
            timing
                .set("min_intervall", SECOND)
                .unwrap_err()
                .message
                .contains("min_intervall")
        );
        assert!(
            timing
                .set("reread", Duration::ZERO)
                .unwrap_err()
                .message
                .contains("reread")
        );
        assert_eq!(timing, Timing::default());
        timing.set("reread", SECOND).unwrap();
        assert_eq!(timing.reread, SECOND);
    }
}
