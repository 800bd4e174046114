//! The schema that the client's queries are written against, and the documents that have been validated with it.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

use apollo_compiler::{
    ExecutableDocument, Schema,
    executable::{Selection, SelectionSet},
    validation::Valid,
};
use serde_json::{Value, json};

use crate::github::lock;

/// Documents past this many are parsed anew each time.
const MAX_CACHED: usize = 256;

/// The fields that `gh pr checks` needs, beyond the client's.
const FOR_GH: &str = "
extend type Query { node(id: ID!): Node }
extend type Repository { pullRequest(number: Int!): PullRequest }
extend type PullRequest { headRefName: String! }
extend type CheckRun { isRequired(pullRequestId: ID): Boolean! }
extend type StatusContext { isRequired(pullRequestId: ID): Boolean! }
";

/// GitHub sends teams, though the cut schema leaves them out since no query selects one.
const TEAMS: &str = "
type Team { id: ID! }
extend union RequestedReviewer = Team
";

pub(super) type Document = Arc<Valid<ExecutableDocument>>;

/// GitHub declares `databaseId` as `Int` but sends more than 32 bits, which a strict executor refuses.
pub(super) static SCHEMA: LazyLock<Valid<Schema>> = LazyLock::new(|| {
    let source = include_str!("../../../../github/queries/schema.graphql");
    let widened = source.replace("databaseId: Int", "databaseId: WideInt") + "\nscalar WideInt\n" + FOR_GH + TEAMS;
    Schema::parse_and_validate(widened, "schema.graphql").unwrap_or_else(|invalid| panic!("{}", invalid.errors))
});

/// Shared by all simulators, since a chaos run makes thousands that are sent the same few queries.
static CACHE: LazyLock<Mutex<HashMap<String, Document>>> = LazyLock::new(Mutex::default);

pub(super) fn parse(text: &str) -> Result<Document, Vec<Value>> {
    if let Some(document) = lock(&CACHE).get(text) {
        return Ok(document.clone());
    }
    let document = ExecutableDocument::parse_and_validate(&SCHEMA, text, "query.graphql")
        .map(Arc::new)
        .map_err(|invalid| {
            invalid
                .errors
                .iter()
                .map(|error| json!(error.to_json()))
                .collect::<Vec<_>>()
        })?;
    let mut cache = lock(&CACHE);
    if cache.len() < MAX_CACHED {
        cache.insert(text.into(), document.clone());
    }
    Ok(document)
}

/// The errors of a server that lacks the named fields. It validates the whole document, skipped fields included.
pub(super) fn undefined_fields(document: &ExecutableDocument, missing: &[String]) -> Vec<Value> {
    let mut errors = Vec::new();
    if !missing.is_empty() {
        for operation in document.operations.iter() {
            let root = format!("query {}", operation.name.as_deref().unwrap_or_default());
            find(&operation.selection_set, &[root], missing, &mut errors);
        }
        for (name, fragment) in &document.fragments {
            find(
                &fragment.selection_set,
                &[format!("fragment {name}")],
                missing,
                &mut errors,
            );
        }
    }
    errors
}

pub(crate) fn undefined_field(field: &str, type_name: &str, path: &[String]) -> Value {
    json!({
        "path": path,
        "extensions": { "code": "undefinedField", "typeName": type_name, "fieldName": field },
        "message": format!("Field '{field}' doesn't exist on type '{type_name}'"),
    })
}

fn find(set: &SelectionSet, path: &[String], missing: &[String], errors: &mut Vec<Value>) {
    let below = |step: String| [path, &[step]].concat();
    for selection in &set.selections {
        match selection {
            Selection::Field(field) if missing.iter().any(|name| name == field.name.as_str()) => {
                errors.push(undefined_field(
                    &field.name,
                    &set.ty,
                    &below(field.response_key().to_string()),
                ));
            }
            Selection::Field(field) => {
                find(
                    &field.selection_set,
                    &below(field.response_key().to_string()),
                    missing,
                    errors,
                );
            }
            Selection::InlineFragment(inline) => {
                find(
                    &inline.selection_set,
                    &below(format!("... on {}", inline.selection_set.ty)),
                    missing,
                    errors,
                );
            }
            Selection::FragmentSpread(_) => {}
        }
    }
}
