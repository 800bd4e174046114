//! Requests to one GitLab, and what they have shown that it lacks.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use wakeful_forge::ReadError;
use wakeful_rest::{Api, intake};

use crate::queries;

/// What GitLab allows a query that has a token.
const MAX_COMPLEXITY: usize = 250;

pub(crate) struct Server {
    pub(crate) api: Api,
    quirks: Mutex<ServerQuirks>,
}

#[derive(Clone, Default)]
struct ServerQuirks {
    /// At most the few fields that the queries mark as optional.
    missing: Vec<String>,
    /// The complexity to keep to, once the usual one has been refused.
    complexity: Option<usize>,
    learnt: Option<Instant>,
}

/// The top-level fields of an answer, and the first error below each.
pub(crate) struct Answer {
    data: Map<String, Value>,
    errors: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Reply {
    data: Option<Map<String, Value>>,
    #[serde(default)]
    errors: Vec<Complaint>,
}

#[derive(Deserialize)]
struct Complaint {
    message: String,
    #[serde(default)]
    path: Vec<Value>,
}

impl Server {
    pub(crate) fn new(api: Api) -> Self {
        let quirks = Mutex::default();
        Self { api, quirks }
    }

    /// Runs an operation. If the server lacks one of its optional fields, it is run again without.
    pub(crate) async fn ask(&self, operation: &str, variables: Value) -> Result<Answer, ReadError> {
        let known = self.quirks().missing;
        let mut missing: Vec<_> = known.iter().map(String::as_str).collect();
        loop {
            let request = json!({ "query": queries::document(operation, &missing), "variables": variables });
            let reply: Reply = self.post(&request).await?;
            let is_refused = |field: &&str| {
                let words = format!("Field '{field}' doesn't exist");
                !missing.contains(field) && reply.errors.iter().any(|error| error.message.contains(&words))
            };
            let refused: Vec<_> = queries::optional_fields(operation).filter(is_refused).collect();
            if refused.is_empty() {
                return self.accept(reply);
            }
            missing.extend(&refused);
            self.learn(|quirks| {
                quirks.missing.extend(refused.into_iter().map(String::from));
                quirks.missing.sort();
                quirks.missing.dedup();
            });
        }
    }

    fn accept(&self, reply: Reply) -> Result<Answer, ReadError> {
        let mut errors = BTreeMap::new();
        for error in reply.errors {
            let message = format!("GitLab says: {}", intake::message(&error.message));
            let field = error.path.first().and_then(Value::as_str);
            match field.filter(|_| reply.data.is_some()) {
                Some(field) => errors.entry(field.to_owned()).or_insert(message),
                None => return Err(ReadError::Unanswered(message)),
            };
        }
        let data = reply
            .data
            .ok_or_else(|| ReadError::Unanswered("GitLab's answer has no data".into()))?;
        if let Some(account) = data.get("currentUser").and_then(|user| user["username"].as_str()) {
            self.api.set_account(account.into());
        }
        Ok(Answer { data, errors })
    }

    async fn post(&self, request: &Value) -> Result<Reply, ReadError> {
        self.api.post(&["api", "graphql"], request).await?.json()
    }

    /// The complexity that a batch may have.
    pub(crate) fn complexity(&self) -> usize {
        self.quirks().complexity.unwrap_or(MAX_COMPLEXITY)
    }

    /// Notes that a batch which was reckoned at `refused` was too complex.
    pub(crate) fn lower_complexity(&self, refused: usize) {
        self.learn(|quirks| quirks.complexity = Some(refused * 2 / 3));
    }

    /// What is being done without, for `status`.
    pub(crate) fn fallbacks(&self) -> Vec<String> {
        let quirks = self.quirks();
        let fields = quirks.missing.iter().map(|field| format!("without the field {field}"));
        let batches = quirks.complexity.map(|_| "smaller batches".to_owned());
        fields.chain(batches).collect()
    }

    fn quirks(&self) -> ServerQuirks {
        let mut quirks = self.quirks.lock();
        // The server may have been upgraded since.
        if quirks
            .learnt
            .is_some_and(|at| at.elapsed() >= self.api.options().reread)
        {
            *quirks = ServerQuirks::default();
        }
        quirks.clone()
    }

    fn learn(&self, change: impl FnOnce(&mut ServerQuirks)) {
        let mut quirks = self.quirks.lock();
        change(&mut quirks);
        quirks.learnt = Some(Instant::now());
    }
}

impl Answer {
    /// Takes a top-level field. A null beside an error is not "nothing", so any error below the field fails all of it.
    pub(crate) fn take<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>, ReadError> {
        if let Some(message) = self.errors.remove(field) {
            return Err(ReadError::Failed(message));
        }
        serde_json::from_value(self.data.remove(field).unwrap_or_default()).map_err(|error| {
            let cause = intake::message(&error.to_string());
            ReadError::Failed(format!("GitLab's answer is not as expected: {cause}"))
        })
    }
}

pub(crate) fn is_too_complex(error: &ReadError) -> bool {
    matches!(error, ReadError::Unanswered(message) if message.contains("exceeds max complexity"))
}
