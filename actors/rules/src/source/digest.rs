//! What is stored of a starter's environment: enough to recognise each value, and no value.

use std::{collections::BTreeMap, ffi::OsStr};

use ring::hmac;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Environment, Error};

use super::MARK_VARIABLE;

const HASH_BYTES: usize = 16;
const MAX_VARIABLES: usize = 4096;
const MAX_BYTES: usize = 256 * 1024;
/// Each run or its shell sets these anew, so no command misses them.
const SET_ANEW: [&str; 5] = ["PWD", "OLDPWD", "SHLVL", "_", MARK_VARIABLE];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    salt: String,
    /// By the variable's name.
    hashes: BTreeMap<String, String>,
}

impl Digest {
    /// What may be stored of a starter's environment.
    pub fn of(starter: &Environment, is_left_out: impl Fn(&str) -> bool, salt: u64) -> Self {
        let salt = format!("{salt:016x}");
        let variables = starter
            .iter()
            .filter(|(name, _)| !SET_ANEW.contains(name) && !is_left_out(name));
        let hashes = variables
            .map(|(name, value)| (name.into(), hash(&salt, name, value)))
            .collect();
        Self { salt, hashes }
    }

    /// The variables that `environment` has with the same value.
    pub(crate) fn found_in(&self, environment: &Environment) -> Environment {
        environment
            .iter()
            .filter(|(name, value)| self.matches(name, value))
            .collect()
    }

    /// The names of the others.
    pub fn missing_from(&self, environment: &Environment) -> Vec<String> {
        let is_there = |name: &str| environment.get(name).is_some_and(|value| self.matches(name, value));
        self.hashes.keys().filter(|name| !is_there(name)).cloned().collect()
    }

    /// Whether `other`, which was made from `environment`, stands for the same variables and values.
    pub(crate) fn is_like(&self, other: &Self, environment: &Environment) -> bool {
        self.hashes.keys().eq(other.hashes.keys()) && self.missing_from(environment).is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.hashes.contains_key(name)
    }

    fn matches(&self, name: &str, value: &OsStr) -> bool {
        self.hashes
            .get(name)
            .is_some_and(|stored| *stored == hash(&self.salt, name, value))
    }
}

/// The name goes in too, so that equal values cannot be told to be equal.
fn hash(salt: &str, name: &str, value: &OsStr) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes());
    let variable = [name.as_bytes(), b"=", value.as_encoded_bytes()].concat();
    hex::encode(&hmac::sign(&key, &variable).as_ref()[..HASH_BYTES])
}

/// No refusal quotes a variable, since a bad name may hold a value.
pub(crate) fn check_environment(starter: &Environment) -> Result<(), Error> {
    let bytes: usize = starter.iter().map(|(name, value)| name.len() + value.len()).sum();
    if bytes > MAX_BYTES || starter.iter().count() > MAX_VARIABLES {
        let limit = format!("{MAX_VARIABLES} variables and {} KiB", MAX_BYTES / 1024);
        return Err(Error::invalid(format!(
            "a command's environment has at most {limit}; unset what it does not need"
        )));
    }
    for (name, value) in starter.iter() {
        if name.is_empty() || name.contains(['=', '\0']) || value.as_encoded_bytes().contains(&0) {
            return Err(Error::invalid(
                "a variable has no name, `=` in its name, or a NUL; leave it out",
            ));
        }
    }
    Ok(())
}
