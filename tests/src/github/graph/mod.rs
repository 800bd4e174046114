//! GraphQL. A [`Request`] is validated and priced into a [`Query`], which the resolvers then answer from the world.

use std::cell::{Cell, RefCell};

use apollo_compiler::{
    Node, executable::Operation, request::coerce_variable_values, resolvers::Execution, response::JsonMap,
    validation::Valid,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

mod checks;
mod deployments;
mod document;
mod output;
mod paging;
mod price;
mod pull;
mod reactions;
mod releases;
mod remarks;
mod reviewing;
mod rollup;
mod root;
mod rules;
mod ticket;
mod value;

pub(super) use document::undefined_field;
use document::{Document, SCHEMA};
use price::Price;
use root::Root;
pub(super) use value::Refusal;
use value::Resolver;

use super::{Fault, request_log::Quota, world::World};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    query: String,
    pub(super) operation_name: Option<String>,
    variables: Option<JsonMap>,
}

#[derive(Serialize)]
struct Response {
    data: Option<JsonMap>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Value>,
}

/// What a query that ran came to.
pub(super) struct Executed {
    pub(super) body: Vec<u8>,
    pub(super) refusals: usize,
    /// That of a poisoned target which it named.
    pub(super) poison: Option<Fault>,
}

pub(super) struct Query {
    document: Document,
    operation: Node<Operation>,
    variables: Valid<JsonMap>,
    pub(super) price: Price,
}

impl Query {
    /// Fails with the errors of a request that GitHub would not start to execute.
    pub(super) fn prepare(request: &Request, missing_fields: &[String]) -> Result<Self, Vec<Value>> {
        let document = document::parse(&request.query)?;
        let undefined = document::undefined_fields(&document, missing_fields);
        if !undefined.is_empty() {
            return Err(undefined);
        }
        let refuse =
            |error: apollo_compiler::request::RequestError| vec![json!({ "message": error.message().to_string() })];
        let operation = document
            .operations
            .get(request.operation_name.as_deref())
            .map_err(refuse)?
            .clone();
        let none = JsonMap::new();
        let variables = coerce_variable_values(&SCHEMA, &operation, request.variables.as_ref().unwrap_or(&none));
        let variables = variables.map_err(refuse)?;
        let price = Price::of(&document, &operation, &variables).map_err(|error| vec![error])?;
        Ok(Self {
            document,
            operation,
            variables,
            price,
        })
    }

    /// The errors that a server without this field would give, one for each place that selects it.
    pub(super) fn errors_without(&self, field: &str) -> Vec<Value> {
        document::undefined_fields(&self.document, &[field.into()])
    }

    pub(super) fn name(&self) -> &str {
        self.operation.name.as_deref().unwrap_or_default()
    }

    /// Panics at a field that is not modelled.
    pub(super) fn execute(&self, world: &World, quota: Quota, every_target: Option<Refusal>) -> Executed {
        let root = Root {
            world,
            quota,
            cost: self.price.points(),
            every_target,
            poison: Cell::new(None),
        };
        let refusals = RefCell::default();
        let response = Execution::new(&SCHEMA, &self.document)
            .operation(&self.operation)
            .enable_schema_introspection(true)
            .coerced_variable_values(&self.variables)
            .execute_sync(&Resolver {
                type_name: "Query",
                fields: Box::new(|ask| root.field(ask)),
                refusals: &refusals,
            })
            .expect("the operation and its variables were validated");

        let refusals = refusals.take();
        assert_eq!(
            response.errors.len(),
            refusals.len(),
            "the simulated GitHub cannot answer: {:?}",
            response.errors
        );
        let errors = refusals.iter().zip(response.errors).map(|(refusal, reported)| {
            let mut error = refusal.to_json();
            error["path"] = json!(reported.path);
            error["locations"] = json!(reported.locations);
            error
        });
        let response = Response {
            data: response.data,
            errors: errors.collect(),
        };
        let body = serde_json::to_vec(&response).expect("JSON values serialize");
        Executed {
            body,
            refusals: refusals.len(),
            poison: root.poison.get(),
        }
    }
}
