//! A real Gitea. Each test starts one server, and plays its cases side by side, each in a repository of its own.

mod agent;
mod checks;
mod merging;
mod places;
mod remarks;

use wakeful_tests::gitea::Gitea;

#[tokio::test]
async fn the_scenarios_hold() {
    if let Some(gitea) = Gitea::start("the scenarios on Gitea").await {
        crate::scenarios::all(&gitea.project("app").await).await;
    }
}
