//! Connections. A cursor holds a row's [`Key`] and not its position, so it survives insertions and deletions.

use super::value::{Ask, Out, Refusal, list, object};

/// Rows are listed in the order of their keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub(super) i64, pub(super) i64);

impl Key {
    pub(super) fn serial(serial: u64) -> Self {
        Self(0, serial.cast_signed())
    }

    fn reversed(self) -> Self {
        Self(-self.0, -self.1)
    }

    fn cursor(self) -> String {
        format!("cursor:{}:{}", self.0, self.1)
    }

    fn parse(cursor: &str) -> Option<Self> {
        let (major, minor) = cursor.strip_prefix("cursor:")?.split_once(':')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }
}

/// The page of `rows` that the field's `first`, `last`, `after` and `before` select, in the direction of its `orderBy`.
pub(super) fn connection<'w, T: Copy + 'w>(
    type_name: &'static str,
    ask: &Ask,
    rows: impl IntoIterator<Item = (Key, T)>,
    node: impl Fn(T) -> Out<'w> + 'w,
) -> Out<'w> {
    let bound = |name| ask.text(name).map(|cursor| Key::parse(cursor).ok_or(())).transpose();
    let (Ok(after), Ok(before)) = (bound("after"), bound("before")) else {
        return Out::Refused(Refusal::BadCursor);
    };
    let size = |name| ask.number(name).map_or(usize::MAX, |size| size as usize);

    let descending = ask
        .argument("orderBy")
        .and_then(|order| order.get("direction")?.as_str())
        == Some("DESC");
    let mut rows = Vec::from_iter(
        rows.into_iter()
            .map(|(key, row)| (if descending { key.reversed() } else { key }, row)),
    );
    rows.sort_by_key(|(key, _)| *key);
    let total = rows.len();
    let start = after.map_or(0, |after| rows.partition_point(|(key, _)| *key <= after));
    let end = before.map_or(total, |before| rows.partition_point(|(key, _)| *key < before));
    let end = end.clamp(start, start.saturating_add(size("first")));
    let start = start.max(end.saturating_sub(size("last")));

    object(type_name, move |ask| {
        let page = &rows[start..end];
        let (first, last) = (page.first().map(|row| row.0), page.last().map(|row| row.0));
        Some(match ask.field {
            "totalCount" => total.into(),
            "nodes" => list(page.iter().map(|(_, row)| node(*row))),
            "pageInfo" => object("PageInfo", move |ask| {
                Some(match ask.field {
                    "hasPreviousPage" => (start > 0).into(),
                    "hasNextPage" => (end < total).into(),
                    "startCursor" => first.map(Key::cursor).into(),
                    "endCursor" => last.map(Key::cursor).into(),
                    _ => return None,
                })
            }),
            _ => return None,
        })
    })
}

/// Answers some fields of an object differently.
pub(super) fn extend<'w>(base: Out<'w>, extra: impl Fn(&Ask) -> Option<Out<'w>> + 'w) -> Out<'w> {
    match base {
        Out::Object(type_name, fields) => object(type_name, move |ask| extra(ask).or_else(|| fields(ask))),
        other => other,
    }
}
