//! Many ids in few requests. A [`Pass`] is the requests of one read.

use std::collections::BTreeSet;

use graphql_client::QueryBody;
use serde::Serialize;
use tokio::time::Instant;

use crate::{
    ReadError,
    answer::Part,
    connection::{Connection, Fault},
    features::{self, Feature},
    graphql::Operation,
    quirks::ServerQuirks,
};

/// A stage gives up after this many failed requests in a row.
const MAX_FAILURES: u32 = 8;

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
    /// It only grows during a read, so that a query cannot be refused for ever.
    lacking: BTreeSet<Feature>,
    failures: u32,
    /// What every request gives, unsent, once the read has halted or the stage has given up.
    stopped: Option<Fault>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(connection: &'a Connection, quirks: &'a ServerQuirks) -> Self {
        let lacking = quirks.support().lacking(Instant::now());
        Self { connection, quirks, lacking, failures: 0, stopped: None }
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
        self.ask_text(query.operation_name, query.query, &query.variables, extract).await
    }

    /// The same, for an operation whose text was put together just now.
    pub(crate) async fn ask_text<T>(
        &mut self,
        name: &str,
        text: &str,
        variables: &impl Serialize,
        extract: impl FnOnce(Part) -> Result<T, String>,
    ) -> Result<T, Fault> {
        if let Some(fault) = &self.stopped {
            return Err(fault.clone());
        }
        let outcome =
            self.connection.ask(name, text, variables).await.and_then(|data| extract(data).map_err(Fault::Failed));
        self.failures = if outcome.is_ok() { 0 } else { self.failures + 1 };
        match &outcome {
            Err(halt @ Fault::Halt(_)) => self.stopped = Some(halt.clone()),
            Err(Fault::Unsupported(_)) => self.failures -= 1,
            Err(fault) if self.failures >= MAX_FAILURES => self.stopped = Some(Fault::Failed(fault.to_string())),
            _ => {}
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
            let text = features::without(asked.text, &self.lacking);
            match self.ask_text(asked.name, &text, &Variables { ids, arguments }, |data| data.nodes(ids.len())).await {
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
                Err(fault) => return Err(fault),
            }
        }
    }

    /// Leaves out the parts that a refusal names, or else the `whole` query. Fails if there is nothing to leave out.
    fn do_without(&mut self, refusal: String, whole: Option<Feature>) -> Result<(), Fault> {
        let mut blamed: Vec<_> = Feature::named_in(&refusal).filter(|feature| !self.lacks(*feature)).collect();
        if blamed.is_empty() {
            blamed.push(whole.ok_or_else(|| Fault::Unsupported(refusal.clone()))?);
        }
        for feature in blamed {
            tracing::info!(feature = feature.name(), refusal, "the server lacks a feature");
            self.quirks.support().refuse(feature, &refusal, Instant::now(), self.connection.reread());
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
    pub(crate) async fn batches_with<T, E: From<ReadError>>(
        &mut self,
        operation: &Operation,
        ids: &[String],
        arguments: Arguments<'_>,
        decode: impl Fn(&Part, Form) -> Result<T, E>,
    ) -> Vec<Result<T, E>> {
        self.begin_stage();
        let mut results = Vec::with_capacity(ids.len());
        let mut clean = !ids.is_empty();
        while results.len() < ids.len() {
            let rest = &ids[results.len()..];
            let batch = &rest[..rest.len().min(self.quirks.batch_size(operation))];
            let (mut pieces, mut largest_answered, mut size_to_blame) = (vec![batch], 0, true);
            while let Some(piece) = pieces.pop() {
                let outcome = self.ask_nodes(operation, piece, arguments).await;
                clean &= outcome.is_ok();
                match outcome {
                    Ok((nodes, form)) => {
                        largest_answered = piece.len().max(largest_answered);
                        results.extend(nodes.iter().map(|node| decode(node, form)));
                    }
                    Err(Fault::Heavy(_)) if piece.len() > 1 => {
                        let (first, second) = piece.split_at(piece.len().div_ceil(2));
                        pieces.extend([second, first]);
                    }
                    Err(fault) => {
                        // One that fails alone is a bad target or an outage, and smaller batches would cure neither.
                        size_to_blame &= !matches!(fault, Fault::Heavy(_));
                        results.extend(piece.iter().map(|_| Err(ReadError::from(fault.clone()).into())));
                    }
                }
            }
            if size_to_blame && (1..batch.len()).contains(&largest_answered) {
                self.quirks.shrink(operation, largest_answered);
            }
        }
        if clean {
            self.quirks.grow(operation);
        }
        results
    }
}
