//! The nodes of a cluster keep together to one token's budget.

use wakeful_tests::bench::SharedQuota;

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn three_nodes_spend_one_budget_between_them_even_when_one_is_killed() {
    let mut rig = SharedQuota::start(3, 600).await.unwrap();
    // By then the burst of the starts has been paid for.
    pass(HOUR).await;
    let before = rig.points().await.unwrap();
    pass(20 * MINUTE).await;
    let after = rig.points().await.unwrap();
    let spent = Vec::from_iter(after.iter().zip(before).map(|(after, before)| after - before));
    let even_share = spent.iter().sum::<u64>() / 3;
    assert!(
        spent.iter().all(|points| *points > even_share / 2),
        "a node starves: {spent:?}"
    );

    rig.kill_one().await.unwrap();
    pass(10 * MINUTE).await;
    let (points, budget) = (rig.costliest_hour(), rig.budget());
    assert!(
        (budget * 2 / 3..=budget).contains(&points),
        "{points} points of {budget}"
    );
}
