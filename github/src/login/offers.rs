//! [`Offers`]: tokens that came from other processes, held only in memory.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Variables;
use crate::Token;

/// The latest token for each kind of host. A client keeps the one that it has until GitHub refuses it, so a later
/// offer does not change the account under running watches.
#[derive(Default)]
pub(super) struct Offers(Mutex<BTreeMap<Variables, Offer>>);

#[derive(Default)]
struct Offer {
    token: Option<Token>,
    /// Whether a token has been asked for since this one came.
    asked: bool,
}

impl Offers {
    /// Gives whether the token is new, and one has been asked for. So repeated offers cannot defeat a backoff.
    pub(super) fn put(&self, kind: Variables, token: Token) -> bool {
        let mut offers = self.0.lock();
        let offer = offers.entry(kind).or_default();
        if offer.token.as_ref().is_some_and(|held| held.is_same(&token)) {
            return false;
        }
        let replaced = std::mem::replace(
            offer,
            Offer {
                token: Some(token),
                asked: false,
            },
        );
        replaced.asked
    }

    pub(super) fn ask(&self, kind: Variables) -> Option<Token> {
        let mut offers = self.0.lock();
        let offer = offers.entry(kind).or_default();
        offer.asked = true;
        offer.token.clone()
    }
}
