//! Resolvers for a deployment and its statuses.

use super::{
    paging::{Key, connection},
    value::{Out, constant, object},
};
use crate::github::world::{
    World,
    deployment::{DeploymentRow, DeploymentStatusRow},
    table::Id,
};

pub(super) fn deployment(world: &World, id: Id<DeploymentRow>) -> Out<'_> {
    let row = &world.deployments[id];
    object("Deployment", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "environment" => (&row.environment).into(),
            "latestStatus" => row.statuses.last().map(status).into(),
            "statuses" => {
                let newest_first = (0..).map(Key::serial).zip(row.statuses.iter().rev());
                connection("DeploymentStatusConnection", ask, newest_first, status)
            }
            _ => return None,
        })
    })
}

fn status(row: &DeploymentStatusRow) -> Out<'_> {
    object("DeploymentStatus", move |ask| {
        Some(match ask.field {
            "id" => format!("DES_{}", row.serial).into(),
            "state" => constant(row.state).into(),
            "description" => row.description.as_ref().into(),
            "environmentUrl" => row.environment_url.as_ref().into(),
            "logUrl" => row.log_url.as_ref().into(),
            _ => return None,
        })
    })
}
