//! What Linux says of a process.

use std::{fs, time::Duration};

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub(super) struct Process(pub(super) u32);

impl Process {
    fn field(self, file: &str, name: &str) -> Result<f64> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.0))?;
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
        value.with_context(|| format!("/proc/PID/{file} has no {name}"))
    }

    /// Its resident memory, in MiB.
    pub(super) fn rss(self) -> Result<f64> {
        Ok(self.field("smaps_rollup", "Rss:")? / 1024.0)
    }

    /// The same, with each shared page divided among its sharers.
    pub(super) fn pss(self) -> Result<f64> {
        Ok(self.field("smaps_rollup", "Pss:")? / 1024.0)
    }

    /// The most that its resident memory has been, in MiB.
    pub(super) fn peak_rss(self) -> Result<f64> {
        Ok(self.field("status", "VmHWM:")? / 1024.0)
    }

    /// Makes the present its peak.
    pub(super) fn reset_peak_rss(self) -> Result<()> {
        fs::write(format!("/proc/{}/clear_refs", self.0), "5").context("the peak RSS cannot be reset")
    }

    /// The bytes that it has caused to be written to a disk.
    pub(super) fn bytes_written(self) -> Result<f64> {
        self.field("io", "write_bytes:")
    }

    /// The time that its present threads have spent on a core, exactly.
    pub(super) fn cpu_of_threads(self) -> Result<Duration> {
        let mut total = Duration::ZERO;
        for task in fs::read_dir(format!("/proc/{}/task", self.0))? {
            let stat = fs::read_to_string(task?.path().join("schedstat"))?;
            total += Duration::from_nanos(stat.split_whitespace().next().unwrap_or_default().parse()?);
        }
        Ok(total)
    }

    /// The time that it has spent on a core, to the nearest 10 ms.
    pub(super) fn cpu(self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0))?;
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let user_and_system = after_name.split_whitespace().skip(11).take(2).map(str::parse::<u64>);
        Ok(Duration::from_millis(10 * user_and_system.sum::<Result<u64, _>>()?))
    }
}
