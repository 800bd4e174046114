//! The requests of one read. Once the server as a whole is in trouble, the rest are not sent.

use parking_lot::Mutex;
use wakeful_forge::ReadError;
use wakeful_rest::{Answer, Api};

use crate::{memory::Memory, wire};

/// The requests that may go unanswered in a row. Each can take its whole timeout.
const MAX_UNANSWERED: usize = 8;

pub(crate) struct Session<'a> {
    pub(crate) api: &'a Api,
    pub(crate) memory: &'a Memory,
    trouble: Mutex<Trouble>,
}

#[derive(Default)]
struct Trouble {
    unanswered: usize,
    /// What every further request is answered with.
    fatal: Option<ReadError>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(api: &'a Api, memory: &'a Memory) -> Self {
        Self {
            api,
            memory,
            trouble: Mutex::default(),
        }
    }

    /// Gets a resource below `/api/v1`.
    pub(crate) async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Answer, ReadError> {
        if let Some(error) = &self.trouble.lock().fatal {
            return Err(error.clone());
        }
        let outcome = self.api.get(&[&["api", "v1"], path].concat(), query).await;
        let mut trouble = self.trouble.lock();
        match &outcome {
            Err(error @ ReadError::Unanswered(_)) => {
                trouble.unanswered += 1;
                if trouble.unanswered >= MAX_UNANSWERED {
                    trouble.fatal = Some(error.clone());
                }
            }
            Err(error @ ReadError::Offline(_)) => trouble.fatal = Some(error.clone()),
            _ => trouble.unanswered = 0,
        }
        outcome
    }

    pub(crate) async fn learn_account(&self) -> Result<(), ReadError> {
        let answer = self.get(&["user"], &[]).await.map_err(|error| match error {
            ReadError::NotFound(_) => ReadError::Unauthenticated(format!(
                "{} does not say whose the token is; check its url, and that the account may sign in",
                self.api.options().host
            )),
            other => other,
        })?;
        self.api.set_account(answer.json::<wire::User>()?.login);
        Ok(())
    }
}
