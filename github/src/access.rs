//! Which GitHub hosts may be read, and with what token.

use futures::future::BoxFuture;
use wakeful_protocol::Error;

use crate::{App, Token};

/// Says where each GitHub host is, and finds its token.
pub trait GitHubAccess: Send + Sync + 'static {
    /// The host's API root, below which is `/graphql`. An error refuses the host, so no token goes to it.
    ///
    /// This is asked at each start, so it should be quick.
    fn api_url(&self, host: &str) -> Result<String, Error>;

    /// Looks for the host's token. This is asked once, and again after GitHub refuses the token.
    fn token<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Token, Error>>;

    /// The App as which the host is read, in place of any token.
    #[doc(hidden)]
    fn app(&self, _host: &str) -> Option<App> {
        None
    }

    /// Is shown each token that GitHub issues to the App, so that it can be masked.
    #[doc(hidden)]
    fn note_issued(&self, _token: &Token) {}
}
