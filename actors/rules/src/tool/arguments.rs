//! Reads a model's arguments. Models quote numbers and forget brackets, so every value is taken as words and parsed.

use std::{collections::BTreeMap, fmt::Display, str::FromStr, time::Duration};

use serde_json::Value;
use wakeful_protocol::{Error, duration, text};

use super::{Parameter, Type};

/// What some hosts have a model send to a tool that takes nothing.
const PLACEHOLDER: &str = "random_string";

pub struct Arguments(BTreeMap<&'static str, Vec<String>>);

impl Arguments {
    /// Refuses what the tool does not take, so that a misspelt option is not silently dropped.
    pub fn check(tool: &str, groups: &[&[Parameter]], given: &Value) -> Result<Self, Error> {
        if !given.is_object() && !given.is_null() {
            return Err(Error::invalid(format!("the arguments of {tool} must be an object")));
        }
        let parameters = || groups.iter().copied().flatten();
        let mut arguments = BTreeMap::new();
        for (key, value) in given
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !is_absent(value))
        {
            let Some(Parameter(name, kind, ..)) = parameters().find(|parameter| parameter.0 == key) else {
                let known = parameters().map(|known| known.0).collect::<Vec<_>>().join(", ");
                return Err(Error::invalid(match known.as_str() {
                    "" if key == PLACEHOLDER => continue,
                    "" => format!("{tool} takes no arguments; call it with {{}}"),
                    _ => format!("{tool} takes no {}; it takes: {known}", text::excerpt(key)),
                }));
            };
            let misfit = || Error::invalid(format!("`{name}` does not fit its schema; give {}", kind.wanted()));
            let words = words(*kind, value).ok_or_else(misfit)?;
            if matches!(kind, Type::Number) && words.iter().any(|word| word.parse() == Ok(0.0)) {
                return Err(Error::invalid(format!("`{name}` cannot be 0; leave it out")));
            }
            arguments.insert(*name, words);
        }
        Ok(Self(arguments))
    }

    pub fn list<T: FromStr<Err: Display>, C: FromIterator<T>>(&self, name: &str) -> Result<C, Error> {
        let parse = |word: &String| {
            word.parse()
                .map_err(|cause| Error::invalid(format!("`{name}`: {cause}")))
        };
        self.0.get(name).into_iter().flatten().map(parse).collect()
    }

    pub(crate) fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Error> {
        Ok(self.list::<T, Vec<T>>(name)?.pop())
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Error> {
        self.optional(name)?
            .ok_or_else(|| Error::invalid(format!("`{name}` is missing")))
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool, Error> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// A number of `unit`s.
    pub fn duration(&self, name: &str, unit: Duration) -> Result<Option<Duration>, Error> {
        let parse = |word: String| {
            duration::parse(&word, Some(unit)).map_err(|cause| Error::invalid(format!("`{name}`: {cause}")))
        };
        self.optional(name)?.map(parse).transpose()
    }
}

/// Some models fill in every property, with nothing.
fn is_absent(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

fn words(kind: Type, value: &Value) -> Option<Vec<String>> {
    match (kind, value) {
        (Type::Variables, Value::Object(variables)) => {
            let word = |(name, value)| Some(format!("{name}={}", word(value)?));
            variables.iter().map(word).collect()
        }
        (Type::List(_) | Type::Variables, Value::Array(items)) => {
            items.iter().filter(|item| !is_absent(item)).map(word).collect()
        }
        // No item holds a comma or a quote, though a bot's login ends in a bracket.
        (Type::List(_), Value::String(list)) => {
            let items = list
                .trim()
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .unwrap_or(list);
            let items = items.split(',').map(|item| item.trim().trim_matches(['"', '\'']));
            Some(items.filter(|item| !item.is_empty()).map(Into::into).collect())
        }
        (Type::Flag, _) => Some(vec![word(value)?.trim().to_ascii_lowercase()]),
        _ => Some(vec![word(value)?]),
    }
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(word) => Some(word.clone()),
        // Through f64, so that 7.0 is 7.
        Value::Number(number) => Some(number.as_f64()?.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}
