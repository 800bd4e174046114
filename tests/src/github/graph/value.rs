//! What resolvers deal in: an [`Ask`] for one field, and the [`Out`] that answers it, which may be a [`Refusal`].

use std::{cell::RefCell, fmt::Debug};

use apollo_compiler::{
    resolvers::{FieldError, ObjectValue, ResolveInfo, ResolvedValue},
    response::{JsonMap, JsonValue},
};
use jiff::Timestamp;
use serde_json::{Value, json};

/// Why a value is null.
#[derive(Clone)]
pub(crate) enum Refusal {
    NotFound(String),
    Forbidden,
    Saml,
    ResourceLimits,
    BadCursor,
}

impl Refusal {
    pub(super) fn to_json(&self) -> Value {
        let error = |kind: &str, message: &str| json!({ "type": kind, "message": message });
        match self {
            Self::NotFound(what) => error("NOT_FOUND", &format!("Could not resolve to {what}.")),
            Self::Forbidden => error("FORBIDDEN", "Resource not accessible by integration"),
            Self::Saml => {
                let mut error = error("FORBIDDEN", "Resource protected by organization SAML enforcement.");
                error["extensions"] = json!({ "saml_failure": true });
                error
            }
            Self::ResourceLimits => error("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded."),
            Self::BadCursor => error("INVALID_CURSOR_ARGUMENTS", "That does not appear to be a valid cursor."),
        }
    }
}

/// A field's name and arguments.
pub(super) struct Ask<'a> {
    pub(super) field: &'a str,
    arguments: &'a JsonMap,
}

impl<'a> Ask<'a> {
    pub(super) fn argument(&self, name: &str) -> Option<&'a JsonValue> {
        self.arguments.get(name).filter(|value| !value.is_null())
    }

    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.argument(name)?.as_str()
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.argument(name)?.as_u64()
    }

    /// Whether a list argument, such as `states`, is absent or holds this value.
    pub(super) fn allows(&self, name: &str, value: &str) -> bool {
        let allowed = self.argument(name).and_then(JsonValue::as_array);
        allowed.is_none_or(|allowed| allowed.iter().any(|item| item.as_str() == Some(value)))
    }
}

/// Answers for one object. `None` means that the field is not modelled.
type Fields<'w> = Box<dyn Fn(&Ask) -> Option<Out<'w>> + 'w>;

pub(super) enum Out<'w> {
    Null,
    Leaf(JsonValue),
    Object(&'static str, Fields<'w>),
    List(Vec<Out<'w>>),
    Refused(Refusal),
}

pub(super) fn object<'w>(type_name: &'static str, fields: impl Fn(&Ask) -> Option<Out<'w>> + 'w) -> Out<'w> {
    Out::Object(type_name, Box::new(fields))
}

/// An object of which one field is modelled.
pub(super) fn wrapper<'w>(type_name: &'static str, field: &'static str, value: impl Fn() -> Out<'w> + 'w) -> Out<'w> {
    object(type_name, move |ask| (ask.field == field).then(&value))
}

pub(super) fn list<'w, T: Into<Out<'w>>>(items: impl IntoIterator<Item = T>) -> Out<'w> {
    Out::List(items.into_iter().map(Into::into).collect())
}

/// The GraphQL name of a variant: `TimedOut` gives `TIMED_OUT`.
pub(super) fn constant(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

macro_rules! leaves {
    ($($leaf:ty),*) => {$(
        impl From<$leaf> for Out<'_> {
            fn from(value: $leaf) -> Self {
                Self::Leaf(value.into())
            }
        }
    )*};
}
leaves!(bool, u32, u64, usize, &str, String);

impl From<&String> for Out<'_> {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Timestamp> for Out<'_> {
    fn from(time: Timestamp) -> Self {
        time.to_string().into()
    }
}

impl<'w, T: Into<Out<'w>>> From<Option<T>> for Out<'w> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// An object as the executor sees it. Refusals are noted in the order in which the executor reports their errors.
pub(super) struct Resolver<'a, 'w> {
    pub(super) type_name: &'static str,
    pub(super) fields: Fields<'w>,
    pub(super) refusals: &'a RefCell<Vec<Refusal>>,
}

impl<'w> Resolver<'_, 'w> {
    fn lower(&self, out: Out<'w>) -> ResolvedValue<'_> {
        match out {
            Out::Null => ResolvedValue::null(),
            Out::Leaf(value) => ResolvedValue::Leaf(value),
            Out::Object(type_name, fields) => ResolvedValue::object(Resolver {
                type_name,
                fields,
                refusals: self.refusals,
            }),
            Out::List(items) => ResolvedValue::list(items.into_iter().map(|item| self.lower(item))),
            // Given an `Err` in a list, the executor nulls the whole list. Given a leaf in place of an object, it nulls
            // only that item and reports its path, as GitHub does.
            Out::Refused(refusal) => {
                self.refusals.borrow_mut().push(refusal);
                ResolvedValue::leaf(false)
            }
        }
    }
}

impl ObjectValue for Resolver<'_, '_> {
    fn type_name(&self) -> &str {
        self.type_name
    }

    fn resolve_field<'a>(&'a self, info: &'a ResolveInfo<'a>) -> Result<ResolvedValue<'a>, FieldError> {
        let ask = Ask {
            field: info.field_name(),
            arguments: info.arguments(),
        };
        (self.fields)(&ask)
            .map(|out| self.lower(out))
            .ok_or_else(|| self.unknown_field_error(info))
    }
}
