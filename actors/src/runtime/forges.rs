//! The calls that go to a forge's reader, and to no thread.

use wakeful_forge::{ForgeKey, ReadError};
use wakeful_protocol::{Error, GitHubStatus, Item, Repository, TicketSnapshot};
use wakeful_rules::{reads::Hint, source::refusal};

use super::Runtime;

impl Runtime {
    /// Finds a branch's pull request. `head_owner` tells a fork's branch from another of the same name.
    #[doc(hidden)]
    pub async fn find_pull_request(
        &self,
        repository: &Repository,
        branch: &str,
        head_owner: Option<&str>,
    ) -> Result<Item, Error> {
        let _permit = self.admit()?;
        let key = self.0.forges.key_of_caller(self.1.client(), repository);
        let reader = self.0.forges.checked_reader(key)?;
        reader
            .forge
            .find_pull_request(repository, branch, head_owner)
            .await
            .map_err(read_error)
    }

    /// Tries a host's token with one request, and says whose it is and how its quota stands.
    #[doc(hidden)]
    pub async fn check_github(&self, host: &str) -> Result<GitHubStatus, Error> {
        let _permit = self.admit()?;
        let mut key = ForgeKey::own(&host.to_ascii_lowercase());
        if let Some(hers) = self.1.client().and_then(|client| client.identity_on(&key.host)) {
            key.identity = hers;
        }
        let reader = self.0.forges.checked_reader(key)?;
        let mut status = reader.forge.check_login().await.map_err(read_error)?;
        status.identity.clone_from(&reader.identity);
        Ok(self.1.shown_login(status))
    }

    /// Ends the backoff of watches that are waiting out trouble with a host, as when there is a new token.
    #[doc(hidden)]
    pub fn retry_reads(&self) {
        for reader in self.0.forges.readers(|key| self.1.has_reader(key)) {
            reader.retry();
        }
    }

    /// Gives the latest read of a ticket that some thread watches, without a request. `None` until there has been one.
    pub fn ticket(&self, ticket: &Item) -> Option<TicketSnapshot> {
        let own = self.0.forges.key_of_caller(self.1.client(), &ticket.repository);
        self.0.forges.readers(|key| *key == own).first()?.snapshot(ticket)
    }

    /// Has the watches concerned look now. Bursts are merged, and polling remains the truth, so a hint that is lost,
    /// repeated or false changes no result.
    pub async fn hint(&self, hint: Hint) -> Result<(), Error> {
        let _permit = self.admit()?;
        let is_concerned = |key: &ForgeKey| *key.host == *hint.repository.host() && self.1.has_reader(key);
        for reader in self.0.forges.readers(is_concerned) {
            reader.hint(hint.clone()).await;
        }
        Ok(())
    }
}

fn read_error(error: ReadError) -> Error {
    refusal(&error).unwrap_or_else(|| Error::unavailable(error.to_string()))
}
