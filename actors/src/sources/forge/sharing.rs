//! Keeps the nodes of a cluster together within each token's budget.

use wakeful_forge::{ForgeKey, Identity};
use wakeful_storage::cluster::{Cluster, Ledger};

use super::Forges;

impl Forges {
    /// Reports this node's points and charges the others', as often as leases are renewed, for ever.
    pub(crate) async fn share_budgets(&self, cluster: &Cluster) {
        self.roster.get_or_init(|| cluster.roster());
        let mut ledger = Ledger::default();
        loop {
            let roster = cluster.roster().borrow().clone();
            let spent = ledger.advance(&roster);
            for (key, reader) in self.readers.lock().iter() {
                let name = name(key);
                let theirs = spent.get(&name).copied().unwrap_or(0);
                cluster.spend(&name, reader.share(theirs, roster.others().count(), self.env.now()));
            }
            tokio::time::sleep(self.env.timing.lease / 5).await;
        }
    }
}

/// The same on every node that has the same configuration.
fn name(key: &ForgeKey) -> String {
    match &key.identity {
        Identity::Own => key.host.to_string(),
        Identity::Named(identity) => format!("{} as {identity}", key.host),
    }
}
