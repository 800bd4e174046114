//! A read as an App, which tells a repository where it is not installed from a target that does not exist.

use std::collections::BTreeMap;

use wakeful_forge::{ReadError, Reading, Want};

use crate::{batch::Pass, installation::Installation, read};

impl Installation {
    /// The results are in the order of `wants`.
    pub(crate) async fn read(&self, pass: &mut Pass<'_>, wants: Vec<Want>) -> Vec<Result<Reading, ReadError>> {
        let repositories = Vec::from_iter(wants.iter().map(|want| want.target.repository().clone()));
        let refusals = self.refusals(&wants).await;
        let admitted = wants.into_iter().zip(&refusals);
        let admitted = admitted.filter_map(|(want, refusal)| refusal.is_none().then_some(want));
        let mut readings = read::read(pass, admitted.collect()).await.into_iter();

        let mut rechecked = BTreeMap::new();
        let mut results = Vec::new();
        for (repository, refusal) in repositories.iter().zip(refusals) {
            if let Some(refusal) = refusal {
                results.push(Err(refusal));
                continue;
            }
            let mut result = readings.next().expect("a reading for each want");
            if matches!(result, Err(ReadError::NotFound(_))) {
                let name = repository.to_string();
                if !rechecked.contains_key(&name) {
                    rechecked.insert(name.clone(), self.confirm_afresh(repository).await);
                }
                if let Err(cause @ ReadError::NotFound(_)) = &rechecked[&name] {
                    result = Err(cause.clone());
                }
            }
            results.push(result);
        }
        results
    }

    /// A target that has been read before is taken on trust, so that a restart does not ask about every repository.
    async fn refusals(&self, wants: &[Want]) -> Vec<Option<ReadError>> {
        let mut uninstalled = BTreeMap::new();
        let mut trouble = None;
        let mut refusals = Vec::new();
        for want in wants {
            let repository = want.target.repository();
            let refusal = if want.node.is_some() && self.is_found().await {
                None
            } else if let Some(known) = uninstalled.get(&repository.to_string()).or(trouble.as_ref()) {
                Some(ReadError::clone(known))
            } else {
                self.confirm(repository).await.err()
            };
            match &refusal {
                Some(error @ ReadError::NotFound(_)) => _ = uninstalled.insert(repository.to_string(), error.clone()),
                Some(error) => trouble = Some(error.clone()),
                None => {}
            }
            refusals.push(refusal);
        }
        // With no installation at all it is the login that is missing, so running watches wait for it to come back.
        if !self.is_found().await {
            for (want, refusal) in wants.iter().zip(&mut refusals) {
                if let (Some(_), Some(ReadError::NotFound(cause))) = (&want.node, &refusal) {
                    *refusal = Some(ReadError::Unauthenticated(cause.clone()));
                }
            }
        }
        refusals
    }
}
