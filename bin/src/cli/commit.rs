//! Which commit `watch ci` means. Whether a word is a SHA is for the node to say.

use wakeful_protocol::{CiSpec, Error, Repository, text};

use super::{
    checkout::{self, Checkout},
    flag::name_source,
    target,
};

/// Reads the commit, `--owner` and `--repo` as typed. The checkout fills in what they leave out.
pub(super) fn read(commit: Option<&str>, owner: Option<&str>, repo: Option<&str>) -> Result<CiSpec, Error> {
    let flagged = repo.map(|repo| flagged(owner, text::trim(repo))).transpose()?;
    let commit = text::trim(commit.unwrap_or("HEAD")).trim_matches(['<', '>', '"', '\'', '`']);
    let (repository, sha) = match (located(commit), flagged) {
        (Some((own, _)), Some(flagged)) if own != flagged => {
            return Err(Error::invalid(format!(
                "the commit is in {own}, but --repo is {flagged}; leave out --repo"
            )));
        }
        (Some(located), _) => located,
        (None, Some(flagged)) => (flagged, commit.into()),
        (None, None) if commit.contains("://") => {
            return Err(Error::invalid(
                "that URL names no commit; give one that ends in /commit/SHA, or a SHA",
            ));
        }
        (None, None) => (Checkout::read().repository()?, commit.into()),
    };
    let sha = if commit.eq_ignore_ascii_case("HEAD") {
        checkout::head()?
    } else {
        sha
    };
    Ok(CiSpec::new(repository, sha))
}

fn flagged(owner: Option<&str>, repo: &str) -> Result<Repository, Error> {
    let name = match owner.map(text::trim) {
        Some(owner) if owner.contains('/') || repo.contains('/') => {
            return Err(Error::invalid(
                "--owner and --repo each take a bare name; or give only --repo owner/repo",
            ));
        }
        Some(owner) => format!("{owner}/{repo}"),
        None => repo.into(),
    };
    target::repository(&name).map_err(name_source("--repo"))
}

/// The repository and SHA in a commit's URL, or in `owner/repo@SHA`.
fn located(given: &str) -> Option<(Repository, String)> {
    let given = given.to_ascii_lowercase();
    let address = given.split(['?', '#']).next()?;
    let (place, rest) = ["/commit/", "/commits/", "/changes/", "@"]
        .iter()
        .find_map(|mark| address.rsplit_once(mark))?;
    let sha = rest.split(['/', '.', ',', ')']).next()?;
    Some((target::repository(place).ok()?, sha.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_commit_however_it_is_given() {
        let expected = Ok(CiSpec::new("github.com/acme/app".parse().unwrap(), "abc1234"));
        for given in [
            " <HTTPS://www.GitHub.com/Acme/App/Commit/ABC1234/>\r\n",
            "github.com/acme/app/commit/abc1234.patch?w=1#diff-1",
            "https://github.com/acme/app/pull/7/commits/abc1234",
            "github.com/acme/app@abc1234",
        ] {
            assert_eq!(read(Some(given), None, None), expected, "{given}");
        }
        assert_eq!(
            read(Some("abc1234"), None, Some("https://github.com/acme/app")),
            expected
        );
    }

    #[test]
    fn two_repositories_are_refused_rather_than_one_guessed() {
        assert!(read(Some("github.com/acme/app@abc1234"), None, Some("acme/other")).is_err());
        assert!(read(Some("abc1234"), Some("acme"), Some("other/app")).is_err());
    }
}
