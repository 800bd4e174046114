//! Places on GitHub, read from whatever people paste and kept in one spelling.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, text};

const DEFAULT_HOST: &str = "github.com";
const MAX_NAME_BYTES: usize = 253;

/// A repository on a GitHub host, in lower case.
///
/// Parses from `owner/repo`, `host/owner/repo`, a web URL or a git remote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Repository {
    host: String,
    owner: String,
    name: String,
}

impl Repository {
    /// The host, such as `github.com`.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The user or organisation.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// The repository's own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The item with this number, of whatever kind it turns out to be.
    #[doc(hidden)]
    pub fn item(self, number: u32) -> Item {
        Item {
            repository: self,
            number,
            section: None,
        }
    }

    /// Splits a lower-case address into its repository and the path below that.
    fn split(address: &str) -> Option<(Self, Vec<&str>)> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        let mut parts = rest.split('/').filter(|part| !part.is_empty()).peekable();
        // No owner has a dot or a colon, so one in the first part marks a host.
        let host = match scheme {
            "" => parts
                .next_if(|first| first.contains(['.', ':']))
                .unwrap_or(DEFAULT_HOST),
            "http" | "https" | "ssh" | "git" => parts.next()?,
            _ => return None,
        };
        let host = host.trim_start_matches("www.").trim_end_matches(":443");
        let (owner, name) = (parts.next()?, parts.next()?);
        let name = name.trim_end_matches(".git");
        (is_name(host, "-.:") && is_name(owner, "-_") && is_name(name, "-_.")).then(|| {
            (
                Self {
                    host: host.into(),
                    owner: owner.into(),
                    name: name.into(),
                },
                parts.collect(),
            )
        })
    }
}

fn is_name(name: &str, punctuation: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.chars().any(|c| c != '.')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// What is left of pasted text without its wrapping, in lower case.
fn unwrapped(given: &str) -> String {
    text::trim(text::trim(given).trim_matches(['<', '>', '"', '\'', '`'])).to_ascii_lowercase()
}

/// Rewrites a git remote (`git@host:owner/repo`, or a URL with a user) as `host/owner/repo`.
fn without_user(address: &str) -> String {
    let Some((user, rest)) = address.rsplit_once('@') else {
        return address.into();
    };
    match rest.split_once('/') {
        Some((host, path)) if user.starts_with("ssh://") => {
            format!("ssh://{}/{path}", host.split(':').next().unwrap_or(host))
        }
        _ if user.contains("://") => format!("https://{rest}"),
        _ => format!("ssh://{}", rest.replacen(':', "/", 1)),
    }
}

/// Quotes a bad address, less any password in it.
fn shown(given: &str) -> String {
    text::excerpt(given.rsplit('@').next().unwrap_or(given))
}

impl FromStr for Repository {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        let address = without_user(&unwrapped(given));
        let address = address.split(['?', '#']).next().unwrap_or_default();
        Self::split(address).map(|(repository, _)| repository).ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a repository; give owner/repo, or its URL",
                shown(given)
            ))
        })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "https://{}/{}/{}", self.host, self.owner, self.name)
    }
}

words! {
    /// The part of a repository that an item's URL names.
    Section, "a section" {
        /// A pull request.
        Pull = "pull",
        /// An issue.
        Issues = "issues",
        /// A discussion.
        Discussions = "discussions",
    }
}

/// A numbered pull request, issue or discussion.
///
/// Parses from its URL as people paste it, or from `owner/repo#7`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Item {
    /// Where it is.
    pub repository: Repository,
    /// Its number, which no other item of the repository has.
    pub number: u32,
    /// Its kind, if the spelling gave one.
    pub section: Option<Section>,
}

impl Item {
    /// Whether the two name one item, perhaps in different ways.
    #[doc(hidden)]
    pub fn is_spelling_of(&self, other: &Self) -> bool {
        self.repository == other.repository && self.number == other.number
    }

    fn read(address: &str) -> Option<Self> {
        let (path, fragment) = address.split_once('#').unwrap_or((address, ""));
        let (repository, below) = Repository::split(path.split('?').next()?)?;
        let (section, number) = match below[..] {
            [] => (None, fragment),
            ["pulls", number, ..] => (Some(Section::Pull), number),
            [section, number, ..] => (Some(section.parse().ok()?), number),
            _ => return None,
        };
        let digits = number
            .trim_end_matches(".diff")
            .trim_end_matches(".patch")
            .trim_end_matches(['.', ',', ')']);
        // GraphQL's Int has 32 signed bits.
        let number = digits
            .parse::<i32>()
            .ok()
            .filter(|number| *number > 0 && !digits.starts_with('+'))?;
        Some(Self {
            repository,
            number: number.unsigned_abs(),
            section,
        })
    }
}

impl FromStr for Item {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        Self::read(&unwrapped(given)).ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a target; give a URL like https://github.com/owner/repo/pull/7, or owner/repo#7",
                shown(given)
            ))
        })
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.section {
            Some(section) => write!(f, "{}/{section}/{}", self.repository, self.number),
            None => write!(f, "{}#{}", self.repository, self.number),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pull_request_however_it_is_pasted() {
        for given in [
            "https://github.com/acme/app/pull/7",
            "HTTPS://WWW.GitHub.com/Acme/App/PULL/7/",
            "github.com/acme/app/pull/7/files?w=1#diff-1",
            " <http://github.com/acme/app/pull/7#issuecomment-9>\r\n",
            "\u{feff}https://github.com:443/acme/app/pull/7.diff",
        ] {
            assert_eq!(
                given.parse::<Item>().unwrap().to_string(),
                "https://github.com/acme/app/pull/7",
                "{given}"
            );
        }
    }

    #[test]
    fn the_short_form_leaves_the_kind_open_and_reads_back() {
        let item: Item = "Acme/app.js#7".parse().unwrap();
        assert_eq!((item.repository.name(), item.number, item.section), ("app.js", 7, None));
        assert_eq!(item.to_string().parse(), Ok(item));
        assert_eq!(
            "git.corp.example/a/b#1".parse::<Item>().unwrap().repository.host(),
            "git.corp.example"
        );
    }

    #[test]
    fn what_is_no_item_is_refused() {
        for given in [
            "",
            "7",
            "acme/app",
            "acme/app#0",
            "acme/app#4000000000",
            "acme/../pull/7",
            "https://github.com/acme/app/tree/7",
            "https://github.com@evil.example/acme/app/pull/7",
            "ftp://github.com/acme/app/pull/7",
            "a\"b/c#1",
        ] {
            assert!(given.parse::<Item>().is_err(), "{given}");
        }
    }

    #[test]
    fn git_remotes_name_their_repository() {
        for given in [
            "acme/app",
            "git@github.com:Acme/app.git",
            "ssh://git@github.com:22/acme/app.git",
            "https://user:secret@github.com/acme/app.git/",
        ] {
            assert_eq!(
                given.parse::<Repository>().unwrap().to_string(),
                "https://github.com/acme/app",
                "{given}"
            );
        }
    }

    #[test]
    fn a_password_is_not_echoed() {
        assert!(
            !"https://user:secret@github.com/acme"
                .parse::<Repository>()
                .unwrap_err()
                .message
                .contains("secret")
        );
    }
}
