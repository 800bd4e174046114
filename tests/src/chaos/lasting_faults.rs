//! The faults that last: outages, bad targets, a busy host, and what happens to the machine's clock.

use jiff::SignedDuration;

use super::{
    history::{Fact, Outage},
    run::Run,
    timing::{MAX_BACKOFF, REREAD},
};
use crate::{
    github::{Fault, Permission},
    sim::{MINUTE, pass},
};

const OUTAGES: [Outage; 11] = [
    Outage::Of(Fault::Offline),
    Outage::Of(Fault::BadGateway),
    Outage::Of(Fault::ServerError),
    Outage::Of(Fault::ProxyPage),
    Outage::Of(Fault::Garbage),
    Outage::Of(Fault::Dropped),
    Outage::Of(Fault::Hang),
    Outage::Of(Fault::BadCredentials),
    Outage::Of(Fault::Unavailable { retry_after: MINUTE }),
    Outage::Of(Fault::SecondaryLimit { retry_after: None }),
    Outage::NoToken,
];

impl Run {
    pub(super) fn lasting_fault(&mut self) {
        let seconds = self.rng.i64(1..900);
        match self.rng.u8(..12) {
            0 => {
                self.github_clock.jump(SignedDuration::from_secs(seconds));
                self.machine.clock.jump(SignedDuration::from_secs(seconds));
                self.faults.history.note(Fact::Slept(seconds));
            }
            1 => {
                let by = if self.rng.bool() { seconds } else { -seconds };
                self.machine.clock.jump(SignedDuration::from_secs(by));
                self.faults.history.note(Fact::ClockSet(by));
            }
            2 | 3 => {
                self.world.repos[self.rng.usize(..2)].deny(Permission::Checks);
                self.faults.note("github", "a repository's checks cannot be read");
            }
            4 => self.begin_outage(),
            5 | 6 => self.world.spoil(&mut self.rng),
            7 => self.faults.make_host_busy(),
            _ => self.mend(),
        }
    }

    /// An outage that lasts for more than eight backoffs, and for long enough to be news.
    pub(super) async fn long_outage(&mut self) {
        self.mend();
        self.begin_outage();
        if self.rng.u8(..3) == 0 {
            self.faults.make_host_busy();
        }
        pass(REREAD + 4 * MAX_BACKOFF).await;
        self.mend();
    }

    fn begin_outage(&mut self) {
        let outage = OUTAGES[self.rng.usize(..OUTAGES.len())];
        self.machine.github.heal();
        self.machine.github.fail(outage.fault());
        self.faults.begin_outage(outage);
    }

    /// Ends every fault that lasts.
    pub(super) fn mend(&mut self) {
        self.machine.github.heal();
        self.world.mend();
        self.faults.mend();
    }
}
