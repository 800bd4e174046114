//! The two APIs of a host, and where each is.

use bytes::Bytes;
use url::Url;

/// What a request asks for.
#[derive(Clone)]
pub(crate) enum Question<'a> {
    GraphQl(Bytes),
    /// The segments of a path below REST's root.
    Rest(&'a [&'a str]),
}

impl Question<'_> {
    /// Its address, given either of a host's API roots. An Enterprise Server has `/api`, and `/api/v3` for REST.
    pub(crate) fn url(&self, root: &str) -> Option<Url> {
        let root = root.trim_end_matches('/');
        let mut url = Url::parse(root.strip_suffix("/v3").unwrap_or(root)).ok()?;
        let is_versioned = url.path().ends_with("/api") || root.ends_with("/v3");
        let segments = match self {
            Self::GraphQl(_) => vec!["graphql"],
            Self::Rest(path) if is_versioned => [&["v3"], *path].concat(),
            Self::Rest(path) => path.to_vec(),
        };
        url.path_segments_mut().ok()?.pop_if_empty().extend(segments);
        Some(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_root_of_an_enterprise_server_leads_to_both_its_apis() {
        for (root, graphql, rest) in [
            (
                "https://api.github.com",
                "https://api.github.com/graphql",
                "https://api.github.com/a%23b",
            ),
            ("https://h/api", "https://h/api/graphql", "https://h/api/v3/a%23b"),
            ("https://h/api/v3/", "https://h/api/graphql", "https://h/api/v3/a%23b"),
        ] {
            assert_eq!(Question::GraphQl(Bytes::new()).url(root).unwrap().as_str(), graphql);
            assert_eq!(Question::Rest(&["a#b"]).url(root).unwrap().as_str(), rest);
        }
    }
}
