//! The ways in which other people's text appears in a wake. None lets it pass for wakeful's own.

use wakeful_protocol::{text, text::MAX_SNIPPET};

pub(super) const MAX_LINK: usize = 512;

/// A name or a few words, on a line of ours.
pub(super) fn quote(words: &str) -> String {
    text::quoted(words, MAX_SNIPPET)
}

/// A remark's lines, each behind a prefix, with no two blank ones in a row.
pub(super) fn prefixed(body: &str) -> Vec<String> {
    let body = text::printable(body);
    let mut lines: Vec<_> = body.lines().map(str::trim_end).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    let prefix = |line: &str| format!("  > {line}").trim_end().to_owned();
    lines.into_iter().map(prefix).collect()
}

/// Output, in a fence that it cannot close.
pub(super) fn fenced(output: &str) -> String {
    let output = text::printable(output);
    let longest = output.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{output}\n{fence}")
}

/// A link after a space. Anyone can set a check's, so only a plain http(s) URL is shown.
pub(super) fn link(url: Option<&str>) -> String {
    let is_plain = |url: &&str| {
        (url.starts_with("https://") || url.starts_with("http://"))
            && url.len() <= MAX_LINK
            && url.bytes().all(|byte| byte.is_ascii_graphic())
    };
    url.filter(is_plain).map(|url| format!(" {url}")).unwrap_or_default()
}
