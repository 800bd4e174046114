//! Places on a forge, read from whatever people paste and kept in one spelling.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, text};

const DEFAULT_HOST: &str = "github.com";
/// The host of `group/project!7`.
const GITLAB: &str = "gitlab.com";
const MAX_NAME_BYTES: usize = 253;
/// GitLab nests 20 subgroups in a group, and the project is below them.
const MAX_DEPTH: usize = 22;
/// The pages of a repository on GitHub and Gitea, whose URLs have no other mark of where its path ends.
const PAGES: &str = "actions activity blame blob branches checks commit commits compare deployments discussions \
    graphs issues labels merge_requests milestones network packages projects pull pulls pulse raw releases runs \
    security settings src tags tree wiki";

/// A repository on a forge, in lower case.
///
/// Parses from `owner/repo`, `host/owner/repo`, a web URL or a git remote. On GitLab the owner can be a subgroup.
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

    /// The user or organisation, or the whole path of a subgroup, such as `acme/tools`.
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
    fn split<'a>(address: &'a str, default_host: &str) -> Option<(Self, Vec<&'a str>)> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        let mut parts = rest.split('/').filter(|part| !part.is_empty()).peekable();
        // No owner on GitHub has a dot or a colon, so one in the first part marks a host.
        let host = match scheme {
            "" => parts
                .next_if(|first| first.contains(['.', ':']))
                .unwrap_or(default_host),
            "http" | "https" | "ssh" | "git" => parts.next()?,
            _ => return None,
        };
        let host = host.trim_start_matches("www.").trim_end_matches(":443");
        let parts = Vec::from_iter(parts);
        let depth = depth(host, &parts, matches!(scheme, "ssh" | "git"));
        let (path, below) = parts.split_at_checked(depth)?;
        let (name, owners) = path.split_last()?;
        let name = name.trim_end_matches(".git");
        let punctuation = if host == DEFAULT_HOST { "-_" } else { "-_." };
        let is_valid = is_name(host, "-.:")
            && (2..=MAX_DEPTH).contains(&depth)
            && owners.iter().all(|owner| is_name(owner, punctuation))
            && is_name(name, "-_.");
        let repository = Self {
            host: host.into(),
            owner: owners.join("/"),
            name: name.into(),
        };
        is_valid.then(|| (repository, below.strip_prefix(&["-"]).unwrap_or(below).to_vec()))
    }

    /// The same repository on another host.
    #[doc(hidden)]
    pub fn on_host(self, host: &str) -> Self {
        Self {
            host: host.into(),
            ..self
        }
    }

    /// Whether its URL would be read as a page of a repository with a shorter path.
    fn is_ambiguous(&self) -> bool {
        let path = Vec::from_iter(self.owner.split('/').chain([self.name.as_str()]));
        depth(&self.host, &path, false) < path.len()
    }
}

/// How many of the parts of a path name the repository. All of a git remote's do.
fn depth(host: &str, parts: &[&str], is_remote: bool) -> usize {
    if host == DEFAULT_HOST {
        return 2;
    }
    let first = |from: usize, is_wanted: fn(&str) -> bool| (from..parts.len()).find(|at| is_wanted(parts[*at]));
    let dash = first(2, |part| part == "-");
    let suffix = first(1, |part| part.ends_with(".git")).map(|at| at + 1);
    // On gitlab.com a project may have the name of a page, so only an item's number shows that it is one.
    let is_numbered = |at: &usize| parts.get(at + 1).is_some_and(|part| part.parse::<u32>().is_ok());
    let is_page = |at: &usize| PAGES.split(' ').any(|page| page == parts[*at]);
    // Under a server's folder, a repository with the name of a page is followed by its own page.
    let has_item = |at: &usize| matches!(parts[at + 1..], ["pulls" | "pull" | "issues" | "commit", _, ..]);
    let mut pages = (2..parts.len()).filter(|at| !is_remote && is_page(at) && !has_item(at));
    let page = pages.find(|at| host != GITLAB || is_numbered(at));
    dash.or(suffix).or(page).unwrap_or(parts.len())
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
        let split = Self::split(address, DEFAULT_HOST);
        split.map(|(repository, _)| repository).ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a repository; give owner/repo, or its URL",
                shown(given)
            ))
        })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.is_ambiguous() { ".git" } else { "" };
        write!(f, "https://{}/{}/{}{suffix}", self.host, self.owner, self.name)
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
        /// A merge request on GitLab, which numbers them apart from its issues.
        MergeRequests = "merge_requests",
    }
}

/// A numbered pull request, merge request, issue or discussion.
///
/// Parses from its URL as people paste it, from `owner/repo#7`, or from `group/project!7`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Item {
    /// Where it is.
    pub repository: Repository,
    /// Its number. Only on GitLab can two items of a repository have one number.
    pub number: u32,
    /// Its kind, if the spelling gave one.
    pub section: Option<Section>,
}

impl Item {
    /// Whether the two name one item, perhaps in different ways.
    #[doc(hidden)]
    pub fn is_spelling_of(&self, other: &Self) -> bool {
        let sections = [self.section, other.section];
        let are_apart = sections.contains(&Some(Section::MergeRequests)) && sections.contains(&Some(Section::Issues));
        self.repository == other.repository && self.number == other.number && !are_apart
    }

    /// Its number as people write it: `#7`, or `!7` for a merge request.
    #[doc(hidden)]
    pub fn reference(&self) -> String {
        let mark = if self.section == Some(Section::MergeRequests) {
            '!'
        } else {
            '#'
        };
        format!("{mark}{}", self.number)
    }

    fn read(address: &str) -> Option<Self> {
        let (path, fragment) = address.split_once('#').unwrap_or((address, ""));
        let path = path.split('?').next()?;
        let (repository, below) = match path.split_once('!') {
            Some((project, number)) => {
                let (repository, below) = Repository::split(project, GITLAB)?;
                below.is_empty().then(|| (repository, vec!["merge_requests", number]))?
            }
            None => Repository::split(path, DEFAULT_HOST)?,
        };
        let (section, number) = match below[..] {
            [] => (None, fragment),
            ["pulls", number, ..] => (Some(Section::Pull), number),
            ["work_items", number, ..] => (Some(Section::Issues), number),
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
        let Repository { host, owner, name } = &self.repository;
        match self.section {
            Some(section @ Section::MergeRequests) => {
                write!(f, "https://{host}/{owner}/{name}/-/{section}/{}", self.number)
            }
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
    fn a_subgroup_is_part_of_the_path() {
        for given in [
            "https://gitlab.com/acme/tools/app",
            "https://gitlab.com/Acme/Tools/App/-/tree/main",
            "git@gitlab.com:acme/tools/app.git",
            "https://gitlab.com/acme/tools/app/issues/7",
        ] {
            let repository: Repository = given.parse().unwrap();
            assert_eq!(
                (repository.owner(), repository.name()),
                ("acme/tools", "app"),
                "{given}"
            );
        }
        let on_a_server: Repository = "git.corp.example/team/app/tree/main".parse().unwrap();
        assert_eq!((on_a_server.owner(), on_a_server.name()), ("team", "app"));
    }

    #[test]
    fn a_project_with_the_name_of_a_page_reads_back() {
        for given in [
            "git@git.example:acme/tools/releases",
            "https://git.example/acme/tools/releases/-/tags",
            "https://git.example/acme/tools/releases.git",
            "https://git.example/folder/acme/releases/pulls/7",
            "gitlab.com/acme/tools/releases",
        ] {
            let repository: Repository = given.parse().unwrap();
            assert_eq!(repository.name(), "releases", "{given}");
            assert_eq!(repository.to_string().parse().as_ref(), Ok(&repository));
            for section in [None, Some(Section::Issues), Some(Section::MergeRequests)] {
                let mut item = repository.clone().item(7);
                item.section = section;
                let back = item.to_string().parse();
                assert_eq!(back, Ok(item), "{given}");
            }
        }
    }

    #[test]
    fn a_merge_request_is_not_the_issue_with_its_number() {
        let url = "https://gitlab.com/acme/tools/app/-/merge_requests/7";
        let request: Item = format!("{url}/diffs#note_3").parse().unwrap();
        assert_eq!(request.to_string(), url);
        assert_eq!("acme/tools/app!7".parse().as_ref(), Ok(&request));
        let issue: Item = "gitlab.com/acme/tools/app/-/work_items/7".parse().unwrap();
        assert_eq!(issue.section, Some(Section::Issues));
        assert!(!issue.is_spelling_of(&request));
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
