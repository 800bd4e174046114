//! Asks one lookup about many repositories in one request, for one point.
//!
//! GraphQL has no list form of `repository` or `resource`, so the operation's field is repeated under aliases, each with its own
//! variables. The text is made only from the operation's own, and every value still travels as a variable.

use graphql_client::QueryBody;
use serde_json::{Map, Value};

/// The fields that can be repeated. One of them comes last in its operation.
const FIELDS: [&str; 2] = ["repository(", "resource("];

pub(crate) struct Repeated {
    pub(crate) name: &'static str,
    pub(crate) text: String,
    pub(crate) variables: Map<String, Value>,
    /// The field of the answer for each question.
    pub(crate) aliases: Vec<String>,
}

impl Repeated {
    /// Joins questions that are all the same operation.
    pub(crate) fn new(questions: impl Iterator<Item = QueryBody<Value>>) -> Self {
        let (mut name, mut preamble, mut variables) = ("", "", Map::new());
        let (mut parameters, mut fields, mut aliases) = (Vec::new(), String::new(), Vec::new());
        for (at, question) in questions.enumerate() {
            let (declared, before, field) =
                split_operation(question.query).expect("a lookup has parameters, and ends with its field");
            name = question.operation_name;
            preamble = before;
            let prefix = format!("r{at}_");
            parameters.push(declared.replace('$', &format!("${prefix}")));
            fields += &format!("r{at}: {}", field.replace('$', &format!("${prefix}")));
            aliases.push(format!("r{at}"));
            variables.extend(
                question
                    .variables
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, value)| (format!("{prefix}{key}"), value.clone())),
            );
        }
        Self {
            name,
            text: format!("query {name}({}){preamble}{fields}}}", parameters.join(", ")),
            variables,
            aliases,
        }
    }
}

/// An operation's parameters, what comes before the field, and the field.
fn split_operation(operation: &str) -> Option<(&str, &str, &str)> {
    let (declared, body) = operation.split_once("\nquery ")?.1.split_once('(')?.1.split_once(')')?;
    let (before, field) = body.split_at(FIELDS.iter().find_map(|field| body.find(field))?);
    Some((declared, before, field.trim_end().strip_suffix('}')?))
}
