//! The [`Output`] of a job is what it says of itself: its steps, annotations, summary and log.

use std::time::Duration;

use bytes::Bytes;

use super::{checks::Conclusion, job::Job};

/// How serious an annotation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// It does not fail the job.
    Warning,
    /// It does.
    Failure,
}

/// A way for the download of a log to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFault {
    /// The API answers 410.
    Expired,
    /// The log's host takes this long over each answer.
    Slow(Duration),
    /// The log's host never answers.
    Hang,
    /// The log's host closes the connection.
    Dropped,
    /// The log's host answers 200 with all of it, whatever range was asked for.
    IgnoresRange,
}

pub(crate) struct Annotation {
    pub(crate) level: Level,
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) message: String,
}

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) steps: Vec<(String, Conclusion)>,
    pub(crate) annotations: Vec<Annotation>,
    pub(crate) title: Option<String>,
    pub(crate) summary: Option<String>,
    /// Without one, the signed link leads to a 404.
    pub(crate) log: Option<Bytes>,
    pub(crate) log_fault: Option<LogFault>,
}

/// The log of a job whose one step printed `printed` and failed, between the runner's set-up and its clean-up.
pub fn runner_log(step: &str, printed: &str) -> String {
    let set_up = format!("Preparing the runner\n##[group]Run {step}\n\u{1b}[36;1m{step}\u{1b}[0m\n##[endgroup]");
    let clean_up = "##[error]Process completed with exit code 1.\nPost job cleanup.\nCleaning up orphan processes";
    let lines = [&set_up, printed, clean_up].into_iter().flat_map(str::lines);
    let stamped = lines.map(|line| format!("2027-01-15T08:00:00.0000000Z {line}\n"));
    format!("\u{feff}{}", stamped.collect::<String>())
}

/// A rerun starts with no output.
impl Job {
    /// Adds a step that has ended.
    pub fn step(&self, name: &str, conclusion: Conclusion) {
        self.output(|output| output.steps.push((name.into(), conclusion)));
    }

    /// Adds an annotation on a line of a file.
    pub fn annotate(&self, level: Level, path: &str, line: u32, message: &str) {
        let annotation = Annotation {
            level,
            path: path.into(),
            line,
            message: message.into(),
        };
        self.output(|output| output.annotations.push(annotation));
    }

    /// Gives it the title and summary that apps other than Actions write.
    pub fn summarise(&self, title: &str, summary: &str) {
        self.output(|output| {
            output.title = Some(title.into());
            output.summary = Some(summary.into());
        });
    }

    /// Gives it a log, byte for byte.
    pub fn set_log(&self, log: impl Into<Bytes>) {
        self.output(|output| output.log = Some(log.into()));
    }

    /// Makes each download of its log meet a fault.
    pub fn spoil_log(&self, fault: LogFault) {
        self.output(|output| output.log_fault = Some(fault));
    }

    /// Fails it as Actions does when a step prints `printed` and exits with 1.
    pub fn fail_in(&self, step: &str, printed: &str) {
        self.step("Set up job", Conclusion::Success);
        self.step(step, Conclusion::Failure);
        self.step("Complete job", Conclusion::Success);
        self.annotate(Level::Failure, ".github", 5, "Process completed with exit code 1.");
        self.set_log(runner_log(step, printed));
        self.fail();
    }

    fn output(&self, change: impl FnOnce(&mut Output)) {
        self.github.world(|world| change(&mut world.jobs[self.id].output));
    }
}
