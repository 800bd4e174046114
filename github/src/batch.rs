//! Many ids in few requests. A [`Pass`] is the requests of one read, and a [`Habit`] is what an operation has learnt
//! about the server: how many ids it can take, and whether it needs the basic form.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use graphql_client::QueryBody;
use serde::Serialize;

use crate::{
    ReadError,
    answer::Part,
    connection::{Connection, Fault},
    graphql::Operation,
};

/// A stage gives up after this many failed requests in a row.
const MAX_FAILURES: u32 = 8;
/// A batch that was shrunk doubles after this many clean reads.
const GROW_AFTER: u32 = 3;

#[derive(Clone, Copy)]
struct Habit {
    size: usize,
    clean_reads: u32,
    form: Form,
}

/// Which form of an operation gave an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Full,
    Basic,
}

/// Each operation's habit, by its name.
#[derive(Default)]
pub(crate) struct Habits(Mutex<BTreeMap<&'static str, Habit>>);

impl Habits {
    fn with<T>(&self, operation: &Operation, act: impl FnOnce(&mut Habit) -> T) -> T {
        let mut habits = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        act(habits.entry(operation.name).or_insert(Habit { size: operation.batch, clean_reads: 0, form: Form::Full }))
    }
}

/// Where to go on from, in a list that is read forwards and in one that is read backwards.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Cursors<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<&'a str>,
}

#[derive(Serialize)]
struct Variables<'a> {
    ids: &'a [String],
    #[serde(flatten)]
    cursors: Cursors<'a>,
}

pub(crate) struct Pass<'a> {
    pub(crate) connection: &'a Connection,
    habits: &'a Habits,
    failures: u32,
    /// What every request gives, unsent, once the read has halted or the stage has given up.
    stopped: Option<Fault>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(connection: &'a Connection, habits: &'a Habits) -> Self {
        Self { connection, habits, failures: 0, stopped: None }
    }

    /// Forgets the failures of the stage before. A halt stands.
    pub(crate) fn begin_stage(&mut self) {
        self.failures = 0;
        self.stopped.take_if(|fault| !matches!(fault, Fault::Halt(_)));
    }

    /// The form of an operation that this server is asked.
    pub(crate) fn form(&self, operation: &Operation) -> Form {
        self.habits.with(operation, |habit| habit.form)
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
            Err(fault) if self.failures >= MAX_FAILURES => self.stopped = Some(Fault::Failed(fault.to_string())),
            _ => {}
        }
        outcome
    }

    /// Asks for some nodes in one request, and in a second if the server needs the basic form.
    pub(crate) async fn ask_nodes(
        &mut self,
        operation: &Operation,
        ids: &[String],
        cursors: Cursors<'_>,
    ) -> Result<(Vec<Part>, Form), Fault> {
        loop {
            let form = self.form(operation);
            let Operation { name, text, basic, .. } =
                operation.basic.filter(|_| form == Form::Basic).unwrap_or(operation);
            let query = QueryBody { variables: Variables { ids, cursors }, query: text, operation_name: name };
            match self.ask(&query, |data| data.nodes(ids.len())).await {
                Err(Fault::Unsupported(cause)) if basic.is_some() => {
                    tracing::info!(operation = name, cause, "falling back to a basic query");
                    self.habits.with(operation, |habit| habit.form = Form::Basic);
                }
                outcome => return outcome.map(|nodes| (nodes, form)),
            }
        }
    }

    /// Begins a stage: asks for every id, in batches. Nodes are decoded as they come, so that few bodies are held.
    pub(crate) async fn batches<T, E: From<ReadError>>(
        &mut self,
        operation: &Operation,
        ids: &[String],
        decode: impl Fn(&Part, Form) -> Result<T, E>,
    ) -> Vec<Result<T, E>> {
        self.begin_stage();
        let mut results = Vec::with_capacity(ids.len());
        let mut clean = !ids.is_empty();
        while results.len() < ids.len() {
            let rest = &ids[results.len()..];
            let batch = &rest[..rest.len().min(self.habits.with(operation, |habit| habit.size))];
            let (mut pieces, mut largest_answered, mut size_to_blame) = (vec![batch], 0, true);
            while let Some(piece) = pieces.pop() {
                let outcome = self.ask_nodes(operation, piece, Cursors::default()).await;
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
                self.habits.with(operation, |habit| (habit.size, habit.clean_reads) = (largest_answered, 0));
            }
        }
        if clean {
            self.habits.with(operation, |habit| {
                habit.clean_reads = (habit.clean_reads + 1) % GROW_AFTER;
                if habit.clean_reads == 0 {
                    habit.size = operation.batch.min(habit.size * 2);
                }
            });
        }
        results
    }
}
