//! GraphQL: validates a query, charges it, and answers it from the world.

use std::sync::LazyLock;

use apollo_compiler::{
    ExecutableDocument, Schema,
    executable::{Selection, SelectionSet},
    resolvers::{Execution, FieldError, ObjectValue, ResolveInfo, ResolvedValue},
    response::{JsonMap, JsonValue},
    validation::Valid,
};
use serde_json::{Value, json};

use super::{
    Logged, complexity,
    world::{Id, World},
};

const MAX_CHARACTERS: usize = 10_000;

/// The cut of GitLab's schema.
pub static SCHEMA: LazyLock<Valid<Schema>> = LazyLock::new(|| {
    let text = include_str!("../../../forges/gitlab/queries/schema.graphql");
    Schema::parse_and_validate(text, "schema.graphql").expect("the cut is a valid schema")
});

/// Panics at a query that the schema or the limit on size refuses, since the client should never send one.
pub(super) fn answer(world: &World, request: &Value) -> (Logged, Value) {
    let query = request["query"].as_str().expect("a query");
    assert!(query.len() <= MAX_CHARACTERS, "the query is too large: {query}");
    let document = ExecutableDocument::parse_and_validate(&SCHEMA, query, "query").expect("a valid query");
    let operation = document.operations.get(None).expect("one operation");
    let complexity = complexity::of(&document, &operation.selection_set, &request["variables"]);
    let name = operation.name.as_deref().unwrap_or_default().into();
    let logged = Logged { name, complexity };

    let mut refusals = undefined_fields(world, &operation.selection_set);
    let most = world.settings.max_complexity;
    if complexity > most {
        let message = format!("Query has complexity of {complexity}, which exceeds max complexity of {most}");
        refusals.push(json!({ "message": message }));
    }
    if !refusals.is_empty() {
        return (logged, json!({ "errors": refusals }));
    }
    let variables: JsonMap = serde_json::from_value(request["variables"].clone()).expect("variables");
    let root = Resolver {
        world,
        kind: "Query".into(),
        value: World::ROOT.link(),
    };
    let response = Execution::new(&SCHEMA, &document)
        .raw_variable_values(&variables)
        .execute_sync(&root)
        .expect("the variables fit");
    let is_expected = response.errors.is_empty() || world.settings.broken_field.is_some();
    assert!(is_expected, "the simulated GitLab cannot answer: {:?}", response.errors);
    (logged, json!(response))
}

fn undefined_fields(world: &World, selections: &SelectionSet) -> Vec<Value> {
    let mut errors = Vec::new();
    for field in selections.selections.iter().filter_map(Selection::as_field) {
        if world.settings.missing_fields.contains(&field.name.as_str()) {
            let message = format!("Field '{}' doesn't exist on type '{}'", field.name, selections.ty);
            errors.push(json!({ "message": message, "path": ["query", field.name.as_str()] }));
        }
        errors.extend(undefined_fields(world, &field.selection_set));
    }
    errors
}

/// An object of the world's table, or a plain one inside a field.
struct Resolver<'w> {
    world: &'w World,
    kind: String,
    value: Value,
}

impl ObjectValue for Resolver<'_> {
    fn type_name(&self) -> &str {
        &self.kind
    }

    fn resolve_field<'a>(&'a self, info: &'a ResolveInfo<'a>) -> Result<ResolvedValue<'a>, FieldError> {
        let (world, name) = (self.world, info.field_name());
        if world.settings.broken_field == Some(name) {
            let message = "Internal server error".into();
            return Err(FieldError { message });
        }
        let arguments = json!(info.arguments());
        let kind = info.field_definition().ty.inner_named_type().as_str();
        let value = match Id::of(&self.value) {
            Some(id) if kind.ends_with("Connection") => connection(world, id, name, &arguments),
            Some(id) => single(world, id, name, &arguments),
            None => self.value[name].clone(),
        };
        Ok(resolved(world, kind, value))
    }
}

fn resolved<'w>(world: &'w World, kind: &str, value: Value) -> ResolvedValue<'w> {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.into_iter().map(|item| resolved(world, kind, item)).collect();
            ResolvedValue::list(items)
        }
        Value::Object(_) => {
            let kind = if kind == "MemberInterface" {
                "ProjectMember"
            } else {
                kind
            }
            .into();
            ResolvedValue::object(Resolver { world, kind, value })
        }
        leaf => ResolvedValue::leaf(JsonValue::from(leaf)),
    }
}

/// What is absent or forbidden is null, with no error.
fn single(world: &World, id: Id, name: &str, arguments: &Value) -> Value {
    let key = ["fullPath", "iid", "tagName", "id"]
        .into_iter()
        .find_map(|key| Some((key, arguments[key].as_str()?)));
    match key {
        Some((key, value)) => json!(world.find(id, &format!("{name}s"), key, value).map(Id::link)),
        None => world.get(id, name),
    }
}

fn connection(world: &World, id: Id, name: &str, arguments: &Value) -> Value {
    let mut all = world.list(id, name);
    all.retain(|it| is_selected(world, *it, arguments));
    if matches!(name, "mergeRequests" | "issues" | "pipelines" | "releases") {
        all.reverse();
    }
    let number = |key: &str| arguments[key].as_u64().map(|it| it as usize);
    let cursor = |key: &str| arguments[key].as_str().map(|it| it.parse::<usize>().expect("a cursor"));
    let mut start = cursor("after").unwrap_or(0);
    let mut end = cursor("before").unwrap_or(all.len());
    match number("last") {
        Some(last) => start = end.saturating_sub(last),
        None => end = end.min(start + number("first").unwrap_or(100)),
    }
    // Permissions are checked after paging, so a page can be short.
    let visible = all[start..end].iter().filter(|it| world.get(**it, "hidden") != true);
    json!({
        "nodes": visible.map(|it| it.link()).collect::<Vec<_>>(),
        "pageInfo": {
            "hasPreviousPage": start > 0,
            "startCursor": start.to_string(),
            "hasNextPage": end < all.len(),
            "endCursor": end.to_string(),
        },
    })
}

fn is_selected(world: &World, id: Id, arguments: &Value) -> bool {
    let has = |field| world.get(id, field);
    let is_among = |list: &Value, field| list.as_array().is_none_or(|list| list.contains(&has(field)));
    let arguments = arguments.as_object().into_iter().flatten();
    arguments.into_iter().all(|(name, value)| match name.as_str() {
        "iids" => is_among(value, "iid"),
        "sourceBranches" => is_among(value, "sourceBranch"),
        "sha" => has("sha") == *value && has("source") != "parent_pipeline",
        "retried" => (has("retried") == true) == *value,
        "filter" => (has("system") == true) == (value == "ONLY_ACTIVITY"),
        _ => true,
    })
}
