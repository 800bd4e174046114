//! Which variables a command has: its **starter's**, over those of the node's that are no other thread's.

use wakeful_protocol::Environment;

use crate::source::Digest;

/// What `gh` needs to find its login, beside a token.
const GITHUB_SETTINGS: [&str; 2] = ["GH_HOST", "GH_CONFIG_DIR"];

/// What is known of a starter's environment.
#[derive(Clone, Copy)]
pub enum Starter<'a> {
    /// The start carried none.
    Absent,
    InMemory(&'a Environment),
    Stored(&'a Digest),
}

/// The node's own variables, and what may be done with them.
pub struct NodeEnvironment<'a> {
    pub variables: &'a Environment,
    /// Whether a command started the node, whose environment is then some thread's.
    pub autostarted: bool,
    /// The pairs of names under which a forge's token can be given.
    pub token_names: &'a [[&'a str; 2]],
    /// Whether no command may have a variable.
    pub is_withheld: &'a dyn Fn(&str) -> bool,
}

impl NodeEnvironment<'_> {
    /// The variables of one run.
    pub fn under(&self, starter: Starter<'_>) -> Environment {
        let own = match starter {
            Starter::Absent => self.variables.clone(),
            Starter::InMemory(environment) => environment.clone(),
            Starter::Stored(digest) => digest.found_in(self.variables),
        };
        let lent = self
            .variables
            .iter()
            .filter(|(name, _)| self.lends(name, starter, &own));
        lent.chain(own.iter())
            .filter(|(name, _)| !(self.is_withheld)(name))
            .collect()
    }

    fn lends(&self, name: &str, starter: Starter<'_>, own: &Environment) -> bool {
        // The node's token lets `gh` work, but under the better name of a pair it would win over the starter's.
        if let Some(pair) = self.token_names.iter().find(|pair| pair.contains(&name)) {
            return !pair
                .iter()
                .any(|name| own.get(name).is_some_and(|token| !token.is_empty()));
        }
        // The node's value is no stand-in for one that was lost: it could point a probe at another cluster.
        let was_starters = matches!(starter, Starter::Stored(digest) if digest.has(name));
        let is_shared = !self.autostarted || GITHUB_SETTINGS.contains(&name);
        is_shared && !was_starters
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &str) -> Environment {
        variables
            .split(' ')
            .map(|variable| variable.split_once('=').unwrap())
            .collect()
    }

    fn is_withheld(name: &str) -> bool {
        name == "NAMED"
    }

    fn compose(variables: &Environment, autostarted: bool, starter: Starter<'_>) -> Environment {
        let token_names = &[
            ["GH_TOKEN", "GITHUB_TOKEN"],
            ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
        ];
        NodeEnvironment {
            variables,
            autostarted,
            token_names,
            is_withheld: &is_withheld,
        }
        .under(starter)
    }

    #[test]
    fn a_command_has_its_starters_variables_over_those_that_are_no_other_threads() {
        let node = parse("GH_TOKEN=node GH_HOST=node BOTH=node ONLY=node SAME=1 NAMED=x");
        let own = parse("GH_TOKEN=own BOTH=own MINE=own SAME=1 NAMED=y");
        let digest = Digest::of(&own, is_withheld, 7);
        assert_eq!(digest.missing_from(&node), ["BOTH", "GH_TOKEN", "MINE"]);
        for (autostarted, starter, expected) in [
            (
                false,
                Starter::InMemory(&own),
                "GH_TOKEN=own GH_HOST=node BOTH=own MINE=own SAME=1 ONLY=node",
            ),
            (
                true,
                Starter::InMemory(&own),
                "GH_TOKEN=own GH_HOST=node BOTH=own MINE=own SAME=1",
            ),
            (
                false,
                Starter::Stored(&digest),
                "GH_TOKEN=node GH_HOST=node SAME=1 ONLY=node",
            ),
            (true, Starter::Stored(&digest), "GH_TOKEN=node GH_HOST=node SAME=1"),
            (
                true,
                Starter::Absent,
                "GH_TOKEN=node GH_HOST=node BOTH=node ONLY=node SAME=1",
            ),
        ] {
            assert_eq!(compose(&node, autostarted, starter), parse(expected), "{expected}");
        }
    }

    #[test]
    fn the_nodes_token_does_not_hide_the_starters_under_its_other_name() {
        let node = parse("GH_TOKEN=node GH_ENTERPRISE_TOKEN=node");
        let own = parse("GITHUB_TOKEN=own");
        let environment = compose(&node, false, Starter::InMemory(&own));
        assert_eq!(environment, parse("GITHUB_TOKEN=own GH_ENTERPRISE_TOKEN=node"));
    }
}
