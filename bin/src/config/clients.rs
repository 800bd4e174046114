//! `[clients.NAME]`.

use std::collections::BTreeMap;

use wakeful_actors::{Client, ForgeServer, GitHubAccess};
use wakeful_protocol::{ThreadId, text};

use super::{
    Config,
    entry::{Entry, Mistake},
};

const MAX_NAME_BYTES: usize = 64;
const NODE_SECRETS: [&str; 3] = ["WAKEFUL_TOKEN", "WAKEFUL_WEBHOOK_SECRET", "WAKEFUL_DATABASE_URL"];

pub(crate) struct ClientConfig {
    pub(crate) client: Client,
    /// The variable that holds her bearer token.
    pub(crate) token_variable: String,
}

/// Reads one client's table. `config` has every forge, and the clients above this one.
pub(super) fn read(table: &Entry<'_>, config: &Config) -> Result<ClientConfig, Mistake> {
    let name = table.key;
    // It goes in a header and in a metric's label.
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@".contains(c));
    if !is_plain || name.is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(table.mistake(format!(
            "name a client with up to {MAX_NAME_BYTES} ASCII letters, digits and `-_.@`"
        )));
    }
    let settings = table.table()?;
    for setting in &settings {
        setting.expect_key(&["token_env", "threads", "forge_token_env"])?;
    }
    let setting = |key| settings.iter().find(|setting| setting.key == key);
    let token = setting("token_env")
        .ok_or_else(|| table.mistake("add token_env, the variable that holds this client's bearer token"))?;
    let threads = setting("threads")
        .ok_or_else(|| table.mistake(format!("add threads = \"{name}/\", the prefix of its threads' ids")))?;
    let token_variable = variable(token, config)?;
    let mut others = config.clients.iter().flat_map(|it| it.client.forge_variables.values());
    if others.any(|other| other == token_variable) {
        return Err(token.mistake("this variable holds a forge's token already; name another"));
    }
    let prefix = prefix(threads, config)?;
    let forge_variables = match setting("forge_token_env") {
        Some(hosts) => forge_variables(hosts, token_variable, config)?,
        None => BTreeMap::new(),
    };
    Ok(ClientConfig {
        client: Client {
            name: name.into(),
            prefix,
            forge_variables,
        },
        token_variable: token_variable.into(),
    })
}

fn prefix(entry: &Entry<'_>, config: &Config) -> Result<ThreadId, Mistake> {
    // Trimming "ann " would give her "anna" too.
    let given = entry.value.as_str().filter(|given| text::trim(given) == *given);
    let prefix: ThreadId = given.and_then(|given| given.parse().ok()).ok_or_else(|| {
        entry.mistake("write a prefix in quotes, like \"ann/\", that is not empty and has no space at either end")
    })?;
    for ClientConfig { client: other, .. } in &config.clients {
        if other.owns(&prefix) || other.prefix.as_str().starts_with(prefix.as_str()) {
            return Err(entry.mistake(format!(
                "it overlaps `{}` of client {}; choose prefixes of which neither begins with the other",
                other.prefix, other.name
            )));
        }
    }
    Ok(prefix)
}

fn forge_variables(hosts: &Entry<'_>, bearer: &str, config: &Config) -> Result<BTreeMap<String, String>, Mistake> {
    let mut variables = BTreeMap::new();
    for entry in hosts.table()? {
        // An unquoted `github.com` is a table in a table.
        if entry.value.is_table() {
            return Err(entry.mistake("write { \"HOST\" = \"VARIABLE\" }, with the quotes"));
        }
        let host = text::trim(entry.key).to_ascii_lowercase();
        let is_known = host == "gitlab.com" || config.forge(&host).is_some() || config.github.api_url(&host).is_ok();
        if !is_known {
            return Err(entry.mistake("this is no known forge; configure it under [github], [gitea] or [gitlab]"));
        }
        let name = variable(&entry, config)?;
        if name == bearer || config.clients.iter().any(|other| other.token_variable == name) {
            return Err(entry.mistake("this variable holds a bearer token already; name another"));
        }
        if variables.insert(host, name.into()).is_some() {
            return Err(entry.mistake("this host is named twice; keep one"));
        }
    }
    Ok(variables)
}

/// Refuses a variable that the node reads for itself, since it would send the client's secret as its own.
fn variable<'a>(entry: &Entry<'a>, config: &Config) -> Result<&'a str, Mistake> {
    let name = entry.variable_name()?;
    let mut of_servers = config.forges.iter().filter_map(ForgeServer::token_variable);
    if Client::is_reserved(name) || NODE_SECRETS.contains(&name) || of_servers.any(|taken| taken == name) {
        return Err(entry.mistake(format!("the node reads {name} for itself; name another variable")));
    }
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANN: &str = "[clients.ann]\ntoken_env = 'ANN'\nthreads = 'ann/'\n";

    #[test]
    fn a_client_may_name_a_forge_that_is_configured_below_it() {
        let forges = "forge_token_env = { 'Git.Example' = 'A', 'gitlab.com' = 'B', 'github.com' = 'C' }";
        let config = Config::parse(&format!("{ANN}{forges}\n[gitea.'git.example']\ntoken_env = 'T'")).unwrap();
        let hosts = Vec::from_iter(config.clients[0].client.forge_variables.keys());
        assert_eq!(hosts, ["git.example", "github.com", "gitlab.com"]);
    }

    #[test]
    fn a_mistake_in_a_client_is_named_by_its_line() {
        let ben = |keys: &str| format!("[clients.ben]\ntoken_env = 'BEN'\n{keys}");
        let forge = |pair: &str| format!("forge_token_env = {{ {pair} }}\n[gitea.a]\ntoken_env = 'T'");
        for (more, line, mend) in [
            (ben(""), 4, "add threads"),
            (ben("threads = ''"), 6, "not empty"),
            (ben("threads = 'ben '"), 6, "no space"),
            (ben("threads = 'ann/'"), 6, "overlaps"),
            (ben("threads = 'an'"), 6, "overlaps"),
            (ben("threads = 'ann/ben/'"), 6, "overlaps"),
            ("[clients.'b n']".into(), 4, "ASCII"),
            (forge("'nowhere.example' = 'A'"), 4, "no known forge"),
            (forge("github.com = 'A'"), 4, "with the quotes"),
            (forge("a = 'ANN'"), 4, "bearer"),
            (forge("a = 'GH_TOKEN'"), 4, "for itself"),
            (forge("a = 'GITLAB_TOKEN'"), 4, "for itself"),
            (forge("'github.com' = 'T'"), 4, "for itself"),
        ] {
            let error = Config::parse(&format!("{ANN}{more}")).err().expect(&more);
            assert!(error.line == line && error.problem.contains(mend), "{more}: {error}");
        }
    }
}
