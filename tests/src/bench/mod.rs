//! The benchmark. Each group measures a few [`Row`]s, and each row is a count or a ratio within one run.

mod bare;
mod churn;
mod cluster;
mod fleet;
mod gitea;
mod gitlab;
mod history;
mod latency;
mod log;
mod peer;
mod process;
mod quota;
mod scale;
mod starts;
mod work_time;

use std::{fmt, time::Duration};

pub use bare::bare_actors;
pub use cluster::SharedQuota;

/// Measures some rows.
pub type Group = fn(Scale) -> anyhow::Result<Vec<Row>>;

/// Every group, by name.
pub const GROUPS: &[(&str, Group)] = &[
    ("quota", quota::rows),
    ("gitlab", gitlab::rows),
    ("gitea", gitea::rows),
    ("time", work_time::rows),
    ("gh", peer::rows),
    ("scale", scale::rows),
    ("starts", starts::rows),
    ("history", history::rows),
    ("growth", latency::growth),
    ("latency", latency::answer_to_offer),
    ("idle", scale::idle),
    ("churn", churn::rows),
    ("log", log::rows),
    ("cluster", cluster::rows),
];

/// How large a run is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// The sizes that the targets name.
    Full,
    /// A tenth of them.
    Tenth,
}

impl Scale {
    fn of(self, full: usize) -> usize {
        if self == Self::Full { full } else { full / 10 }
    }
}

#[derive(Clone, Copy, Debug)]
enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The row is for comparison.
    None,
}

/// One measure, its baseline, and the target for their ratio.
#[derive(Clone, Debug)]
pub struct Row {
    measure: String,
    value: f64,
    /// `None` if the target is for the value itself.
    baseline: Option<f64>,
    target: Target,
}

impl Row {
    /// The line above the rows.
    pub const HEADING: &str = concat!(
        "measure                                                                                 ",
        "    value   baseline   ratio  target"
    );

    fn count(measure: impl Into<String>, value: f64, target: Target) -> Self {
        Self {
            measure: measure.into(),
            value,
            baseline: None,
            target,
        }
    }

    fn ratio(measure: impl Into<String>, value: f64, baseline: f64, target: Target) -> Self {
        Self {
            baseline: Some(baseline),
            ..Self::count(measure, value, target)
        }
    }

    /// Whether it meets its target.
    pub fn is_met(&self) -> bool {
        let judged = self.value / self.baseline.unwrap_or(1.0);
        match self.target {
            Target::AtMost(most) => (0.0..=most).contains(&judged),
            Target::AtLeast(least) => judged >= least,
            Target::None => true,
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figure = |value: f64| {
            if value >= 100.0 || value.fract() == 0.0 {
                format!("{value:.0}")
            } else {
                format!("{value:.3}")
            }
        };
        let [baseline, ratio] = [self.baseline, self.baseline.map(|baseline| self.value / baseline)]
            .map(|value| value.map_or("-".into(), figure));
        let target = match self.target {
            Target::AtMost(most) => format!("<= {}", figure(most)),
            Target::AtLeast(least) => format!(">= {}", figure(least)),
            Target::None => "none".into(),
        };
        let verdict = match self.target {
            Target::None => "",
            _ if self.is_met() => "ok",
            _ => "MISS",
        };
        write!(
            f,
            "{:<88}{:>9}{baseline:>11}{ratio:>8}  {target:<9} {verdict}",
            self.measure,
            figure(self.value)
        )
    }
}

/// The time, in milliseconds, that `fraction` of the samples do not exceed.
fn percentile(mut samples: Vec<Duration>, fraction: f64) -> f64 {
    samples.sort();
    samples[((samples.len() as f64 * fraction).ceil() as usize).max(1) - 1].as_secs_f64() * 1000.0
}

fn tokio_on_paused_time() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .expect("it needs no threads")
}

fn tokio_on_every_core() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()
        .expect("threads can be started")
}
