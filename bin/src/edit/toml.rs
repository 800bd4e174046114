//! Edits of a TOML file that is someone else's. Comments, order, line ends and a BOM are all kept.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::EditError;

const BOM: char = '\u{feff}';

pub(crate) fn parse(text: &str) -> Result<DocumentMut, EditError> {
    // The parser's own message quotes the line, which may hold another server's secret.
    let text = text.trim_start_matches(BOM);
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        EditError::TomlSyntax {
            line: before.split('\n').count(),
            problem: error.message().into(),
        }
    })
}

/// A file's text after `change`. A file that this leaves blank is removed.
pub(crate) fn rewrite(
    text: Option<&str>,
    change: impl Fn(&mut Table) -> Result<(), EditError>,
) -> Result<Option<String>, EditError> {
    let original = text.unwrap_or_default();
    let mut document = parse(original)?;
    let before = document.to_string();
    change(&mut document)?;
    let mut after = document.to_string();
    if after == before {
        return Ok(text.map(Into::into));
    }
    if original.contains("\r\n") {
        after = after.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if original.starts_with(BOM) {
        after.insert(0, BOM);
    }
    Ok(Some(after).filter(|text| !text.trim().is_empty()))
}

/// The table at `key`, which is created if it is missing.
pub(crate) fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, EditError> {
    if !parent.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(key, new.into());
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .ok_or_else(|| EditError::NotATable(key.into()))
}

/// Keeps the comments around a value that is there.
pub(crate) fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            table.insert(key, value.into());
        }
    }
}

/// For what the user may have chosen differently.
pub(crate) fn keep_or_set(table: &mut dyn TableLike, key: &str, value: Value) {
    if !table.contains_key(key) {
        set(table, key, value);
    }
}
