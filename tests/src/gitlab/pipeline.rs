//! Pipelines and their jobs. A pipeline's status follows from its jobs, unless it is set.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{Item, Object, Project};

/// A pipeline.
#[derive(Clone)]
pub struct Pipeline(Object);

/// A job.
#[derive(Clone)]
pub struct Job(Object);

impl Deref for Pipeline {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Deref for Job {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Project {
    /// Begins a pipeline with no jobs. `source` is what started it, such as `push`.
    pub fn pipeline(&self, sha: &str, reference: &str, source: &str) -> Pipeline {
        let fields = json!({ "sha": sha, "ref": reference, "source": source });
        Pipeline(self.add_numbered("pipelines", "Ci::Pipeline", fields))
    }
}

impl Item {
    /// Its head pipeline, which is begun on its head if there is none.
    pub fn pipeline(&self) -> Pipeline {
        self.follow("headPipeline")
            .map_or_else(|| self.begin_pipeline("DETACHED"), Pipeline)
    }

    /// Begins a head pipeline. One for `MERGED_RESULT` or `MERGE_TRAIN` runs on a temporary commit.
    pub fn begin_pipeline(&self, event: &str) -> Pipeline {
        let project = self.project();
        let (sha, ending) = match event {
            "DETACHED" => (self.head(), "head"),
            "MERGED_RESULT" => (project.commit(""), "merge"),
            _ => (project.commit(""), "train"),
        };
        let reference = format!("refs/merge-requests/{}/{ending}", self.text("iid"));
        let pipeline = project.pipeline(&sha, &reference, "merge_request_event");
        pipeline.set("mergeRequestEventType", event);
        self.set("headPipeline", pipeline.link());
        pipeline
    }
}

impl Pipeline {
    /// Gives a job a status. One that had ended is retried, as a new job of the same name.
    pub fn job(&self, name: &str, status: &str) -> Job {
        let last = self.list("jobs").into_iter().rfind(|job| job.text("name") == name);
        let job = match last {
            Some(job) if job.text("finishedAt").is_empty() => job,
            last => {
                if let Some(ended) = last {
                    ended.set("retried", true);
                }
                self.add_job(name)
            }
        };
        job.set("status", status);
        if status == "RUNNING" {
            job.set("startedAt", self.now());
        }
        if ["SUCCESS", "FAILED", "CANCELED"].contains(&status) {
            job.set("finishedAt", self.now());
        }
        self.set("updatedAt", self.now());
        Job(job)
    }

    /// Triggers a child pipeline, by a job that passes at once.
    pub fn child(&self, name: &str) -> Pipeline {
        self.trigger(name, &self.project()).1
    }

    /// Triggers a pipeline in some project.
    pub fn trigger(&self, name: &str, project: &Project) -> (Job, Pipeline) {
        let downstream = project.pipeline(&self.text("sha"), &self.text("ref"), "parent_pipeline");
        let job = self.job(name, "SUCCESS");
        job.set("kind", "BRIDGE").set("downstreamPipeline", downstream.link());
        (job, downstream)
    }

    fn project(&self) -> Project {
        Project(self.follow("project").expect("it has a project"))
    }

    fn add_job(&self, name: &str) -> Object {
        let project = self.project();
        let fields = json!({ "name": name, "kind": "BUILD", "allowFailure": false, "project": project.link() });
        let job = self.gitlab.add("Ci::Build", fields);
        self.push("jobs", job.link());
        project.push("jobs", job.link());
        job
    }
}

impl Job {
    /// Lets it fail.
    pub fn allow_failure(&self) {
        self.set("allowFailure", true);
    }

    /// Gives it a log.
    pub fn log(&self, log: &str) {
        self.set("log", log);
    }

    /// Makes the pipeline that it triggered one that the token may not read.
    pub fn hide_downstream(&self) {
        self.set("downstreamPipeline", Value::Null);
    }
}
