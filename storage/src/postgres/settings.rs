//! Reading a libpq URL. No refusal quotes any of it, since a mistyped password can land in any part.

use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tracing::{Dispatch, dispatcher};
use url::Url;

use crate::StoreError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Any other is refused. To ignore one could drop a safeguard that its writer counts on.
const PARAMETERS: &[&str] = &[
    "application_name",
    "connect_timeout",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

/// How to connect. It has no `Debug`, since it holds the password.
#[derive(Clone)]
pub(super) struct Settings {
    pub(super) options: PgConnectOptions,
    pub(super) connect_timeout: Duration,
}

impl Settings {
    pub(super) fn parse(text: &str) -> Result<Self, StoreError> {
        let mut url = standard_url(text)?;
        let mut parameters: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        if parameters.iter().any(|(name, _)| !PARAMETERS.contains(&name.as_str())) {
            return Err(refusal(format!("its parameters can only be {}", PARAMETERS.join(", "))));
        }
        let value_of = |wanted| {
            parameters
                .iter()
                .rfind(|(name, _)| name == wanted)
                .map(|(_, value)| value.clone())
        };
        let connect_timeout = match value_of("connect_timeout").map(|seconds| seconds.parse::<u32>()) {
            None | Some(Ok(0)) => CONNECT_TIMEOUT,
            Some(Ok(seconds)) => Duration::from_secs(seconds.into()),
            Some(Err(_)) => return Err(refusal("connect_timeout must be a number of seconds")),
        };
        let roots = value_of("sslrootcert");
        parameters.retain(|(name, value)| name != "connect_timeout" && !(name == "sslrootcert" && value == "system"));
        url.query_pairs_mut().clear().extend_pairs(parameters);

        // sqlx would log a malformed line of the password file.
        let parsed = dispatcher::with_default(&Dispatch::none(), || PgConnectOptions::from_url(&url));
        let mut options = parsed.map_err(|_| refusal("its sslmode, port, hostaddr or percent-encoding is wrong"))?;
        // As in libpq, naming the roots asks for them to be used.
        options = match (roots.as_deref(), options.get_ssl_mode()) {
            (Some("system"), _) => options.ssl_mode(PgSslMode::VerifyFull),
            (Some(_), PgSslMode::Require) => options.ssl_mode(PgSslMode::VerifyCa),
            _ => options,
        };
        if options.get_application_name().is_none() {
            options = options.application_name("wakeful");
        }
        Ok(Self {
            options: options.disable_statement_logging(),
            connect_timeout,
        })
    }
}

/// Rewrites what libpq reads differently from the URL standard: a `+` is itself, and a user needs no host.
fn standard_url(text: &str) -> Result<Url, StoreError> {
    let text = text.replace('+', "%2B");
    let rest = text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://"));
    let rest = rest.ok_or_else(|| refusal("it must begin with postgres:// or postgresql://"))?;
    let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (path, query) = tail.split_once('?').unwrap_or((tail, ""));
    if rest.contains('#') || path.contains('@') {
        return Err(refusal(
            "percent-encode any / ? # or @ in its user, password and database",
        ));
    }
    if authority.rsplit('@').next().is_some_and(|host| host.contains(',')) {
        return Err(refusal("it can name only one host"));
    }
    let standard = match authority.strip_suffix('@') {
        Some(login) => {
            let login = login.replace('&', "%26").replacen(':', "&password=", 1);
            format!("postgres://{path}?user={login}&{query}")
        }
        None => format!("postgres://{rest}"),
    };
    Url::parse(&standard).map_err(refusal)
}

fn refusal(problem: impl ToString) -> StoreError {
    StoreError::BadUrl {
        problem: problem.to_string(),
    }
}
