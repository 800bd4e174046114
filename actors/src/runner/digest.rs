//! What is stored of a starter's environment: enough to recognise each value, and no value.

use std::{collections::BTreeMap, ffi::OsStr};

use ring::hmac;
use serde::{Deserialize, Serialize};
use wakeful_protocol::Environment;

const HASH_BYTES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest {
    salt: String,
    /// By the variable's name.
    hashes: BTreeMap<String, String>,
}

impl Digest {
    pub(super) fn new<'a>(variables: impl Iterator<Item = (&'a str, &'a OsStr)>, salt: String) -> Self {
        Self { hashes: variables.map(|(name, value)| (name.into(), hash(&salt, name, value))).collect(), salt }
    }

    /// The variables that `environment` has with the same value.
    pub(super) fn found_in(&self, environment: &Environment) -> Environment {
        environment.iter().filter(|(name, value)| self.matches(name, value)).collect()
    }

    /// The names of the others.
    pub(super) fn missing_from(&self, environment: &Environment) -> Vec<String> {
        let is_there = |name: &str| environment.get(name).is_some_and(|value| self.matches(name, value));
        self.hashes.keys().filter(|name| !is_there(name)).cloned().collect()
    }

    /// Whether `other`, which was made from `environment`, stands for the same variables and values.
    pub(crate) fn is_like(&self, other: &Self, environment: &Environment) -> bool {
        self.hashes.keys().eq(other.hashes.keys()) && self.missing_from(environment).is_empty()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.hashes.contains_key(name)
    }

    fn matches(&self, name: &str, value: &OsStr) -> bool {
        self.hashes.get(name).is_some_and(|stored| *stored == hash(&self.salt, name, value))
    }
}

/// The name goes in too, so that equal values cannot be told to be equal.
fn hash(salt: &str, name: &str, value: &OsStr) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes());
    let variable = [name.as_bytes(), b"=", value.as_encoded_bytes()].concat();
    hex::encode(&hmac::sign(&key, &variable).as_ref()[..HASH_BYTES])
}
