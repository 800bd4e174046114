//! Which thread is calling: the one that the user **named**, by flag or variable, or else the one that a host vouches for.

use serde_json::{Map, Value};
use wakeful_protocol::{Error, ThreadId, ThreadUpdate};

use super::ADAPTERS;
use crate::adapter::{Identity, identity::named_thread};

/// Whoever ran this command.
pub(crate) fn of_shell(flag: Option<&str>) -> Result<Option<Identity>, Error> {
    choose(
        named_thread(flag)?,
        ADAPTERS.iter().find_map(|adapter| adapter.identify_shell()),
    )
}

/// Whoever made a tool call. Every adapter is asked, so that each takes its own arguments out.
pub(crate) fn of_call(
    named: Option<ThreadId>,
    meta: &Map<String, Value>,
    arguments: &mut Map<String, Value>,
) -> Result<Option<Identity>, Error> {
    let claims: Vec<_> = ADAPTERS
        .iter()
        .filter_map(|adapter| adapter.identify_call(meta, arguments))
        .collect();
    choose(named, claims.into_iter().next())
}

/// What a host says of its own thread must not be pinned on another.
fn choose(named: Option<ThreadId>, claim: Option<Result<Identity, Error>>) -> Result<Option<Identity>, Error> {
    match (named, claim) {
        (Some(thread), Some(Ok(identity))) if identity.thread == thread => Ok(Some(identity)),
        (Some(thread), _) => Ok(Some(Identity {
            thread,
            update: ThreadUpdate::default(),
            directory: None,
        })),
        (None, claim) => claim.transpose(),
    }
}

#[cfg(test)]
mod tests {
    use wakeful_protocol::Access;

    use super::*;

    #[test]
    fn a_hosts_word_applies_only_to_its_own_thread() {
        let id = |id: &str| id.parse::<ThreadId>().unwrap();
        let claim = Identity {
            thread: id("host"),
            update: Access::Full.into(),
            directory: Some("/project".into()),
        };
        for named in [None, Some(id("host"))] {
            assert_eq!(choose(named, Some(Ok(claim.clone()))), Ok(Some(claim.clone())));
        }
        let bare = Identity {
            thread: id("mine"),
            update: ThreadUpdate::default(),
            directory: None,
        };
        let refusal = Err(Error::invalid("a subagent"));
        for claim in [None, Some(Ok(claim)), Some(refusal.clone())] {
            assert_eq!(choose(Some(id("mine")), claim), Ok(Some(bare.clone())));
        }
        assert!(choose(None, Some(refusal)).is_err());
    }
}
