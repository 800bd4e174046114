//! Many ids in few requests. A [`Pass`] is the requests of one read.

use std::collections::BTreeSet;

use graphql_client::QueryBody;
use serde::Serialize;
use tokio::time::Instant;
use wakeful_forge::{ReadError, ReadMode};

use crate::{
    answer::Part,
    connection::{Connection, Query},
    fault::Fault,
    features,
    features::Feature,
    graphql::Operation,
    quirks::ServerQuirks,
};

/// A stage gives up after this many failed requests in a row.
const MAX_FAILURES: u32 = 3;
/// The same for one target, whose own long lists may have to be halved several times.
const MAX_FAILURES_ALONE: u32 = 8;

/// A page's size in a query, and one at which the longest remarks that GitHub allows still fit in an answer.
const WHOLE_PAGE: &str = "st: 100,";
const SMALL_PAGE: &str = "st: 20,";

/// What had to be left out of the query that gave an answer.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    /// Whether it was the operation's basic form.
    pub(crate) is_basic: bool,
    pub(crate) lacks_protection: bool,
    /// Whether it left out rules that the server is known to have.
    pub(crate) hides_rules: bool,
}

/// What an operation takes beside its ids.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Arguments<'a> {
    /// Where to go on from, in a list that is read forwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<&'a str>,
    /// The same, in one that is read backwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) branch: Option<&'a str>,
    /// What to leave out, though the server has it.
    #[serde(skip)]
    pub(crate) spared: &'a [Feature],
}

#[derive(Serialize)]
struct Variables<'a> {
    ids: &'a [String],
    #[serde(flatten)]
    arguments: Arguments<'a>,
}

pub(crate) struct Pass<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) quirks: &'a ServerQuirks,
    pub(crate) mode: ReadMode,
    /// Whether it reads one target, so that persevering delays no other.
    pub(crate) is_alone: bool,
    /// It only grows during a read, so that a query cannot be refused for ever.
    lacking: BTreeSet<Feature>,
    /// Whether pages of remarks are asked for in a fifth of their size, as whole ones have failed.
    has_small_pages: bool,
    failures: u32,
    /// What every request gives, unsent, once the read has halted or the stage has given up.
    stopped: Option<Fault>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(connection: &'a Connection, quirks: &'a ServerQuirks, mode: ReadMode, targets: usize) -> Self {
        let lacking = quirks.support().lacking(Instant::now());
        let is_alone = targets == 1 && mode != ReadMode::Halved;
        Self {
            connection,
            quirks,
            mode,
            is_alone,
            lacking,
            has_small_pages: false,
            failures: 0,
            stopped: None,
        }
    }

    /// Forgets the failures of the stage before. A halt stands.
    pub(crate) fn begin_stage(&mut self) {
        self.failures = 0;
        self.stopped.take_if(|fault| !matches!(fault, Fault::Halt(_)));
    }

    pub(crate) fn lacks(&self, feature: Feature) -> bool {
        self.lacking.contains(&feature)
    }

    /// Sends one request, and takes from its data what `extract` finds there.
    pub(crate) async fn ask<T>(
        &mut self,
        query: &QueryBody<impl Serialize>,
        extract: impl FnOnce(Part) -> Result<T, String>,
    ) -> Result<T, Fault> {
        let (name, text, variables) = (query.operation_name, query.query, &query.variables);
        self.ask_text(
            Query {
                name,
                text,
                variables,
                subjects: 1,
            },
            extract,
        )
        .await
    }

    /// The same, for an operation whose text was put together just now.
    pub(crate) async fn ask_text<T>(
        &mut self,
        query: Query<'_, impl Serialize>,
        extract: impl FnOnce(Part) -> Result<T, String>,
    ) -> Result<T, Fault> {
        if let Some(fault) = &self.stopped {
            return Err(fault.clone());
        }
        let outcome = self
            .connection
            .ask(query, self.mode)
            .await
            .and_then(|data| extract(data).map_err(Fault::Failed));
        match &outcome {
            Ok(_) => self.failures = 0,
            Err(Fault::Unsupported(_)) => {}
            Err(halt @ Fault::Halt(_)) => self.stopped = Some(halt.clone()),
            Err(failed @ Fault::Failed(_)) => {
                self.failures += 1;
                // Another target may hang too, and the rest have waited once already.
                if self.mode == ReadMode::Routine && !self.is_alone {
                    self.mode = ReadMode::Halved;
                }
                let limit = if self.is_alone {
                    MAX_FAILURES_ALONE
                } else {
                    MAX_FAILURES
                };
                if self.failures >= limit {
                    self.stopped = Some(failed.clone());
                }
            }
        }
        outcome
    }

    /// Asks for some nodes in one request, and again without whatever the server turns out to lack.
    pub(crate) async fn ask_nodes(
        &mut self,
        operation: &Operation,
        ids: &[String],
        arguments: Arguments<'_>,
    ) -> Result<(Vec<Part>, Form), Fault> {
        let mut last_refusal = None;
        loop {
            let basic = operation.basic.filter(|(feature, _)| self.lacks(*feature));
            let asked = basic.map_or(operation, |(_, basic)| basic);
            let whole = asked.basic.map(|(feature, _)| feature);
            let left_out = self.lacking.iter().chain(arguments.spared).copied().collect();
            let mut text = features::without(asked.text, &left_out);
            if self.has_small_pages && asked.pages_remarks() {
                text = text.replace(WHOLE_PAGE, SMALL_PAGE).into();
            }
            let variables = &Variables { ids, arguments };
            let query = Query {
                name: asked.name,
                text: &text,
                variables,
                subjects: ids.len(),
            };
            match self.ask_text(query, |data| data.nodes(ids.len())).await {
                Ok(nodes) => {
                    let mut support = self.quirks.support();
                    support.confirm(&text, whole);
                    let form = Form {
                        is_basic: basic.is_some(),
                        lacks_protection: self.lacks(Feature::Protection),
                        hides_rules: support.hides_rules(&self.lacking),
                    };
                    return Ok((nodes, form));
                }
                // A server that lacks a field always says so. One that says so once has only stumbled.
                Err(Fault::Unsupported(refusal)) => match last_refusal.take() {
                    None => last_refusal = Some(refusal),
                    Some(_) => self.do_without(refusal, whole)?,
                },
                Err(Fault::Failed(_))
                    if self.mode == ReadMode::Apart && asked.pages_remarks() && !self.has_small_pages =>
                {
                    self.has_small_pages = true;
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    /// Leaves out the parts that a refusal names, or else the `whole` query. Fails if there is nothing to leave out.
    fn do_without(&mut self, refusal: String, whole: Option<Feature>) -> Result<(), Fault> {
        let mut blamed: Vec<_> = Feature::named_in(&refusal)
            .filter(|feature| !self.lacks(*feature))
            .collect();
        if blamed.is_empty() {
            blamed.push(whole.ok_or_else(|| Fault::Unsupported(refusal.clone()))?);
        }
        for feature in blamed {
            tracing::info!(feature = feature.name(), refusal, "the server lacks a feature");
            self.quirks
                .support()
                .refuse(feature, &refusal, Instant::now(), self.connection.reread());
            self.lacking.insert(feature);
        }
        Ok(())
    }

    /// Begins a stage: asks for every id, in batches. Nodes are decoded as they come, so that few bodies are held.
    pub(crate) async fn batches<T, E: From<ReadError>>(
        &mut self,
        operation: &Operation,
        ids: &[String],
        decode: impl Fn(&Part, Form) -> Result<T, E>,
    ) -> Vec<Result<T, E>> {
        self.batches_with(operation, ids, Arguments::default(), decode).await
    }

    /// The same, for an operation that takes more than ids.
    ///
    /// A request that fails is halved here only if all its ids are one target's. Otherwise its targets are given back
    /// unanswered, so that the rest of the read is not kept waiting.
    pub(crate) async fn batches_with<T, E: From<ReadError>>(
        &mut self,
        operation: &Operation,
        ids: &[String],
        arguments: Arguments<'_>,
        decode: impl Fn(&Part, Form) -> Result<T, E>,
    ) -> Vec<Result<T, E>> {
        self.begin_stage();
        let mut results = Vec::with_capacity(ids.len());
        let mut pieces: Vec<_> = ids.chunks(self.quirks.batch_size(operation)).rev().collect();
        while let Some(piece) = pieces.pop() {
            let is_sent = self.stopped.is_none();
            match self.ask_nodes(operation, piece, arguments).await {
                Ok((nodes, form)) => {
                    self.quirks.note_answer(operation, piece.len());
                    results.extend(nodes.iter().map(|node| decode(node, form)));
                }
                Err(fault) => {
                    let may_be_too_much = is_sent && piece.len() > 1 && matches!(fault, Fault::Failed(_));
                    if may_be_too_much {
                        self.quirks.note_failure(operation, piece.len());
                    }
                    if may_be_too_much && self.is_alone {
                        let (first, second) = piece.split_at(piece.len().div_ceil(2));
                        pieces.extend([second, first]);
                    } else {
                        results.extend(piece.iter().map(|_| Err(ReadError::from(fault.clone()).into())));
                    }
                }
            }
        }
        results
    }
}
