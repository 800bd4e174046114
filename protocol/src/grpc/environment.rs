//! A starter's environment on the wire.

use std::{
    ffi::OsString,
    fmt,
    os::unix::ffi::{OsStrExt, OsStringExt},
};

use super::v1;
use crate::Environment;

impl From<Environment> for v1::Environment {
    fn from(environment: Environment) -> Self {
        Self {
            variables: environment
                .iter()
                .map(|(name, value)| (name.into(), value.as_bytes().into()))
                .collect(),
        }
    }
}

impl From<v1::Environment> for Environment {
    fn from(environment: v1::Environment) -> Self {
        environment
            .variables
            .into_iter()
            .map(|(name, value)| (name, OsString::from_vec(value)))
            .collect()
    }
}

/// In place of the generated one, which would show the values.
impl fmt::Debug for v1::Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.variables.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_cross_the_wire_as_bytes_and_are_never_shown() {
        let environment = Environment::from_iter([("KEY", OsString::from_vec(b"sesame\xff".into()))]);
        let sent = v1::Environment::from(environment.clone());
        assert_eq!(format!("{environment:?} {sent:?}"), r#"{"KEY"} {"KEY"}"#);
        assert_eq!(Environment::from(sent), environment);
    }
}
