//! The counts that show how much a run has proved.

use std::fmt;

use super::Subject;

/// What happened in a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub(super) subject: Subject,
    pub(super) kills: u32,
    pub(super) kills_while_starting: u32,
    pub(super) kills_with_children: u32,
    pub(super) short_pauses: u32,
    pub(super) long_pauses: u32,
    pub(super) rolling_restarts: u32,
    pub(super) database_crashes: u32,
    /// Leases that the nodes logged as lapsed.
    pub(super) lapses: u32,
    pub(super) starts: u32,
    pub(super) wakes: u32,
    pub(super) repeated_offers: u32,
    pub(super) remarks: u32,
    pub(super) stops: u32,
    /// Wakes that were still on the wire at a Stop, and whose acknowledgement was refused.
    pub(super) stragglers: u32,
    pub(super) builds_told: u32,
    pub(super) builds_stopped: u32,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let load = format!(
            "{} watches, {} wakes, {} repeated offers, {} remarks, {} Stops",
            self.starts, self.wakes, self.repeated_offers, self.remarks, self.stops
        );
        match self.subject {
            Subject::Node => write!(
                f,
                "{} kills ({} with commands running, {} during start-up), {load}, {} long commands told and {} stopped",
                self.kills, self.kills_with_children, self.kills_while_starting, self.builds_told, self.builds_stopped
            ),
            Subject::Cluster => write!(
                f,
                "{} kills, {} short and {} long pauses, {} rolling restarts, {} database crashes, {} lapsed leases, \
                 {load}, {} wakes on the wire at a Stop and refused",
                self.kills,
                self.short_pauses,
                self.long_pauses,
                self.rolling_restarts,
                self.database_crashes,
                self.lapses,
                self.stragglers
            ),
        }
    }
}
