//! Where a server's token comes from.

use std::sync::Arc;

use parking_lot::Mutex;
use wakeful_github::Token;
use wakeful_protocol::{Error, ErrorCode, text};

#[derive(Clone, Debug, Default)]
pub(super) struct Login {
    /// Best first.
    pub(super) variables: Vec<String>,
    pub(super) asks_glab: bool,
    /// What the program gave, or what another process has offered.
    pub(super) given: Arc<Mutex<Option<Token>>>,
}

impl Login {
    pub(super) fn of_variable(name: &str) -> Self {
        Self {
            variables: vec![name.into()],
            ..Self::default()
        }
    }

    #[cfg(feature = "gitlab")]
    pub(super) fn of_glab(host: &str) -> Self {
        let names = wakeful_gitlab::token_variables(host, variable("GITLAB_HOST").as_deref());
        Self {
            variables: names.iter().copied().map(String::from).collect(),
            asks_glab: true,
            ..Self::default()
        }
    }

    pub(super) fn named_variable(&self) -> Option<&str> {
        self.variables.first().filter(|_| !self.asks_glab).map(String::as_str)
    }

    /// Only a named variable is taken: in another process, `glab`'s may be for another host.
    pub(super) fn offer<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> bool {
        let offered = |name| Some(Token::new(variable(name)?, format!("{name} of a later command")));
        let Some(token) = self.named_variable().and_then(offered) else {
            return false;
        };
        let former = self.given.lock().replace(token.clone());
        former.is_none_or(|former| !former.is_same(&token))
    }

    pub(super) async fn find(&self, host: &str) -> Result<Token, Error> {
        let own = |name: &String| Some(Token::new(variable(name)?, name));
        if let Some(token) = self.variables.iter().find_map(own) {
            return Ok(token);
        }
        #[cfg(feature = "gitlab")]
        if self.asks_glab
            && let Some(token) = wakeful_gitlab::find_token(host).await
        {
            return Ok(token);
        }
        self.given.lock().clone().ok_or_else(|| {
            let message = format!("there is no token for {host}; {}", self.advice(host));
            Error::new(ErrorCode::Unauthenticated, message)
        })
    }

    fn advice(&self, host: &str) -> String {
        let set = match self.variables.first() {
            Some(name) => format!("set {name}"),
            None => "name a variable in its token_env".into(),
        };
        if self.asks_glab {
            format!("run `glab auth login --hostname {host}`, or {set}")
        } else {
            set
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !text::trim(value).is_empty())
}
