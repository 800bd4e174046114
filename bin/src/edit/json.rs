//! Edits of a JSON file that is someone else's. Comments, order, indentation, line ends and a BOM are all kept.
//!
//! **Keys** lead from the top object to a member, as in `["mcpServers", "wakeful"]`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use jsonc_parser::{
    ParseOptions,
    cst::{CstContainerNode, CstInputValue, CstNode, CstObject, CstRootNode},
};
use serde_json::Value;

use super::{Edit, EditError};

const BOM: &str = "\u{feff}";
/// JSON with comments and trailing commas. Anything looser is a mistake that the host would refuse too.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The edit that merges `value` into one member, and whose undoing removes that member.
pub(crate) fn member(path: PathBuf, summary: &str, keys: &'static [&'static str], value: Value) -> Edit {
    Edit {
        path,
        summary: summary.into(),
        apply: Box::new(move |text| rewrite(text, |document| document.merge(keys, &value))),
        undo: Box::new(move |text| rewrite(text, |document| document.remove(keys))),
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Malformed(#[from] EditError),
}

/// A file's value. A blank file is an empty object.
pub(crate) fn read_file(path: &Path) -> Result<Value, ReadError> {
    let text = fs::read_to_string(path)?;
    Ok(read(&text)?)
}

fn read(text: &str) -> Result<Value, EditError> {
    Ok(Document::parse(text)?
        .0
        .to_serde_value()
        .unwrap_or_else(|| Value::Object(Default::default())))
}

/// A file's text after `change`. A missing file stays missing unless something is put in it.
pub(crate) fn rewrite(
    text: Option<&str>,
    change: impl FnOnce(&Document) -> Result<(), EditError>,
) -> Result<Option<String>, EditError> {
    let document = Document::parse(text.unwrap_or_default())?;
    change(&document)?;
    let before = text.unwrap_or_default();
    let bom = if before.starts_with(BOM) { BOM } else { "" };
    let after = format!("{bom}{}", as_compact(before, document.0.to_string()));
    Ok((text.is_some() || !after.is_empty()).then_some(after))
}

/// Keeps a file of one line on one line, since a removal would not close up what an addition had spread out.
fn as_compact(before: &str, after: String) -> String {
    let line = before.trim_end();
    if line.contains('\n') || !line.contains("\":") || !after.trim_end().contains('\n') {
        return after;
    }
    let gap = |piece: &str| {
        if piece.ends_with(',') && line.contains(", \"") {
            " "
        } else {
            ""
        }
    };
    let pieces = after
        .trim_end()
        .lines()
        .map(str::trim)
        .flat_map(|piece| [piece, gap(piece)]);
    pieces.chain([&before[line.len()..]]).collect()
}

/// A parsed file, which is changed in place.
pub(crate) struct Document(CstRootNode);

impl Document {
    fn parse(text: &str) -> Result<Self, EditError> {
        let root = CstRootNode::parse(text.trim_start_matches(BOM), &JSONC).map_err(|error| EditError::JsonSyntax {
            line: error.line_display(),
            column: error.column_display(),
            problem: error.kind().to_string(),
        })?;
        match root.value() {
            Some(value) if value.as_object().is_none() => Err(EditError::NotAnObject),
            _ => Ok(Self(root)),
        }
    }

    /// Sets what `value` holds, and keeps the user's other members, and their words after a command line's last.
    fn merge(&self, keys: &[&str], value: &Value) -> Result<(), EditError> {
        match (value, self.value(keys)) {
            (Value::Object(members), Some(Value::Object(_))) => {
                for (name, value) in members {
                    self.merge(&[keys, &[name.as_str()]].concat(), value)?;
                }
                Ok(())
            }
            (Value::Array(ours), Some(Value::Array(old)))
                if old.get(..ours.len()).is_some_and(|it| it.last() == ours.last()) =>
            {
                self.set(keys, &[ours, &old[ours.len()..]].concat().into())
            }
            _ => self.set(keys, value),
        }
    }

    /// Sets a member. One that is equal already keeps its layout.
    fn set(&self, keys: &[&str], value: &Value) -> Result<(), EditError> {
        let (parent, name) = self.make_parent(keys)?;
        match parent.get(name) {
            Some(old) if old.value().and_then(|old| old.to_serde_value()).as_ref() == Some(value) => {}
            Some(old) => old.set_value(input(value)),
            None => {
                parent.append(name, input(value));
            }
        }
        Ok(())
    }

    /// Removes a member, and the objects that this leaves empty.
    pub(crate) fn remove(&self, keys: &[&str]) -> Result<(), EditError> {
        if let Some(member) = self.find(keys).and_then(|value| value.parent()) {
            member.remove();
            self.prune(&keys[..keys.len() - 1])?;
        }
        Ok(())
    }

    /// Removes an object's strings that are `unwanted`, by name and value.
    pub(crate) fn remove_strings(&self, keys: &[&str], unwanted: impl Fn(&str, &str) -> bool) -> Result<(), EditError> {
        let Some(Value::Object(members)) = self.value(keys) else {
            return Ok(());
        };
        for (name, value) in &members {
            if value.as_str().is_some_and(|value| unwanted(name, value)) {
                self.remove(&[keys, &[name.as_str()]].concat())?;
            }
        }
        Ok(())
    }

    /// In an array of groups, each with an array `list` of items, sees that the one item that `is_ours` is `group`'s.
    /// It may share its group with other items.
    pub(crate) fn include(
        &self,
        keys: &[&str],
        list: &str,
        group: &Value,
        is_ours: fn(&Value) -> bool,
    ) -> Result<(), EditError> {
        let (parent, name) = self.make_parent(keys)?;
        let array = parent
            .array_value_or_create(name)
            .ok_or_else(|| self.wrong_type(keys, "an array"))?;
        let mut ours = items(array.elements(), list, is_ours);
        let is_wanted = |(old, item): &(CstNode, CstNode)| {
            let mut alone = old.to_serde_value().unwrap_or_default();
            alone[list] = item.to_serde_value().into_iter().collect();
            alone == *group
        };
        match ours.iter().position(is_wanted) {
            Some(at) => {
                ours.remove(at);
            }
            None => {
                array.append(input(group));
            }
        }
        remove_items(ours, list);
        Ok(())
    }

    /// Removes each item that `is_ours` from an array of groups, and whatever this leaves empty.
    pub(crate) fn exclude(&self, keys: &[&str], list: &str, is_ours: fn(&Value) -> bool) -> Result<(), EditError> {
        let groups = self
            .find(keys)
            .and_then(|value| value.as_array())
            .map(|array| array.elements());
        let ours = items(groups.unwrap_or_default(), list, is_ours);
        if ours.is_empty() {
            return Ok(());
        }
        remove_items(ours, list);
        self.prune(keys)
    }

    /// Removes a member that holds nothing, not even a comment.
    fn prune(&self, keys: &[&str]) -> Result<(), EditError> {
        let is_bare = |value: CstNode| {
            value
                .to_string()
                .chars()
                .all(|c| c.is_whitespace() || "{}[]".contains(c))
        };
        if !keys.is_empty() && self.find(keys).is_some_and(is_bare) {
            self.remove(keys)
        } else {
            Ok(())
        }
    }

    fn value(&self, keys: &[&str]) -> Option<Value> {
        self.find(keys)?.to_serde_value()
    }

    fn find(&self, keys: &[&str]) -> Option<CstNode> {
        keys.iter()
            .try_fold(self.0.value()?, |node, key| node.as_object()?.get(key)?.value())
    }

    fn make_parent<'k>(&self, keys: &[&'k str]) -> Result<(CstObject, &'k str), EditError> {
        let (name, parents) = keys.split_last().ok_or(EditError::NoKeys)?;
        let mut object = self.0.object_value_or_set();
        for (depth, key) in parents.iter().enumerate() {
            object = object
                .object_value_or_create(key)
                .ok_or_else(|| self.wrong_type(&keys[..=depth], "an object"))?;
        }
        Ok((object, name))
    }

    fn wrong_type(&self, keys: &[&str], wanted: &'static str) -> EditError {
        let outwards = std::iter::successors(self.find(keys), |node| node.parent().map(CstContainerNode::into));
        let before = outwards.flat_map(|node| node.previous_siblings().collect::<Vec<_>>());
        let line = 1 + before.map(|node| node.to_string().matches('\n').count()).sum::<usize>();
        EditError::WrongType {
            line,
            path: keys.join("."),
            wanted,
        }
    }
}

fn listed(group: &CstNode, list: &str) -> Vec<CstNode> {
    group
        .as_object()
        .and_then(|group| group.array_value(list))
        .map(|array| array.elements())
        .unwrap_or_default()
}

/// Each item that is `wanted`, after its group.
fn items(groups: Vec<CstNode>, list: &str, wanted: fn(&Value) -> bool) -> Vec<(CstNode, CstNode)> {
    let all = groups
        .iter()
        .flat_map(|group| listed(group, list).into_iter().map(|item| (group.clone(), item)));
    all.filter(|(_, item)| item.to_serde_value().is_some_and(|value| wanted(&value)))
        .collect()
}

/// A group goes with its last item.
fn remove_items(items: Vec<(CstNode, CstNode)>, list: &str) {
    for (group, item) in items {
        if listed(&group, list).len() == 1 {
            group.remove()
        } else {
            item.remove()
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(value) => CstInputValue::Number(value.to_string()),
        Value::String(value) => CstInputValue::String(value.clone()),
        Value::Array(values) => CstInputValue::Array(values.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members
                .iter()
                .map(|(name, value)| (name.clone(), input(value)))
                .collect(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edit() -> Edit {
        member(
            PathBuf::new(),
            "",
            &["servers", "ours"],
            json!({"command": "a \"b\" \\ c"}),
        )
    }

    #[test]
    fn an_edit_keeps_comments_order_bom_and_line_ends_and_is_undone_exactly() {
        let before = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n\t\"a\": [] /* too */\r\n}\r\n";
        let after = (edit().apply)(Some(before)).unwrap().unwrap();
        assert!(
            after.starts_with("\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n"),
            "{after}"
        );
        assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
        assert_eq!(read(&after).unwrap()["servers"]["ours"]["command"], "a \"b\" \\ c");
        assert_eq!((edit().apply)(Some(&after)).unwrap().unwrap(), after);
        assert_eq!((edit().undo)(Some(&after)).unwrap().unwrap(), before);
    }

    #[test]
    fn a_file_of_one_line_is_undone_exactly() {
        for before in ["{\"servers\":{\"a\":[1,2]},\"b\":1}\n", "{\"a\": 1, \"b\": 2}"] {
            let after = (edit().apply)(Some(before)).unwrap();
            assert_eq!((edit().undo)(after.as_deref()).unwrap().unwrap(), before);
        }
    }

    #[test]
    fn undoing_what_was_never_done_changes_nothing() {
        for text in [None, Some(""), Some("{\"servers\": {}}"), Some("{\"servers\": 1}")] {
            assert_eq!((edit().undo)(text).unwrap().as_deref(), text);
        }
    }

    #[test]
    fn a_broken_or_misshapen_file_is_refused_with_its_line() {
        for text in ["{\n\"a\": 1,\n\"b\" 2}", "{\n\"a\": 1,\n\"servers\": []}"] {
            assert!(
                (edit().apply)(Some(text))
                    .unwrap_err()
                    .to_string()
                    .starts_with("line 3"),
                "{text}"
            );
        }
    }
}
