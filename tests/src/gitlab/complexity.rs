//! What GitLab charges for a query. A field costs 1, and a list's selection costs more for each item that it may hold.

use apollo_compiler::{
    ExecutableDocument,
    ast::Value as Literal,
    executable::{Field, Selection, SelectionSet},
};
use serde_json::Value;

const MAX_PAGE: f64 = 100.0;
/// These call Git, which costs one more.
const GIT_FIELDS: [&str; 6] = [
    "detailedMergeStatus",
    "diffHeadSha",
    "lastCommit",
    "rootRef",
    "shouldBeRebased",
    "tree",
];

pub(super) fn of(document: &ExecutableDocument, selections: &SelectionSet, variables: &Value) -> usize {
    let cost = |selection: &Selection| match selection {
        Selection::Field(field) => {
            let own = 1 + usize::from(GIT_FIELDS.contains(&field.name.as_str()));
            let flat = own + of(document, &field.selection_set, variables);
            (flat as f64 * (1.0 + surcharge(field, variables))) as usize
        }
        Selection::FragmentSpread(spread) => of(
            document,
            &document.fragments[&spread.fragment_name].selection_set,
            variables,
        ),
        Selection::InlineFragment(inline) => of(document, &inline.selection_set, variables),
    };
    selections.selections.iter().map(cost).sum()
}

fn surcharge(field: &Field, variables: &Value) -> f64 {
    if !field.ty().inner_named_type().ends_with("Connection") {
        return 0.0;
    }
    let size = |name: &str| match &**field.specified_argument_by_name(name)? {
        Literal::Variable(name) => variables[name.as_str()].as_f64(),
        literal => literal.to_f64(),
    };
    let each = match field.name.as_str() {
        "mergeRequests" | "issues" | "pipelines" => 0.05,
        _ => 0.01,
    };
    each * size("first").or(size("last")).unwrap_or(MAX_PAGE).min(MAX_PAGE)
}
