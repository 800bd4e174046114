//! Who reads where. Reads, budgets and snapshots are shared only under one [`ForgeKey`].

use std::sync::Arc;

/// As whom a forge is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity {
    /// The runtime's own login.
    #[default]
    Own,
    /// Another login, by a name that is no secret.
    Named(Arc<str>),
}

/// One host, as one identity sees it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ForgeKey {
    /// Such as `github.com`, in lower case.
    pub host: Arc<str>,
    /// Whose token is sent.
    pub identity: Identity,
}

impl ForgeKey {
    /// A host, read with the runtime's own login.
    pub fn own(host: &str) -> Self {
        Self {
            host: host.into(),
            identity: Identity::Own,
        }
    }
}
