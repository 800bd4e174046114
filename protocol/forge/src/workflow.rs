//! A workflow, and the names by which people know it.

/// A workflow that has a run on some commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workflow {
    /// The same as [`WorkflowRun::workflow`](crate::WorkflowRun::workflow).
    pub id: String,
    /// Two workflows can share one.
    pub name: String,
    /// The path of its file, unless the forge itself defines it.
    pub path: Option<String>,
}

impl Workflow {
    /// Whether `wanted` is its name, its file's name or its file's path, in any letter case.
    pub fn is_called(&self, wanted: &str) -> bool {
        let path = self.path.as_deref();
        let file = path.and_then(|path| path.rsplit('/').next());
        let wanted = wanted.trim_start_matches("./");
        let mut names = [Some(self.name.trim()), path, file].into_iter().flatten();
        names.any(|name| is_same_name(name, wanted))
    }
}

/// Whether two names of a workflow or an environment differ at most in letter case.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_is_called_by_its_whole_name_or_file() {
        let workflow = Workflow {
            id: "W".into(),
            name: "Déploy site".into(),
            path: Some(".github/workflows/ship.yml".into()),
        };
        for (wanted, is_called) in [
            ("DÉPLOY SITE", true),
            ("Ship.yml", true),
            (".github/workflows/ship.yml", true),
            ("./.github/workflows/ship.yml", true),
            ("Déploy", false),
            ("ship", false),
            ("p.yml", false),
        ] {
            assert_eq!(workflow.is_called(wanted), is_called, "{wanted}");
        }
    }
}
