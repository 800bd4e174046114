//! Tries every query against one pull request, so that a user can see how their server and token take them.

use std::time::Duration;

use tokio::time::Instant;
use wakeful_forge::{Known, Node, ReadError, Reading, Target, Want};
use wakeful_protocol::{Item, Repository};

use crate::{
    answer::Part,
    batch::{Arguments, Pass},
    fault::Fault,
    graphql::{
        ACTIVITY, CHECKS, COMMIT_DEPLOYMENTS, COMMIT_FINGERPRINTS, COMMIT_SNAPSHOTS, COMMIT_WORKFLOWS, DEPLOYMENT_LIST,
        DEPLOYMENT_STATUSES, DETAILS, DISCUSSION_ACTIVITY, DISCUSSION_REPLIES, FAILURE_DETAILS, FINGERPRINTS,
        ISSUE_ACTIVITY, Operation, PULL_THREADS, REACTIONS, RELEASE_LIST, REVIEW_COMMENTS, RUN_APPROVALS, RUN_JOBS,
        SNAPSHOTS, THREAD_OPENERS, TICKET_DETAILS, TICKET_FINGERPRINTS, TRUNK_REQUIREMENTS,
    },
    listing::PAGE,
    read,
    read::{joined::JOINED, lookup, protection},
};

/// How every query fared, and what a watch would have read.
#[derive(Debug)]
pub struct Survey {
    /// In the order in which they were run.
    pub queries: Vec<QueryTrial>,
    /// The pull request, read afresh.
    pub reading: Result<Reading, ReadError>,
}

/// How one query fared.
#[derive(Clone, Debug)]
pub struct QueryTrial {
    /// Its name.
    pub name: &'static str,
    /// The points that GitHub charged.
    pub points: u64,
    /// How long it took.
    pub time: Duration,
    /// What was refused or went wrong, with any permission that is missing.
    pub problem: Option<String>,
}

struct Surveyor<'p, 'a> {
    pass: &'p mut Pass<'a>,
    queries: Vec<QueryTrial>,
}

/// The clock and the points spent, as a query begins.
struct QueryStart(Instant, u64);

pub(crate) async fn run(pass: &mut Pass<'_>, item: &Item) -> Result<Survey, ReadError> {
    let mut surveyor = Surveyor {
        pass,
        queries: Vec::new(),
    };
    let target = Target::Pull(item.clone());
    let node = surveyor.resolve("ResolveItem", &target).await?;
    surveyor.try_all(item, &node).await;
    let want = Want {
        target,
        node: Some(node),
        known: vec![Known::default()],
        afresh: true,
        thrifty: false,
    };
    let reading = read::read(surveyor.pass, vec![want]).await.remove(0);
    Ok(Survey {
        queries: surveyor.queries,
        reading,
    })
}

impl Surveyor<'_, '_> {
    async fn try_all(&mut self, item: &Item, node: &Node) {
        let repository = node.repository(&item.repository);
        let pull = Some(node.id.clone());
        _ = self.resolve("ResolveTicket", &Target::ticket(item)).await;
        for operation in [
            &FINGERPRINTS,
            &SNAPSHOTS,
            &JOINED,
            &TICKET_FINGERPRINTS,
            &TICKET_DETAILS,
            &PULL_THREADS,
            &REACTIONS,
        ] {
            self.ask(operation, &pull, None).await;
        }
        let details = self.ask(&DETAILS, &pull, None).await;
        let thread = text_at(&details, "/reviewThreads/nodes/0/id");
        self.ask(&THREAD_OPENERS, &thread, None).await;
        let activity = self.ask(&ACTIVITY, &pull, None).await;
        self.ask(&REVIEW_COMMENTS, &text_at(&activity, "/reviews/nodes/0/id"), None)
            .await;

        if let Some(base) = text_at(&details, "/baseRefName") {
            self.ask(&TRUNK_REQUIREMENTS, &pull, Some(&format!("refs/heads/{base}")))
                .await;
            let start = self.begin_query();
            let protection = protection::ask(self.pass, &repository, &base).await;
            self.record("GET branch", start, protection.err().as_ref().map(Fault::to_string));
        }
        if let Some(sha) = text_at(&details, "/headRefOid") {
            let commit = Target::Commit {
                repository: repository.clone(),
                sha,
            };
            let commit = self.resolve("ResolveCommit", &commit).await.ok().map(|node| node.id);
            self.ask(&COMMIT_FINGERPRINTS, &commit, None).await;
            self.ask(&COMMIT_SNAPSHOTS, &commit, None).await;
            self.ask(&COMMIT_DEPLOYMENTS, &commit, None).await;
            let checks = self.ask(&CHECKS, &commit, None).await;
            let check = text_at(&checks, "/statusCheckRollup/contexts/nodes/0/id");
            self.ask(&FAILURE_DETAILS, &check, None).await;
            self.try_runs(&repository, &commit).await;
            let deployments = self.ask(&DEPLOYMENT_LIST, &commit, None).await;
            let deployment = text_at(&deployments, "/deployments/nodes/0/id");
            self.ask(&DEPLOYMENT_STATUSES, &deployment, None).await;
        }
        self.try_releases(&repository).await;
        // A pull request has nothing for these, but the server still checks them against its schema.
        for operation in [&ISSUE_ACTIVITY, &DISCUSSION_ACTIVITY, &DISCUSSION_REPLIES] {
            self.ask(operation, &None, None).await;
        }
        let start = self.begin_query();
        let found = lookup::pull_of_branch(self.pass, &repository, "HEAD", None).await;
        let problem = found.err().filter(|error| !matches!(error, ReadError::NotFound(_)));
        self.record("FindPull", start, problem.as_ref().map(ReadError::to_string));
    }

    async fn try_runs(&mut self, repository: &Repository, commit: &Option<String>) {
        let commit = self.ask(&COMMIT_WORKFLOWS, commit, None).await;
        let run_at = |at| text_at(&commit, &format!("/checkSuites/nodes/{at}/workflowRun/id"));
        let run = (0..PAGE).find_map(run_at);
        self.ask(&RUN_APPROVALS, &run, None).await;
        let run = self.ask(&RUN_JOBS, &run, None).await;
        if let Some(id) = run.and_then(|run| run.peek("/databaseId")) {
            let repository = repository.clone();
            _ = self.resolve("ResolveRun", &Target::Run { repository, id }).await;
        }
    }

    async fn try_releases(&mut self, repository: &Repository) {
        let target = Target::Releases {
            repository: repository.clone(),
            tag: None,
        };
        let node = self.resolve("ResolveRepository", &target).await;
        self.ask(&RELEASE_LIST, &node.ok().map(|node| node.id), None).await;
        let start = self.begin_query();
        let problem = read::try_missing_release(self.pass, repository).await;
        self.record("FindRelease", start, problem.as_ref().map(ReadError::to_string));
    }

    async fn resolve(&mut self, name: &'static str, target: &Target) -> Result<Node, ReadError> {
        let start = self.begin_query();
        let node = lookup::targets(self.pass, &[target]).await.remove(0);
        self.record(name, start, node.as_ref().err().map(ReadError::to_string));
        node
    }

    async fn ask(&mut self, operation: &Operation, id: &Option<String>, branch: Option<&str>) -> Option<Part> {
        let start = self.begin_query();
        let answer = self
            .pass
            .ask_nodes(
                operation,
                id.as_slice(),
                Arguments {
                    branch,
                    ..Arguments::default()
                },
            )
            .await;
        let (node, problem) = match answer {
            Ok((mut nodes, _)) => {
                let mut node = nodes.pop();
                let gap = node.as_mut().and_then(|node| {
                    node.ignore_denial(read::FOR_ADMINISTRATORS);
                    node.gap()
                });
                (node, gap.map(|gap| gap.to_string()))
            }
            Err(fault) => (None, Some(fault.to_string())),
        };
        self.record(operation.name, start, problem);
        node
    }

    fn begin_query(&mut self) -> QueryStart {
        self.pass.begin_stage();
        QueryStart(Instant::now(), self.pass.connection.status().points)
    }

    fn record(&mut self, name: &'static str, QueryStart(began, points): QueryStart, problem: Option<String>) {
        let points = self.pass.connection.status().points - points;
        self.queries.push(QueryTrial {
            name,
            points,
            time: began.elapsed(),
            problem,
        });
    }
}

fn text_at(node: &Option<Part>, pointer: &str) -> Option<String> {
    node.as_ref()?.peek(pointer)
}
