//! `doctor --wake`: a short timer, followed until its wake is accepted.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use wakeful_protocol::{
    Delivery, Error, Hold, Spec, ThreadAction, ThreadId, ThreadUpdate, WatchId, WatchRequest, WatchState,
};

use crate::{adapter::Identity, client::Client};

const TIMER: &str = "1s";
const NOTE: &str = "This is a test by `wakeful doctor`. There is nothing to do.";
const WAKE_TIMEOUT: Duration = Duration::from_secs(45);
/// How long a wake may be held for a reason that only a person can lift.
const HOLD_TIMEOUT: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Whose wake to try.
pub(crate) enum WakeTest {
    Private,
    Thread(Identity),
}

pub(super) async fn run(client: &Client, test: WakeTest) -> Result<String, Error> {
    match test {
        WakeTest::Thread(caller) => through_route(client, &caller).await,
        WakeTest::Private => {
            let thread = client.private_thread()?;
            let outcome = timeout(WAKE_TIMEOUT, privately(client, &thread)).await;
            client.act(&thread, ThreadAction::Stop).await?;
            outcome.unwrap_or_else(|_| Err(Error::unavailable("the timer's wake did not come; see the node's log")))
        }
    }
}

async fn start(client: &Client, thread: &ThreadId) -> Result<WatchId, Error> {
    let mut request = WatchRequest::new(Spec::Timer(TIMER.parse()?));
    request.note = Some(NOTE.into());
    Ok(client.start(thread, request).await?.watch.id)
}

async fn privately(client: &Client, thread: &ThreadId) -> Result<String, Error> {
    let mut update = ThreadUpdate::default();
    update.private = Some(true);
    client.update(thread, update).await?;
    let mut wakes = client.subscribe(thread, None).await?;
    start(client, thread).await?;
    loop {
        if let Some(wake) = wakes.next().await? {
            client.accept(&wake.id).await?;
            return Ok("a timer woke a private thread; add --thread to try an agent's".into());
        }
    }
}

async fn through_route(client: &Client, caller: &Identity) -> Result<String, Error> {
    caller.report(client).await?;
    let thread = &caller.thread;
    let began = Instant::now();
    let id = start(client, thread).await?;
    let problem = loop {
        sleep(LOOK_EVERY).await;
        let view = client.thread(thread).await?;
        let Some(watch) = view.watches.into_iter().find(|watch| watch.id == id) else {
            break "its timer has gone".into();
        };
        if !matches!(watch.state, WatchState::Pending | WatchState::Fired) {
            break format!("its timer is {}: {}", watch.state, watch.reason.unwrap_or_default());
        }
        let (limit, problem) = match watch.delivery {
            Some(Delivery::Accepted { .. }) => {
                let by = view.route.map_or_else(|| "its subscriber".into(), |route| route.host);
                return Ok(format!("{by} accepted a timer's wake for thread {thread}"));
            }
            delivery => delivery_problem(delivery),
        };
        if began.elapsed() >= limit {
            break problem;
        }
    };
    Err(Error::unavailable(format!(
        "thread {thread} was not woken: {problem}. The test stays queued; `wakeful cancel {id}` discards it"
    )))
}

/// How long to wait for a wake that is not accepted, and what to say then.
fn delivery_problem(delivery: Option<Delivery>) -> (Duration, String) {
    let held = |why: Hold, mend: &str| format!("the wake is held, as {}; {mend}", why.explain());
    match delivery {
        Some(Delivery::Held {
            why: why @ Hold::TurnRunning,
        }) => (HOLD_TIMEOUT, held(why, "it comes when the turn ends")),
        Some(Delivery::Held {
            why: why @ Hold::TurnBlocked,
        }) => (HOLD_TIMEOUT, held(why, "open it, and answer it")),
        Some(Delivery::Held {
            why: why @ Hold::NoConsumer,
        }) => (
            HOLD_TIMEOUT,
            held(
                why,
                "check the thread's id, and have its agent start a watch and end its turn",
            ),
        ),
        Some(Delivery::Held { why }) => (WAKE_TIMEOUT, held(why, "see `wakeful thread show`")),
        Some(Delivery::Offered { error: Some(error) }) => (HOLD_TIMEOUT, format!("the offer failed: {error}")),
        Some(_) => (WAKE_TIMEOUT, "its host has not answered the offer".into()),
        None => (WAKE_TIMEOUT, "the timer has not fired; see the node's log".into()),
    }
}
