//! The [`Price`] of a query in points and in time, and the limits on its size. All are known before it runs.

use std::{collections::BTreeMap, time::Duration};

use apollo_compiler::{
    ExecutableDocument,
    ast::Value as Literal,
    executable::{DirectiveList, Field, Operation, Selection, SelectionSet},
    response::{JsonMap, JsonValue},
};
use serde_json::{Value, json};

/// The most rows in a page, and the most ids in a list.
const MAX_PAGE: u64 = 100;
const MAX_NODES: u64 = 500_000;
const REQUESTS_PER_POINT: u64 = 100;

/// A second for 25 targets.
const TIME_PER_TARGET: Duration = Duration::from_millis(40);
/// Six seconds for 25 targets.
const TIME_PER_MERGE_STATE: Duration = Duration::from_millis(240);
const MERGE_STATE_FIELDS: [&str; 2] = ["mergeable", "mergeStateStatus"];

#[derive(Default)]
pub(crate) struct Price {
    /// One for each connection of each parent, taking every page as full.
    requests: u64,
    nodes: u64,
    pub(crate) ids: usize,
    /// Fields that find one target, such as `repository`.
    lookups: usize,
    asks_merge_state: bool,
}

impl Price {
    /// Fails with GitHub's error if the query is over a limit.
    pub(super) fn of(document: &ExecutableDocument, operation: &Operation, variables: &JsonMap) -> Result<Self, Value> {
        let mut walk = Walk {
            document,
            variables,
            price: Self::default(),
        };
        walk.visit(vec![&operation.selection_set], 1)?;
        if walk.price.nodes > MAX_NODES {
            let message = format!(
                "This query requests up to {} nodes, over {MAX_NODES}.",
                walk.price.nodes
            );
            return Err(json!({ "type": "MAX_NODE_LIMIT_EXCEEDED", "message": message }));
        }
        Ok(walk.price)
    }

    pub(crate) fn points(&self) -> u64 {
        ((self.requests + REQUESTS_PER_POINT / 2) / REQUESTS_PER_POINT).max(1)
    }

    /// How long GitHub works on the query.
    pub(crate) fn time(&self) -> Duration {
        let each = if self.asks_merge_state {
            TIME_PER_MERGE_STATE
        } else {
            TIME_PER_TARGET
        };
        each * (self.ids + self.lookups).max(1) as u32
    }
}

/// Selections by parent type and response key. Those that share both are fetched, and paid for, once.
type Merged<'a> = BTreeMap<(&'a str, &'a str), Vec<&'a Field>>;

struct Walk<'a> {
    document: &'a ExecutableDocument,
    variables: &'a JsonMap,
    price: Price,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, sets: Vec<&'a SelectionSet>, parents: u64) -> Result<(), Value> {
        let mut merged = Merged::new();
        for set in sets {
            self.merge(set, &mut merged);
        }
        for ((parent, _), fields) in merged {
            let width = self.width(parent, fields[0], parents)?;
            self.visit(
                fields.iter().map(|field| &field.selection_set).collect(),
                parents.saturating_mul(width),
            )?;
        }
        Ok(())
    }

    fn merge(&mut self, set: &'a SelectionSet, merged: &mut Merged<'a>) {
        for selection in &set.selections {
            match selection {
                _ if !self.includes(selection.directives()) => {}
                Selection::Field(field) if field.selection_set.is_empty() => {
                    self.price.asks_merge_state |= MERGE_STATE_FIELDS.contains(&field.name.as_str());
                }
                Selection::Field(field) => merged.entry((&set.ty, field.response_key())).or_default().push(field),
                Selection::InlineFragment(fragment) => self.merge(&fragment.selection_set, merged),
                Selection::FragmentSpread(spread) => {
                    self.merge(&self.document.fragments[&spread.fragment_name].selection_set, merged);
                }
            }
        }
    }

    /// Charges for a field, and says how many objects it can give for each parent.
    fn width(&mut self, parent: &str, field: &Field, parents: u64) -> Result<u64, Value> {
        if parent == "Query" && matches!(field.name.as_str(), "node" | "repository" | "resource") {
            self.price.lookups += 1;
        }
        let argument = |name| {
            field
                .specified_argument_by_name(name)
                .map_or(JsonValue::Null, |given| self.value(given))
        };
        let refuse = |kind: &str, why: &str| {
            Err(json!({ "type": kind, "path": [field.response_key()], "message": format!("`{}` {why}.", field.name) }))
        };
        if parent == "Query" && field.name == "nodes" {
            let ids = argument("ids").as_array().map_or(1, Vec::len);
            self.price.ids += ids;
            return if ids as u64 > MAX_PAGE {
                refuse("ARGUMENT_LIMIT", "takes at most 100 ids")
            } else {
                Ok(ids as u64)
            };
        }
        if !field.ty().inner_named_type().ends_with("Connection") {
            return Ok(1);
        }
        match (argument("first").as_i64(), argument("last").as_i64()) {
            (None, None) if field.selection_set.fields().any(|inner| inner.name == "nodes") => {
                refuse("MISSING_PAGINATION_BOUNDARIES", "needs `first` or `last`")
            }
            // A connection that is only counted is free.
            (None, None) => Ok(1),
            (Some(_), Some(_)) => refuse("INVALID_PAGINATION", "takes `first` or `last`, not both"),
            (Some(size), None) | (None, Some(size)) => match u64::try_from(size) {
                Ok(size @ ..=MAX_PAGE) => {
                    self.price.requests = self.price.requests.saturating_add(parents);
                    self.price.nodes = self.price.nodes.saturating_add(parents.saturating_mul(size));
                    Ok(size)
                }
                _ => refuse("EXCESSIVE_PAGINATION", "has pages of at most 100"),
            },
        }
    }

    fn includes(&self, directives: &DirectiveList) -> bool {
        let condition = |name| {
            self.value(directives.get(name)?.specified_argument_by_name("if")?)
                .as_bool()
        };
        condition("skip") != Some(true) && condition("include") != Some(false)
    }

    /// An argument as far as a price depends on it: numbers, conditions and the lengths of lists.
    fn value(&self, literal: &Literal) -> JsonValue {
        match literal {
            Literal::Variable(name) => self.variables.get(name.as_str()).cloned().unwrap_or(JsonValue::Null),
            Literal::Int(_) => literal.to_i32().map_or(JsonValue::Null, JsonValue::from),
            Literal::Boolean(condition) => JsonValue::Bool(*condition),
            Literal::List(items) => JsonValue::Array(vec![JsonValue::Null; items.len()]),
            _ => JsonValue::Null,
        }
    }
}
