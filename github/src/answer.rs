//! Sorts GitHub's answers. A request gets a [`Refusal`], or a [`Part`]: data, with the [`Problem`]s at or under it.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use wakeful_forge::{Incomplete, ReadError};
use wakeful_protocol::text;

use crate::{intake, permissions};

/// Why an answer holds nothing to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    RateLimited,
    BadToken,
    /// The token is good, but lacks a scope that the query needs.
    Scopes(String),
    /// The server does not know a field or a type.
    Unsupported(String),
    /// It may work with fewer targets.
    Failed(String),
    /// It is not from GitHub's API, so no other request would do better.
    Outage(String),
}

/// One entry of an answer's `errors`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Problem {
    #[serde(rename = "type")]
    kind: Option<String>,
    code: Value,
    extensions: Option<Extensions>,
    message: String,
    /// Relative to the [`Part`] that holds it.
    path: Option<Vec<Value>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Extensions {
    code: Value,
}

impl Problem {
    /// Each part of an answer has a copy of its problems, so they must be small.
    fn shrink(&mut self) {
        self.message = intake::message(text::prefix(&self.message, MAX_MESSAGE_BYTES));
        let is_small =
            |value: &Value| value.is_number() || value.as_str().is_some_and(|it| it.len() <= intake::MAX_BYTES);
        let steps = self.path.iter_mut().flatten().chain([&mut self.code]);
        for value in steps
            .chain(self.extensions.as_mut().map(|it| &mut it.code))
            .filter(|value| !is_small(value))
        {
            *value = Value::Null;
        }
    }

    fn is(&self, kinds: &[&str]) -> bool {
        let given = [
            self.kind.as_deref(),
            self.code.as_str(),
            self.extensions.as_ref().and_then(|it| it.code.as_str()),
        ];
        given.iter().flatten().any(|kind| kinds.contains(kind))
    }

    fn path(&self) -> &[Value] {
        self.path.as_deref().unwrap_or_default()
    }

    /// Whether its message has one of these phrases. One with a path may be quoting a name, so it does not count.
    fn says(&self, phrases: &[&str]) -> bool {
        self.path().is_empty() && mentions(&self.message, phrases)
    }

    fn is_rate_limit(&self) -> bool {
        self.is(&["RATE_LIMIT", "RATE_LIMITED", "graphql_rate_limit"]) || self.says(RATE_LIMIT_PHRASES)
    }

    fn is_heavy(&self) -> bool {
        self.is(&["RESOURCE_LIMITS_EXCEEDED", "MAX_NODE_LIMIT_EXCEEDED"])
            || self.says(&["timeout", "timed out", "timedout", "something went wrong"])
    }

    fn is_unsupported(&self) -> bool {
        self.is(&[
            "undefinedField",
            "undefinedType",
            "argumentNotAccepted",
            "argumentLiteralsIncompatible",
        ]) || mentions(
            &self.message,
            &[
                "doesn't exist on type",
                "no such type",
                "cannot query field",
                "unknown type",
            ],
        )
    }

    fn is_denial(&self) -> bool {
        self.is(&["NOT_FOUND", "FORBIDDEN"])
    }

    fn denies(&self, field: &str) -> bool {
        self.is_denial() && self.path().ends_with(&[field.into()])
    }

    /// The field that the token has no permission for, if that is the problem.
    fn refused_field(&self) -> Option<&str> {
        let is_for_permission = self.is(&["FORBIDDEN"]) && mentions(&self.message, &["not accessible by"]);
        let mut fields = self.path().iter().rev().filter_map(Value::as_str);
        fields.find(|field| *field != "nodes").filter(|_| is_for_permission)
    }

    fn describe(&self) -> String {
        format!("GitHub said: {}", intake::message(&self.message))
    }
}

const MAX_MESSAGE_BYTES: usize = 4096;
/// The most unknown fields that one refusal names.
const MAX_REFUSALS: usize = 10;
const RATE_LIMIT_PHRASES: &[&str] = &["rate limit", "abuse detection"];

fn mentions(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_ascii_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    data: Value,
    errors: Option<Vec<Problem>>,
    message: String,
}

/// Gives an answer's `data`, unless the request failed as a whole.
pub(crate) fn classify(response: &Response<Bytes>) -> Result<Part, Refusal> {
    let status = response.status();
    let (Body { data, errors, message }, malformed) = match serde_json::from_slice(response.body()) {
        Ok(body) => (body, false),
        Err(_) => (Body::default(), true),
    };
    let mut problems = errors.unwrap_or_default();
    for problem in &mut problems {
        problem.shrink();
    }
    let find = |test: fn(&Problem) -> bool| problems.iter().find(|problem| test(problem));
    let answered = || match intake::message(problems.first().map_or(&message, |first| &first.message)) {
        said if said.is_empty() => format!("GitHub answered {status}"),
        said => format!("GitHub answered {status}: {said}"),
    };

    Err(if status == StatusCode::UNAUTHORIZED {
        Refusal::BadToken
    } else if is_throttled(response, &message) || find(Problem::is_rate_limit).is_some() {
        Refusal::RateLimited
    } else if status.is_server_error() {
        Refusal::Failed(answered())
    } else if let Some(problem) = find(|problem| problem.is(&["INSUFFICIENT_SCOPES"])) {
        Refusal::Scopes(problem.describe())
    } else if data.is_null() && find(Problem::is_unsupported).is_some() {
        let refusals = problems
            .iter()
            .filter(|problem| problem.is_unsupported())
            .take(MAX_REFUSALS);
        let said: Vec<_> = refusals.map(|problem| intake::message(&problem.message)).collect();
        Refusal::Unsupported(format!("GitHub said: {}", said.join("; ")))
    } else if status != StatusCode::OK {
        Refusal::Outage(answered())
    } else if malformed
        && response
            .body()
            .trim_ascii_start()
            .first()
            .is_none_or(|byte| *byte == b'{')
    {
        Refusal::Failed("GitHub's answer is cut off".into())
    } else if malformed {
        Refusal::Outage("the answer is not GraphQL, and may be a proxy's page".into())
    } else if let Some(problem) = find(Problem::is_heavy) {
        Refusal::Failed(problem.describe())
    } else if let Some(problem) = find(|problem| problem.path().is_empty()) {
        // There is no telling which data it spoiled.
        Refusal::Failed(problem.describe())
    } else if !data.is_object() {
        Refusal::Failed(
            problems
                .first()
                .map_or("GitHub's answer has no data".into(), Problem::describe),
        )
    } else {
        return Ok(Part { value: data, problems });
    })
}

/// Gives the body of a REST answer, or `None` if there is no such thing that the token may see.
pub(crate) fn classify_rest<T: DeserializeOwned>(response: &Response<Bytes>) -> Result<Option<T>, Refusal> {
    let status = response.status();
    if status == StatusCode::OK {
        let cut_off = |_| Refusal::Failed("GitHub's answer is cut off, or is not JSON".into());
        return serde_json::from_slice(response.body()).map(Some).map_err(cut_off);
    }
    let Body { message, .. } = serde_json::from_slice(response.body()).unwrap_or_default();
    match status {
        StatusCode::UNAUTHORIZED => Err(Refusal::BadToken),
        _ if is_throttled(response, &message) => Err(Refusal::RateLimited),
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Ok(None),
        _ => Err(Refusal::Failed(format!("GitHub answered {status}"))),
    }
}

fn is_throttled(response: &Response<Bytes>, message: &str) -> bool {
    let (status, headers) = (response.status(), response.headers());
    let is_spent = headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0");
    status == StatusCode::TOO_MANY_REQUESTS
        || (status == StatusCode::FORBIDDEN && is_spent)
        || (status != StatusCode::OK && headers.contains_key("retry-after"))
        || mentions(message, RATE_LIMIT_PHRASES)
}

/// Why a list was not read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Miss {
    #[error(transparent)]
    Incomplete(#[from] Incomplete),
    #[error(transparent)]
    Failed(#[from] ReadError),
}

impl Miss {
    /// For a node that a target only points to: that it is gone does not mean that the target is.
    pub(crate) fn of_a_dependent(self) -> Self {
        match self {
            Self::Failed(ReadError::NotFound(cause)) => Incomplete::Partial(cause).into(),
            other => other,
        }
    }

    /// For a target that is nothing but the list.
    pub(crate) fn into_error(self) -> ReadError {
        match self {
            Self::Incomplete(Incomplete::Denied(cause)) => ReadError::NotFound(cause),
            Self::Incomplete(gap) => ReadError::Failed(gap.to_string()),
            Self::Failed(error) => error,
        }
    }

    /// Tells an incomplete list from a failed read.
    pub(crate) fn split<T>(result: Result<T, Self>) -> Result<Result<T, Incomplete>, ReadError> {
        match result {
            Ok(whole) => Ok(Ok(whole)),
            Err(Self::Incomplete(cause)) => Ok(Err(cause)),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

/// A subtree of an answer.
#[derive(Debug)]
pub(crate) struct Part {
    value: Value,
    problems: Vec<Problem>,
}

impl Part {
    /// Decodes a field that the answer can do without.
    pub(crate) fn peek<T: DeserializeOwned>(&self, pointer: &str) -> Option<T> {
        T::deserialize(self.value.pointer(pointer)?).ok()
    }

    /// Decodes it as a fragment that the server may lack.
    pub(crate) fn optional<T: DeserializeOwned>(&self) -> Option<T> {
        self.peek("")
    }

    pub(crate) fn is_null(&self) -> bool {
        self.value.is_null()
    }

    /// A copy of the subtree at a path of names and indices, which is null if there is none.
    pub(crate) fn at(&self, path: &[Value]) -> Self {
        let mut value = &self.value;
        let mut part = Self {
            value: Value::Null,
            problems: self.problems.clone(),
        };
        for step in path {
            value = match step.as_u64() {
                Some(index) => &value[index as usize],
                None => &value[step.as_str().unwrap_or_default()],
            };
            part = part.child(step.clone(), Value::Null);
        }
        part.value = value.clone();
        part
    }

    /// The subtree of one field.
    pub(crate) fn field(mut self, name: &str) -> Result<Self, String> {
        self.take(name)
    }

    fn take(&mut self, name: &str) -> Result<Self, String> {
        match self.value.get_mut(name).map(Value::take) {
            Some(value) => Ok(self.child(name.into(), value)),
            None => Err(self
                .problems
                .first()
                .map_or(format!("GitHub's answer has no `{name}`"), Problem::describe)),
        }
    }

    /// The subtrees of several fields.
    pub(crate) fn fields(mut self, names: &[String]) -> Result<Vec<Self>, String> {
        names.iter().map(|name| self.take(name)).collect()
    }

    /// Whether a field in it was not found or was refused.
    pub(crate) fn is_denied(&self, field: &str) -> bool {
        self.problems.iter().any(|problem| problem.denies(field))
    }

    /// Forgets that a field in it was not found or was refused.
    pub(crate) fn ignore_denial(&mut self, field: &str) {
        self.problems.retain(|problem| !problem.denies(field));
    }

    /// The entries of `nodes`, which match the ids by their order alone.
    pub(crate) fn nodes(self, asked: usize) -> Result<Vec<Self>, String> {
        let mut list = self.field("nodes")?;
        match list.value.take() {
            Value::Array(nodes) if nodes.len() == asked => Ok(nodes
                .into_iter()
                .enumerate()
                .map(|(index, node)| list.child(index.into(), node))
                .collect()),
            _ => Err(list
                .cause()
                .unwrap_or(format!("GitHub's answer does not list the {asked} nodes asked for"))),
        }
    }

    fn child(&self, step: Value, value: Value) -> Self {
        let narrowed = |problem: &Problem| {
            let path = match problem.path() {
                [] => Vec::new(),
                [first, rest @ ..] if *first == step => rest.to_vec(),
                _ => return None,
            };
            Some(Problem {
                path: Some(path),
                ..problem.clone()
            })
        };
        Self {
            value,
            problems: self.problems.iter().filter_map(narrowed).collect(),
        }
    }

    /// What went wrong anywhere in it.
    pub(crate) fn cause(&self) -> Option<String> {
        self.cause_in(|_| true)
    }

    /// What went wrong in the part as a whole, or under one of the fields that `within` accepts.
    pub(crate) fn cause_in(&self, within: impl Fn(&str) -> bool) -> Option<String> {
        let spoils = |problem: &&Problem| problem.path().first().and_then(Value::as_str).is_none_or(&within);
        self.problems.iter().find(spoils).map(Problem::describe)
    }

    /// Why some of it is missing, with any permission that would mend that.
    pub(crate) fn gap(&self) -> Option<Incomplete> {
        let cause = self.cause()?;
        let refused = || self.problems.iter().filter_map(Problem::refused_field);
        Some(match permissions::advice(refused()) {
            Some(advice) => Incomplete::Denied(format!("{advice}. {cause}")),
            None if refused().next().is_some() => Incomplete::Denied(cause),
            None => Incomplete::Partial(cause),
        })
    }

    /// The same, unless the trouble is that it is missing itself.
    pub(crate) fn gap_below(&self) -> Option<Incomplete> {
        let is_below = !self.value.is_null() || !self.problems.first()?.path().is_empty();
        self.gap().filter(|_| is_below)
    }

    /// Why a lookup in it gave null, when `depth` steps lead to what was looked up. `None` if GitHub gave no error.
    pub(crate) fn absence(&self, depth: usize) -> Option<ReadError> {
        let problem = self.problems.first()?;
        let denied = problem.is_denial() && problem.path().len() <= depth;
        Some(if denied {
            ReadError::NotFound(problem.describe())
        } else {
            ReadError::Failed(problem.describe())
        })
    }

    /// Decodes it, though some of its fields may have been nulled by errors.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T, ReadError> {
        if self.value.is_null() {
            return Err(self
                .absence(0)
                .unwrap_or(ReadError::Failed("GitHub gave null, and no reason".into())));
        }
        T::deserialize(&self.value).map_err(|error| {
            let malformed = || format!("GitHub's answer is malformed: {}", intake::message(&error.to_string()));
            ReadError::Failed(self.cause().unwrap_or_else(malformed))
        })
    }

    /// Decodes it, unless there is an error under it.
    pub(crate) fn decode_whole<T: DeserializeOwned>(&self) -> Result<T, Miss> {
        match self.gap_below() {
            Some(gap) => Err(gap.into()),
            None => Ok(self.decode()?),
        }
    }
}

#[cfg(test)]
mod tests;
