//! TOML with positions: each [`Entry`] knows where it is, so that a [`Mistake`] can name its line.

use std::time::Duration;

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};
use wakeful_protocol::{duration, text};

/// What is wrong, and at which byte.
pub(super) struct Mistake {
    pub(super) offset: usize,
    pub(super) problem: String,
}

/// One key of a table, and its value.
pub(super) struct Entry<'a> {
    pub(super) key: &'a str,
    /// The key with the tables above it, such as `timing.reread`.
    pub(super) path: String,
    pub(super) offset: usize,
    pub(super) value: &'a DeValue<'a>,
}

/// Names the line's key but not its value, which could be a secret put in the wrong file.
pub(super) fn bad_syntax(source: &str, error: &toml::de::Error) -> Mistake {
    let offset = error.span().map_or(0, |span| span.start);
    let start = text::prefix(source, offset)
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let line = source[start..].lines().next().unwrap_or_default();
    // Neither shows in an editor.
    if line.contains('\r') {
        return Mistake {
            offset,
            problem: "its lines end in a bare CR; save it with LF or CRLF".into(),
        };
    }
    let cause = if line.contains('\u{a0}') {
        "it has a no-break space; type a plain one"
    } else {
        error.message()
    };
    let key = line.split_once('=');
    let key = key
        .map(|(key, _)| format!("{}: ", text::excerpt(key)))
        .unwrap_or_default();
    Mistake {
        offset,
        problem: format!("{key}this is not TOML: {cause}"),
    }
}

/// In the file's order, so that the first mistake is the one reported.
pub(super) fn entries<'a>(table: &'a DeTable<'a>, prefix: &str) -> Vec<Entry<'a>> {
    let entry = |(key, value): (&'a Spanned<std::borrow::Cow<'a, str>>, &'a Spanned<DeValue<'a>>)| Entry {
        key: key.get_ref(),
        path: format!("{prefix}{}", key.get_ref()),
        offset: key.span().start,
        value: value.get_ref(),
    };
    let mut entries: Vec<_> = table.iter().map(entry).collect();
    entries.sort_by_key(|entry| entry.offset);
    entries
}

/// Gitea's and GitHub's tokens would pass for names. No real name has so many characters in a row with no `_`.
fn looks_like_a_token(name: &str) -> bool {
    name.split('_').any(|word| word.len() >= 32)
}

impl<'a> Entry<'a> {
    pub(super) fn mistake(&self, problem: impl std::fmt::Display) -> Mistake {
        Mistake {
            offset: self.offset,
            problem: format!("{}: {problem}", text::excerpt(&self.path)),
        }
    }

    pub(super) fn expect_key(&self, known: &[&str]) -> Result<(), Mistake> {
        if known.contains(&self.key) {
            return Ok(());
        }
        Err(self.unknown_key(known))
    }

    pub(super) fn unknown_key(&self, known: &[&str]) -> Mistake {
        let distances = known.iter().map(|key| (strsim::levenshtein(key, self.key), key));
        let near = distances.min().filter(|(edits, _)| *edits <= 2);
        self.mistake(match near {
            Some((_, key)) => format!("no such setting; did you mean `{key}`?"),
            None => format!("no such setting; use one of: {}", known.join(", ")),
        })
    }

    pub(super) fn duration(&self) -> Result<Duration, Mistake> {
        let given = self
            .value
            .as_str()
            .ok_or_else(|| self.mistake("write a duration in quotes, like \"30s\""))?;
        duration::parse(given, None).map_err(|error| self.mistake(error))
    }

    /// The value is never quoted, since it may be the secret itself.
    pub(super) fn variable_name(&self) -> Result<&'a str, Mistake> {
        let is_name = |name: &&str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !looks_like_a_token(name)
        };
        let name = self.value.as_str().map(|name| text::trim(name).trim_start_matches('$'));
        name.filter(is_name)
            .ok_or_else(|| self.mistake("write the name of a variable in quotes, and not the token itself"))
    }

    pub(super) fn table(&self) -> Result<Vec<Self>, Mistake> {
        let table = self
            .value
            .as_table()
            .ok_or_else(|| self.mistake(format!("write it as a table: [{}]", self.path)))?;
        Ok(entries(table, &format!("{}.", self.path)))
    }
}
