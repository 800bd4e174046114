//! One owner's [`Installation`] of an App: found from a repository, with a token that is kept good.

mod api;

use std::{collections::BTreeSet, time::Duration};

use jiff::SignedDuration;
use tokio::sync::Mutex;
use wakeful_forge::ReadError;
use wakeful_protocol::Repository;

use self::api::AppApi;
use crate::{App, ClientOptions, Token, fault::Fault, intake, pause::ClockReading};

/// How long before its end a token is replaced. One that lives less than twice this is replaced half way.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// How long a good token is used on after its renewal has failed.
const RENEWAL_RETRY: SignedDuration = SignedDuration::from_secs(30);
/// For this long, a token may not have reached all of GitHub's servers.
const FRESH: SignedDuration = SignedDuration::from_secs(10);
const MAX_CONFIRMED: usize = 10_000;

/// Its lock is held across requests, so that concurrent reads log in once.
pub(crate) struct Installation(Mutex<State>);

struct State {
    api: AppApi,
    id: Option<u64>,
    /// The repository that last led to it, which leads to its successor after a reinstall.
    found_by: Option<Repository>,
    /// The repositories that it is known to cover.
    confirmed: BTreeSet<String>,
    held: Option<HeldToken>,
}

struct HeldToken {
    token: Token,
    issued: ClockReading,
    life: SignedDuration,
    /// The age at which to replace it.
    renew_at: SignedDuration,
}

impl HeldToken {
    /// The steady clock stops while the machine sleeps, and the wall clock can be set back.
    fn age(&self, now: ClockReading) -> SignedDuration {
        let steady = SignedDuration::try_from(now.steady - self.issued.steady).unwrap_or(SignedDuration::MAX);
        steady.max(now.wall.duration_since(self.issued.wall))
    }
}

impl Installation {
    /// The waits before a request is repeated with a fresh token that was refused. A newer one would fare no better.
    pub(crate) const FRESH_TOKEN_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];

    pub(crate) fn new(app: App, options: &ClientOptions) -> Self {
        Self(Mutex::new(State {
            api: AppApi::new(app, options),
            id: None,
            found_by: None,
            confirmed: BTreeSet::new(),
            held: None,
        }))
    }

    pub(crate) async fn is_found(&self) -> bool {
        self.0.lock().await.id.is_some()
    }

    /// Refuses a repository where the App is not installed. GitHub is asked once for each that it is installed on.
    pub(crate) async fn confirm(&self, repository: &Repository) -> Result<(), ReadError> {
        let mut state = self.0.lock().await;
        if state.confirmed.contains(&repository.to_string()) {
            return Ok(());
        }
        Ok(state.find(repository).await?)
    }

    /// Asks again, for a repository in which something was not found.
    pub(crate) async fn confirm_afresh(&self, repository: &Repository) -> Result<(), ReadError> {
        let mut state = self.0.lock().await;
        state.confirmed.remove(&repository.to_string());
        Ok(state.find(repository).await?)
    }

    /// For a check of the login, which names no repository.
    pub(crate) async fn find_any(&self) -> Result<(), ReadError> {
        let mut state = self.0.lock().await;
        if state.found_by.is_some() {
            return Ok(());
        }
        let installed = state.api.any_installation().await?.ok_or_else(|| {
            let app = state.api.app();
            ReadError::Unauthenticated(format!(
                "{app} is not installed anywhere; install it from its settings page"
            ))
        })?;
        state.set_id(Some(installed.id));
        Ok(())
    }

    /// A good token that is not the `refused` one.
    pub(crate) async fn token(&self, refused: Option<&Token>) -> Result<Token, Fault> {
        let state = &mut *self.0.lock().await;
        if refused
            .zip(state.held.as_ref())
            .is_some_and(|(refused, held)| held.token.is_same(refused))
        {
            state.held = None;
        }
        let now = state.api.now();
        if let Some(held) = state.held.as_ref().filter(|held| held.age(now) < held.renew_at) {
            return Ok(held.token.clone());
        }
        let fault = match state.renew().await {
            Ok(token) => return Ok(token),
            Err(fault) => fault,
        };
        let now = state.api.now();
        let held = state.held.as_mut().filter(|held| held.age(now) < held.life);
        let held = held.ok_or(fault)?;
        held.renew_at = held.life.min(held.age(now) + RENEWAL_RETRY);
        Ok(held.token.clone())
    }

    pub(crate) async fn is_fresh(&self, token: &Token) -> bool {
        let state = self.0.lock().await;
        let held = state.held.as_ref().filter(|held| held.token.is_same(token));
        held.is_some_and(|held| held.age(state.api.now()) < FRESH)
    }
}

impl State {
    fn set_id(&mut self, id: Option<u64>) {
        if self.id != id {
            self.id = id;
            self.held = None;
            self.confirmed.clear();
        }
    }

    async fn find(&mut self, repository: &Repository) -> Result<(), Fault> {
        let not_found = |message| Err(Fault::Halt(ReadError::NotFound(message)));
        let Some(installed) = self.api.installation_on(repository).await? else {
            let app = self.api.app();
            return not_found(format!(
                "{app} is not installed on {repository}, or there is no such repository; ask its owner to install it"
            ));
        };
        // Another owner's installation has a budget of its own, so it is not taken for this one.
        let owner = installed.account.and_then(|account| account.login);
        let new_owner = owner.filter(|owner| installed.has_moved && !owner.eq_ignore_ascii_case(repository.owner()));
        if let Some(owner) = new_owner.filter(|_| self.id != Some(installed.id)) {
            let owner = intake::name(owner);
            return not_found(format!("{repository} now belongs to {owner}; watch it by its new name"));
        }
        self.set_id(Some(installed.id));
        self.found_by = Some(repository.clone());
        if self.confirmed.len() >= MAX_CONFIRMED {
            self.confirmed.clear();
        }
        self.confirmed.insert(repository.to_string());
        Ok(())
    }

    async fn renew(&mut self) -> Result<Token, Fault> {
        if let Some(token) = self.issue().await? {
            return Ok(token);
        }
        // An App that is installed again has a new id.
        if let Some(repository) = self.found_by.clone() {
            match self.find(&repository).await {
                // The read may be of another repository, whose watchers are not to learn of this one.
                Ok(()) | Err(Fault::Halt(ReadError::NotFound(_))) => {}
                Err(fault) => return Err(fault),
            }
        }
        self.issue().await?.ok_or_else(|| {
            let message = format!("{} is not installed there any more; install it again", self.api.app());
            Fault::Halt(ReadError::Unauthenticated(message))
        })
    }

    /// `None` if there is no installation.
    async fn issue(&mut self) -> Result<Option<Token>, Fault> {
        let Some(id) = self.id else { return Ok(None) };
        let Some((token, life)) = self.api.issue(id).await? else {
            self.set_id(None);
            return Ok(None);
        };
        self.held = Some(HeldToken {
            token: token.clone(),
            issued: self.api.now(),
            life,
            renew_at: life - RENEWAL_MARGIN.min(life / 2),
        });
        Ok(Some(token))
    }
}
